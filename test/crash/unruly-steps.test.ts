import { execFile } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { check, runSprint, StepError } from "harness-kit";
import { scriptedEvaluator, scriptedGenerator, stopAt } from "harness-kit/testing";
import { expect, it } from "vitest";
import { sprintIn } from "../testing/support.js";
import { eventsOf, never, read } from "./support.js";

/** Pauses a sprint whose generator never returns, and gives the task that the generator still holds. */
async function abandonGeneration(sprint, work = never) {
  const generator = scriptedGenerator([
    async (task) => {
      writeFileSync(join(task.outputDir, "begun.txt"), "kept");
      await task.checkpoint({ completed: ["half"] });
      return work();
    },
  ]);
  const started = performance.now();
  const result = await runSprint({ ...sprint, generator, evaluator: scriptedEvaluator([]), ...stopAt("checkpoint") });
  // The soak script has the real figure.
  expect(performance.now() - started).toBeLessThan(10_000);
  expect(result).toMatchObject({ status: "paused", reason: "aborted", attempts: 0 });
  return generator.calls[0];
}

it("abandons a generator that never returns, keeps its work, and ignores its late callbacks but for spend", async () => {
  const sprint = sprintIn();
  const abandoned = await abandonGeneration(sprint);
  const journal = read(sprint.workDir, "events.jsonl");
  abandoned.note("late");
  abandoned.recordUsage({ costUsd: 1 });
  abandoned.checkpoint({ completed: ["not awaited"] });
  await expect(abandoned.checkpoint({ completed: ["late"] })).rejects.toThrow("This step has ended");
  expect(read(sprint.workDir, "events.jsonl")).toBe(journal);

  const generator = scriptedGenerator([
    ({ handoff, outputDir }) => `${handoff.completed} ${read(outputDir, "begun.txt")}`,
  ]);
  const result = await runSprint({ ...sprint, generator, evaluator: scriptedEvaluator(["pass"]) });
  expect(result).toMatchObject({ status: "passed", output: "half kept" });
  expect(generator.calls[0].stepId).toBe(abandoned.stepId);
});

it("counts a failed try's late spend while the call lasts, and nothing else from it", async () => {
  const generator = scriptedGenerator([
    new Error("broke"),
    async () => {
      const [failed] = generator.calls;
      failed.note("late");
      failed.recordUsage({ costUsd: 1 });
      await failed.checkpoint({ completed: ["late"] }).catch(() => {});
      return "one";
    },
  ]);
  const result = await runSprint({ ...sprintIn(), generator, evaluator: scriptedEvaluator(["pass"]) });
  expect(result).toMatchObject({ status: "passed", usage: { costUsd: 1 }, handoff: { completed: [] } });
  expect(read(result.workDir, "events.jsonl")).not.toContain('"late"');
});

it("does not pass on a file that an abandoned generator wrote during the review", async () => {
  const sprint = { ...sprintIn(), limits: { maxAttempts: 1 }, retry: { retries: 0 } };
  let end = () => {};
  const abandoned = await abandonGeneration(
    sprint,
    () =>
      new Promise((resolve) => {
        end = () => resolve("late");
      }),
  );
  const late = join(abandoned.outputDir, "late.txt");
  let strike = () => writeFileSync(late, "from the abandoned step");
  const evaluator = check(() => strike() ?? existsSync(late));
  const options = { ...sprint, generator: scriptedGenerator(["two"]), evaluator };

  expect(await runSprint(options)).toMatchObject({ status: "paused", error: { code: "files-disturbed" } });
  end();
  strike = () => {};
  expect(await runSprint(options)).toMatchObject({ status: "failed", output: "two" });
});

it("does not pass on a file that landed between the snapshot and the review", async () => {
  const sprint = sprintIn();
  const late = join(sprint.workDir, "output/late.txt");
  const result = await runSprint({
    ...sprint,
    limits: { maxAttempts: 1 },
    generator: scriptedGenerator(["one"]),
    evaluator: check(() => existsSync(late)),
    onEvent: ({ type }) => type === "generation-finished" && writeFileSync(late, "not waited for"),
  });
  expect(result.status).toBe("failed");
});

it.each([
  ["never returns", never, new Error("enough")],
  ["passes after the abort", () => "pass", new Error("enough")],
  ["passes after an abort whose reason is no Error", () => "pass", "SIGINT"],
])("takes no verdict from an evaluator that %s", async (_, then, reason) => {
  const controller = new AbortController();
  const evaluator = scriptedEvaluator([() => controller.abort(reason) ?? then(), "pass"]);
  const options = { ...sprintIn(), generator: scriptedGenerator(["one"]), evaluator };
  expect(await runSprint({ ...options, signal: controller.signal })).toMatchObject({ reason: "aborted", attempts: 1 });
  expect((await eventsOf(options.workDir)).map(({ type }) => type)).not.toContain("review-finished");
  expect((await runSprint(options)).status).toBe("passed");
});

it("does not sit out a long wait for a retry after an abort", async () => {
  const generator = scriptedGenerator([new StepError("busy", { retryAfterMs: 3_600_000 })]);
  const options = { ...sprintIn(), generator, evaluator: scriptedEvaluator([]) };
  expect((await runSprint({ ...options, ...stopAt("step-failed") })).reason).toBe("aborted");
});

it("keeps the process alive for AbortSignal.timeout while a step waits on nothing", async () => {
  const script = `
    import { runSprint } from "harness-kit";
    const never = () => new Promise(() => {});
    const roles = { generator: { generate: never }, evaluator: { evaluate: never } };
    console.log((await runSprint({ ...${JSON.stringify(sprintIn())}, ...roles, signal: AbortSignal.timeout(400) })).reason);`;
  const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", script]);
  expect(stdout.trim()).toBe("aborted");
});
