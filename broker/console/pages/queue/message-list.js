// A table of messages to open, choose and act on. Peeking and polling both fill one.

import { formDialog } from "../../ui/dialog.js";
import { h, show } from "../../ui/dom.js";
import { ago, counted, dateTime } from "../../ui/format.js";
import { button, note, table, unseen } from "../../ui/parts.js";
import { denial } from "./context.js";
import { stateBadge, viewMessage } from "./message-view.js";

/** @import { Failures } from "../../api/messages.js" */
/** @import { Message } from "../../api/types.js" */
/** @import { Content } from "../../ui/dom.js" */
/** @import { IconName } from "../../ui/icons.js" */
/** @import { Context } from "./context.js" */

/**
 * Something that can be done to chosen messages, after which they leave the list.
 * @typedef {object} MessageAction
 * @property {string} verb
 * @property {string} done The verb's past form.
 * @property {IconName} icon
 * @property {string} right
 * @property {boolean} [danger]
 * @property {(messages: Message[]) => {body: Content, act: (stop: AbortSignal) => Promise<Failures>}} ask
 */

const PREVIEW_CHARACTERS = 240;

/**
 * @param {string} right @param {(messages: Message[], stop: AbortSignal) => Promise<Failures>} act
 * @returns {MessageAction}
 */
export const deletion = (right, act) => ({
  verb: "Delete",
  done: "Deleted",
  icon: "trash",
  right,
  danger: true,
  ask: (messages) => ({ body: note("warning", "This cannot be undone."), act: (stop) => act(messages, stop) }),
});

/**
 * Starts a little before the text searched for, if that would be out of sight.
 * @param {string} body @param {string} sought
 */
function preview(body, sought) {
  const at = sought ? body.indexOf(sought) : -1;
  if (at < 0) return body.slice(0, PREVIEW_CHARACTERS);
  const [start, end] = [Math.max(0, at - 24), at + sought.length];
  return [start > 0 && "…", body.slice(start, at), h("mark", {}, sought), body.slice(end, end + PREVIEW_CHARACTERS)];
}

export class MessageList {
  element = h("div");
  /** @type {Set<string>} */
  #chosen = new Set();
  /** @type {Map<string, string>} */
  #failures = new Map();
  #sought = "";
  /** @type {HTMLDialogElement | undefined} */
  #viewer;

  /**
   * @param {Context} context @param {() => MessageAction[]} actions @param {() => void} onChange
   * @param {Map<string, Message>} [messages] By id, in the order found.
   */
  constructor(context, actions, onChange, messages = new Map()) {
    this.messages = messages;
    this.context = context;
    this.actions = actions;
    this.onChange = onChange;
  }

  /** @param {string} sought */
  reset(sought) {
    for (const collection of [this.messages, this.#chosen, this.#failures]) collection.clear();
    this.#sought = sought;
  }

  /** @param {Message[]} messages */
  add(messages) {
    for (const message of messages) {
      this.messages.set(message.MessageId, message);
      this.#failures.delete(message.MessageId);
    }
  }

  render() {
    const all = [...this.messages.values()];
    if (!all.length) return show(this.element);
    const chosen = all.filter((message) => this.#chosen.has(message.MessageId));
    const bar = h(
      "div",
      { class: "selection" },
      h("span", {}, chosen.length ? `${counted(chosen.length, "message")} chosen` : "Choose messages to act on"),
      this.#buttons(chosen, "small"),
    );
    const head = [
      h("th", { class: "tick" }, unseen("Chosen"), this.#checkbox("Choose all shown", all)),
      h("th", {}, "Body"),
      h("th", { class: "minor" }, "State"),
      h("th", { class: "number minor" }, "Receives"),
      h("th", { class: "number" }, "Sent"),
    ];
    const rows = all.map((message) => this.#row(message));
    show(this.element, bar, table("Messages", head, rows));
  }

  /** @param {string} label @param {Message[]} messages */
  #checkbox(label, messages) {
    const ids = messages.map((message) => message.MessageId);
    const checked = ids.every((id) => this.#chosen.has(id));
    const onchange = () => {
      for (const id of ids) this.#chosen[checked ? "delete" : "add"](id);
      this.render();
    };
    const indeterminate = !checked && ids.some((id) => this.#chosen.has(id));
    return h("input", { type: "checkbox", "aria-label": label, checked, indeterminate, onchange });
  }

  /** @param {Message} message */
  #row(message) {
    const { MessageId: id, Body, Attributes } = message;
    const sent = Number(Attributes.SentTimestamp);
    const onclick = () => {
      this.#viewer = viewMessage(message, this.#buttons([message]));
    };
    const failure = this.#failures.get(id);
    return h(
      "tr",
      { "data-key": id, class: this.#chosen.has(id) && "chosen" },
      h("td", { class: "tick" }, this.#checkbox(`Choose message ${id}`, [message])),
      h(
        "td",
        { class: "preview" },
        h(
          "button",
          { type: "button", class: "row-target", onclick },
          h("code", {}, preview(Body, this.#sought)),
          h("small", {}, id, Attributes.MessageGroupId && ` · group ${Attributes.MessageGroupId}`),
        ),
        failure && h("p", { class: "failure" }, failure),
      ),
      h("td", { class: "minor" }, stateBadge(message)),
      h("td", { class: "number minor" }, Attributes.ApproximateReceiveCount),
      h("td", { class: "number", title: dateTime(sent) }, ago(sent)),
    );
  }

  /** @param {Message[]} messages @param {string} [look] */
  #buttons(messages, look = "") {
    return this.actions().map((action) =>
      button(action.verb, () => this.#confirm(action, messages), {
        icon: action.icon,
        look: action.danger ? `${look} danger` : look,
        locked: denial(this.context, action.right),
        disabled: !messages.length,
      }),
    );
  }

  /** @param {MessageAction} action @param {Message[]} messages */
  #confirm({ verb, done, danger, ask }, messages) {
    const { body, act } = ask(messages);
    const viewer = this.#viewer;
    const settle = async (/** @type {AbortSignal} */ closed) => {
      const failures = await act(closed);
      for (const message of messages) {
        const why = failures.get(message);
        if (why !== undefined) this.#failures.set(message.MessageId, why);
        else for (const from of [this.messages, this.#chosen, this.#failures]) from.delete(message.MessageId);
      }
      this.onChange();
      this.context.refresh();
      viewer?.close();
      const rest = failures.size ? ` ${counted(failures.size, "message")} failed, and the list says why.` : "";
      return { text: `${done} ${counted(messages.length - failures.size, "message")}.${rest}`, failed: Boolean(rest) };
    };
    formDialog({ title: `${verb} ${counted(messages.length, "message")}?`, body, verb, danger, act: settle });
  }
}
