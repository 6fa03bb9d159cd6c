// An application that knows nothing of Queuewright. It tries to send to and receive from each queue that is named, and
// prints what worked: "S" and "R", with the number of messages received. Then it stays up, as a server would.
import { GetQueueUrlCommand, ReceiveMessageCommand, SendMessageCommand, SQSClient } from "@aws-sdk/client-sqs";

const client = new SQSClient({});
const attempt = (command) =>
  client.send(command).catch((error) => {
    if (!/AccessDenied|QueueDoesNotExist/.test(error.name)) throw error;
  });

const report = {};
for (const QueueName of process.argv.slice(2)) {
  const { QueueUrl } = (await attempt(new GetQueueUrlCommand({ QueueName }))) ?? {};
  if (!QueueUrl) continue;
  const sent = await attempt(new SendMessageCommand({ QueueUrl, MessageBody: "hello" }));
  const received = await attempt(new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10 }));
  report[QueueName] = (sent ? "S" : "") + (received ? `R${received.Messages?.length ?? 0}` : "");
}
console.log(JSON.stringify(report));
process.on("SIGTERM", () => process.exit());
setInterval(() => {}, 60_000);
