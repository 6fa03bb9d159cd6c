apiVersion: wiring.queuewright.dev/v1
kind: Parts
metadata:
  name: sidecar
  annotations: {config.kubernetes.io/local-config: "true"}
variables:
  configMapRef: {name: queuewright-sidecar}
