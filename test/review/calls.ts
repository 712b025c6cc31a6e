import { readBatch, runBatch } from "harness-kit";
import { withInput } from "harness-kit/review";

export const criteria = [
  { id: "amount", description: "Every amount in the report is in the call" },
  { id: "notice", description: "It says whether the customer was told of the recording" },
];

const transcriptOf = (n) =>
  `Agent: Good morning. This call is recorded.\nCustomer: I was charged twice for order ${7000 + n}.\n` +
  `Agent: I am sorry. I will refund ${n + 20} euros\ntoday.\nCustomer: Thank you.`;

export const reportOf = (n, amount = n + 20) =>
  `The customer was charged twice for order ${7000 + n}. The agent promised ${amount} euros, and mentioned the recording.`;

/** Reports on calls, by a script. Those that `isWrong` picks have an invented amount, and wait for a person. */
export function callBatch(root, size, { isWrong = (n) => n % 5 === 4, shape = (text) => text, ...more } = {}) {
  const sprint = (n) => ({
    contract: { objective: withInput("Write a short report on the call.", transcriptOf(n)), criteria },
    generator: {
      generate: async ({ recordUsage }) => {
        recordUsage({ costUsd: 0.02 });
        return { output: shape(reportOf(n, isWrong(n) ? 999 : undefined), n) };
      },
    },
    evaluator: {
      evaluate: async ({ output }) => [
        JSON.stringify(output).includes(`${n + 20} euros`)
          ? { criterionId: "amount", status: "pass" }
          : {
              criterionId: "amount",
              status: "fail",
              evidence: `The report says "999 euros", and the agent said "refund ${n + 20} euros today".`,
              fix: "Give the amount that the agent named.",
            },
        { criterionId: "notice", status: "pass", evidence: 'Quote from source "input": "This call is recorded."' },
      ],
    },
    limits: { maxAttempts: 1 },
    onExhausted: "ask",
    ...more.options?.(n),
  });
  return runBatch(Array(size).keys(), {
    root,
    store: more.store,
    id: more.id ?? ((n) => `call-${n}`),
    sprint,
    concurrency: 8,
  });
}

export async function itemsById(root) {
  const items = {};
  for await (const item of readBatch(root)) items[item.id] = item;
  return items;
}
