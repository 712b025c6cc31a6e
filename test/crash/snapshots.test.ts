import {
  chmodSync,
  existsSync,
  linkSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { readSprint, runSprint } from "harness-kit";
import { runEvaluator, scriptedEvaluator, scriptedGenerator } from "harness-kit/testing";
import { describe, expect, it, vi } from "vitest";
import { syncDirectory, syncFile } from "../../src/system/files/durable.js";
import { removeTree } from "../../src/system/files/tree.js";
import { copyWorkspace } from "../../src/workspace/copies/copy-workspace.js";
import { tempDir } from "../support/temp.js";
import { criteria, sprintIn } from "../testing/support.js";
import { treeOf } from "./sprint.mjs";
import { asOrdinaryUser, never, read } from "./support.js";

vi.mock("../../src/system/files/durable.js", { spy: true });
const posix = process.platform !== "win32";

describe("a snapshot that does not finish", () => {
  it("keeps the output, and the generator does not run again", async () => {
    const generator = scriptedGenerator([{ output: "one", plan: "A plan", usage: { costUsd: 1 } }]);
    // The cap has been reached, and finished output is still reviewed.
    const options = { ...sprintIn(), generator, evaluator: scriptedEvaluator(["pass"]), limits: { maxCostUsd: 1 } };
    const workspace = { snapshot: () => Promise.reject(new Error("The disk is away")), restore: async () => {} };
    for (const _ of [1, 2])
      await expect(runSprint({ ...options, workspace })).rejects.toThrow(/Could not snapshot.*away/);
    expect(await runSprint(options)).toMatchObject({ status: "passed", output: "one", attempts: 1 });
    expect(read(options.workDir, "plan.md")).toBe("# Plan\n\nA plan\n");
  });

  it("does not hold up an abort, and keeps the output", async () => {
    const controller = new AbortController();
    const options = { ...sprintIn(), generator: scriptedGenerator(["one"]), evaluator: scriptedEvaluator(["pass"]) };
    const endless = { snapshot: () => controller.abort() ?? never(), restore: async () => {} };
    expect((await runSprint({ ...options, workspace: endless, signal: controller.signal })).reason).toBe("aborted");
    expect((await readSprint(options.workDir)).attempts).toBe(0);
    expect(await runSprint(options)).toMatchObject({ status: "passed", output: "one" });
  });
});

it("a file that vanishes during a snapshot is left out of it", async () => {
  const [root, workspace] = [tempDir(), copyWorkspace(tempDir())];
  for (const name of ["kept.txt", "temporary.txt"]) writeFileSync(join(root, name), name);
  const taking = workspace.snapshot(root);
  rmSync(join(root, "temporary.txt"));
  expect(await taking).toBe(await workspace.snapshot(root));
});

it("attachments reach the disk before the review that names them", async () => {
  const sprint = sprintIn();
  const verdicts = { a: { status: "pass", attachments: ["shots/a.png", "missing.png"] }, b: "pass" };
  let synced = [];
  await runSprint({
    ...sprint,
    generator: scriptedGenerator(["one"]),
    evaluator: scriptedEvaluator([{ verdicts, evidenceFiles: { "shots/a.png": "png" } }]),
    onEvent: ({ type }) => {
      if (type === "review-finished") synced = [...syncFile.mock.calls, ...syncDirectory.mock.calls].flat();
    },
  });
  const paths = ["evidence/01/shots/a.png", "evidence/01/shots", "evidence/01", "evidence"];
  expect(synced).toEqual(expect.arrayContaining(paths.map((path) => join(sprint.workDir, path))));
});

describe.runIf(posix)("read-only directories", () => {
  let version = 0;
  const lockUp = ({ outputDir }) => {
    mkdirSync(join(outputDir, "cache"), { recursive: true });
    chmodSync(join(outputDir, "cache"), 0o700);
    writeFileSync(join(outputDir, "cache/a.txt"), `version ${++version}`);
    chmodSync(join(outputDir, "cache"), 0o500);
  };

  it("are restored with their permissions, and can be removed", () =>
    asOrdinaryUser(async (sprint) => {
      let judged = "";
      const evaluate = (submission) => {
        judged = treeOf(submission.outputDir);
        return lockUp(submission) ?? "pass";
      };
      const generator = scriptedGenerator([(task) => lockUp(task) ?? "one"]);
      const { outputDir } = await runSprint({
        ...sprint,
        generator,
        evaluator: { evaluate: (submission) => scriptedEvaluator([evaluate]).evaluate(submission) },
      });
      expect(treeOf(outputDir)).toBe(judged);
      await removeTree(sprint.workDir);
      expect(existsSync(sprint.workDir)).toBe(false);
    }));

  it("are not left behind by runEvaluator", () =>
    asOrdinaryUser(async () => {
      const evaluator = scriptedEvaluator([(submission) => lockUp(submission) ?? "pass"]);
      await runEvaluator(evaluator, { criteria, output: "" });
      expect(existsSync(evaluator.calls[0].outputDir)).toBe(false);
    }));
});

describe.runIf(posix)("links that lead out of outputDir", () => {
  function outsideDirectory() {
    const outside = tempDir();
    writeFileSync(join(outside, "a.txt"), "private");
    return outside;
  }

  it("are saved and restored as links, and what they lead to is never copied", async () => {
    const outside = outsideDirectory();
    const generate = ({ outputDir }) => {
      symlinkSync(outside, join(outputDir, "directory"));
      symlinkSync(join(outside, "a.txt"), join(outputDir, "file"));
      return "one";
    };
    const evaluate = ({ outputDir }) => rmSync(join(outputDir, "directory")) ?? "pass";
    const { workDir, outputDir } = await runSprint({
      ...sprintIn(),
      generator: scriptedGenerator([generate]),
      evaluator: { evaluate: (submission) => scriptedEvaluator([evaluate]).evaluate(submission) },
    });
    expect(readlinkSync(join(outputDir, "directory"))).toBe(outside);
    expect(readdirSync(join(workDir, ".snapshots")).map((name) => read(workDir, ".snapshots", name))).toEqual([
      expect.not.stringContaining('"private"'),
    ]);
  });

  it.each([
    ["a symlink in place of a file", "src/a.txt", (outside, path) => symlinkSync(join(outside, "a.txt"), path)],
    ["a hard link in place of a file", "src/a.txt", (outside, path) => linkSync(join(outside, "a.txt"), path)],
    ["a symlink in place of a directory", "src", symlinkSync],
    ["a symlink in place of outputDir", ".", symlinkSync],
    ["a new symlink", "new", symlinkSync],
  ])("are not written or deleted through: %s", async (_, name, link) => {
    const outside = outsideDirectory();
    const before = treeOf(outside);
    const evaluate = ({ outputDir }) => {
      rmSync(join(outputDir, name), { recursive: true, force: true });
      link(outside, join(outputDir, name));
      return "pass";
    };
    const { outputDir } = await runSprint({
      ...sprintIn(),
      generator: scriptedGenerator([{ files: { "src/a.txt": "ours" } }]),
      evaluator: { evaluate: (submission) => scriptedEvaluator([evaluate]).evaluate(submission) },
    });
    expect(treeOf(outside)).toBe(before);
    expect([lstatSync(outputDir).isDirectory(), readdirSync(outputDir), read(outputDir, "src/a.txt")]).toEqual([
      true,
      ["src"],
      "ours",
    ]);
  });
});
