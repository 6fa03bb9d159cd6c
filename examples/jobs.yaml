# A lone Queue is enough: a standard queue with SQS's defaults, on a Broker that is made on demand.
apiVersion: queuewright.dev/v1alpha1
kind: Queue
metadata:
  name: jobs
