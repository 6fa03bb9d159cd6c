# Declare a Broker to choose its volume and resources, or to keep some queues apart from the rest.
apiVersion: queuewright.dev/v1alpha1
kind: Broker
metadata:
  name: media
spec:
  storage:
    size: 20Gi
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}
---
apiVersion: queuewright.dev/v1alpha1
kind: Queue
metadata:
  name: thumbnails
spec:
  brokerRef:
    name: media
  receiveMessageWaitTime: 20s
  maximumMessageSize: 256Ki
  limits:
    maxMessages: 1000000
    maxBytes: 2Gi
  accessPolicy:
    grants:
      - {serviceAccount: uploader, actions: [Send]}
      - {identity: resizer, actions: [Consume]}
---
# A named access key, in the Secret resizer-identity. It may do what Queues grant it.
apiVersion: queuewright.dev/v1alpha1
kind: Identity
metadata:
  name: resizer
spec:
  brokerRef:
    name: media
  queueUrls:
    THUMBNAILS_URL: thumbnails
