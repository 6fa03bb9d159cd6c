import { call } from "../../api/client.js";
import { hex } from "../../api/encoding.js";
import { isFifo } from "../../api/queues.js";
import { formDialog } from "../../ui/dialog.js";
import { field, fieldRow, fieldset, input, quantity, rowEditor, SECONDS, select, textarea } from "../../ui/fields.js";

/** @import { Context } from "./context.js" */

/** A queue's `limits` may allow more than SQS's 15 minutes, so the broker decides within this. */
const LONGEST_DELAY_SECONDS = 14 * 86_400;

const attributeEditor = () =>
  rowEditor("attribute", () => [
    input({ required: true, placeholder: "Name", "aria-label": "Attribute name" }),
    select({ String: "String", Number: "Number", Binary: "Binary (base64)" }, "", { "aria-label": "Attribute type" }),
    input({ required: true, placeholder: "Value", "aria-label": "Attribute value" }),
  ]);

const randomId = () => hex(crypto.getRandomValues(new Uint8Array(12)));

/**
 * A try that got no answer may have been applied. So the same message keeps its ID, which makes a repeat harmless, and
 * a changed one gets a new ID, or it would be dropped. An ID that was typed is never replaced.
 * @param {boolean} byContent
 */
function deduplicationId(byContent) {
  const control = input({ value: byContent ? "" : randomId(), required: !byContent, maxlength: 128 });
  let drawn = !byContent;
  let lastTried = "";
  control.oninput = () => {
    drawn = false;
  };

  /** @param {object} message */
  function readFor(message) {
    const tried = JSON.stringify(message);
    if (drawn && lastTried && tried !== lastTried) control.value = randomId();
    lastTried = tried;
    return control.value || undefined;
  }

  return { control, readFor };
}

/** @param {Context} context */
export function sendMessage({ queue, attributes, refresh, events }) {
  const fifo = isFifo(queue.Name);
  const byContent = attributes.ContentBasedDeduplication === "true";
  const body = textarea("", { required: true, rows: 9 });
  const group = input({ required: fifo, maxlength: 128 });
  const deduplication = deduplicationId(byContent);
  const delay = quantity(SECONDS, undefined, [0, LONGEST_DELAY_SECONDS]);
  const editor = attributeEditor();

  async function act() {
    const given = editor
      .read()
      .map(([name, DataType, value]) => [
        name,
        { DataType, [DataType === "Binary" ? "BinaryValue" : "StringValue"]: value },
      ]);
    const message = {
      MessageBody: body.value,
      MessageGroupId: group.value || undefined,
      DelaySeconds: delay.read(),
      MessageAttributes: Object.fromEntries(given),
    };
    const MessageDeduplicationId = fifo ? deduplication.readFor(message) : undefined;
    const { MessageId } = await call("SendMessage", { QueueUrl: queue.Url, ...message, MessageDeduplicationId });
    refresh();
    events.dispatchEvent(new Event("sent"));
    return `Sent message ${MessageId}.`;
  }

  const repeats = `${byContent ? "If empty, the body decides. " : ""}A repeat within 5 minutes is dropped.`;
  const fields = fieldRow(
    field(
      "Message group ID",
      group,
      fifo ? "A group's messages arrive in order." : "Optional. Names a tenant, for fairness.",
    ),
    fifo
      ? field("Deduplication ID", deduplication.control, repeats)
      : field("Delay", delay.control, "Optional, such as 30s or 5m. If empty, the queue's own."),
  );
  const content = [field("Body", body), fields, fieldset("Attributes", editor.element)];
  formDialog({ title: `Send to ${queue.Name}`, body: content, verb: "Send", act, shape: "wide" });
}
