# One image holds the operator and the broker. None is published: scripts/install builds one and sets these.
image:
  repository: queuewright
  # Default: the chart's appVersion.
  tag: ""
  # For the operator's pod. Brokers always use IfNotPresent.
  pullPolicy: IfNotPresent

# The Broker of a Queue or Identity that has no brokerRef. One that is already on a Broker stays there.
defaultBroker:
  name: default
  # Empty: each namespace has its own, made on demand. Set: all share this one, which you declare.
  namespace: ""

crds:
  # Helm upgrades the CRDs and keeps them on uninstall. Turn this off to apply crds/ yourself.
  install: true

# The rest is for the operator's pod.
logLevel: info
resources:
  requests:
    cpu: 20m
    memory: 64Mi
imagePullSecrets: []
nodeSelector: {}
tolerations: []
