// Labelled form controls.

import { h, newId } from "./dom.js";
import { bytes, duration, parseBytes, parseDuration } from "./format.js";
import { button, iconButton } from "./parts.js";

/** @import { Content, Props } from "./dom.js" */

/** Spelling checkers may send what is typed to their makers. */
const PLAIN = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };

/** @param {Props} [props] */
export const input = (props = {}) => h("input", { type: "text", ...PLAIN, ...props });

/** @param {string} text @param {Props} [props] */
export const textarea = (text, props = {}) => h("textarea", { ...PLAIN, ...props }, text);

/** @param {Record<string, string>} labels By value. @param {string} [chosen] @param {Props} [props] */
export const select = (labels, chosen, props = {}) =>
  h(
    "select",
    props,
    Object.entries(labels).map(([value, label]) => h("option", { value, selected: value === chosen }, label)),
  );

/** @param {string} label @param {HTMLElement} control @param {string} [hint] */
export function field(label, control, hint) {
  control.id = newId();
  const help = hint && h("p", { class: "hint", id: newId() }, hint);
  if (help) control.setAttribute("aria-describedby", help.id);
  return h("div", { class: "field" }, h("label", { for: control.id }, label), control, help);
}

/**
 * A field that is shown, and required, only while `list` is at `choice`.
 * @param {HTMLSelectElement} list @param {string} choice
 * @param {string} label @param {HTMLInputElement} control @param {string} hint
 */
export function fieldFor(list, choice, label, control, hint) {
  const element = field(label, control, hint);
  const arrange = () => {
    control.required = list.value === choice;
    element.hidden = !control.required;
  };
  list.onchange = arrange;
  arrange();
  return element;
}

/** @param {string} label @param {HTMLInputElement} box */
export const checkField = (label, box) => h("label", { class: "check" }, box, label);

/** @param {string} legend @param {Content[]} content */
export const fieldset = (legend, ...content) => h("fieldset", {}, h("legend", {}, legend), ...content);

/** @param {Content[]} fields */
export const fieldRow = (...fields) => h("div", { class: "field-row" }, ...fields);

/** @typedef {{parse: (text: string) => number, format: (value: number) => string, exact: (value: number) => string}} Unit */

/** @type {Unit} */
export const SECONDS = { parse: parseDuration, format: duration, exact: duration };

/** @type {Unit} */
export const BYTES = {
  parse: parseBytes,
  format: bytes,
  exact: (size) => (size % 1024 ? `${size} B` : `${size / 1024} KiB`),
};

/**
 * A time or a size, written as in a manifest. The form cannot be sent while it is out of range.
 * @param {Unit} unit @param {number | undefined} value With none, it may be left empty. @param {[number, number]} range
 */
export function quantity(unit, value, [least, most]) {
  const control = input({ value: value === undefined ? "" : unit.exact(value), required: value !== undefined });
  const range = `${unit.format(least)} to ${unit.format(most)}`;
  const read = () => (control.value === "" ? undefined : unit.parse(control.value));
  control.oninput = () => {
    const given = read() ?? least;
    control.setCustomValidity(given >= least && given <= most ? "" : `Give a value from ${range}.`);
  };
  return { control, range, read };
}

/**
 * Rows of controls that can be added and removed, such as tags. The first control of a row is its name.
 * A control drops the line breaks of the text that it is given, so one that is unchanged reads as that text.
 * @param {string} noun @param {(values: string[]) => (HTMLInputElement | HTMLSelectElement)[]} controlsFor
 * @param {string[][]} [initial]
 */
export function rowEditor(noun, controlsFor, initial = []) {
  /** @type {Set<() => string[]>} */
  const rows = new Set();
  const list = h("div", { class: "rows" });
  const adder = button(`Add ${noun}`, () => add([])[0].focus(), { icon: "plus", look: "small" });

  /** @param {string[]} values */
  function add(values) {
    const controls = controlsFor(values);
    const shown = controls.map((control) => control.value);
    const readRow = () => controls.map(({ value }, index) => (value === shown[index] && values[index]) || value);
    const remove = () => {
      rows.delete(readRow);
      row.remove();
      adder.focus();
    };
    const row = h("div", {}, controls, iconButton("close", `Remove this ${noun}`, remove));
    rows.add(readRow);
    list.append(row);
    return controls;
  }

  function read() {
    const values = [...rows].map((readRow) => readRow());
    const repeated = values.find(([name], index) => values.findIndex(([other]) => other === name) < index);
    if (repeated) throw new Error(`The ${noun} “${repeated[0]}” is given twice.`);
    return values;
  }

  initial.forEach(add);
  return { element: h("div", { class: "row-editor" }, list, adder), read };
}
