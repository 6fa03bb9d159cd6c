terraform {
  required_providers {
    aws = { source = "registry.terraform.io/hashicorp/aws" }
  }
}

variable "endpoint" { type = string }
variable "team" { type = string }
variable "visibility_timeout" { type = number }
variable "max_receives" { type = number }

# The key and region come from the usual variables. The provider finds its account through the broker's STS.
provider "aws" {
  endpoints {
    sqs = var.endpoint
    sts = var.endpoint
    iam = var.endpoint
  }
}

data "aws_caller_identity" "current" {}

resource "aws_sqs_queue" "dead_letters" {
  name              = "orders-dlq.fifo"
  fifo_queue        = true
  kms_master_key_id = "alias/aws/sqs"
}

resource "aws_sqs_queue" "orders" {
  name                        = "orders.fifo"
  fifo_queue                  = true
  content_based_deduplication = true
  visibility_timeout_seconds  = var.visibility_timeout
  tags                        = { team = var.team }

  redrive_policy = jsonencode({
    deadLetterTargetArn = aws_sqs_queue.dead_letters.arn
    maxReceiveCount     = var.max_receives
  })

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Sid       = var.team
      Effect    = "Allow"
      Principal = { AWS = "111122223333" }
      Action    = ["sqs:SendMessage"]
      Resource  = "arn:aws:sqs:us-east-1:${data.aws_caller_identity.current.account_id}:orders.fifo"
    }]
  })
}
