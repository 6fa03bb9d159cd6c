import { onSubmit } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { field, input } from "../ui/fields.js";
import { button, note } from "../ui/parts.js";

/** @import { AccessKey } from "../api/sigv4.js" */
/** @import { Content } from "../ui/dom.js" */

/** @param {string} title @param {Content[]} content */
function showAlone(title, ...content) {
  const brand = h("p", { class: "brand" }, h("img", { src: "logo.svg", alt: "" }), "Queuewright");
  document.title = `${title} · Queuewright`;
  document.body.replaceChildren(h("main", { class: "sign-in" }, brand, ...content));
}

/** For a sign-in that the broker could neither confirm nor refuse. @param {string} why @param {() => void} signOut */
export function showInterruption(why, signOut) {
  const title = "Still signed in";
  const again = button("Try again", () => location.reload(), { look: "primary" });
  const content = [h("h1", {}, title), note("error", why), again, button("Sign out", signOut)];
  showAlone(title, h("form", { class: "card" }, content));
  again.focus();
}

/** @param {(key: AccessKey) => Promise<void>} enter @param {string} [why] What ended the last sign-in. */
export function showSignIn(enter, why) {
  const id = input({ required: true, autocomplete: "username" });
  const secret = input({ required: true, type: "password", autocomplete: "current-password" });
  const token = input({ type: "password" });
  const problem = h("div", { class: "problem" }, why && note("error", why));
  const form = h(
    "form",
    { class: "card" },
    h("h1", {}, "Sign in"),
    h("p", { class: "muted" }, "You will have just the rights of this key. Its secret never leaves the page."),
    field("Access key ID", id),
    field("Secret access key", secret),
    h("details", {}, h("summary", {}, "Temporary credentials"), field("Session token", token)),
    problem,
    h("button", { class: "button primary" }, "Sign in"),
  );
  onSubmit(form, problem, () => enter({ id: id.value.trim(), secret: secret.value.trim(), token: token.value.trim() }));

  const code = (/** @type {string} */ text) => h("code", {}, text);
  const where = h(
    "p",
    { class: "hint" },
    [
      "The root key is in the Secret ",
      code("BROKER-broker"),
      " or, with no cluster, in ",
      code("credentials/root.env"),
    ],
    [". The command ", code("queuewright console"), " signs in for you."],
  );
  showAlone("Sign in", form, where);
  id.focus();
}
