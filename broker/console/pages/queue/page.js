// One queue: its heading, and the tabs beneath.

import { call } from "../../api/client.js";
import { depth, describeQueue } from "../../api/queues.js";
import { QUEUES, queuePath } from "../../routes.js";
import { h, show } from "../../ui/dom.js";
import { count } from "../../ui/format.js";
import { live } from "../../ui/live.js";
import { badge, button, emptyCard, loading, note } from "../../ui/parts.js";
import { purgeQueue, showManifest } from "./actions.js";
import { queueBadges } from "./badges.js";
import { denial } from "./context.js";
import { overviewTab } from "./overview.js";
import { peekTab } from "./peek.js";
import { pollTab } from "./poll.js";
import { redriveTab } from "./redrive.js";
import { sendMessage } from "./send.js";
import { settingsTab } from "./settings.js";

/** @import { Context, Tab } from "./context.js" */

/** @type {{path: string, label: string, open: (context: Context, signal: AbortSignal) => Tab}[]} */
const TABS = [
  { path: "", label: "Overview", open: overviewTab },
  { path: "messages", label: "Messages", open: peekTab },
  { path: "poll", label: "Poll", open: pollTab },
  { path: "redrive", label: "Redrive", open: redriveTab },
  { path: "settings", label: "Settings", open: settingsTab },
];

/** @param {Context} context */
const actions = (context) => [
  button("Copy as manifest", () => showManifest(context), { icon: "manifest" }),
  button("Purge", () => purgeQueue(context), { icon: "purge", locked: denial(context, "PurgeQueue") }),
  button("Send message", () => sendMessage(context), {
    icon: "send",
    look: "primary",
    shortcut: "s",
    locked: denial(context, "SendMessage"),
  }),
];

/** @param {Context} context @param {string} current */
function tabBar({ queue }, current) {
  const links = TABS.map(({ path, label }, index) =>
    h(
      "a",
      { href: queuePath(queue.Name, path), "aria-current": path === current, "aria-keyshortcuts": `${index + 1}` },
      label,
      path === "messages" && badge(count(depth(queue))),
    ),
  );
  return h("nav", { class: "tabs", "aria-label": "Views of this queue" }, links);
}

/** @param {string} name @param {Context["polled"]} polled @param {AbortSignal} signal */
export function queuePage(name, polled, signal) {
  /** @type {Context | undefined} */
  let context;
  let chosen = TABS[0];
  const events = new EventTarget();
  /** @type {{tab: Tab, open: AbortController} | undefined} */
  let shown;
  const [top, body] = [h("div", { class: "stack" }), h("div", {}, loading())];

  function closeTab() {
    shown?.open.abort();
    shown = undefined;
  }

  function render() {
    const crumb = h("a", { class: "crumb", href: QUEUES }, "Queues");
    const title = h("div", { class: "named" }, crumb, h("h1", {}, name), context && queueBadges(context.queue));
    const retained =
      "Its manifest was removed. Its messages stay, but its key and grants wait until it is applied again.";
    show(
      top,
      h("div", { class: "page-head" }, title, context && h("div", { class: "actions" }, actions(context))),
      context?.queue.Manifest?.Retained && note("warning", h("strong", {}, "This queue is retained. "), retained),
      context && tabBar(context, chosen.path),
    );
    if (!context) return;
    if (!shown) {
      const open = new AbortController();
      shown = { open, tab: chosen.open(context, AbortSignal.any([signal, open.signal])) };
      body.replaceChildren(shown.tab.element);
    }
    shown.tab.update?.();
  }

  const refresh = live(signal, 2000, async () => {
    const queue = await describeQueue(name, signal);
    if (queue) {
      const [{ Attributes }, { Actions }] = await Promise.all([
        call("GetQueueAttributes", { QueueUrl: queue.Url, AttributeNames: ["All"] }, signal),
        call("DescribeCaller", { QueueUrl: queue.Url }, signal),
      ]);
      context = Object.assign(context ?? {}, {
        queue,
        attributes: Attributes,
        rights: new Set(Actions),
        polled,
        refresh,
        events,
      });
    } else {
      context = undefined;
      closeTab();
      body.replaceChildren(emptyCard("search", "No such queue", "It does not exist, or this key has no rights on it."));
    }
    render();
  });

  return {
    element: h("div", { class: "stack" }, top, body),
    /** @param {string} path */
    openTab(path) {
      chosen = TABS.find((tab) => tab.path === path) ?? TABS[0];
      closeTab();
      render();
    },
  };
}
