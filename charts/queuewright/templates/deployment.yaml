apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "queuewright.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "queuewright.labels" . | nindent 4 }}
spec:
  # There is no leader election, so two must not run at once. Brokers serve without the operator.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels: {{- include "queuewright.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "queuewright.labels" . | nindent 8 }}
    spec:
      serviceAccountName: {{ include "queuewright.name" . }}
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: operator
          image: {{ include "queuewright.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [queuewright-operator]
          args:
            - --broker-image={{ include "queuewright.image" . }}
            - --default-broker-name={{ .Values.defaultBroker.name }}
            {{- with .Values.defaultBroker.namespace }}
            - --default-broker-namespace={{ . }}
            {{- end }}
          env:
            - name: RUST_LOG
              value: {{ .Values.logLevel }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          {{- with .Values.resources }}
          resources: {{- toYaml . | nindent 12 }}
          {{- end }}
      {{- range $key, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" }}
      {{- with $value }}
      {{ $key }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
