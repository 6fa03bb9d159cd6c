// Move tasks, which return all of a dead-letter queue's messages.

import { call, messageOf } from "../../api/client.js";
import { nameIn } from "../../api/queues.js";
import { queueLink, queuePath } from "../../routes.js";
import { formDialog } from "../../ui/dialog.js";
import { h, show } from "../../ui/dom.js";
import { field, input } from "../../ui/fields.js";
import { ago, count, counted, dateTime } from "../../ui/format.js";
import { live } from "../../ui/live.js";
import { badge, button, card, emptyCard, loading, note } from "../../ui/parts.js";
import { toast } from "../../ui/toast.js";
import { denial, mayHoldDeadLetters } from "./context.js";
import { destinationFields } from "./destination.js";

/** @import { MoveTask, Queue } from "../../api/types.js" */
/** @import { Context, Tab } from "./context.js" */

/** @type {Record<string, string>} */
const TONES = { RUNNING: "sent", COMPLETED: "available", CANCELLING: "flight", CANCELLED: "flight", FAILED: "dead" };

/** @type {Record<string, string>} */
const FAILURES = {
  "AWS.SimpleQueueService.NonExistentQueue": "The destination queue no longer exists.",
  CouldNotDetermineMessageSource: "A message was sent straight to this queue, so it has no source. Name a destination.",
  TaskTimedOut: "The task ran for the longest time allowed.",
};

/** @param {Queue} queue @param {() => void} onStarted */
function startTask(queue, onStarted) {
  const { fields, read } = destinationFields(queue, true);
  const rate = input({ type: "number", min: 1, max: 500, placeholder: "No limit" });
  formDialog({
    title: `Redrive all of ${queue.Name}?`,
    body: [...fields, field("Messages a second", rate, "1 to 500. A limit spares consumers a flood.")],
    verb: "Start",
    async act() {
      const MaxNumberOfMessagesPerSecond = rate.valueAsNumber || undefined;
      await call("StartMessageMoveTask", {
        SourceArn: queue.Arn,
        DestinationArn: read(),
        MaxNumberOfMessagesPerSecond,
      });
      onStarted();
      return "The redrive has started.";
    },
  });
}

/** @param {MoveTask} task @param {Context} context @param {() => void} onCancelled */
function taskRow(task, context, onCancelled) {
  const { Status, TaskHandle, DestinationArn, FailureReason, StartedTimestamp: started } = task;
  const { ApproximateNumberOfMessagesMoved: moved, ApproximateNumberOfMessagesToMove: total } = task;
  const rate = task.MaxNumberOfMessagesPerSecond;
  const cancel = () =>
    call("CancelMessageMoveTask", { TaskHandle }).then(onCancelled, (error) => toast(messageOf(error), "alert"));
  return h(
    "li",
    { "data-key": started },
    h(
      "div",
      { class: "named" },
      badge(Status[0] + Status.slice(1).toLowerCase(), TONES[Status]),
      h("strong", {}, `${count(moved)} of ${count(total)} moved`),
      h(
        "span",
        { class: "muted", title: dateTime(started) },
        ["to ", DestinationArn ? queueLink(nameIn(DestinationArn)) : "their sources"],
        [rate && ` at ${rate} a second`, ` · started ${ago(started)}`],
      ),
      TaskHandle && button("Cancel", cancel, { look: "small", locked: denial(context, "CancelMessageMoveTask") }),
    ),
    h("progress", { class: TONES[Status], value: moved, max: total || 1, "aria-label": "Messages moved" }),
    FailureReason && h("p", { class: "failure" }, FAILURES[FailureReason] ?? FailureReason),
  );
}

/** @param {Context} context */
function nothingToRedrive(context) {
  if (denial(context, "ListDeadLetterSourceQueues")) {
    return emptyCard("lock", "This key may not redrive", denial(context, "StartMessageMoveTask"));
  }
  const { DeadLetterQueue } = context.queue;
  const advice = DeadLetterQueue
    ? ["Its own failed messages are redriven from ", queueLink(DeadLetterQueue, "redrive"), "."]
    : "A redrive returns dead letters to their queues, and no queue sends its dead letters here.";
  return emptyCard("redrive", "This is not a dead-letter queue", advice);
}

/** @param {Context} context @param {AbortSignal} signal @returns {Tab} */
export function redriveTab(context, signal) {
  const element = h("div");
  /** @type {MoveTask[] | undefined} */
  let tasks;

  function taskList() {
    const denied = denial(context, "ListMessageMoveTasks");
    if (denied) return note("locked", "Progress cannot be shown. ", denied);
    if (!tasks) return loading();
    const rows = tasks.map((task) => taskRow(task, context, reload));
    return rows.length ? h("ul", { class: "tasks" }, rows) : h("p", { class: "muted" }, "No redrive has run yet.");
  }

  function update() {
    const { queue } = context;
    if (!mayHoldDeadLetters(context) && !tasks?.length) return show(element, nothingToRedrive(context));
    const start = button("Redrive all", () => startTask(queue, reload), {
      icon: "redrive",
      look: "primary",
      locked: denial(context, "StartMessageMoveTask"),
      disabled: !queue.Available || tasks?.some((task) => task.TaskHandle),
    });
    const intro = h(
      "p",
      {},
      `${counted(queue.Available, "message")} can be moved back, oldest first. A redrive goes on after this page closes. `,
      ["To move only some, ", h("a", { href: queuePath(queue.Name, "messages") }, "choose them"), "."],
    );
    show(element, card("Dead-letter redrive", start, intro, taskList()));
  }

  const reload = live(signal, 1000, async () => {
    if (!context.rights.has("ListMessageMoveTasks")) return;
    const { Results = [] } = await call(
      "ListMessageMoveTasks",
      { SourceArn: context.queue.Arn, MaxResults: 10 },
      signal,
    );
    tasks = Results;
    update();
  });

  return { element, update };
}
