import { replaceTags } from "../../api/queues.js";
import { formDialog } from "../../ui/dialog.js";
import { input, rowEditor } from "../../ui/fields.js";

/** @import { Queue } from "../../api/types.js" */

/** @param {Map<string, string>} tags */
export function tagEditor(tags) {
  /** A key of line breaks alone looks empty, and must not hold up the form. @param {string[]} tag */
  const controls = ([key = "", value]) => [
    input({ value: key, required: !/^[\r\n]+$/.test(key), placeholder: "Key", "aria-label": "Tag key" }),
    input({ value, placeholder: "Value", "aria-label": "Tag value" }),
  ];
  const { element, read } = rowEditor("tag", controls, [...tags]);
  return { element, read: () => new Map(read().map(([key, value]) => [key, value])) };
}

/** @param {Queue} queue @param {Map<string, string>} tags @param {() => void} reload */
export function editTags(queue, tags, reload) {
  const { element, read } = tagEditor(tags);
  async function act() {
    await replaceTags(queue.Url, tags, read()).finally(reload);
    return "Saved the tags.";
  }
  formDialog({ title: `Tags of ${queue.Name}`, body: element, verb: "Save", act });
}
