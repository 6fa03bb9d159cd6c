// Who is signed in. A sign-in belongs to one tab, and survives a reload.

import { brokerFacts, CallError, call, hasCode, isBadKey, signWith } from "./client.js";
import { now } from "./clock.js";
import { signerFor } from "./sigv4.js";

/** @import { AccessKey, Signer } from "./sigv4.js" */

/** @typedef {{region: string, needsKey: boolean, arn: string, queueArnPrefix: string, rights: Set<string>}} Session */

const STORED = "queuewright.signer";

/** Storage can be switched off, and then a sign-in lasts only until a reload. @param {Signer | undefined} signer */
function keep(signer) {
  try {
    if (signer) sessionStorage.setItem(STORED, JSON.stringify(signer));
    else sessionStorage.removeItem(STORED);
  } catch {}
}

/** @returns {Signer | undefined} */
function kept() {
  try {
    return JSON.parse(sessionStorage.getItem(STORED) ?? "");
  } catch {
    return undefined;
  }
}

export const isSignedIn = () => Boolean(kept());

export function signOut() {
  keep(undefined);
  signWith(undefined);
}

/** @param {unknown} error */
function whyRefused(error) {
  if (hasCode(error, "InvalidClientTokenId")) return "The broker does not know this access key, or it has been ended.";
  if (hasCode(error, "ExpiredToken")) return "This sign-in has expired.";
  return "The secret does not match this access key, or a proxy has changed the Host header.";
}

/**
 * Signs in with `key`, or else as this tab was before. Gives nothing if a key is needed and there is none.
 * @param {AccessKey | undefined} key @param {(why: string) => void} onEnded @param {AbortSignal} signal
 * @returns {Promise<Session | undefined>}
 */
export async function signIn(key, onEnded, signal) {
  const facts = await brokerFacts(signal);
  if (key && !/^[!-~]+$/.test(key.id + key.token)) {
    throw new CallError("BadKey", "An access key ID or a session token has only ASCII characters, and no spaces.");
  }
  // Even if the broker needs no key, `queuewright console` in front of it does.
  const signer = key ? signerFor(key, facts.region, now()) : kept();
  if (facts.needsKey && !signer) return undefined;
  signWith(signer);
  try {
    const { Arn, QueueArnPrefix, Actions } = await call("DescribeCaller", {}, signal);
    keep(signer);
    signWith(signer, (error) => onEnded(whyRefused(error)));
    return { ...facts, arn: Arn, queueArnPrefix: QueueArnPrefix, rights: new Set(Actions) };
  } catch (error) {
    if (!isBadKey(error)) throw error;
    signOut();
    throw new CallError("BadKey", whyRefused(error));
  }
}
