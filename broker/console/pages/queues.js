// The list of queues. It holds them all, so filtering and sorting need no call, and draws only one page of them.

import { depth, describeQueues } from "../api/queues.js";
import { queueLink, queuePath } from "../routes.js";
import { h, show } from "../ui/dom.js";
import { input } from "../ui/fields.js";
import { age, count, short } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { live } from "../ui/live.js";
import { badge, button, emptyState, loading, segments, table, tiles } from "../ui/parts.js";
import { queueBadges } from "./queue/badges.js";
import { createQueue } from "./queue/settings-form.js";

/** @import { Session } from "../api/session.js" */
/** @import { Queue } from "../api/types.js" */

/** @typedef {Queue & {sentRate?: number, deletedRate?: number}} Row */
/** @typedef {{filter: string, kind: string, sortBy: string, reversed: boolean, page: number}} ListView */

const PAGE_SIZE = 50;

/** @type {Record<string, (queue: Queue) => boolean>} */
const KINDS = {
  All: () => true,
  "With messages": (queue) => depth(queue) > 0,
  "Dead-letter": (queue) => queue.DeadLetterSources > 0,
  Managed: (queue) => Boolean(queue.Manifest),
};

/** @type {Record<string, {value: (row: Row) => number | undefined, format: (value: number) => string, minor?: true}>} */
const FIGURES = {
  Available: { value: (row) => row.Available, format: count },
  "In flight": { value: (row) => row.InFlight, format: count },
  Delayed: { value: (row) => row.Delayed, format: count, minor: true },
  Oldest: { value: (row) => (depth(row) ? row.OldestAgeSeconds : undefined), format: age },
  "Sent/s": { value: (row) => row.sentRate, format: short, minor: true },
  "Deleted/s": { value: (row) => row.deletedRate, format: short, minor: true },
};

/** It outlives the page, so that the list is as it was left. @returns {ListView} */
export const newListView = () => ({ filter: "", kind: "All", sortBy: "Name", reversed: false, page: 0 });

/** @param {Row[]} rows In name order. @param {ListView} view */
function arrange(rows, { filter, kind, sortBy, reversed }) {
  const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
  const chosen = rows.filter((row) => KINDS[kind](row) && words.every((word) => row.Name.toLowerCase().includes(word)));
  const value = FIGURES[sortBy]?.value;
  if (value) chosen.sort((a, b) => (value(b) ?? -1) - (value(a) ?? -1));
  return reversed ? chosen.reverse() : chosen;
}

/** @param {Row[]} rows @param {boolean} seesAllSources */
function totals(rows, seesAllSources) {
  const sum = (/** @type {(row: Row) => number} */ part) => rows.reduce((total, row) => total + part(row), 0);
  const dead = sum((row) => (row.DeadLetterSources ? depth(row) : 0));
  const exact = seesAllSources || rows.every((row) => row.DeadLetterSources);
  const atLeast = dead ? `${count(dead)}+` : "Unknown";
  return tiles([
    ["Queues", count(rows.length)],
    ["Available", count(sum((row) => row.Available)), "available"],
    ["In flight", count(sum((row) => row.InFlight)), "flight"],
    ["Delayed", count(sum((row) => row.Delayed)), "delayed"],
    ["Dead letters", exact ? count(dead) : atLeast, dead ? "dead alarming" : "dead"],
  ]);
}

/** @param {Row} row @param {Map<string, Row>} byName */
function tableRow(row, byName) {
  const figures = Object.values(FIGURES).map(({ value, format, minor }) => {
    const figure = value(row);
    const look = `number ${figure ? "" : "nil"} ${minor ? "minor" : ""}`;
    return h("td", { class: look }, figure === undefined ? "–" : format(figure));
  });
  const target = byName.get(row.DeadLetterQueue ?? "");
  const waiting = target && depth(target) > 0 && badge(count(depth(target)), "dead");
  const link = h("a", { class: "row-target", href: queuePath(row.Name) }, row.Name);
  return h(
    "tr",
    { "data-key": row.Name },
    h("th", { scope: "row" }, h("div", { class: "named" }, link, queueBadges(row))),
    figures,
    h(
      "td",
      { class: "minor" },
      row.DeadLetterQueue && h("div", { class: "named" }, queueLink(row.DeadLetterQueue, "messages"), waiting),
    ),
  );
}

/** @param {Session} session @param {ListView} view @param {AbortSignal} signal */
export function queuesPage(session, view, signal) {
  /** @type {Map<string, Row> | undefined} */
  let byName;
  let loadedAt = 0;

  const mayCreate = session.rights.has("CreateQueue");
  // Without this right, a dead-letter queue looks like any other unless the key can see one of its sources.
  const seesAllSources = session.rights.has("ListDeadLetterSourceQueues");
  const create = () => createQueue(session);
  const filter = input({ type: "search", value: view.filter, placeholder: "Filter by name", "aria-keyshortcuts": "/" });
  filter.ariaLabel = "Filter by name";
  filter.oninput = () => change({ filter: filter.value });
  filter.onkeydown = (event) => {
    const first = /** @type {HTMLElement | null} */ (results.querySelector(".row-target"));
    if (event.key === "Enter") first?.click();
    if (event.key === "ArrowDown") first?.focus();
  };
  const [summary, kinds, results] = [h("div"), h("div"), h("div", {}, loading())];
  const toolbar = h(
    "div",
    { class: "toolbar", hidden: true },
    h("div", { class: "search" }, icon("search"), filter),
    kinds,
  );

  /** @param {Partial<ListView>} changes */
  function change(changes) {
    Object.assign(view, { page: 0 }, changes);
    render();
  }

  /** @param {string} name */
  function heading(name) {
    const sorted = view.sortBy === name;
    const order = (name === "Name") !== view.reversed ? "ascending" : "descending";
    const look = FIGURES[name] && `number ${FIGURES[name].minor ? "minor" : ""}`;
    const onclick = () => change({ sortBy: name, reversed: sorted && !view.reversed });
    const props = { scope: "col", class: look, "aria-sort": sorted ? order : undefined };
    return h("th", props, h("button", { type: "button", onclick }, name));
  }

  /** @param {Row[]} rows @param {Map<string, Row>} all */
  function listing(rows, all) {
    const lastPage = Math.ceil(rows.length / PAGE_SIZE) - 1;
    const page = Math.min(view.page, lastPage);
    const shown = rows.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE);
    const head = [["Name", ...Object.keys(FIGURES)].map(heading), h("th", { class: "minor" }, "Dead-letter queue")];
    const range = `${count(page * PAGE_SIZE + 1)}–${count(page * PAGE_SIZE + shown.length)} of ${count(rows.length)}`;
    return [
      table(
        "Queues",
        head,
        shown.map((row) => tableRow(row, all)),
      ),
      h(
        "div",
        { class: "table-foot" },
        h("span", { role: "status" }, range),
        lastPage > 0 && [
          button("Previous", () => change({ page: page - 1 }), { look: "small", disabled: page === 0 }),
          button("Next", () => change({ page: page + 1 }), { look: "small", disabled: page === lastPage }),
        ],
      ),
    ];
  }

  function noMatch() {
    const advice =
      view.kind === "Dead-letter" && !seesAllSources
        ? "This key may not be told which queues take dead letters. Look under All."
        : "Try another name or kind.";
    return emptyState("search", "No queue matches", advice);
  }

  function nothingYet() {
    if (!mayCreate) {
      return emptyState(
        "lock",
        "No queues for this key",
        "A queue appears here once a grant or a policy names the key.",
      );
    }
    const advice = "Create one here, apply a Queue manifest, or call CreateQueue from any AWS SDK.";
    return emptyState("queue", "No queues yet", advice, button("Create the first queue", create, { icon: "plus" }));
  }

  function render() {
    if (!byName) return;
    const all = [...byName.values()];
    const rows = arrange(all, view);
    toolbar.hidden = !all.length;
    show(summary, all.length > 0 && totals(all, seesAllSources));
    show(
      kinds,
      segments("Kind of queue", Object.keys(KINDS), view.kind, (kind) => change({ kind })),
    );
    if (rows.length) show(results, ...listing(rows, byName));
    else if (all.length) show(results, noMatch());
    else show(results, nothingYet());
  }

  live(signal, 2000, async () => {
    const askedAt = performance.now();
    /** @type {Row[]} */
    const rows = await describeQueues(signal);
    const seconds = (askedAt - loadedAt) / 1000;
    for (const row of rows) {
      const before = byName?.get(row.Name);
      row.sentRate = before && Math.max(0, row.Sent - before.Sent) / seconds;
      row.deletedRate = before && Math.max(0, row.Deleted - before.Deleted) / seconds;
    }
    [byName, loadedAt] = [new Map(rows.map((row) => [row.Name, row])), askedAt];
    render();
  });

  const createButton = button("Create queue", create, {
    icon: "plus",
    look: mayCreate ? "primary" : "",
    shortcut: "c",
  });
  const head = h("div", { class: "page-head" }, h("h1", {}, "Queues"), createButton);
  return { element: h("div", { class: "stack" }, head, summary, h("div", { class: "card" }, toolbar, results)) };
}
