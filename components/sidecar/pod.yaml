apiVersion: apps/v1
kind: Deployment
metadata: {name: any-workload}
spec:
  template:
    spec:
      initContainers:
        - name: queuewright-sidecar
          image: queuewright
          restartPolicy: Always
          command: [queuewright, sidecar]
          env:
            - {name: QUEUEWRIGHT_LISTEN, value: "127.0.0.1:9324"}
            - {name: QUEUEWRIGHT_CA_FILE, value: /var/run/secrets/queuewright.dev/ca.crt}
            - {name: QUEUEWRIGHT_TOKEN_FILE, value: /var/run/secrets/queuewright.dev/token}
            - name: QUEUEWRIGHT_BROKER_URL
              valueFrom:
                configMapKeyRef: {name: queuewright.NAMESPACE.BROKER, key: AWS_ENDPOINT_URL_SQS}
          volumeMounts:
            - {name: queuewright-login, mountPath: /var/run/secrets/queuewright.dev, readOnly: true}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
          startupProbe:
            exec: {command: [queuewright, probe]}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 300
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
      volumes:
        - name: queuewright-login
          projected:
            sources:
              - serviceAccountToken: {audience: queuewright.dev/NAMESPACE/BROKER, path: token}
              - configMap:
                  name: queuewright.NAMESPACE.BROKER
                  items: [{key: ca.crt, path: ca.crt}]
