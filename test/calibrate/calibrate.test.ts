import { readFileSync } from "node:fs";
import { join } from "node:path";
import { check, route, stages } from "harness-kit";
import { calibrate } from "harness-kit/testing";
import { expect, test, vi } from "vitest";
import { outsideData } from "../support/outside-data.js";
import { casesOf, criteria, parrot } from "./support.js";

const measure = (rows, options = {}) =>
  calibrate(parrot(), { criteria, cases: casesOf(...rows), concurrency: 4, ...options });
const two = [...criteria, { id: "short", description: "It is short." }];

test("counts false passes among fail labels, and false fails among pass labels", async () => {
  const { overall, byCriterion, disagreements } = await measure([
    [4, "pass", "pass"],
    [1, "pass", "fail"],
    [2, "fail", "pass"],
    [3, "fail", "fail"],
  ]);
  expect(overall).toMatchObject({
    cases: 10,
    verdicts: 10,
    accuracy: 0.7,
    kappa: 0.4,
    errorRate: 0,
    flipRate: null,
    falsePass: { count: 2, of: 5, rate: 0.4 },
    falseFail: { count: 1, of: 5, rate: 0.2 },
  });
  expect(byCriterion).toEqual({ ok: overall });
  expect(disagreements.map(({ index }) => index)).toEqual([4, 5, 6]);
  expect(disagreements[1]).toMatchObject({
    criterionId: "ok",
    expected: "fail",
    actual: "pass",
    evidence: "Said pass.",
  });
});

test("a judge that errs on the hard cases scores no better than one that gets them wrong", async () => {
  const easy = [
    [2, "pass", "pass"],
    [2, "fail", "fail"],
  ];
  const { overall: wrong } = await measure([...easy, [2, "fail", "pass"]]);
  const { overall: erring, disagreements } = await measure([...easy, [1, "fail", "throw"], [1, "fail", "nonsense"]]);
  expect(erring).toMatchObject({ accuracy: 4 / 6, kappa: wrong.kappa, errorRate: 2 / 6 });
  expect(erring.falsePass).toMatchObject({ count: 0, of: 2, unknown: 2, high: wrong.falsePass.high });
  expect(disagreements.map(({ actual }) => actual)).toEqual(["error", "error"]);
});

test("an undefined kappa is 0 and says so, and the result survives JSON", async () => {
  const result = await measure([[2, "pass", "pass"]]);
  expect(result.overall).toMatchObject({
    accuracy: 1,
    kappa: 0,
    kappaDefined: false,
    falsePass: { rate: null, high: 1 },
  });
  expect(JSON.parse(JSON.stringify(result))).toEqual(result);
});

test("repeats leave the intervals as wide as they were", async () => {
  const rows = [
    [2, "fail", "fail"],
    [1, "fail", "pass"],
  ];
  const { low, high } = (await measure(rows)).overall.falsePass;
  expect((await measure(rows, { repeats: 3 })).overall.falsePass).toMatchObject({ count: 3, of: 9, low, high });
});

test("a flip is a pass and a fail on one label, and an error is not one", async () => {
  const { overall, disagreements } = await measure(
    [
      [1, "pass", ["throw", "fail", "pass"]],
      [1, "pass", ["pass", "throw", "pass"]],
      [1, "pass", ["throw", "throw", "pass"]],
    ],
    { repeats: 3 },
  );
  expect(overall).toMatchObject({ flipRate: 0.5, accuracy: 4 / 9, errorRate: 4 / 9 });
  expect(disagreements[0]).toMatchObject({ actual: "fail", statuses: ["error", "fail", "pass"] });
});

test("the loop's rules apply: minScore fails a pass, and a skipped stage agrees with nothing", async () => {
  const scored = { evaluate: async () => [{ criterionId: "ok", status: "pass", score: 0.2 }] };
  const { byCriterion } = await calibrate(
    stages(
      route({ ok: scored }),
      check(() => false),
    ),
    {
      criteria: [{ ...two[0], minScore: 0.5 }, two[1]],
      cases: [{ output: "x", expected: { ok: "fail", short: "fail" } }],
    },
  );
  expect(byCriterion).toMatchObject({ ok: { accuracy: 1 }, short: { accuracy: 0, errorRate: 1 } });
});

test("gives each case its files and its own evaluator, counts only labels, and adds up the cost", async () => {
  const made = [];
  const evaluatorFor = (which) => {
    made.push(which);
    return check((_, { outputDir, recordUsage }) => {
      recordUsage(which.id === "a" ? { inputTokens: 5, costUsd: 0.25 } : { inputTokens: 1 });
      return readFileSync(join(outputDir, "name.txt"), "utf8") === which.id;
    });
  };
  const cases = ["a", "b"].map((id) => ({ id, output: null, files: { "name.txt": id }, expected: { ok: "pass" } }));
  const result = await calibrate(evaluatorFor, { criteria: two, cases, repeats: 2 });
  expect(made).toEqual([
    { index: 0, id: "a" },
    { index: 1, id: "b" },
  ]);
  expect(Object.keys(result.byCriterion)).toEqual(["ok"]);
  expect(result).toMatchObject({
    overall: { accuracy: 1, verdicts: 4 },
    usage: { inputTokens: 12, costUsd: 0.5 },
    unpriced: true,
  });
});

const good = { output: "x", expected: { ok: "pass" } };

test.each([
  [{ cases: [] }, /cases is empty/],
  [{ cases: [good, { output: "x", expected: { okay: "pass" } }] }, /cases\[1\]\.expected labels "okay"/],
  [
    { cases: [good, { output: "x", expected: { ok: true } }] },
    /cases\[1\]\.expected\.ok is true; use "pass" or "fail"/,
  ],
  [{ cases: [good, { output: "x", expected: {} }] }, /label at least one/],
  [{ cases: [good, { expected: { ok: "pass" } }] }, /cases\[1\]\.output is missing/],
  [{ cases: [good, { ...good, output: { n: Number.NaN } }] }, /cases\[1\].*output\.n is NaN/],
  [{ repeats: 0 }, /repeats is 0/],
  [{ repeat: 2 }, /repeat is unknown/],
  [{ baseline: undefined }, /baseline is missing/],
  [{ criteria: [] }, /criteria is empty/],
])("refuses %j before judging anything", async (options, message) => {
  const evaluate = vi.fn();
  await expect(calibrate({ evaluate }, { criteria, cases: [good], ...options })).rejects.toMatchObject({
    code: "INVALID_OPTIONS",
    message: expect.stringMatching(message),
  });
  expect(evaluate).not.toHaveBeenCalled();
});

test("an abort rejects, and gives no figures from part of the cases", async () => {
  const controller = new AbortController();
  const judge = vi.fn(() => {
    controller.abort(new Error("Enough."));
    return true;
  });
  await expect(calibrate(check(judge), { criteria, cases: [good, good], signal: controller.signal })).rejects.toThrow(
    "Enough.",
  );
  expect(judge).toHaveBeenCalledOnce();
});

const llmbar = outsideData("llmbar");

test.skipIf(!llmbar.present)("GPT-4's recorded verdicts on LLMBar give the published figures", async () => {
  const pairs = JSON.parse(readFileSync(join(llmbar.dir, "natural.json"), "utf8"));
  const labelOf = (better) => (better === 1 ? "pass" : "fail");
  const replay = (order) => check((index: number) => pairs[index][order] === 1);
  const { byCriterion } = await calibrate(
    route({ original: replay("gpt4"), swapped: replay("gpt4Swapped"), betweenOrders: replay("gpt4Swapped") }),
    {
      criteria: ["original", "swapped", "betweenOrders"].map((id) => ({ id, description: "Answer 1 is the better." })),
      cases: pairs.map(({ label, gpt4 }, index) => ({
        output: index,
        expected: { original: labelOf(label), swapped: labelOf(label), betweenOrders: labelOf(gpt4) },
      })),
      concurrency: 8,
    },
  );
  expect(byCriterion).toMatchObject({
    original: { cases: 100, accuracy: 0.95 },
    swapped: { accuracy: 0.96 },
    betweenOrders: { kappa: expect.closeTo(0.8977, 4) },
  });
});
