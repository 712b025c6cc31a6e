import { evaluate, StepError, stages } from "harness-kit";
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
  ["It does what the user asked.", 0.9, 0.99, "pass"],
  ["It does what the user asked.", 0.9, 0.999, "fail"],
  ["It meets the customer's request.", 0.9, 0.999, "fail"],
  ["It does what the user asked.", 0.99, 1, "pass"],
  ["It covers the call.", 0.9, 0.999, "pass"],
])("%j with a yes of %d, and of %d to a plainly right answer, is a %s", async (description, yes, plain, status) => {
  const { model } = scoring((prompt) => (prompt.includes("Paris") && prompt.includes(description) ? plain : yes));
  expect(await judged(model, [description])).toMatchObject([{ status }]);
});

describe("a field that code has found", () => {
  const receipt = `Corner Shop Pty Ltd\n${"Tea\n".repeat(9)}Total 20.50\nCash 21.00\n3 March 2024`;
  const cutOff = new StepError("Too long", { code: "cut-off", retryable: false, partialText: "It is 21.00, which" });

  async function judgedField(value, yes, readings) {
    const prompts = [];
    const left = [...readings];
    const { model: scorer } = scoring((prompt) => (/Going by/.test(prompt) ? yes : 0.7));
    const model = async (request) => {
      prompts.push(request.prompt);
      if (request.choices) return scorer(request);
      const text = left.shift();
      return text instanceof Error ? Promise.reject(text) : { text };
    };
    const judge = modelJudge({ model: Object.assign(model, { accepts: ["choices"] }) });
    const criteria = [{ id: "right", description: "It matches the receipt" }];
    const output = Array.isArray(value) ? { rows: value } : { value };
    const { items } = await evaluate(stages(grounded(), judge), { criteria, sources: { receipt }, output });
    expect(left).toEqual([]);
    return { item: items[0], prompts };
  }

  it.each([
    [21, 0.99, [], "pass"],
    [21, 0.9, ["The total is $21."], "pass"],
    [21, 0.01, ["20.50", "Cash 21.00"], "pass"],
    [21, 0.01, [cutOff], "pass"],
    [21, 0.9, ["20.50", "Total 20.50"], "fail"],
    [21, 0.9, ["121.00", "21.50"], "fail"],
    [21, 0.9, ["It is not given.", "None."], "pass"],
    [21, 0.6, ["It is not given.", "None."], "fail"],
    [[21], 0.7, [], "pass"],
    ["2024-03-03", 0.9, ["The date is March 3, 2024."], "pass"],
    ["Corner Shop", 0.7, [], "pass"],
    ["Corner Shop Pty Ltd", 0.01, ["The company is CORNER SHOP PTY."], "pass"],
    ["Corner Shop Pty Ltd", 0.01, ["Other Pty Ltd", "Tea"], "fail"],
  ])("%j with a yes of %d by its lines, then read as %j, is a %s", async (value, yes, readings, status) => {
    expect((await judgedField(value, yes, readings)).item.status).toBe(status);
  });

  it("is read from the whole source with no sight of the output, and the writer is not told what was read", async () => {
    const { item, prompts } = await judgedField(21, 0.9, ["20.50", "Total 20.50"]);
    expect(prompts.map((prompt) => /Shop.*Cash/s.test(prompt))).toEqual([false, true, true]);
    expect(prompts[1].split("21")).toHaveLength(2);
    expect(item).toMatchObject({ unsure: true, evidence: expect.not.stringContaining("20.50") });
  });
});
