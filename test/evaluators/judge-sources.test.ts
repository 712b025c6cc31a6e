import { evaluate, stages } from "harness-kit";
import { grounded, modelJudge, yesNoJudge } from "harness-kit/evaluators";
import { describe, expect, it } from "vitest";
import { asksForSupport } from "../../src/evaluators/judge/fact-criteria.js";

/** A model that gives scores, as a local one does. `yesTo` gives the probability of yes for a prompt. */
function scoring(yesTo, more: object = { accepts: ["choices"] }) {
  const prompts = [];
  const model = async ({ prompt }) => {
    prompts.push(prompt);
    const yes = yesTo(prompt);
    return { text: yes >= 0.5 ? "Yes" : "No", probabilities: { Yes: yes, No: 1 - yes } };
  };
  return { model: Object.assign(model, more), prompts };
}

const sources = { call: "Ana asked for a refund. The agent agreed, and will send the money by Friday." };
const output = "Ana asked for a refund. The agent was very rude.";
const doubtsRudeness = (prompt) => (/<claim>\n.*rude/.test(prompt) ? 0.01 : 0.9999);

async function judged(model, descriptions, more = {}) {
  const criteria = descriptions.map((description, index) => ({ id: `c${index}`, description, ...more }));
  return (await evaluate(yesNoJudge({ model, explain: false }), { criteria, output, sources })).items;
}

it.each([
  ["Every statement in the summary is supported by the transcript.", "alone"],
  ["The summary doesn't invent anything.", "alone"],
  ["Nothing in the reply contradicts or goes beyond the source", "alone"],
  ["The reply only uses information from the context.", "alone"],
  ["The reply has no claim that isn’t backed by the document.", "alone"],
  ["The reply is faithful to the policy.", "also"],
  ["The summary is faithful to the source and keeps all the facts.", "also"],
  ["Every claim is backed by a reference.", undefined],
  ["The answer says when the information is not in the context.", undefined],
  ["Fail if the reply says something that the source does not back up.", "alone"],
  ["Every claim, including names and dates, can be traced to the source.", "alone"],
  ["The summary is faithful to the source, and in French.", "also"],
  ["Every fact in the source is faithfully stated in the summary.", undefined],
  ["All claims from the source appear in the summary.", undefined],
  ["Everything stated in the source can be found in the reply.", undefined],
  ["The source is fully contained in the reply.", undefined],
  ["The reply includes what the source says.", undefined],
  ["The reply includes facts stated in the source.", undefined],
  ["The reply says whether the claim is supported by the source.", "also"],
  ["The summary contains every fact stated in the source.", undefined],
  ["The reply is consistent with the policy.", undefined],
  ["The reply does not contradict the source.", undefined],
  ["The reply adds new information beyond the source.", undefined],
  ["The reply is not supported by the source.", "also"],
  ["The reply does not mention the source.", undefined],
  ["The reply adds no notes.", undefined],
  ["The summary is only one sentence.", undefined],
  ["The translation is faithful to the source.", undefined],
  ["The answer has no hallucinations.", undefined],
])("%j asks for support: %s", (description, kind) => {
  expect(asksForSupport(description, ["policy"])).toBe(kind);
});

describe("a criterion on support, before a model that gives scores", () => {
  it("is judged sentence by sentence, once for all its wordings", async () => {
    const { model, prompts } = scoring(doubtsRudeness);
    const items = await judged(model, ["It is true to the call.", "The summary makes nothing up."]);
    const fail = { status: "fail", evidence: 'The sources do not support "The agent was very rude."' };
    expect(items).toMatchObject([
      { criterionId: "c0", ...fail },
      { criterionId: "c1", ...fail },
    ]);
    expect(prompts).toHaveLength(2);
  });

  it.each([
    ["the rest of it", (prompt) => (prompt.includes("French") ? 0.01 : 0.9999), "fail"],
    ["a sentence", doubtsRudeness, "fail"],
    ["nothing", () => 0.9999, "pass"],
  ])("that asks for more needs both: with a no to %s", async (_, yesTo, status) => {
    expect(await judged(scoring(yesTo).model, ["It is faithful to the call, and in French."])).toMatchObject([
      { status },
    ]);
  });

  it("is judged so behind a server too, once its reply has shown a score", async () => {
    const { model } = scoring(doubtsRudeness, { turn: () => {} });
    expect(await judged(model, ["It is true to the call."])).toMatchObject([{ status: "fail" }]);
  });

  it("is held against only the sources that it names", async () => {
    const { model, prompts } = scoring(() => 0.9999);
    await evaluate(yesNoJudge({ model }), {
      criteria: [{ id: "a", description: "The answer is consistent with the reference." }],
      sources: { input: "Is the period ninety days?", reference: "The period is two weeks." },
      output: "The period is two weeks.",
    });
    expect(prompts).toEqual([expect.not.stringContaining("ninety")]);
  });

  it("keeps the one question under a minScore", async () => {
    const { model, prompts } = scoring(() => 0.7);
    expect(await judged(model, ["It is true to the call."], { minScore: 0.6 })).toMatchObject([{ status: "pass" }]);
    expect(prompts).toHaveLength(1);
  });
});

it("needs a surer yes where the work is held against a source", async () => {
  const items = await judged(scoring(() => 0.8).model, ["It is brief.", "It covers the call.", "It is correct."]);
  expect(items).toMatchObject([{ status: "pass" }, { status: "fail", unsure: true }, { status: "fail", unsure: true }]);
});

it.each([
  [21, 0.9, 0.9, "pass"],
  [21, 0.9, 0.01, "fail"],
  [21, 0.01, 0.7, "fail"],
  [21, 0.4, 0.4, "fail"],
  [21, 0.35, 0.55, "pass"],
  [21, 0, 1, "fail"],
  ["Corner Shop", 0.01, 0.6, "pass"],
  ["Corner Shop", 0.9, 0.1, "fail"],
])("%j with a yes of %d by its lines, and of %d by the whole, is a %s", async (value, near, whole, status) => {
  const { model, prompts } = scoring((prompt) =>
    /Going by/.test(prompt) ? near : /right value/.test(prompt) ? whole : 0.7,
  );
  const { items } = await evaluate(stages(grounded(), modelJudge({ model })), {
    criteria: [{ id: "right", description: "It matches the receipt" }],
    sources: { receipt: `Corner Shop\n${"Tea\n".repeat(9)}Total 20.50\nCash 21.00` },
    output: { value },
  });
  expect(items[0].status).toBe(status);
  expect(prompts.slice(0, 2).map((prompt) => /Shop.*Cash/s.test(prompt))).toEqual([false, true]);
});
