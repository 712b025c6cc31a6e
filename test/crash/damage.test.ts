import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readSprint, runSprint } from "harness-kit";
import { crashAt, scriptedEvaluator, scriptedGenerator } from "harness-kit/testing";
import { expect, it } from "vitest";
import { tempDir } from "../support/temp.js";
import { sprintIn } from "../testing/support.js";
import { outcomeOf, sprintOptions, treeOf } from "./sprint.mjs";
import { read } from "./support.js";

const resume = (workDir) => runSprint(sprintOptions(workDir, "passes"));
const undisturbed = async () => outcomeOf(await resume(tempDir()));
const edit = (path, change) => writeFileSync(path, change(read(path)));

async function crashedMidway(type = "checkpoint") {
  const workDir = join(tempDir(), "work");
  await crashAt((event) => event.type === type && event.attempt === 2, sprintOptions(workDir, "passes"));
  return workDir;
}

it("rebuilds views that were deleted or edited, and believes none of them", async () => {
  const workDir = await crashedMidway();
  for (const name of ["task.md", "plan.md"]) rmSync(join(workDir, name));
  edit(join(workDir, "review-01.md"), (text) => text.replace("failed", "passed"));
  edit(join(workDir, "state.json"), (text) => text.replace("running", "passed"));
  writeFileSync(join(workDir, "review-07.md"), "# Attempt 7: passed");
  expect((await readSprint(workDir)).status).toBe("interrupted");
  expect(outcomeOf(await resume(workDir))).toEqual(await undisturbed());
});

const editLines = (change) => (text) => change(text.split("\n")).join("\n");
it.each([
  ["a changed verdict", (text) => text.replace('"passed":false', '"passed":true'), "STATE_DAMAGED"],
  ["a changed last line", (text) => text.replace("part 2", "part 9"), "STATE_DAMAGED"],
  ["a deleted line", editLines((lines) => lines.toSpliced(6, 1)), "STATE_DAMAGED"],
  ["a repeated line", editLines((lines) => lines.toSpliced(6, 0, lines[6])), "STATE_DAMAGED"],
  ["swapped lines", editLines((lines) => lines.toSpliced(5, 2, lines[6], lines[5])), "STATE_DAMAGED"],
  ["nothing in it", () => "", "STATE_DAMAGED"],
  ["a newer format", (text) => text.replace('"formatVersion":3', '"formatVersion":99'), "STATE_TOO_NEW"],
])("refuses a journal with %s and changes nothing, so that a backup resumes", async (_, change, code) => {
  const workDir = await crashedMidway();
  const journal = join(workDir, "events.jsonl");
  const backup = read(journal);
  edit(journal, change);
  const before = treeOf(workDir);
  await expect(resume(workDir)).rejects.toMatchObject({ code });
  await expect(readSprint(workDir)).rejects.toMatchObject({ code });
  expect(treeOf(workDir)).toBe(before);
  writeFileSync(journal, backup);
  expect((await resume(workDir)).status).toBe("passed");
});

it("refuses to judge from a damaged snapshot", async () => {
  const workDir = await crashedMidway("generation-finished");
  const store = join(workDir, ".snapshots");
  for (const name of readdirSync(store)) edit(join(store, name), (text) => text.replace("main 2", "evil 2"));
  rmSync(join(workDir, "output/src/main.txt"));
  await expect(resume(workDir)).rejects.toMatchObject({ code: "STATE_DAMAGED" });
});

it.each(["checkpoint", "review-started"])("brings back an output directory that was deleted after %s", async (type) => {
  const workDir = await crashedMidway(type);
  rmSync(join(workDir, "output"), { recursive: true });
  expect(outcomeOf(await resume(workDir))).toEqual(await undisturbed());
});

it("resumes a copy without touching the original, and the original after a move", async () => {
  const [workDir, copy, moved] = [await crashedMidway(), join(tempDir(), "copy"), join(tempDir(), "moved")];
  const [before, expected] = [treeOf(workDir), await undisturbed()];
  // Not cpSync, which on Node 24 does not keep the modes of directories.
  execFileSync("cp", ["-RPp", `${workDir}/.`, copy]);
  expect(outcomeOf(await resume(copy))).toEqual(expected);
  expect(treeOf(workDir)).toBe(before);
  renameSync(workDir, moved);
  const result = await resume(moved);
  expect([result.outputDir, outcomeOf(result), existsSync(workDir)]).toEqual([join(moved, "output"), expected, false]);
});

it.skipIf(process.platform === "win32")(
  "stops when its directory is moved away, and leaves it free there",
  async () => {
    const [sprint, moved] = [sprintIn(), join(tempDir(), "moved")];
    const evaluator = scriptedEvaluator([() => renameSync(sprint.workDir, moved) ?? "pass", "pass"]);
    const options = { ...sprint, generator: scriptedGenerator(["one"]), evaluator };
    await expect(runSprint(options)).rejects.toThrow(/was taken over, moved or deleted/);
    expect(await runSprint({ ...options, workDir: moved })).toMatchObject({ status: "passed", output: "one" });
  },
);

it("does not let a crash skip the pause for tokens with no price", async () => {
  const options = {
    ...sprintIn(),
    generator: scriptedGenerator([{ output: "one", usage: { inputTokens: 5 } }]),
    evaluator: scriptedEvaluator(["fail"]),
    limits: { maxCostUsd: 1 },
  };
  await crashAt("review-finished", options);
  expect(await runSprint(options)).toMatchObject({ status: "paused", error: { code: "unpriced-tokens" } });
});

it("does not take what a crash left in outputDir for a person's edits, even after an abort", async () => {
  const generator = scriptedGenerator([
    { output: "one", files: { "a.txt": "one" } },
    ({ outputDir }) => `from ${read(outputDir, "a.txt")}`,
  ]);
  const evaluator = scriptedEvaluator([{ verdicts: "fail", files: { "a.txt": "spoiled" } }, "pass"]);
  let isSlow = false;
  const workspace = {
    snapshot: async (outputDir) => (isSlow ? new Promise(() => {}) : read(outputDir, "a.txt")),
    restore: async (snapshot, outputDir) => writeFileSync(join(outputDir, "a.txt"), snapshot),
  };
  const options = { ...sprintIn(), generator, evaluator, workspace };
  await crashAt("review-finished", options);
  isSlow = true;
  expect((await runSprint({ ...options, signal: AbortSignal.abort() })).reason).toBe("aborted");
  isSlow = false;
  expect(await runSprint(options)).toMatchObject({ status: "passed", output: "from one" });
});
