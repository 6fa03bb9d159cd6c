apiVersion: wiring.queuewright.dev/v1
kind: Parts
metadata:
  name: secret
  annotations: {config.kubernetes.io/local-config: "true"}
variables:
  secretRef: {name: SECRET}
