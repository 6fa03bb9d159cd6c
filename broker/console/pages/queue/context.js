// What a queue's tabs and dialogs share: the queue as last seen, and what the key may do to it.

import { manifestName } from "./badges.js";

/** @import { Message, Queue } from "../../api/types.js" */

/**
 * @typedef {object} Context
 * @property {Queue} queue
 * @property {Record<string, string>} attributes
 * @property {Set<string>} rights
 * @property {Map<string, Message>} polled By id. It lasts as long as the sign-in, since only its handles can release them.
 * @property {() => void} refresh
 * @property {EventTarget} events `sent` and `purged`, for the tabs that hold lists of messages.
 */

/** @typedef {{element: HTMLElement, update?: () => void}} Tab `update` is called whenever the context is fresh. */

/** The grant that a Queue's manifest would use to give each action. @type {Record<string, string>} */
const GRANTS = {
  SendMessage: "Send",
  ReceiveMessage: "Consume",
  DeleteMessage: "Consume",
  ChangeMessageVisibility: "Consume",
  PeekMessages: "Inspect",
  ListQueueTags: "Inspect",
  ListDeadLetterSourceQueues: "Inspect",
  ListMessageMoveTasks: "Inspect",
  RedriveMessages: "Redrive",
  StartMessageMoveTask: "Redrive",
  CancelMessageMoveTask: "Redrive",
};

/** Why the key may not do this, if it may not. @param {Context} context @param {string} action */
export function denial({ rights }, action) {
  if (rights.has(action)) return undefined;
  return `This key lacks sqs:${action} on this queue.${GRANTS[action] ? ` The ${GRANTS[action]} grant gives it.` : ""}`;
}

/** Why the queue cannot be changed from here, if it cannot. @param {Context} context */
export function managed({ queue: { Manifest } }) {
  return Manifest && `This queue is managed by the Queue manifest ${manifestName(Manifest)}. Change that instead.`;
}

/**
 * A key that may not list a queue's sources is not told that it has any, and may still be the one that redrives.
 * @param {Context} context
 */
export function mayHoldDeadLetters({ queue, rights }) {
  const mayRedrive = rights.has("StartMessageMoveTask") || rights.has("RedriveMessages");
  return queue.DeadLetterSources > 0 || (mayRedrive && !rights.has("ListDeadLetterSourceQueues"));
}
