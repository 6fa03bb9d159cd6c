// Modal dialogs. The browser keeps focus inside one, closes it on Escape and gives focus back.

import { messageOf } from "../api/client.js";
import { h, newId, show } from "./dom.js";
import { button, iconButton, note } from "./parts.js";
import { toast } from "./toast.js";

/** @import { Content } from "./dom.js" */

/** @param {string} title @param {Content} content @param {"narrow" | "wide" | "drawer"} [shape] */
export function openDialog(title, content, shape = "narrow") {
  const heading = h("h2", { id: newId() }, title);
  const closer = iconButton("close", "Close", () => dialog.close());
  const dialog = h(
    "dialog",
    { class: shape, "aria-labelledby": heading.id },
    h("header", {}, heading, closer),
    content,
    h("div", { class: "toasts", role: "status" }),
  );
  dialog.onclose = () => {
    dialog.remove();
    // What opened the dialog may have gone, as a deleted message's row has.
    if (document.activeElement === document.body) document.querySelector("main")?.focus({ preventScroll: true });
  };
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

/** @param {Content} body @param {Content} [footer] */
export const dialogLayout = (body, footer) => [
  h("div", { class: "dialog-body" }, body),
  footer && h("footer", {}, footer),
];

/**
 * Runs `act` when the form is sent, once at a time. A refusal goes into `problem`, and what was typed stays.
 * @param {HTMLFormElement} form @param {HTMLElement} problem @param {() => Promise<unknown>} act
 */
export function onSubmit(form, problem, act) {
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    show(problem);
    try {
      await act();
    } catch (error) {
      show(problem, note("error", messageOf(error)));
      // Its dialog was closed while the call was under way.
      if (!form.isConnected) toast(messageOf(error), "alert");
    } finally {
      form.ariaBusy = null;
    }
  };
  form.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      form.requestSubmit();
    }
  };
}

/**
 * @typedef {object} FormDialog
 * @property {string} title
 * @property {Content} body
 * @property {string} verb
 * @property {(closed: AbortSignal) => Promise<string | {text: string, failed: boolean} | undefined>} act
 *   Gives what to say afterwards. The dialog can be closed meanwhile, and another page be showing by then.
 * @property {boolean} [danger]
 * @property {"narrow" | "wide"} [shape]
 */

/** @param {FormDialog} options */
export function formDialog({ title, body, verb, act, danger, shape }) {
  const problem = h("div", { class: "problem" });
  const cancel = button("Cancel", () => dialog.close());
  const submit = h("button", { class: `button primary ${danger ? "danger" : ""}` }, verb);
  const form = h("form", {}, dialogLayout(body, [problem, cancel, submit]));
  const dialog = openDialog(title, form, shape);
  /** @type {HTMLElement} */ (form.querySelector("input, textarea, select") ?? cancel).focus();
  const closing = new AbortController();
  dialog.addEventListener("close", () => closing.abort());
  onSubmit(form, problem, async () => {
    const outcome = await act(closing.signal);
    dialog.close();
    if (typeof outcome === "string") toast(outcome);
    else if (outcome) toast(outcome.text, outcome.failed ? "alert" : "check");
  });
}
