// @ts-check
// Sends jobs with the v3 SDK, which checks each digest, and works them off with sqs-consumer.
// Prints every delivery as "body:receive count". The job "flaky" fails the first time.

import assert from "node:assert/strict";
import {
  GetQueueUrlCommand,
  QueueDoesNotExist,
  SendMessageBatchCommand,
  SendMessageCommand,
  SQSClient,
} from "@aws-sdk/client-sqs";
import { Consumer } from "sqs-consumer";

const [queueName, ...jobs] = process.argv.slice(2);
const sqs = new SQSClient({});

await assert.rejects(sqs.send(new GetQueueUrlCommand({ QueueName: `missing-${queueName}` })), QueueDoesNotExist);
const { QueueUrl } = await sqs.send(new GetQueueUrlCommand({ QueueName: queueName }));
assert.ok(QueueUrl);

const group = queueName.endsWith(".fifo") ? { MessageGroupId: "jobs" } : {};
const [first, ...rest] = jobs.map((MessageBody) => ({ MessageBody, ...group }));
await sqs.send(new SendMessageCommand({ QueueUrl, ...first }));
await sqs.send(new SendMessageBatchCommand({ QueueUrl, Entries: rest.map((job, at) => ({ Id: `${at}`, ...job })) }));

/** @type {string[]} */
const deliveries = [];

/**
 * @param {import("@aws-sdk/client-sqs").Message} message
 * @returns {Promise<import("@aws-sdk/client-sqs").Message>} the message, to have it deleted
 */
async function handleMessage(message) {
  const delivery = `${message.Body}:${message.Attributes?.ApproximateReceiveCount}`;
  deliveries.push(delivery);
  if (delivery === "flaky:1") throw new Error("try again");
  return message;
}

const consumer = Consumer.create({
  sqs,
  queueUrl: QueueUrl,
  handleMessage,
  messageSystemAttributeNames: ["ApproximateReceiveCount"],
  terminateVisibilityTimeout: true,
  suppressFifoWarning: true,
});

await new Promise((resolve, reject) => {
  let remaining = jobs.length;
  consumer.on("error", reject);
  consumer.on("message_processed", () => --remaining || resolve(undefined));
  consumer.start();
});
consumer.stop({ abort: true });
console.log(JSON.stringify(deliveries));
