import { modelJudge } from "harness-kit/evaluators";
import { runEvaluator, scriptedModel } from "harness-kit/testing";
import { expect, test } from "vitest";
import { criteriaOf, statuses } from "../core/helpers.js";

const review = (options) => runEvaluator(modelJudge(options), { criteria: criteriaOf("a", "b", "c"), output: "Text" });
const written = (verdicts) =>
  JSON.stringify({ items: Object.entries(verdicts).map(([criterionId, status]) => ({ criterionId, status, evidence: "Seen" })) });
const local = (replies) => scriptedModel(replies, { accepts: ["choices"] });

test("on a model that weighs choices, a pass needs both a yes and the written review", async () => {
  const model = local(["No, it is wrong.", "Yes", "Yes", written({ a: "pass", b: "fail", c: "pass" })]);
  expect(statuses(await review({ model }))).toEqual({ a: "fail", b: "fail", c: "pass" });
  expect(Object.keys(model.calls[3].schema.properties.verdicts.properties)).toEqual(["b", "c"]);
});

test("a no stands when the written review breaks, and a yes alone is no pass", async () => {
  const model = local(["No, it is wrong.", "Yes", "Yes", new Error("Gone")]);
  expect(statuses(await review({ model }))).toEqual({ a: "fail", b: "error", c: "error" });
});

test.each([{ askFirst: false }, { examples: [{ output: "Other", status: "pass" }] }])("nothing is asked first with %o", async (more) => {
  const model = local([written({ a: "pass", b: "pass", c: "pass" })]);
  expect((await review({ model, ...more })).passed).toBe(true);
});
