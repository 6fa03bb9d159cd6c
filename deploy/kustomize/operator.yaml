# Generated from the chart by "scripts/render-base >deploy/kustomize/operator.yaml". Do not edit.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: queuewright-operator
  namespace: "queuewright"
  labels:
    app.kubernetes.io/component: operator
    app.kubernetes.io/instance: queuewright
    app.kubernetes.io/name: queuewright
    app.kubernetes.io/version: 0.1.0
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: queuewright-operator
  labels:
    app.kubernetes.io/component: operator
    app.kubernetes.io/instance: queuewright
    app.kubernetes.io/name: queuewright
    app.kubernetes.io/version: 0.1.0
rules:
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: queuewright-view
  labels:
    app.kubernetes.io/component: operator
    app.kubernetes.io/instance: queuewright
    app.kubernetes.io/name: queuewright
    app.kubernetes.io/version: 0.1.0
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [queuewright.dev]
    resources: [queues, brokers, identities]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: queuewright-edit-queues
  labels:
    app.kubernetes.io/component: operator
    app.kubernetes.io/instance: queuewright
    app.kubernetes.io/name: queuewright
    app.kubernetes.io/version: 0.1.0
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [queuewright.dev]
    resources: [queues]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: queuewright-edit-brokers
  labels:
    app.kubernetes.io/component: operator
    app.kubernetes.io/instance: queuewright
    app.kubernetes.io/name: queuewright
    app.kubernetes.io/version: 0.1.0
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [queuewright.dev]
    resources: [brokers, identities]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: queuewright-operator
  labels:
    app.kubernetes.io/component: operator
    app.kubernetes.io/instance: queuewright
    app.kubernetes.io/name: queuewright
    app.kubernetes.io/version: 0.1.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: queuewright-operator
subjects:
  - kind: ServiceAccount
    name: queuewright-operator
    namespace: "queuewright"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: queuewright-operator-election
  namespace: "queuewright"
  labels:
    app.kubernetes.io/component: operator
    app.kubernetes.io/instance: queuewright
    app.kubernetes.io/name: queuewright
    app.kubernetes.io/version: 0.1.0
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [queuewright-operator]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: queuewright-operator-election
  namespace: "queuewright"
  labels:
    app.kubernetes.io/component: operator
    app.kubernetes.io/instance: queuewright
    app.kubernetes.io/name: queuewright
    app.kubernetes.io/version: 0.1.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: queuewright-operator-election
subjects:
  - kind: ServiceAccount
    name: queuewright-operator
    namespace: "queuewright"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: queuewright-operator
  namespace: "queuewright"
  labels:
    app.kubernetes.io/component: operator
    app.kubernetes.io/instance: queuewright
    app.kubernetes.io/name: queuewright
    app.kubernetes.io/version: 0.1.0
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: queuewright
      app.kubernetes.io/component: operator
      app.kubernetes.io/instance: "queuewright"
  template:
    metadata:
      labels:
        app.kubernetes.io/component: operator
        app.kubernetes.io/instance: queuewright
        app.kubernetes.io/name: queuewright
        app.kubernetes.io/version: 0.1.0
      annotations:
        queuewright.dev/broker-image: queuewright:0.1.0
    spec:
      serviceAccountName: queuewright-operator
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: operator
          image: "queuewright:0.1.0"
          imagePullPolicy: IfNotPresent
          command: [queuewright-operator]
          args:
            - --default-broker-name=default
          env:
            - name: RUST_LOG
              value: info
            - name: QUEUEWRIGHT_BROKER_IMAGE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['queuewright.dev/broker-image']
            - name: QUEUEWRIGHT_POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: QUEUEWRIGHT_METRICS_LISTEN
              value: 0.0.0.0:9325
            - name: QUEUEWRIGHT_CLUSTER_DOMAIN
              value: "cluster.local"
          ports:
            - name: metrics
              containerPort: 9325
              protocol: TCP
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          resources:
            requests:
              cpu: 20m
              memory: 64Mi
