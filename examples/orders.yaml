# A FIFO queue, whose messages move to orders-dlq after five failed deliveries.
apiVersion: queuewright.dev/v1alpha1
kind: Queue
metadata:
  name: orders
spec:
  type: FIFO
  contentBasedDeduplication: true
  visibilityTimeout: 1m30s
  messageRetentionPeriod: 7d
  redrivePolicy:
    deadLetterQueue: orders-dlq
    maxReceiveCount: 5
  tags:
    team: shop
---
apiVersion: queuewright.dev/v1alpha1
kind: Queue
metadata:
  name: orders-dlq
spec:
  type: FIFO
  redriveAllowPolicy:
    redrivePermission: byQueue
    sourceQueues: [orders]
