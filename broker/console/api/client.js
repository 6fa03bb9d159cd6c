// Calls to the broker that served this page.

import { learnTime, now } from "./clock.js";
import { sign } from "./sigv4.js";

/** @import { Signer } from "./sigv4.js" */
/** @import { Replies } from "./types.js" */

/** Longer than the longest poll. A broken tunnel can otherwise hold a call for ever. */
const TIMEOUT_MS = 40_000;

export class CallError extends Error {
  /** @param {string} code @param {string} message */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/** @param {unknown} error @param {string[]} codes */
export const hasCode = (error, ...codes) => error instanceof CallError && codes.includes(error.code);

/** @param {unknown} error */
export const isBadKey = (error) => hasCode(error, "InvalidClientTokenId", "SignatureDoesNotMatch", "ExpiredToken");

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @type {Signer | undefined} */
let signer;
/** @type {((error: CallError) => void) | undefined} */
let onBadKey;

/** @param {Signer | undefined} next @param {typeof onBadKey} [whenRefused] */
export function signWith(next, whenRefused) {
  signer = next;
  onBadKey = whenRefused;
}

/** @param {string} path @param {RequestInit} request */
async function exchange(path, request) {
  const signal = AbortSignal.any([AbortSignal.timeout(TIMEOUT_MS), ...(request.signal ? [request.signal] : [])]);
  try {
    const response = await fetch(path, { ...request, signal, cache: "no-store" });
    return { response, clockWasWrong: learnTime(response), text: await response.text() };
  } catch {
    request.signal?.throwIfAborted();
    throw new CallError("Unreachable", "The broker does not answer.");
  }
}

/** @param {Response} response @param {string} text */
function refusal(response, text) {
  const code = response.headers.get("x-amzn-query-error")?.split(";")[0].split(".").at(-1) ?? "Unavailable";
  if (code === "InvalidAction")
    return new CallError(code, "This replica is older than the console, and lacks that call.");
  try {
    const { message, Message } = JSON.parse(text);
    return new CallError(code, message ?? Message ?? code);
  } catch {
    return new CallError(code, `The broker, or a proxy before it, answered with status ${response.status}.`);
  }
}

/** This also sets the clock. @param {AbortSignal} [signal] @returns {Promise<{region: string, needsKey: boolean}>} */
export async function brokerFacts(signal) {
  const { response, text } = await exchange("broker.json", { signal });
  if (!response.ok) throw refusal(response, text);
  return JSON.parse(text);
}

/** @param {string} action @param {string} body @param {AbortSignal} [signal] */
async function post(action, body, signal) {
  const unsigned = { "content-type": "application/x-amz-json-1.0", "x-amz-target": `AmazonSQS.${action}` };
  const signed = () => (signer ? sign(signer, unsigned, body, now()) : unsigned);
  // The sign-in has run out only if it has by the broker's clock too.
  const headers = signed() ?? (await brokerFacts().then(signed));
  if (!headers) throw new CallError("ExpiredToken", "The sign-in has expired.");
  return exchange("/", { method: "POST", headers, body, signal });
}

/**
 * @template {keyof Replies} Action
 * @param {Action} action @param {object} [input] @param {AbortSignal} [signal]
 * @returns {Promise<Replies[Action]>}
 */
export async function call(action, input = {}, signal = undefined) {
  const body = JSON.stringify(input);
  const signedBy = signer;
  try {
    let { response, text, clockWasWrong } = await post(action, body, signal);
    // A call with a refused signature did nothing, so a repeat is safe.
    if (clockWasWrong && !response.ok && isBadKey(refusal(response, text))) {
      ({ response, text } = await post(action, body, signal));
    }
    if (!response.ok) throw refusal(response, text);
    return JSON.parse(text || "{}");
  } catch (error) {
    // A late refusal of an earlier key says nothing of the present one.
    if (error instanceof CallError && isBadKey(error) && signer === signedBy) onBadKey?.(error);
    throw error;
  }
}
