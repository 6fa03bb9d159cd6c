apiVersion: v2
name: queuewright
description: Amazon SQS for your own Kubernetes cluster
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
keywords: [sqs, queue, operator]
