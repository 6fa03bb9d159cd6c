// Calls on any number of chosen messages, cut into the batches that the broker takes.

import { call, messageOf } from "./client.js";
import { now } from "./clock.js";

/** @import { Message } from "./types.js" */

/** @typedef {Map<Message, string>} Failures Why each message that was not dealt with was not. */

const CANCELLED = "Not tried, because the action was cancelled.";
const LAPSED = "Its hide time has passed, so a consumer may hold it now, or it may have moved. Poll for it again.";

/**
 * A call that fails as a whole after others have succeeded must not hide what those did. Nor must `stop`, so it lets
 * the batch that is under way finish.
 * @param {Message[]} messages @param {number} size @param {AbortSignal} stop
 * @param {(batch: Message[]) => Promise<[Message, why: string][]>} send @returns {Promise<Failures>}
 */
async function inBatches(messages, size, stop, send) {
  const failures = new Map();
  for (let start = 0; start < messages.length; start += size) {
    const batch = messages.slice(start, start + size);
    try {
      if (stop.aborted) throw new Error(CANCELLED);
      for (const [message, why] of await send(batch)) failures.set(message, why);
    } catch (error) {
      if (start === 0) throw error;
      for (const message of messages.slice(start)) failures.set(message, messageOf(error));
      break;
    }
  }
  return failures;
}

/**
 * @param {"RemoveMessages" | "RedriveMessages"} action
 * @param {object} input @param {Message[]} messages @param {AbortSignal} stop
 */
export function onPeeked(action, input, messages, stop) {
  return inBatches(messages, 100, stop, async (batch) => {
    const Handles = batch.map((message) => message.Handle);
    const { Failed = [] } = await call(action, { ...input, Handles });
    return Failed.map((failure) => [batch[Handles.indexOf(failure.Handle)], failure.Message]);
  });
}

/** Whether a polled message is still hidden by that poll. @param {Message} message */
export const isHeld = ({ State, VisibleAt = 0 }) => State === "InFlight" && now() < VisibleAt;

/**
 * A lapsed handle is never sent. The broker would accept it, as SQS does, and then release a message that a consumer
 * holds, or report the deletion of one that has moved.
 * @param {"DeleteMessageBatch" | "ChangeMessageVisibilityBatch"} action
 * @param {string} QueueUrl @param {Message[]} messages @param {AbortSignal} stop
 * @param {object} [fields] For each entry.
 */
export function onReceived(action, QueueUrl, messages, stop, fields = {}) {
  return inBatches(messages, 10, stop, async (batch) => {
    const held = batch.filter(isHeld);
    /** @type {[Message, string][]} */
    const lapsed = batch.filter((message) => !held.includes(message)).map((message) => [message, LAPSED]);
    if (!held.length) return lapsed;
    const Entries = held.map((message, index) => ({ Id: `${index}`, ReceiptHandle: message.Handle, ...fields }));
    const { Failed = [] } = await call(action, { QueueUrl, Entries });
    return lapsed.concat(Failed.map((failure) => [held[Number(failure.Id)], failure.Message]));
  });
}
