apiVersion: apps/v1
kind: Deployment
metadata: {name: any-workload}
spec:
  template:
    spec:
      securityContext:
        fsGroup: 65532
      initContainers:
        - name: queuewright
          image: queuewright
          restartPolicy: Always
          # Only this pod can reach loopback, so any key will do.
          command: [queuewright, serve, --no-auth]
          env:
            - {name: QUEUEWRIGHT_LISTEN, value: "127.0.0.1:9324"}
            - {name: QUEUEWRIGHT_DATA_DIR, value: /data/queuewright}
            - {name: QUEUEWRIGHT_QUEUES, value: /etc/queuewright/queues}
          volumeMounts:
            - {name: queuewright-data, mountPath: /data}
            - {name: queuewright-queues, mountPath: /etc/queuewright/queues, readOnly: true}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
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
        - name: queuewright-data
          persistentVolumeClaim: {claimName: queuewright-data}
        - name: queuewright-queues
          configMap: {name: queuewright-queues}
