import { calibrate } from "harness-kit/testing";
import { expect, it } from "vitest";

/** The output is the judge's score. */
const judge = {
  evaluate: async ({ output: score }) => [{ criterionId: "a", status: score >= 0.5 ? "pass" : "fail", score }],
};
const casesOf = (good, bad) => [
  ...good.map((output) => ({ output, expected: { a: "pass" } })),
  ...bad.map((output) => ({ output, expected: { a: "fail" } })),
];
const measure = (cases, options, minScore, evaluator = judge) =>
  calibrate(evaluator, { criteria: [{ id: "a", description: "A", minScore }], cases, ...options });

const cases = casesOf([0.99, 0.95, 0.8, 0.62, 0.4], [0.93, 0.8, 0.55, 0.2, 0.1]);

it.each([
  [0, 0.94, 0, 3],
  [0.2, 0.9, 1, 3],
  [0.4, 0.6, 2, 1],
  [0.6, 0.55, 3, 1],
])(
  "for false passes of at most %d it suggests %d, and that does what it says",
  async (maxFalsePass, minScore, passed, sentBack) => {
    const { suggestion } = (await measure(cases, { maxFalsePass })).byCriterion.a;
    expect(suggestion).toMatchObject({
      minScore,
      falsePass: { count: passed, of: 5 },
      falseFail: { count: sentBack, of: 5 },
    });
    const { falsePass, falseFail } = (await measure(cases, {}, minScore)).overall;
    expect(suggestion).toEqual({ minScore, falsePass, falseFail });
  },
);

it.each([
  ["a bad case scores 1", casesOf([1], [1]), judge],
  ["no case is bad", casesOf([0.9], []), judge],
  ["there are no scores", cases, { evaluate: async () => [{ criterionId: "a", status: "pass" }] }],
])("it suggests nothing when %s", async (_name, given, evaluator) => {
  const { overall, table } = await measure(given, { maxFalsePass: 0.1 }, undefined, evaluator);
  expect([overall.suggestion, table]).toEqual([null, expect.stringContaining("no minScore keeps false passes to 10%")]);
});

it("prints the figures and the suggestion", async () => {
  const { table } = await measure(cases, { maxFalsePass: 0.2 });
  expect(table).toMatch(/\| a +\| 10 +\| 60% \(31\.3% to 83\.2%\) +\| 60% /);
  expect(table).toMatch(/a minScore of 0\.9 .* sends back 60% /);
});
