import { call, hasCode, messageOf } from "../../api/client.js";
import { formDialog } from "../../ui/dialog.js";
import { h } from "../../ui/dom.js";
import { field, textarea } from "../../ui/fields.js";
import { button } from "../../ui/parts.js";
import { indented } from "../../ui/text-view.js";

/** @import { Context } from "./context.js" */

/** @param {string} queueArn */
function example(queueArn) {
  const [, partition, , , account] = queueArn.split(":");
  const Principal = { AWS: `arn:${partition}:iam::${account}:user/identity/NAMESPACE/NAME` };
  const Statement = [{ Effect: "Allow", Principal, Action: "sqs:SendMessage", Resource: queueArn }];
  return JSON.stringify({ Version: "2012-10-17", Statement }, null, 2);
}

/** @param {Context} context */
export function editPolicy({ queue, attributes, refresh }) {
  const text = textarea(indented(attributes.Policy ?? ""), { rows: 18 });
  const shown = text.value;
  const useExample = () => {
    text.value ||= example(queue.Arn);
    text.focus();
  };

  async function act() {
    if (text.value === shown) return undefined;
    const Policy = text.value.trim();
    try {
      if (Policy) JSON.parse(Policy);
    } catch (error) {
      throw new Error(`This is not JSON: ${messageOf(error)}`);
    }
    await call("SetQueueAttributes", { QueueUrl: queue.Url, Attributes: { Policy } }).catch((error) => {
      throw hasCode(error, "InvalidAttributeValue")
        ? new Error(`${error.message} The broker's log gives the cause.`)
        : error;
    });
    refresh();
    return Policy ? "Saved the policy." : "Removed the policy.";
  }

  const body = [
    field("Policy document", text, "An AWS policy, in JSON. Leave it empty to remove the policy."),
    !attributes.Policy && h("div", {}, button("Start from an example", useExample, { look: "small" })),
  ];
  formDialog({ title: `Access policy of ${queue.Name}`, body, verb: "Save", act, shape: "wide" });
}
