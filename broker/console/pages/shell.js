// The frame around every page, and the switch between pages.

import { BROKER, currentRoute, QUEUES } from "../routes.js";
import { closeDialogs } from "../ui/dialog.js";
import { h, show } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { staleNotice } from "../ui/live.js";
import { badge, button, iconButton } from "../ui/parts.js";
import { switchTheme } from "../ui/preferences.js";
import { showShortcuts } from "../ui/shortcuts.js";
import { toasts } from "../ui/toast.js";
import { brokerPage } from "./broker.js";
import { queuePage } from "./queue/page.js";
import { newListView, queuesPage } from "./queues.js";

/** @import { Session } from "../api/session.js" */
/** @import { Message } from "../api/types.js" */

/** @typedef {{element: HTMLElement, openTab?: (tab: string) => void}} Page */

/** @param {boolean} onBroker */
const sections = (onBroker) => [
  h("a", { href: QUEUES, "aria-current": !onBroker, "aria-keyshortcuts": "q" }, icon("queue"), "Queues"),
  h("a", { href: BROKER, "aria-current": onBroker, "aria-keyshortcuts": "b" }, icon("broker"), "Broker"),
];

/** @param {Session} session @param {() => void} signOut */
function account({ arn, region, needsKey }, signOut) {
  const name = arn.replace(/^arn:.*:(user\/)?/, "");
  return h(
    "div",
    { class: "account" },
    needsKey
      ? h("span", { class: "who", title: arn }, h("b", {}, name), h("span", {}, region))
      : badge("No sign-in: --no-auth", "flight"),
    iconButton("keyboard", "Keyboard shortcuts", showShortcuts, "?"),
    iconButton("theme", "Switch between light and dark", switchTheme),
    needsKey && iconButton("signOut", "Sign out", signOut),
  );
}

/** @param {Session} session @param {AbortSignal} signedIn @param {() => void} signOut */
export function showShell(session, signedIn, signOut) {
  const nav = h("nav", { "aria-label": "Sections" });
  const main = h("main", { tabindex: -1 });
  const brand = h("span", { class: "brand" }, h("img", { src: "logo.svg", alt: "" }), h("span", {}, "Queuewright"));
  const skip = button("Skip to the content", () => main.focus(), { look: "skip" });
  const bar = h("header", { class: "top-bar" }, h("div", {}, skip, brand, nav, account(session, signOut)));
  document.body.replaceChildren(bar, main, toasts);

  const listView = newListView();
  /** @type {Map<string, Map<string, Message>>} */
  const polledByQueue = new Map();
  /** @type {{title: string, page: Page, open: AbortController} | undefined} */
  let current;

  /** @param {ReturnType<typeof currentRoute>} route @param {AbortSignal} signal @returns {Page} */
  function pageFor(route, signal) {
    if (route.page === "queue") {
      const polled = polledByQueue.get(route.name) ?? new Map();
      polledByQueue.set(route.name, polled);
      return queuePage(route.name, polled, signal);
    }
    return route.page === "broker" ? brokerPage(session, signal) : queuesPage(session, listView, signal);
  }

  function follow() {
    const route = currentRoute();
    const title = route.page === "queue" ? `${route.name} · Queues` : route.page === "broker" ? "Broker" : "Queues";
    closeDialogs();
    if (current?.title !== title) {
      current?.open.abort();
      const open = new AbortController();
      current = { title, open, page: pageFor(route, AbortSignal.any([signedIn, open.signal])) };
      document.title = `${title} · Queuewright`;
      show(nav, sections(route.page === "broker"));
      main.replaceChildren(staleNotice, current.page.element);
      scrollTo(0, 0);
      main.focus({ preventScroll: true });
    }
    if (route.page === "queue") current.page.openTab?.(route.tab);
  }

  addEventListener("hashchange", follow, { signal: signedIn });
  follow();
}
