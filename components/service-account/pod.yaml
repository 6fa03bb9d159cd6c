apiVersion: apps/v1
kind: Deployment
metadata: {name: any-workload}
spec:
  template:
    spec:
      volumes:
        - name: queuewright-login
          projected:
            sources:
              - serviceAccountToken: {audience: queuewright.dev/NAMESPACE/BROKER, path: token}
              - configMap:
                  name: queuewright.NAMESPACE.BROKER
                  items: [{key: ca.crt, path: ca.crt}]
