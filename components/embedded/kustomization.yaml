# Adds a whole broker as a sidecar, with its own volume, to one workload of one pod. It needs the image `queuewright`,
# and a ConfigMap queuewright-queues of Queue manifests. See docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [claim.yaml, parts.yaml]
configMapGenerator:
  - name: queuewright-embedded
    literals: ["AWS_ENDPOINT_URL_SQS=http://127.0.0.1:9324"]
patches:
  - path: pod.yaml
    target: {labelSelector: queuewright.dev/wiring=embedded}
  # The new pod cannot open the volume until the old one has gone.
  - patch: '[{"op": "add", "path": "/spec/strategy", "value": {"type": "Recreate"}}]'
    target: {kind: Deployment, labelSelector: queuewright.dev/wiring=embedded}
replacements:
  - source: {kind: Parts, name: embedded, fieldPath: variables}
    targets:
      - select: {labelSelector: queuewright.dev/wiring=embedded}
        fieldPaths: ["spec.template.spec.containers.0.envFrom.[new=entry]"]
        options: {create: true}
