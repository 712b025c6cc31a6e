import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { check, evaluate, mapOutput, readSprint, route, runSprint, stages, vote } from "harness-kit";
import { modelGenerator } from "harness-kit/generators";
import { memoryStore } from "harness-kit/stores";
import { describe, expect, test, vi } from "vitest";
import { tempDir } from "../support/temp.js";
import { criteriaOf, drafts, read, sprint, verdicts } from "./helpers.js";

function saying(...outputs) {
  const tasks = [];
  return { tasks, generate: async (task) => ({ output: outputs[Math.min(tasks.push(task), outputs.length) - 1] }) };
}
const luckyAfter = (fails) => verdicts(...Array(fails).fill({ a: "fail" }), { a: "pass" });

describe("unchanged work", () => {
  test("keeps its failing review, and the generator is told", async () => {
    const options = sprint({ generator: saying("same"), evaluator: luckyAfter(1) });
    expect(await runSprint(options)).toMatchObject({ status: "failed", attempts: 3 });
    expect(options.evaluator.submissions).toHaveLength(1);
    expect(options.generator.tasks[2]).toMatchObject({ isRepeating: true, previous: { review: { unchangedFrom: 1 } } });
    expect(read(options.workDir, "review-02.md")).toContain("Nothing had changed since attempt 1");
  });

  test("is known after other work and a restart", async () => {
    const options = sprint({ generator: saying("one", "two", "three", "two"), evaluator: luckyAfter(3) });
    await runSprint(options);
    expect((await runSprint({ ...options, limits: { maxAttempts: 4 } })).status).toBe("failed");
  });

  test("keeps its attachments", async () => {
    const evaluate = async ({ evidenceDir }) => {
      writeFileSync(join(evidenceDir, "log.txt"), "why");
      return [{ criterionId: "a", status: "fail", attachments: ["log.txt"] }];
    };
    const { workDir } = await runSprint(sprint({ generator: saying("same"), evaluator: { evaluate } }));
    expect(read(workDir, "evidence/03/log.txt")).toBe("why");
  });

  test("is not the same words with other files", async () => {
    const generate = async ({ outputDir, attempt }) => {
      writeFileSync(join(outputDir, "a.txt"), String(attempt));
      return { output: "done" };
    };
    expect((await runSprint(sprint({ generator: { generate }, evaluator: luckyAfter(1) }))).status).toBe("passed");
  });

  test("is judged again by a corrected check, with no new attempt", async () => {
    const options = sprint({ generator: saying("same"), evaluator: check(() => false) });
    await runSprint(options);
    expect(await runSprint({ ...options, evaluator: check(() => true) })).toMatchObject({
      status: "passed",
      attempts: 3,
    });
  });

  test("is not judged again over an edit in the caller's directory", async () => {
    const outputDir = tempDir();
    const generator = drafts(() => writeFileSync(join(outputDir, "a"), "draft"));
    const options = sprint({ outputDir, generator, evaluator: check(() => false), limits: { maxAttempts: 1 } });
    const corrected = { ...options, evaluator: check(() => true) };
    await runSprint(options);
    writeFileSync(join(outputDir, "a"), "mine");
    expect([(await runSprint(corrected)).status, read(outputDir, "a")]).toEqual(["failed", "mine"]);
    writeFileSync(join(outputDir, "a"), "draft");
    expect((await runSprint(corrected)).status).toBe("passed");
  });

  test("is named in a model's prompt", async () => {
    const model = vi.fn(async (_request) => ({ text: "same" }));
    await runSprint(sprint({ generator: modelGenerator({ model }), evaluator: check(() => false) }));
    expect(model.mock.calls.map(([{ prompt }]) => prompt.includes("You changed nothing"))).toEqual([
      false,
      false,
      true,
    ]);
  });
});

describe("empty work", () => {
  test.each([null, "", " \n"])("%j with no files does not pass", async (output) => {
    const options = sprint({ generator: saying(output) });
    const { status, review } = await runSprint(options);
    expect([status, review.items[0].evidence]).toEqual(["failed", "The output is empty, and there are no files."]);
    expect((await runSprint(sprint({ generator: saying(output), allowEmpty: true }))).status).toBe("passed");
  });

  test.each([0, false, [[]]])("%j is an answer", async (output) => {
    expect((await runSprint(sprint({ generator: saying(output) }))).status).toBe("passed");
  });

  test("does not pass evaluate either", async () => {
    const options = { criteria: criteriaOf("a"), output: "" };
    expect((await evaluate(verdicts({ a: "pass" }), options)).passed).toBe(false);
  });
});

test("a check that passes only by mending the files fails, until the generator mends them", async () => {
  const generator = drafts(({ outputDir, attempt }) =>
    writeFileSync(join(outputDir, "a.json"), attempt > 1 ? "[]" : "[,]"),
  );
  const evaluator = check((_, { outputDir }) => {
    writeFileSync(join(outputDir, "a.json"), "[]");
    return true;
  });
  expect(await runSprint(sprint({ generator, evaluator }))).toMatchObject({ status: "passed", attempts: 2 });
  expect(generator.tasks[1].previous.review.items[0].fix).toContain("Make those changes to a.json yourself");
});

describe("a stored pass", () => {
  const lax = check(() => true);
  const strict = check((output) => output !== "draft 1");

  test.each([
    ["alone", (one) => one],
    ["in a route", (one) => route({ a: one })],
    ["in stages", (one) => stages(lax, one)],
    ["in a vote", (one) => vote([one])],
    ["mapped", (one) => mapOutput(String, one)],
  ])("is reviewed again by a changed check: %s", async (_, around) => {
    const options = sprint({ evaluator: around(lax) });
    await runSprint(options);
    const again = await runSprint({ ...options, evaluator: around(strict) });
    expect(again).toMatchObject({ status: "passed", output: "draft 2", bestAttempt: 2 });
    expect(read(options.workDir, "review-01.md")).toContain("Attempt 1: failed");
  });

  test("is reviewed again in a store, and fails with no attempt left", async () => {
    const options = sprint({ workDir: undefined, store: memoryStore(), id: "x", limits: { maxAttempts: 1 } });
    await runSprint({ ...options, evaluator: lax });
    expect(await runSprint({ ...options, evaluator: strict })).toMatchObject({
      status: "failed",
      review: { passed: false },
    });
  });

  test("costs nothing while the check is the same", async () => {
    const options = sprint({ protect: true });
    await runSprint(options);
    await runSprint(options);
    expect(options.evaluator.submissions).toHaveLength(1);
  });

  test("that another version half gave is asked about in full", async () => {
    const options = sprint({ criteria: criteriaOf("a", "b"), evaluator: verdicts({ a: "pass", b: "error" }) });
    await runSprint(options);
    const { review } = await runSprint({ ...options, evaluator: route({ a: check(() => false), b: lax }) });
    expect(review.passed).toBe(false);
  });

  test("follows the files in the caller's directory, and never writes over them", async () => {
    const outputDir = tempDir();
    const page = join(outputDir, "page.txt");
    const generator = drafts(() => writeFileSync(page, "good"));
    const options = sprint({
      outputDir,
      generator,
      evaluator: check(() => readFileSync(page, "utf8").includes("good")),
    });
    await runSprint(options);

    writeFileSync(page, "broken");
    for (const _call of [1, 2])
      expect(await runSprint(options)).toMatchObject({ status: "failed", reason: "files-changed" });
    expect([read(page), (await readSprint(options.workDir)).status]).toEqual(["broken", "failed"]);

    writeFileSync(page, "good again");
    expect((await runSprint(options)).status).toBe("passed");
    expect([read(page), generator.tasks.length]).toEqual(["good again", 1]);
  });

  test("names the later sprint that has changed its files", async () => {
    const outputDir = tempDir();
    const writing = (text) => sprint({ outputDir, generator: drafts(() => writeFileSync(join(outputDir, "a"), text)) });
    const [first, second] = [writing("one"), writing("two")];
    await runSprint(first);
    const { workDir } = await runSprint(second);
    expect(await runSprint(first)).toMatchObject({ status: "passed", filesChangedBy: workDir });
    expect([first.evaluator.submissions.length, read(outputDir, "a")]).toEqual([1, "two"]);
  });
});
