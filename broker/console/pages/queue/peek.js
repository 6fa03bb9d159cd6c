// Paging through and searching a queue's messages without receiving them.

import { call, messageOf } from "../../api/client.js";
import { onPeeked } from "../../api/messages.js";
import { h, show } from "../../ui/dom.js";
import { field, input, select } from "../../ui/fields.js";
import { count, counted } from "../../ui/format.js";
import { icon } from "../../ui/icons.js";
import { button, emptyCard, emptyState, note } from "../../ui/parts.js";
import { denial, mayHoldDeadLetters } from "./context.js";
import { destinationFields } from "./destination.js";
import { deletion, MessageList } from "./message-list.js";

/** @import { Message } from "../../api/types.js" */
/** @import { Context, Tab } from "./context.js" */
/** @import { MessageAction } from "./message-list.js" */

const PAGE_SIZE = 25;

/** @param {Context} context @returns {MessageAction[]} */
function actions(context) {
  const { queue } = context;
  const QueueUrl = queue.Url;
  const remove = deletion("RemoveMessages", (messages, stop) =>
    onPeeked("RemoveMessages", { QueueUrl }, messages, stop),
  );
  if (!mayHoldDeadLetters(context)) return [remove];
  /** @param {Message[]} messages */
  const ask = (messages) => {
    const haveSources = messages.some((message) => message.Attributes.DeadLetterQueueSourceArn);
    const { fields, read } = destinationFields(queue, haveSources);
    /** @param {AbortSignal} stop */
    const act = (stop) => onPeeked("RedriveMessages", { QueueUrl, DestinationArn: read() }, messages, stop);
    return { body: fields, act };
  };
  return [{ verb: "Redrive", done: "Redrove", icon: "redrive", right: "RedriveMessages", ask }, remove];
}

/** @param {(filters: Record<string, string>) => void} search */
function searchForm(search) {
  const controls = {
    BodyContains: input({ type: "search", "aria-keyshortcuts": "/" }),
    AttributeName: input(),
    AttributeValue: input(),
    MessageId: input(),
    State: select({ "": "Any", Available: "Available", InFlight: "In flight", Delayed: "Delayed" }),
  };
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    controls.MessageId.value = controls.MessageId.value.trim();
    search(Object.fromEntries(Object.entries(controls).flatMap(([name, { value }]) => (value ? [[name, value]] : []))));
  };
  return h(
    "form",
    { class: "toolbar filters", role: "search", onsubmit },
    field("Body contains", controls.BodyContains),
    field("Attribute name", controls.AttributeName),
    field("Attribute value", controls.AttributeValue),
    field("Message ID", controls.MessageId),
    field("State", controls.State),
    h("button", { class: "button primary" }, icon("search"), "Search"),
  );
}

/** @param {Context} context @param {AbortSignal} signal @returns {Tab} */
export function peekTab(context, signal) {
  const denied = denial(context, "PeekMessages");
  if (denied) return { element: emptyCard("lock", "This key may not peek", denied) };

  const list = new MessageList(context, () => actions(context), render);
  const [outcome, foot] = [h("div"), h("div", { class: "table-foot" })];
  /** @type {{filters: Record<string, string>, scanned: number, token?: string, ended?: boolean, problem?: string}} */
  let scan = { filters: {}, scanned: 0 };
  /** @type {AbortController | undefined} */
  let running;

  /** One call scans only so far, so filling a page can take many. */
  async function more() {
    running?.abort();
    const mine = new AbortController();
    const stop = AbortSignal.any([signal, mine.signal]);
    running = mine;
    scan.problem = undefined;
    try {
      for (let wanted = PAGE_SIZE; wanted > 0 && !scan.ended; ) {
        render();
        const request = { QueueUrl: context.queue.Url, ...scan.filters, MaxResults: wanted, NextToken: scan.token };
        const { Messages = [], Scanned, NextToken } = await call("PeekMessages", request, stop);
        stop.throwIfAborted();
        list.add(Messages);
        wanted -= Messages.length;
        scan = { ...scan, scanned: scan.scanned + Scanned, token: NextToken, ended: !NextToken };
      }
    } catch (error) {
      if (!stop.aborted) scan.problem = messageOf(error);
    }
    if (running === mine) running = undefined;
    render();
  }

  /** @param {Record<string, string>} filters */
  function search(filters) {
    scan = { filters, scanned: 0 };
    list.reset(filters.BodyContains ?? "");
    more();
  }

  function nothingFound() {
    if (Object.keys(scan.filters).length) {
      return emptyState("search", "No message matches", "Every filter must match, and letter case counts.");
    }
    const again = button("Look again", () => search({}));
    return emptyState("inbox", "No messages", "Nothing was waiting, in flight or delayed.", again);
  }

  function render() {
    const found = list.messages.size;
    const progress = running ? "Scanning" : scan.ended ? "End of the queue" : "More to scan";
    const label = running ? "Stop" : "Show more";
    const next = button(label, () => (running ? running.abort() : more()), { look: "small" });
    next.dataset.key = "next";
    list.render();
    show(outcome, scan.problem ? note("error", scan.problem) : scan.ended && !found && nothingFound());
    show(
      foot,
      h(
        "span",
        { role: "status" },
        `${counted(found, "message")} shown · ${count(scan.scanned)} scanned · ${progress}`,
      ),
      !scan.ended && next,
    );
  }

  search({});
  for (const change of ["sent", "purged"])
    context.events.addEventListener(change, () => search(scan.filters), { signal });
  const promise = "Peeking changes nothing: no receive count rises, and consumers are not held up. Oldest first.";
  const results = h("div", { class: "card" }, searchForm(search), list.element, outcome, foot);
  return { element: h("div", { class: "stack" }, h("p", { class: "aside" }, icon("eye"), promise), results) };
}
