import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { answerSprint, readSprint, runSprint } from "harness-kit";
import { describe, expect, test } from "vitest";
import { criteriaOf, drafts, filesIn, sprint, untilAborted, verdicts } from "./helpers.js";

const failing = () => verdicts({ a: "fail" });
const spending = (usage) => drafts(({ recordUsage }) => recordUsage(usage));

describe("limits", () => {
  test("a failed sprint stays failed until its limit is raised", async () => {
    const options = sprint({
      evaluator: verdicts({ a: "fail" }, { a: "fail" }, { a: "pass" }),
      limits: { maxAttempts: 2 },
    });
    const failed = await runSprint(options);
    expect(failed).toMatchObject({ status: "failed", reason: "max-attempts", attempts: 2 });
    const before = filesIn(options.workDir);
    expect(await runSprint(options)).toEqual(failed);
    expect(filesIn(options.workDir)).toEqual(before);
    expect(await runSprint({ ...options, limits: { maxAttempts: 9 } })).toMatchObject({
      status: "passed",
      attempts: 3,
    });
  });

  test.each([
    ["max-cost", { maxCostUsd: 1 }, { costUsd: 0.1 }],
    ["max-tokens", { maxTokens: 100 }, { inputTokens: 6, outputTokens: 4 }],
  ])("%s counts across calls", async (reason, cap, usage) => {
    const options = sprint({ generator: spending(usage), evaluator: failing() });
    await runSprint({ ...options, limits: { ...cap, maxAttempts: 4 } });
    expect(await runSprint({ ...options, limits: { ...cap, maxAttempts: 50 } })).toMatchObject({
      reason,
      attempts: 10,
    });
  });

  test("finished output is evaluated, and a pass beats a limit", async () => {
    const evaluate = async ({ recordUsage, signal }) => {
      recordUsage({ costUsd: 5 });
      return [{ criterionId: "a", status: signal.aborted ? "error" : "pass" }];
    };
    const options = sprint({ generator: spending({ costUsd: 5 }), evaluator: { evaluate }, limits: { maxCostUsd: 1 } });
    expect(await runSprint(options)).toMatchObject({ status: "passed", usage: { costUsd: 10 } });
  });

  test("a cap stops a generation midway, and keeps its checkpoint and files for when it is raised", async () => {
    const seen = [];
    const generator = drafts(async ({ attempt, resumed, handoff, outputDir, checkpoint, recordUsage, signal }) => {
      if (resumed) return seen.push(handoff.completed, filesIn(outputDir));
      writeFileSync(join(outputDir, "work.txt"), `attempt ${attempt}`);
      if (attempt === 1) return;
      await checkpoint({ completed: ["half"] });
      recordUsage({ costUsd: 2 });
      await untilAborted(signal);
    });
    const options = sprint({ generator, evaluator: verdicts({ a: "fail" }, { a: "pass" }) });
    const capped = await runSprint({ ...options, limits: { maxCostUsd: 1 } });
    expect(capped).toMatchObject({
      reason: "max-cost",
      attempts: 1,
      output: "draft 1",
      handoff: { completed: ["half"] },
    });
    expect(filesIn(capped.outputDir)).toEqual({ "work.txt": "attempt 1" });

    expect(await runSprint({ ...options, limits: { maxCostUsd: 5 } })).toMatchObject({ status: "passed", attempts: 2 });
    expect(seen).toEqual([["half"], { "work.txt": "attempt 2" }]);
  });

  test("maxDurationMs ends a generator that never returns", async () => {
    const options = sprint({ generator: drafts(() => new Promise(() => {})), limits: { maxDurationMs: 50 } });
    const result = await runSprint(options);
    expect(result).toMatchObject({ status: "failed", reason: "max-duration", attempts: 0 });
    expect(await runSprint(options)).toEqual(result);
  });

  test("time spent paused does not count", async () => {
    const options = sprint({ evaluator: failing(), limits: { maxAttempts: 1 } });
    const startedAt = performance.now();
    await runSprint(options);
    await new Promise((resolve) => setTimeout(resolve, 300));
    await runSprint({ ...options, limits: { maxAttempts: 2 } });
    expect((await readSprint(options.workDir)).activeMs).toBeLessThan(performance.now() - startedAt - 290);
  });

  test("tokens with no price pause a sprint under a cost cap, and only there", async () => {
    const unpriced = () => sprint({ generator: spending({ inputTokens: 9 }), evaluator: failing() });
    expect((await runSprint(unpriced())).reason).toBe("max-attempts");

    const options = { ...unpriced(), limits: { maxCostUsd: 1 } };
    const paused = await runSprint(options);
    expect(paused).toMatchObject({ status: "paused", attempts: 1, error: { code: "unpriced-tokens" } });
    const priced = await runSprint({ ...options, generator: spending({ inputTokens: 9, costUsd: 0 }) });
    expect(priced.reason).toBe("max-attempts");
  });

  test.each([{ costUsd: -1 }, { costUsd: Number.NaN }, { input_tokens: 5 }])(
    "usage of %o is refused",
    async (usage) => {
      const result = await runSprint(sprint({ generator: spending(usage) }));
      expect(result).toMatchObject({ reason: "generator-error", error: { code: "INVALID_OPTIONS" } });
    },
  );
});

describe("the best attempt", () => {
  const criteria = [...criteriaOf("a", "b"), { id: "c", description: "Nice", required: false }];
  const scored = (score) => ({ status: "fail", score });

  test.each([
    ["most required passes", [{ a: scored(1) }, { a: "pass" }, { a: scored(1), c: "pass" }], 2],
    ["then scores", [{ a: scored(0.2), c: "pass" }, { a: scored(0.6) }, { a: scored(0.4) }], 2],
    ["then optional passes", [{}, {}, { c: "pass" }], 3],
    ["then the earliest", [{}, { a: "pass" }, { b: "pass" }], 2],
  ])("is the one with %s", async (_, tables, best) => {
    const evaluator = verdicts(...tables.map((table) => ({ a: "fail", b: "fail", c: "fail", ...table })));
    const generator = drafts(({ attempt, outputDir }) => writeFileSync(join(outputDir, "n.txt"), `${attempt}`));
    const result = await runSprint(sprint({ criteria, generator, evaluator }));
    expect(result).toMatchObject({
      bestAttempt: best,
      output: `draft ${best}`,
      review: { attempt: best },
      attempts: 3,
    });
    expect(filesIn(result.outputDir)).toEqual({ "n.txt": `${best}` });
  });

  test("a stall is stallAfter reviews in a row that are no better", async () => {
    const evaluator = verdicts(...[0.1, 0.1, 0.2, 0.2, 0.1, 0.9].map((score) => ({ a: scored(score) })));
    const result = await runSprint(sprint({ evaluator, limits: { maxAttempts: 9, stallAfter: 2 } }));
    expect(result).toMatchObject({ reason: "stalled", attempts: 5, bestAttempt: 3 });
  });
});

describe("asking a person", () => {
  async function waiting(evaluator = failing()) {
    const options = sprint({ evaluator, onExhausted: "ask", limits: { maxAttempts: 1 } });
    expect(await runSprint(options)).toMatchObject({ status: "paused", reason: "needs-human", limit: "max-attempts" });
    return options;
  }

  test("waits, even if the limit is raised", async () => {
    const options = await waiting();
    expect((await runSprint({ ...options, limits: { maxAttempts: 5 } })).reason).toBe("needs-human");
    expect(options.generator.tasks).toHaveLength(1);
  });

  test.each([
    ["accept", { status: "accepted", review: { passed: false } }],
    ["reject", { status: "failed", reason: "rejected" }],
  ])("%s is final", async (decision, ending) => {
    const options = await waiting();
    expect(await answerSprint(options.workDir, { decision, by: "sam" })).toMatchObject(ending);
    expect(await runSprint({ ...options, limits: { maxAttempts: 5 } })).toMatchObject({ ...ending, attempts: 1 });
    await expect(answerSprint(options.workDir, { decision: "retry" })).rejects.toMatchObject({ code: "WRONG_STATUS" });
  });

  test("retry grants one attempt, with the note as guidance", async () => {
    const options = await waiting();
    await answerSprint(options.workDir, { decision: "retry", note: "Use euros" });
    expect((await readSprint(options.workDir)).status).toBe("ready");
    expect(await runSprint(options)).toMatchObject({ reason: "needs-human", attempts: 2 });
    expect(options.generator.tasks.map(({ guidance }) => guidance)).toEqual([undefined, "Use euros"]);
  });

  test("a retry starts from the files as the person left them", async () => {
    const options = await waiting(verdicts({ a: "fail" }, { a: "pass" }));
    writeFileSync(join(options.workDir, "output", "mine.txt"), "by hand");
    await answerSprint(options.workDir, { decision: "retry" });
    expect(filesIn((await runSprint(options)).outputDir)).toEqual({ "mine.txt": "by hand" });
  });

  test("there must be a sprint to answer", async () => {
    await expect(answerSprint(sprint().workDir, { decision: "accept" })).rejects.toMatchObject({ code: "NOT_FOUND" });
  });
});
