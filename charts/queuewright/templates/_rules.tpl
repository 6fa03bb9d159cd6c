{{- /* The operator's rights. Each must work in a Role too, for watchNamespaces. */}}
{{- define "queuewright.rules" }}
# patch is for the finalizer of deletionPolicy Delete.
- apiGroups: [queuewright.dev]
  resources: [queues]
  verbs: [get, list, watch, patch]
- apiGroups: [queuewright.dev]
  resources: [identities]
  verbs: [get, list, watch]
# create is for the default Broker, and patch for taking back an order to recover that is no longer needed.
- apiGroups: [queuewright.dev]
  resources: [brokers]
  verbs: [get, list, watch, create, patch]
- apiGroups: [queuewright.dev]
  resources: [queues/status, brokers/status, identities/status]
  verbs: [patch]
# delete is for a StatefulSet whose claims change, and a Secret that has become immutable or whose key has ended.
# Clusters that enforce owner references also ask for it when a resource is applied again and finds its old children.
- apiGroups: [""]
  resources: [secrets, services]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [apps]
  resources: [statefulsets]
  verbs: [get, list, watch, create, update, delete]
# These come and go with a Broker's replicas and backup.
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [batch]
  resources: [cronjobs]
  verbs: [get, list, watch, create, update, delete]
# A Broker's CA and endpoint are published in each namespace while it uses that Broker.
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch]
# A keyring is made only for a Broker that has no volumes, and patch grows them. The operator can delete none.
- apiGroups: [""]
  resources: [persistentvolumeclaims]
  verbs: [get, list, patch]
- apiGroups: [networking.k8s.io]
  resources: [networkpolicies]
  verbs: [get, list, watch, create, update, delete]
# A finalizer does not hold up a namespace that is being deleted, and nothing is published in one.
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create]
{{- end }}

{{- define "queuewright.electionRules" }}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [queuewright-operator]
  verbs: [get, update]
{{- end }}
