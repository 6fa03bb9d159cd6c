# Has an AWS SDK log in as the pod's ServiceAccount. Settings: broker and brokerNamespace. See docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [parts.yaml]
configMapGenerator:
  - name: queuewright-login
    literals:
      - AWS_WEB_IDENTITY_TOKEN_FILE=/var/run/secrets/queuewright.dev/token
      - AWS_CA_BUNDLE=/var/run/secrets/queuewright.dev/ca.crt
      - NODE_EXTRA_CA_CERTS=/var/run/secrets/queuewright.dev/ca.crt
patches:
  - path: pod.yaml
    target: &workloads {labelSelector: queuewright.dev/wiring=service-account}
replacements:
  - source: {kind: ConfigMap, name: queuewright-wiring, fieldPath: data.brokerNamespace}
    targets:
      - select: &parts {kind: Parts, name: service-account}
        fieldPaths: [brokerVariables.configMapRef.name]
        options: {delimiter: ., index: 1}
      - select: *workloads
        fieldPaths: &audience
          - spec.template.spec.volumes.[name=queuewright-login].projected.sources.0.serviceAccountToken.audience
        options: {delimiter: /, index: 1}
  - source: {kind: ConfigMap, name: queuewright-wiring, fieldPath: data.broker}
    targets:
      - select: *parts
        fieldPaths: [brokerVariables.configMapRef.name]
        options: {delimiter: ., index: 2}
      - select: *workloads
        fieldPaths: *audience
        options: {delimiter: /, index: 2}
  - source: {kind: Parts, name: service-account, fieldPath: brokerVariables.configMapRef.name}
    targets:
      - select: *workloads
        fieldPaths: ["spec.template.spec.volumes.[name=queuewright-login].projected.sources.1.configMap.name"]
  - source: {kind: Parts, name: service-account, fieldPath: brokerVariables}
    targets: &envFrom
      - select: *workloads
        fieldPaths: ["spec.template.spec.containers.0.envFrom.[new=entry]"]
        options: {create: true}
  - source: {kind: Parts, name: service-account, fieldPath: fileVariables}
    targets: *envFrom
  - source: {kind: Parts, name: service-account, fieldPath: mount}
    targets:
      - select: *workloads
        fieldPaths: ["spec.template.spec.containers.0.volumeMounts.[new=entry]"]
        options: {create: true}
