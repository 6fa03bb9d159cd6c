apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: queuewright-data
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
