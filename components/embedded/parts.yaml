apiVersion: wiring.queuewright.dev/v1
kind: Parts
metadata:
  name: embedded
  annotations: {config.kubernetes.io/local-config: "true"}
variables:
  configMapRef: {name: queuewright-embedded}
