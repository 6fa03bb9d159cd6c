// Signs calls as an AWS SDK does, so that the secret never leaves the page.

import { hex } from "./encoding.js";
import { hmac, sha256 } from "./sha256.js";

const ALGORITHM = "AWS4-HMAC-SHA256";
const DAY_MS = 86_400_000;

/** @typedef {{id: string, secret: string, token: string}} AccessKey */
/** @typedef {{id: string, token: string, region: string, keysByDay: Record<string, number[]>}} Signer */

/** @param {number} time */
const stamp = (time) => new Date(time).toISOString().replace(/[-:]|\.\d+/g, "");

/** @param {string} day @param {string} region */
const scope = (day, region) => [day, region, "sqs", "aws4_request"];

/**
 * What the page keeps in place of the secret: the keys derived from it for a few days, which are useless afterwards.
 * @param {AccessKey} key @param {string} region @param {number} now @returns {Signer}
 */
export function signerFor({ id, secret, token }, region, now) {
  /** @param {string} day */
  const derive = (day) => scope(day, region).reduce(hmac, /** @type {Uint8Array | string} */ (`AWS4${secret}`));
  const days = [now - DAY_MS, now, now + DAY_MS].map((time) => stamp(time).slice(0, 8));
  const keysByDay = Object.fromEntries(days.map((day) => [day, Array.from(derive(day), Number)]));
  return { id, token, region, keysByDay };
}

/**
 * The headers for a POST of `body` to this origin's root, or nothing once the signer's days have run out.
 * @param {Signer} signer @param {Record<string, string>} given In lower case. @param {string} body @param {number} now
 */
export function sign({ id, token, region, keysByDay }, given, body, now) {
  const time = stamp(now);
  const day = time.slice(0, 8);
  if (!keysByDay[day]) return undefined;

  const headers = { ...given, "x-amz-date": time, ...(token ? { "x-amz-security-token": token } : {}) };
  const signed = Object.entries({ ...headers, host: location.host }).sort(([a], [b]) => (a < b ? -1 : 1));
  const names = signed.map(([name]) => name).join(";");
  const request = ["POST", "/", "", ...signed.map((header) => header.join(":")), "", names, hex(sha256(body))];
  const credentialScope = scope(day, region).join("/");
  const text = [ALGORITHM, time, credentialScope, hex(sha256(request.join("\n")))].join("\n");
  const signature = hex(hmac(Uint8Array.from(keysByDay[day]), text));
  const authorization = `${ALGORITHM} Credential=${id}/${credentialScope}, SignedHeaders=${names}, Signature=${signature}`;
  return { ...headers, authorization };
}
