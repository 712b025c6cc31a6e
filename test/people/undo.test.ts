import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { answerSprint, readSprint, runSprint } from "harness-kit";
import { readStatus } from "harness-kit/observe";
import { exportResults } from "harness-kit/review";
import { memoryStore } from "harness-kit/stores";
import { casesFromAnswers } from "harness-kit/testing";
import { describe, expect, it } from "vitest";
import { drafts, eventsIn, read, sprint, verdicts } from "../core/helpers.js";
import { smallProject } from "../observe/support.js";
import { callBatch, itemsById } from "../review/calls.js";
import { tempDir } from "../support/temp.js";
import { git } from "../workspace/support.js";

const undo = { decision: "undo", by: "Ana" };
const fails = { a: "fail" };

/** Two attempts that fail alike, so the first is the best. */
async function waiting(more = {}) {
  const generator = drafts(({ outputDir, attempt }) => {
    if (!more.store) writeFileSync(join(outputDir, "a.txt"), `file ${attempt}`);
  });
  const evaluator = verdicts(fails, fails, fails);
  const options = sprint({ generator, evaluator, limits: { maxAttempts: 2 }, onExhausted: "ask", ...more });
  expect(await runSprint(options)).toMatchObject({ reason: "needs-human", bestAttempt: 1 });
  return { options, at: more.store ? { store: more.store, id: more.id } : options.workDir };
}

describe("undo", () => {
  it.each([
    { decision: "accept", output: "mine" },
    { decision: "accept", attempt: 2 },
    { decision: "reject", marks: { a: "right" } },
    { decision: "retry", note: "Shorter." },
    { decision: "edit", output: "mine" },
  ])("leaves the sprint as it was before %o, and both stay in the journal", async (answer) => {
    const { options, at } = await waiting();
    const { seq: _seq, updatedAt: _updatedAt, ...before } = await readSprint(at);
    await answerSprint(at, answer);
    expect(await answerSprint(at, undo)).toMatchObject(before);
    expect([read(at, "result.json"), read(at, "output/a.txt")]).toEqual(['"draft 1"\n', "file 1"]);
    expect((await eventsIn(at)).slice(-2)).toMatchObject([{ type: "answered" }, { type: "answer-undone", by: "Ana" }]);
    expect(await casesFromAnswers([at])).toEqual({ cases: [], unlabelled: [] });
    await expect(answerSprint(at, undo)).rejects.toMatchObject({ code: "WRONG_STATUS" });

    await answerSprint(at, { decision: "retry" });
    await runSprint(options);
    expect(options.generator.tasks[2].guidance).toBeUndefined();
    await expect(answerSprint(at, undo)).rejects.toThrow("a run has acted on");
  });

  it("takes a mistaken overturn out of the false-pass rate", async () => {
    const root = tempDir();
    await callBatch(root, 1);
    const { workDir } = (await itemsById(root))["call-0"];
    await answerSprint(workDir, { decision: "confirm" });
    await answerSprint(workDir, { decision: "reject" });
    expect((await readStatus(root)).spotChecks).toMatchObject({ checked: 1, wrong: 1 });
    await answerSprint(workDir, undo);
    expect(await readStatus(root)).toMatchObject({ counts: { passed: 1 }, spotChecks: { checked: 1, wrong: 0 } });
  });
});

describe("a chosen attempt", () => {
  it("is what accept gives out, with its files", async () => {
    const { options, at } = await waiting();
    await expect(answerSprint(at, { decision: "accept", attempt: 3 })).rejects.toThrow("attempt is 3");
    await answerSprint(at, { decision: "accept", attempt: 2 });
    expect(await runSprint(options)).toMatchObject({ status: "accepted", output: "draft 2", bestAttempt: 2 });
    expect(read(at, "output/a.txt")).toBe("file 2");
    expect((await casesFromAnswers([at])).cases).toMatchObject([{ output: "draft 2", files: { "a.txt": "file 2" } }]);
  });

  it("is what a retry revises, also in a store", async () => {
    const { options, at } = await waiting({ store: memoryStore(), id: "one", workDir: undefined });
    await answerSprint(at, { decision: "retry", attempt: 2 });
    await runSprint(options);
    expect(options.generator.tasks[2].previous.output).toBe("draft 2");
  });

  it("does not replace a person's edit to the files", async () => {
    const { at } = await waiting();
    writeFileSync(join(at, "output/a.txt"), "mine");
    await expect(answerSprint(at, { decision: "accept", attempt: 2 })).rejects.toThrow("were edited");
    expect(read(at, "output/a.txt")).toBe("mine");
  });

  it("is what a project commits, after which the answer stands", async () => {
    const dir = tempDir();
    const { waiting, sprints } = await smallProject(dir, { onExhausted: "ask" });
    await expect(answerSprint(sprints[0].workDir, { decision: "retry", note: "More" })).rejects.toThrow("project");
    await answerSprint(waiting.workDir, { decision: "accept", attempt: 2 });
    await smallProject(dir, { onExhausted: "ask" });
    expect(git(dir, "show", "HEAD:app.txt")).toMatch(/Search by title\na stub\na stub\s*$/);
    await expect(answerSprint(waiting.workDir, undo)).rejects.toThrow("a run has acted on");
  });
});

it("an edit that awaits its review is exported with no verdict", async () => {
  const { options, at } = await waiting();
  const exported = async () => JSON.parse((await exportResults(at, { format: "jsonl" }).next()).value);
  await answerSprint(at, { decision: "edit", output: "mine" });
  const { output, criteria, findings, problem } = await exported();
  expect([output, criteria, findings, problem]).toEqual(["mine", {}, [], expect.stringContaining("not yet judged")]);
  await runSprint(options);
  expect(await exported()).toMatchObject({ output: "mine", criteria: fails, problem: null });
});
