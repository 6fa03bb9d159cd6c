// One message in full.

import { bytesOf } from "../../api/encoding.js";
import { nameIn } from "../../api/queues.js";
import { queueLink } from "../../routes.js";
import { dialogLayout, openDialog } from "../../ui/dialog.js";
import { h } from "../../ui/dom.js";
import { ago, bytes, dateTime } from "../../ui/format.js";
import { badge, copyable, facts } from "../../ui/parts.js";
import { bodyView } from "../../ui/text-view.js";

/** @import { Message, MessageAttribute } from "../../api/types.js" */
/** @import { Content } from "../../ui/dom.js" */

const STATES = {
  Available: ["Available", "available"],
  InFlight: ["In flight", "flight"],
  Delayed: ["Delayed", "delayed"],
};

/** @param {Message} message */
export const stateBadge = ({ State }) => badge(STATES[State][0], STATES[State][1]);

/** @param {string | undefined} text */
const literal = (text) => text && h("code", {}, text);

/** @param {string | undefined} time */
const past = (time) => time && `${dateTime(Number(time))} (${ago(Number(time))})`;

/** @param {[string, MessageAttribute]} attribute @returns {[Content, Content]} */
const attributeRow = ([name, { DataType, StringValue, BinaryValue }]) => [
  literal(name),
  [literal(StringValue ?? BinaryValue), " ", badge(BinaryValue ? `${DataType}, in base64` : DataType)],
];

/** @param {Message} message @param {Content} actions */
export function viewMessage(message, actions) {
  const { MessageId, Body, Attributes: system, MessageAttributes = {}, VisibleAt, ExpiresAt } = message;
  const attributes = Object.entries(MessageAttributes);
  const source = system.DeadLetterQueueSourceArn;
  const details = facts([
    ["ID", copyable(MessageId, "message ID")],
    ["State", stateBadge(message)],
    ["Dead letter from", source && queueLink(nameIn(source))],
    ["Receives", system.ApproximateReceiveCount],
    ["Sent", past(system.SentTimestamp)],
    ["First received", past(system.ApproximateFirstReceiveTimestamp)],
    ["Hidden until", VisibleAt && dateTime(VisibleAt)],
    ["Expires", ExpiresAt && dateTime(ExpiresAt)],
    ["Body size", bytes(bytesOf(Body).length)],
    ["Group", literal(system.MessageGroupId)],
    ["Deduplication ID", literal(system.MessageDeduplicationId)],
    ["Sequence number", literal(system.SequenceNumber)],
    ["Sender", literal(system.SenderId)],
    ["Trace header", literal(system.AWSTraceHeader)],
  ]);
  const body = [
    bodyView(Body),
    attributes.length > 0 && h("section", {}, h("h3", {}, "Attributes"), facts(attributes.map(attributeRow))),
    h("section", {}, h("h3", {}, "Details"), details),
  ];
  return openDialog("Message", dialogLayout(body, actions), "drawer");
}
