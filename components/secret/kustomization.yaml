# Adds the Secret of a Queue or an Identity to envFrom. Setting: secret. See docs/kubernetes.md.
#
# A patch would have to know the container's name, and would replace its whole envFrom. So these components append to
# the first container's lists by asking for an entry, [new=entry], that no list has, and filling it from parts.yaml.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [parts.yaml]
replacements:
  - source: {kind: ConfigMap, name: queuewright-wiring, fieldPath: data.secret}
    targets:
      - select: {kind: Parts, name: secret}
        fieldPaths: [variables.secretRef.name]
  - source: {kind: Parts, name: secret, fieldPath: variables}
    targets:
      - select: {labelSelector: queuewright.dev/wiring=secret}
        fieldPaths: ["spec.template.spec.containers.0.envFrom.[new=entry]"]
        options: {create: true}
