apiVersion: wiring.queuewright.dev/v1
kind: Parts
metadata:
  name: service-account
  annotations: {config.kubernetes.io/local-config: "true"}
brokerVariables:
  configMapRef: {name: queuewright.NAMESPACE.BROKER}
fileVariables:
  configMapRef: {name: queuewright-login}
mount: {name: queuewright-login, mountPath: /var/run/secrets/queuewright.dev, readOnly: true}
