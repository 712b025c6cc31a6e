import { modelJudge } from "harness-kit/evaluators";
import { runEvaluator, scriptedModel } from "harness-kit/testing";
import { expect, test } from "vitest";
import { criteriaOf, statuses } from "../core/helpers.js";

const review = (options) => runEvaluator(modelJudge(options), { criteria: criteriaOf("a", "b", "c"), output: "Text" });
const written = (verdicts) =>
  JSON.stringify({
    items: Object.entries(verdicts).map(([criterionId, status]) => ({ criterionId, status, evidence: "Seen" })),
  });
const local = (replies) => scriptedModel(replies, { accepts: ["choices"] });

test("a model that weighs choices is asked yes or no, and writes a review only where it answers neither", async () => {
  const model = local(["No, it is wrong.", "Yes", "Perhaps", written({ a: "pass", c: "fail" })]);
  expect(statuses(await review({ model }))).toEqual({ a: "fail", b: "pass", c: "fail" });
  expect(Object.keys(model.calls[3].schema.properties.verdicts.properties)).toEqual(["c"]);
});

test("a no stands when the written review breaks", async () => {
  const model = scriptedModel(["No, it is wrong.", "Yes", "Perhaps", new Error("Gone")]);
  expect(statuses(await review({ model, method: "yes-no" }))).toEqual({ a: "fail", b: "pass", c: "error" });
});

test.each([{ method: "review" }, { examples: [{ output: "Other", status: "pass" }] }])(
  "it writes a review at once with %o",
  async (more) => {
    const model = local([written({ a: "pass", b: "pass", c: "pass" })]);
    expect((await review({ model, ...more })).passed).toBe(true);
  },
);
