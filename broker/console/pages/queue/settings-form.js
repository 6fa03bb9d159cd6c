// The dialogs that create a queue and edit one.

import { call } from "../../api/client.js";
import { isFifo, nameIn, siblingArn } from "../../api/queues.js";
import { queuePath } from "../../routes.js";
import { formDialog } from "../../ui/dialog.js";
import { h, show } from "../../ui/dom.js";
import { field, fieldFor, fieldRow, fieldset, input, quantity, select } from "../../ui/fields.js";
import { note } from "../../ui/parts.js";
import { CHOICES, QUANTITIES, REDRIVE_PERMISSIONS, redriveAllowPolicy, redrivePolicy } from "./attributes.js";
import { queuePicker } from "./destination.js";
import { tagEditor } from "./tags.js";

/** @import { Session } from "../../api/session.js" */
/** @import { Context } from "./context.js" */

/** @typedef {Record<string, string>} Attributes */

/** @param {Attributes} current @param {() => boolean} fifo @param {string} anyArn */
function deadLetterFields(current, fifo, anyArn) {
  const { deadLetterTargetArn = "", maxReceiveCount = 5 } = redrivePolicy(current);
  const { redrivePermission, sourceQueueArns } = redriveAllowPolicy(current);
  const target = queuePicker(nameIn(deadLetterTargetArn), fifo);
  const receives = input({ type: "number", min: 1, max: 1000, value: maxReceiveCount, required: true });
  const permission = select(REDRIVE_PERMISSIONS, redrivePermission);
  const sources = input({ value: sourceQueueArns.map(nameIn).join(", ") });
  const sourcesField = fieldFor(
    permission,
    "byQueue",
    "Source queues",
    sources,
    "Up to 10 names, with commas between.",
  );

  function read() {
    const arn = (/** @type {string} */ name) => siblingArn(anyArn, name);
    const name = target.control.value.trim();
    const redrive = { deadLetterTargetArn: arn(name), maxReceiveCount: receives.valueAsNumber };
    const allowed = sources.required ? sources.value.match(/[^\s,]+/g)?.map(arn) : undefined;
    return {
      RedrivePolicy: name && JSON.stringify(redrive),
      RedriveAllowPolicy: JSON.stringify({ redrivePermission: permission.value, sourceQueueArns: allowed }),
    };
  }

  const fields = fieldRow(
    field("Dead-letter queue", target.control, "Optional. Of the same type."),
    field("Receives before moving", receives, "1 to 1,000"),
    field("Takes dead letters from", permission),
    sourcesField,
  );
  return { element: fieldset("Dead letters", fields, target.suggestions), read };
}

/**
 * `changes` gives only what was altered in the form, so that a change made elsewhere meanwhile is not undone.
 * @param {Attributes} current @param {() => boolean} fifo @param {string} anyArn
 */
function attributeFields(current, fifo, anyArn) {
  const quantities = Object.entries(QUANTITIES).map(([name, { label, unit, range, initial }]) => {
    const amount = quantity(unit, Number(current[name] ?? initial), range);
    return { name, fifo: false, element: field(label, amount.control, amount.range), read: () => `${amount.read()}` };
  });
  const choices = Object.entries(CHOICES).map(([name, { label, choices, fifo }]) => {
    const control = select(choices, current[name] ?? Object.keys(choices)[0]);
    const hint = fifo ? undefined : "Messages are encrypted either way.";
    return { name, fifo, element: field(label, control, hint), read: () => control.value };
  });
  const all = [...quantities, ...choices];
  const deadLetters = deadLetterFields(current, fifo, anyArn);
  /** @returns {Attributes} */
  const read = () => ({ ...Object.fromEntries(all.map(({ name, read }) => [name, read()])), ...deadLetters.read() });
  const before = read();
  const applies = (/** @type {string} */ name) => fifo() || !CHOICES[name]?.fifo;
  const arrange = () => {
    for (const { name, element } of all) element.hidden = !applies(name);
  };
  arrange();
  return {
    elements: [fieldset("Delivery", fieldRow(all.map(({ element }) => element))), deadLetters.element],
    arrange,
    changes: () =>
      Object.fromEntries(Object.entries(read()).filter(([name, text]) => applies(name) && text !== before[name])),
  };
}

/** @param {Session} session */
export function createQueue({ rights, queueArnPrefix }) {
  const name = input({ required: true, maxlength: 80 });
  const type = select({ standard: "Standard", fifo: "FIFO: in order, and exactly once" });
  const fifo = () => type.value === "fifo";
  const { elements, arrange, changes } = attributeFields({}, fifo, queueArnPrefix);
  const tags = tagEditor(new Map());
  type.onchange = arrange;
  name.oninput = () => {
    if (isFifo(name.value)) type.value = "fifo";
    arrange();
  };

  /** @param {AbortSignal} closed */
  async function act(closed) {
    const given = name.value.trim();
    const QueueName = fifo() && !isFifo(given) ? `${given}.fifo` : given;
    // CreateQueue succeeds on a queue that exists, and this dialog would then claim to have made it.
    const { QueueUrls = [] } = await call("ListQueues", { QueueNamePrefix: QueueName, MaxResults: 1 }).catch(() => ({
      QueueUrls: [],
    }));
    if (closed.aborted) return undefined;
    if (QueueUrls.map(nameIn).includes(QueueName)) throw new Error(`A queue called ${QueueName} already exists.`);
    const Attributes = { ...changes(), ...(fifo() ? { FifoQueue: "true" } : {}) };
    await call("CreateQueue", { QueueName, Attributes, tags: Object.fromEntries(tags.read()) });
    if (!closed.aborted) location.hash = queuePath(QueueName);
    return `Created ${QueueName}.`;
  }

  const body = [
    !rights.has("CreateQueue") &&
      note("locked", "This key lacks sqs:CreateQueue, unless its policy allows certain names."),
    fieldRow(
      field("Name", name, "Letters, digits, hyphens and underscores."),
      field("Type", type, "It cannot change later."),
    ),
    ...elements,
    fieldset("Tags", tags.element),
  ];
  formDialog({ title: "Create a queue", body, verb: "Create", act, shape: "wide" });
}

/** @param {Context} context */
export function editQueue({ queue, attributes, refresh }) {
  const { elements, changes } = attributeFields(attributes, () => isFifo(queue.Name), queue.Arn);
  const caution = h("div");
  const body = h("div", { class: "stack" }, elements, caution);
  body.oninput = () => {
    const shortened = Number(changes().MessageRetentionPeriod) < Number(attributes.MessageRetentionPeriod);
    show(caution, shortened && note("warning", "A shorter retention at once deletes the messages that are older."));
  };

  async function act() {
    const Attributes = changes();
    if (!Object.keys(Attributes).length) return undefined;
    await call("SetQueueAttributes", { QueueUrl: queue.Url, Attributes });
    refresh();
    return "Saved the settings.";
  }

  formDialog({ title: `Edit ${queue.Name}`, body, verb: "Save", act, shape: "wide" });
}
