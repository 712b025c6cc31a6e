import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { answerSprint, readSprint, runSprint } from "harness-kit";
import { readStatus } from "harness-kit/observe";
import { memoryStore } from "harness-kit/stores";
import { describe, expect, it } from "vitest";
import { drafts, sprint, verdicts } from "../core/helpers.js";

const waits = { status: "paused", reason: "needs-human", needsApproval: true };

async function waiting(where, more = {}) {
  const stored = where === "memory" && { store: memoryStore(), id: "one" };
  const options = sprint({ approval: true, ...more, ...(stored && { ...stored, workDir: undefined }) });
  expect(await runSprint(options)).toMatchObject({ ...waits, review: { passed: true } });
  return { options, answer: (given) => answerSprint(stored || options.workDir, given) };
}

describe.each(["a directory", "memory"])("a pass that needs approval, in %s", (where) => {
  it.each(["confirm", "accept"])("waits until a person answers %s", async (decision) => {
    const { options, answer } = await waiting(where);
    expect(await runSprint({ ...options, approval: false })).toMatchObject(waits);
    expect(await answer({ decision })).toMatchObject({ status: "passed", answer: { decision: "confirm" } });
    expect(await runSprint(options)).toMatchObject({ status: "passed", output: "draft 1" });
    expect(options.evaluator.submissions).toHaveLength(1);
  });

  it("can be sent back, past the limit, and the next pass waits too", async () => {
    const { options, answer } = await waiting(where, { limits: { maxAttempts: 1 } });
    await answer({ decision: "retry", note: "Shorter." });
    expect(await runSprint(options)).toMatchObject({ ...waits, output: "draft 2" });
    expect(options.generator.tasks[1].guidance).toBe("Shorter.");
    expect((await answer({ decision: "confirm" })).output).toBe("draft 2");
  });

  it("is not offered again once it was sent back", async () => {
    const { options, answer } = await waiting(where, { evaluator: verdicts({ a: "pass" }, { a: "fail" }) });
    await answer({ decision: "retry" });
    expect(await runSprint(options)).toMatchObject({ status: "failed", output: "draft 2", review: { passed: false } });
  });

  it("can be edited, and an edit that fails cannot be confirmed", async () => {
    const evaluator = verdicts({ a: "pass" }, { a: "fail" }, { a: "pass" });
    const { options, answer } = await waiting(where, { evaluator });
    await answer({ decision: "edit", output: "worse" });
    expect(await runSprint(options)).toMatchObject({ reason: "needs-human", output: "worse" });
    await expect(answer({ decision: "confirm" })).rejects.toMatchObject({ code: "WRONG_STATUS" });
    await answer({ decision: "edit", output: "better" });
    expect(await runSprint(options)).toMatchObject({ ...waits, output: "better" });
    expect(await answer({ decision: "accept", output: "best" })).toMatchObject({ status: "accepted", output: "best" });
  });

  it("can be rejected", async () => {
    const { answer } = await waiting(where);
    expect(await answer({ decision: "reject" })).toMatchObject({ reason: "rejected", answer: { overturned: true } });
  });

  it("needs approval again after another evaluator has reviewed it", async () => {
    const { options, answer } = await waiting(where);
    await answer({ decision: "confirm" });
    const evaluator = { ...options.evaluator, version: () => "new" };
    expect(await runSprint({ ...options, evaluator })).toMatchObject(waits);
  });
});

it.each(["result.json", "output/a.txt"])("does not confirm a pass whose %s was edited since", async (path) => {
  const generator = drafts(({ outputDir }) => writeFileSync(join(outputDir, "a.txt"), "checked"));
  const { options, answer } = await waiting("a directory", { generator });
  expect((await readStatus(options.workDir)).answers).toContain("confirm");
  writeFileSync(join(options.workDir, path), '"unchecked"');
  await expect(answer({ decision: "confirm" })).rejects.toThrow("edited after it passed");
  expect((await readSprint(options.workDir)).reason).toBe("needs-human");
});
