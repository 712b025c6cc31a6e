import { answerSprint, runSprint } from "harness-kit";
import { expect, it } from "vitest";
import { sprint, verdicts } from "../core/helpers.js";

const limits = { maxAttempts: 1 };

it("a pass goes back only with a note, and a later failure is not reported as a pass", async () => {
  const options = sprint({ limits, evaluator: verdicts({ a: "pass" }, { a: "fail" }) });
  const { workDir } = await runSprint(options);
  await expect(answerSprint(workDir, { decision: "retry", note: " " })).rejects.toThrow("add a note");
  await answerSprint(workDir, { decision: "retry", note: "Shorter." });
  expect(await runSprint(options)).toMatchObject({ status: "failed", output: "draft 2", review: { passed: false } });
});

it("accepted work goes back as the person left it, and is no longer the best", async () => {
  const options = sprint({ limits, onExhausted: "ask", evaluator: verdicts({ a: "fail" }, { a: "fail" }) });
  const { workDir } = await runSprint(options);
  await answerSprint(workDir, { decision: "accept", output: "mine" });
  await answerSprint(workDir, { decision: "retry", note: "Shorter." });
  expect(await runSprint(options)).toMatchObject({ reason: "needs-human", output: "draft 2" });
  expect(options.generator.tasks[1]).toMatchObject({ guidance: "Shorter.", previous: { output: "mine" } });
});
