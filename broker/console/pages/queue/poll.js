// Receiving messages as a consumer would.

import { call, messageOf } from "../../api/client.js";
import { now } from "../../api/clock.js";
import { isHeld, onReceived } from "../../api/messages.js";
import { isFifo } from "../../api/queues.js";
import { queuePath } from "../../routes.js";
import { h, show } from "../../ui/dom.js";
import { field, input, quantity, SECONDS } from "../../ui/fields.js";
import { counted, duration } from "../../ui/format.js";
import { icon } from "../../ui/icons.js";
import { button, emptyCard, emptyState, note } from "../../ui/parts.js";
import { QUANTITIES } from "./attributes.js";
import { denial } from "./context.js";
import { deletion, MessageList } from "./message-list.js";

/** @import { Message, Queue } from "../../api/types.js" */
/** @import { Context, Tab } from "./context.js" */
/** @import { MessageAction } from "./message-list.js" */

const LONGEST_WAIT_SECONDS = 20;
const LARGEST_RECEIVE = 10;
const MOST_JITTER = 1.25;

/** What follows a failure, on a queue with a retry backoff. @param {Queue} queue */
const backoffText = ({ Name, RetryBackoff, DeadLetterQueue }) =>
  RetryBackoff &&
  `the retry backoff hides the message${isFifo(Name) ? " and its group" : ""} for at least ` +
    `${duration(RetryBackoff.InitialSeconds)} and at most ${duration(RetryBackoff.MaxSeconds)}` +
    (DeadLetterQueue ? ", unless that was its last try" : "");

/** The longest that a message waits once its poll has lapsed. @param {Queue} queue @param {Message} message */
function backoffSeconds({ RetryBackoff, MaxReceiveCount }, { Attributes }) {
  const receives = Number(Attributes.ApproximateReceiveCount);
  if (!RetryBackoff || receives === MaxReceiveCount) return 0;
  return Math.min(RetryBackoff.MaxSeconds, RetryBackoff.InitialSeconds * 2 ** (receives - 1) * MOST_JITTER);
}

/** @param {Queue} queue */
const releaseText = (queue) =>
  queue.RetryBackoff
    ? `A release counts as a failure, so ${backoffText(queue)}.`
    : "Consumers can receive a released message at once.";

/** @param {Queue} queue @returns {MessageAction[]} */
const actions = (queue) => [
  {
    verb: "Release",
    done: "Released",
    icon: "eye",
    right: "ChangeMessageVisibility",
    ask: (messages) => ({
      body: h("p", {}, releaseText(queue), " Its receive count stays raised."),
      act: (stop) => onReceived("ChangeMessageVisibilityBatch", queue.Url, messages, stop, { VisibilityTimeout: 0 }),
    }),
  },
  deletion("DeleteMessage", (messages, stop) => onReceived("DeleteMessageBatch", queue.Url, messages, stop)),
];

/** @param {Queue} queue */
function warning(queue) {
  const { Name, DeadLetterQueue, MaxReceiveCount = 0, RetryBackoff } = queue;
  return note(
    "warning",
    h("strong", {}, "Polling raises each message's receive count "),
    `and hides it from consumers${isFifo(Name) ? ", holding up its group" : ""}. `,
    RetryBackoff && `A release or a lapsed poll counts as a failure, so ${backoffText(queue)}. `,
    DeadLetterQueue && `After ${counted(MaxReceiveCount, "receive")} a message moves to ${DeadLetterQueue}. `,
    ["To look without that, ", h("a", { href: queuePath(Name, "messages") }, "peek"), "."],
  );
}

/** @param {Context} context @param {AbortSignal} signal @returns {Tab} */
export function pollTab(context, signal) {
  const denied = denial(context, "ReceiveMessage");
  if (denied) return { element: emptyCard("lock", "This key may not poll", denied) };

  for (const [id, message] of context.polled) if (!isHeld(message)) context.polled.delete(id);
  const list = new MessageList(context, () => actions(context.queue), render, context.polled);
  const most = input({ type: "number", min: 1, max: 1000, value: 10, required: true });
  const wait = quantity(SECONDS, 10, [0, 600]);
  const hide = quantity(SECONDS, 30, QUANTITIES.VisibilityTimeout.range);
  const [outcome, foot] = [h("div"), h("div", { class: "table-foot" })];
  /** @type {AbortController | undefined} */
  let running;
  /** @type {number | undefined} */
  let received;
  let problem = "";

  /** @param {AbortSignal} stop */
  async function receive(stop) {
    const [wanted, hideSeconds, end] = [most.valueAsNumber, hide.read() ?? 0, now() + 1000 * (wait.read() ?? 0)];
    received = 0;
    while (received < wanted) {
      render();
      const secondsLeft = Math.max(0, Math.ceil((end - now()) / 1000));
      // Hidden at least until the poll ends, so that one poll never raises a count twice.
      const VisibilityTimeout = Math.max(hideSeconds, secondsLeft + 2);
      const request = {
        QueueUrl: context.queue.Url,
        MaxNumberOfMessages: Math.min(LARGEST_RECEIVE, wanted - received),
        WaitTimeSeconds: Math.min(LONGEST_WAIT_SECONDS, secondsLeft),
        VisibilityTimeout,
        MessageSystemAttributeNames: ["All"],
        MessageAttributeNames: ["All"],
      };
      const { Messages = [] } = await call("ReceiveMessage", request, stop);
      const VisibleAt = now() + 1000 * VisibilityTimeout;
      list.add(
        Messages.map((message) => ({ ...message, Handle: message.ReceiptHandle, State: "InFlight", VisibleAt })),
      );
      received += Messages.length;
      context.refresh();
      if (now() >= end) break;
    }
  }

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (running) return;
    running = new AbortController();
    const stop = AbortSignal.any([signal, running.signal]);
    problem = "";
    try {
      await receive(stop);
    } catch (error) {
      if (!stop.aborted) problem = messageOf(error);
    }
    running = undefined;
    render();
  }

  function idle() {
    if (received === undefined) return emptyState("inbox", "Nothing polled yet", "Received messages will appear here.");
    return !received && emptyState("inbox", "No message arrived", "None was available while the poll lasted.");
  }

  function render() {
    for (const message of list.messages.values()) {
      if (message.State === "InFlight" && message.VisibleAt && message.VisibleAt < now()) {
        message.State = "Delayed";
        message.VisibleAt += 1000 * backoffSeconds(context.queue, message);
      }
      if (message.State === "Delayed" && message.VisibleAt && message.VisibleAt < now())
        Object.assign(message, { State: "Available", VisibleAt: undefined });
    }
    list.render();
    show(outcome, problem ? note("error", problem) : !running && !list.messages.size && idle());
    const status = `${running ? "Polling" : "Poll ended"} · ${counted(received ?? 0, "message")} received`;
    foot.hidden = received === undefined;
    show(
      foot,
      h("span", { role: "status" }, status),
      running && button("Stop", () => running?.abort(), { look: "small" }),
    );
  }

  context.events.addEventListener("purged", render, { signal });
  const form = h(
    "form",
    { class: "toolbar filters", onsubmit },
    field("Most messages", most),
    field("Poll for", wait.control),
    field("Hide each for at least", hide.control),
    h("button", { class: "button primary" }, icon("inbox"), "Poll for messages"),
  );
  const results = h("div", { class: "card" }, form, list.element, outcome, foot);
  return { element: h("div", { class: "stack" }, warning(context.queue), results), update: render };
}
