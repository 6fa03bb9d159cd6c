# Adds a sidecar that logs in as the pod, signs and forwards. Settings: broker and brokerNamespace, and the image
# `queuewright`. See docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [parts.yaml]
configMapGenerator:
  - name: queuewright-sidecar
    literals: ["AWS_ENDPOINT_URL_SQS=http://127.0.0.1:9324"]
patches:
  - path: pod.yaml
    target: &workloads {labelSelector: queuewright.dev/wiring=sidecar}
replacements:
  - source: {kind: ConfigMap, name: queuewright-wiring, fieldPath: data.brokerNamespace}
    targets:
      - select: *workloads
        fieldPaths: &configMap
          - spec.template.spec.volumes.[name=queuewright-login].projected.sources.1.configMap.name
          - spec.template.spec.initContainers.[name=queuewright-sidecar].env.[name=QUEUEWRIGHT_BROKER_URL].valueFrom.configMapKeyRef.name
        options: {delimiter: ., index: 1}
      - select: *workloads
        fieldPaths: &audience
          - spec.template.spec.volumes.[name=queuewright-login].projected.sources.0.serviceAccountToken.audience
        options: {delimiter: /, index: 1}
  - source: {kind: ConfigMap, name: queuewright-wiring, fieldPath: data.broker}
    targets:
      - {select: *workloads, fieldPaths: *configMap, options: {delimiter: ., index: 2}}
      - {select: *workloads, fieldPaths: *audience, options: {delimiter: /, index: 2}}
  - source: {kind: Parts, name: sidecar, fieldPath: variables}
    targets:
      - select: *workloads
        fieldPaths: ["spec.template.spec.containers.0.envFrom.[new=entry]"]
        options: {create: true}
