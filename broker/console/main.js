// The console's entry: signs in, then shows the page that the address names.
//
//   api/    signing and calls      ui/    parts that know nothing of queues      pages/    one file a view

import { messageOf } from "./api/client.js";
import { isSignedIn, signIn, signOut } from "./api/session.js";
import { showShell } from "./pages/shell.js";
import { showInterruption, showSignIn } from "./pages/sign-in.js";
import { QUEUES, takeKeyFromAddress } from "./routes.js";
import { closeDialogs } from "./ui/dialog.js";
import { applyTheme } from "./ui/preferences.js";
import { onShortcut } from "./ui/shortcuts.js";
import { toasts } from "./ui/toast.js";

/** @import { AccessKey } from "./api/sigv4.js" */

/** Ends everything that was begun under one sign-in. */
let visit = new AbortController();

function clear() {
  visit.abort();
  visit = new AbortController();
  closeDialogs();
  toasts.replaceChildren();
}

/** The sign-in form is never shown while the tab holds keys. @param {string} [why] */
function leave(why) {
  signOut();
  clear();
  showSignIn(enter, why);
}

/** @param {AccessKey} [key] */
async function enter(key) {
  const session = await signIn(key, leave, visit.signal);
  if (!session) return leave();
  clear();
  showShell(session, visit.signal, () => {
    history.replaceState(null, "", QUEUES);
    leave();
  });
}

/** @param {AccessKey} [key] */
function start(key) {
  if (key) signOut();
  clear();
  const { signal } = visit;
  enter(key).catch((error) => {
    if (signal.aborted) return;
    if (isSignedIn()) showInterruption(messageOf(error), () => leave());
    else leave(messageOf(error));
  });
}

start(takeKeyFromAddress());
applyTheme();
addEventListener("keydown", onShortcut);
addEventListener("hashchange", () => {
  const key = takeKeyFromAddress();
  if (key) start(key);
});
