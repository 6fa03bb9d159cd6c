// The short dialogs that act on a whole queue.

import { call, messageOf } from "../../api/client.js";
import { depth } from "../../api/queues.js";
import { QUEUES } from "../../routes.js";
import { copy } from "../../ui/clipboard.js";
import { formDialog, openDialog } from "../../ui/dialog.js";
import { h, show } from "../../ui/dom.js";
import { field, input } from "../../ui/fields.js";
import { counted } from "../../ui/format.js";
import { button, loading, note } from "../../ui/parts.js";
import { codeBlock } from "../../ui/text-view.js";
import { denial } from "./context.js";

/** @import { Context } from "./context.js" */

/**
 * Typing the name proves that this is the queue that was meant.
 * @param {string} name @param {string} verb @param {string} loss
 * @param {(closed: AbortSignal) => Promise<string>} act
 */
function confirmByName(name, verb, loss, act) {
  const typed = input({ required: true });
  typed.oninput = () => typed.setCustomValidity(typed.value.trim() === name ? "" : `Type ${name}.`);
  const body = [note("warning", loss, " This cannot be undone."), field("Type the queue's name to confirm", typed)];
  formDialog({ title: `${verb} ${name}?`, body, verb, danger: true, act });
}

/** @param {Context} context */
export function purgeQueue({ queue, refresh, events, polled }) {
  const loss = `Every message will be deleted, in flight and delayed ones too: ${counted(depth(queue), "message")} now.`;
  confirmByName(queue.Name, "Purge", loss, async () => {
    await call("PurgeQueue", { QueueUrl: queue.Url });
    polled.clear();
    refresh();
    events.dispatchEvent(new Event("purged"));
    return `Purged ${queue.Name}.`;
  });
}

/** @param {Context} context */
export function deleteQueue({ queue, polled }) {
  const orphans = queue.DeadLetterSources
    ? ` It takes the dead letters of ${counted(queue.DeadLetterSources, "queue")}.`
    : "";
  const loss = `The queue will be deleted with its ${counted(depth(queue), "message")}.${orphans}`;
  confirmByName(queue.Name, "Delete", loss, async (closed) => {
    await call("DeleteQueue", { QueueUrl: queue.Url });
    polled.clear();
    if (!closed.aborted) location.hash = QUEUES;
    return `Deleted ${queue.Name}.`;
  });
}

/** The dialog opens before the call, so that leaving the page closes it. @param {Context} context */
export async function showManifest(context) {
  const body = h("div", { class: "dialog-body" }, loading());
  openDialog(`Manifest of ${context.queue.Name}`, body, "wide");
  try {
    const { Manifest } = await call("GetQueueManifest", { QueueUrl: context.queue.Url });
    const noTags = denial(context, "ListQueueTags");
    show(
      body,
      h("p", { class: "muted" }, "This queue as a Queue resource, for kubectl or for queuewright serve --queues."),
      noTags && note("locked", "Tags are left out. ", noTags),
      codeBlock(Manifest, "Manifest", false),
    );
    const copier = button("Copy", () => copy(Manifest, "manifest"), { icon: "copy", look: "primary" });
    body.after(h("footer", {}, copier));
    copier.focus();
  } catch (error) {
    show(body, note("error", messageOf(error)));
  }
}
