import { runSprint } from "harness-kit";
import { expect, it } from "vitest";
import { sprint, verdicts } from "./helpers.js";

const weighted = (weights) =>
  Object.entries(weights).map(([id, weight]) => ({ id, description: `${id} holds`, weight }));

it("weights rank attempts and make the review's score", async () => {
  const evaluator = verdicts(
    { a: "fail", b: "pass", c: "pass" },
    { a: "pass", b: { status: "fail", score: 0.5 }, c: "fail" },
  );
  const result = await runSprint(
    sprint({ criteria: weighted({ a: 8, b: 1, c: 1 }), evaluator, limits: { maxAttempts: 2 } }),
  );
  expect(result).toMatchObject({ status: "failed", bestAttempt: 2, review: { score: 0.85 } });
});

it("no weight excuses a required fail, or ranks it above a pass", async () => {
  const evaluator = verdicts({ a: "pass", b: "fail" }, { a: { status: "pass", score: 0.1 }, b: "pass" });
  const result = await runSprint(sprint({ criteria: weighted({ a: 1000, b: 0 }), evaluator }));
  expect(result).toMatchObject({ status: "passed", output: "draft 2", review: { passed: true, score: 0.1 } });
});

it("spelling out the default weight is no change to a contract, and another weight is", async () => {
  const options = sprint({ criteria: weighted({ a: undefined }) });
  const withWeight = (a) => runSprint({ ...options, contract: { ...options.contract, criteria: weighted({ a }) } });
  await runSprint(options);
  expect((await withWeight(1)).status).toBe("passed");
  await expect(withWeight(2)).rejects.toMatchObject({ code: "CONTRACT_CHANGED" });
  await expect(withWeight(-1)).rejects.toThrow("weight is -1");
});
