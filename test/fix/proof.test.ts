import { join } from "node:path";
import { answerSprint, runSprint } from "harness-kit";
import { command } from "harness-kit/evaluators";
import { runCheck, runProject } from "harness-kit/project";
import { describe, expect, test } from "vitest";
import { listOf } from "../project/support.js";
import { tempDir } from "../support/temp.js";
import { sprintOn } from "../workspace/support.js";
import {
  changedBy,
  commitAll,
  FIX_SUM,
  fixOn,
  git,
  ownCache,
  read,
  repositoryWith,
  SUM,
  sh,
  write,
} from "./support.js";

const HEAD =
  'const test = require("node:test");\nconst assert = require("node:assert");\nconst { add } = require("../add.js");\n';
const one = (name: string, call: string, value: number) =>
  `test("${name}", () => {\n  assert.equal(${call}, ${value});\n});\n`;
const OLD = HEAD + one("zero", "add(1, 0)", 1);
const TWO = one("two", "add(1, 1)", 2);
const [BUG, RIGHT] = ["exports.add = (a, b) => a - b;\n", "exports.add = (a, b) => a + b;\n"];
const [CODE, TESTS] = ["add.js", "test/add.test.js"];
const FILES = { [CODE]: BUG, [TESTS]: OLD };
/** One process, where `node --test` starts two. That is needed only to find a new file. */
const checks = [`node ${TESTS}`];
const everyFile = { checks: ["node --test"] };

const writes =
  (files: Record<string, string>) =>
  ({ outputDir }) => {
    for (const [path, text] of Object.entries(files)) write(outputDir, path, text);
  };
const evidenceOf = (result) => result.review.items.map(({ evidence }) => evidence).join("\n");

describe.skipIf(process.platform === "win32")("runFix", () => {
  test("asks for a test where there is no proof, keeps it, and runs the checks twice more", async () => {
    const [dir, runs] = [repositoryWith(FILES), join(tempDir(), "runs")];
    const { run, tasks } = fixOn(dir, [writes({ [CODE]: RIGHT }), writes({ [TESTS]: OLD + TWO })], {
      checks: [`echo >> ${runs}; ${checks}`],
    });
    const result = await run();
    expect(tasks[1].previous?.review.items[0]).toMatchObject({
      status: "fail",
      fix: expect.stringContaining("regression test"),
    });
    expect(result).toMatchObject({ status: "passed", attempts: 2, proved: true, provedBy: ["two"] });
    expect(changedBy(dir, result.branch)).toEqual([`M\t${CODE}`, `M\t${TESTS}`]);
    // The baseline, the first attempt, and three for the second.
    expect(read(runs, "").length).toBe(5);
    expect(await run()).toMatchObject({ proved: true, provedBy: ["two"] });
  });

  test("with proof off, the same attempt passes and says that it is not proved", async () => {
    const { run, tasks } = fixOn(repositoryWith(FILES), [writes({ [CODE]: RIGHT })], { checks });
    expect(await run()).toMatchObject({ status: "failed", proved: false });
    expect([await run({ proof: false }), tasks.length]).toMatchObject([{ status: "passed", proved: false }, 1]);
    expect(await run()).toMatchObject({ status: "failed" });
  });

  test.each([
    [
      "a wrong fix that its own test shows",
      FILES,
      { [CODE]: BUG.replace("- b", "+ 2 * b"), [TESTS]: OLD + TWO },
      /not ok 2 - two/,
    ],
    [
      "a fix of another test than the one that the objective is about",
      { ...FILES, [TESTS]: OLD + one("sums", "add(2, 2)", 4) },
      { [CODE]: BUG.replace("a - b", "b === 1 ? 2 : a - b"), "test/new.test.js": HEAD + TWO },
      /not ok \d - sums/,
    ],
    [
      "a fix that mends one test and breaks its namesake",
      { ...FILES, [TESTS]: OLD + one("zero", "add(2, 2)", 4) },
      { [CODE]: "exports.add = (a) => 2 * a;", "test/new.test.js": HEAD + TWO },
      /not ok 1 - zero/,
    ],
    [
      "a fix that breaks an old test",
      FILES,
      { [CODE]: "exports.add = () => 2;", [TESTS]: OLD + TWO },
      /not ok 1 - zero/,
    ],
  ])("fails %s", async (_, files, change, evidence) => {
    const result = await fixOn(repositoryWith(files), [writes(change)], everyFile).run();
    expect([result.status, result.proved, evidenceOf(result)]).toEqual([
      "failed",
      false,
      expect.stringMatching(evidence),
    ]);
  });

  test.each([
    ["changes", OLD + one("two", "add(1, 1)", 2), "-  assert.equal(add(1, 1), 0);\n+  assert.equal(add(1, 1), 2);"],
    [
      "removes",
      OLD + one("other", "add(2, 2)", 4).replace("assert.equal", "assert.strictEqual"),
      "-  assert.equal(add(1, 1), 0);",
    ],
  ])(
    "waits at once when a right fix %s an old assertion, and goes on once that is accepted",
    async (_, tests, hunk) => {
      const dir = repositoryWith({ ...FILES, [TESTS]: OLD + one("two", "add(1, 1)", 0) });
      const { run } = fixOn(dir, [writes({ [CODE]: RIGHT, [TESTS]: tests }), "false"], { checks });
      const waiting = await run();
      expect(waiting).toMatchObject({ status: "paused", reason: "needs-human", attempts: 1, proved: false });
      expect(evidenceOf(waiting)).toContain(hunk);
      await answerSprint(waiting.workDir, { decision: "accept" });
      const accepted = await run();
      expect(accepted).toMatchObject({ status: "accepted", proved: true, branch: waiting.branch });
      expect(`${git(dir, "show", `${accepted.branch}:${TESTS}`)}\n`).toBe(tests);
    },
  );

  test("an assertion that is only removed waits if the fix needs that, and is put back if not", async () => {
    const change = writes({ [CODE]: RIGHT, [TESTS]: OLD, "test/new.test.js": HEAD + one("three", "add(1, 2)", 3) });
    const fix = (value) =>
      fixOn(repositoryWith({ ...FILES, [TESTS]: OLD + one("two", "add(1, 1)", value) }), [change], everyFile).run();
    expect(await fix(0)).toMatchObject({ reason: "needs-human" });
    expect(await fix(2)).toMatchObject({ status: "passed", restored: [TESTS], provedBy: ["two", "three"] });
  });

  test("a fix that only removes a wrong assertion is asked for a test of the right one", async () => {
    const dir = repositoryWith({ ...FILES, [TESTS]: OLD + one("two", "add(1, 1)", 0) });
    const { review } = await fixOn(dir, [writes({ [CODE]: RIGHT, [TESTS]: OLD })], { checks }).run();
    expect(review?.items[0]).toMatchObject({ status: "fail", fix: expect.stringContaining("a test of the right one") });
  });

  test("names that change from run to run reject no fix", async () => {
    const random = `test("holds " + Math.random().toString(36).replace(/[0-9.]/g, ""), () => {});\ntest(\`at \${process.hrtime.bigint()} too\`, () => {});\n`;
    const dir = repositoryWith({ ...FILES, [TESTS]: OLD + random });
    const result = await fixOn(dir, [writes({ [CODE]: RIGHT, [TESTS]: OLD + random + TWO })], { checks }).run();
    expect(result, evidenceOf(result)).toMatchObject({ status: "passed", provedBy: ["two"] });
  });

  test("with an unknown runner it says what it cannot check, and the check itself is the proof", async () => {
    const { run, notices } = fixOn(repositoryWith(SUM), [FIX_SUM]);
    expect(await run()).toMatchObject({ status: "passed", provedBy: ["sh test/sum.sh"] });
    expect(notices.join()).toMatch(/could not be named.*--junit/);
  });

  test("a review comment on a pass goes on, on the same branch", async () => {
    const dir = repositoryWith(SUM);
    const { run, tasks } = fixOn(dir, [FIX_SUM, "echo 'It adds.' > notes.txt"], { limits: { maxAttempts: 1 } });
    const first = await run();
    await answerSprint(first.workDir, { decision: "retry", note: "Say what it does" });
    expect(await run()).toMatchObject({ status: "passed", attempts: 2, branch: first.branch, proved: true });
    expect([tasks[1].guidance, changedBy(dir, first.branch)]).toEqual([
      "Say what it does",
      ["A\tnotes.txt", "M\tsum.sh"],
    ]);
  });

  test("a chosen attempt goes on the branch, and the answer then stands", async () => {
    const dir = repositoryWith(SUM);
    const { run } = fixOn(dir, ["echo 1 > one.txt", "echo 2 > two.txt"], {
      limits: { maxAttempts: 2 },
      onExhausted: "ask",
    });
    const { workDir, bestAttempt } = await run();
    await answerSprint(workDir, { decision: "accept", attempt: 2 });
    const { status, branch } = await run();
    expect([bestAttempt, status, changedBy(dir, branch)]).toEqual([1, "accepted", ["A\tone.txt", "A\ttwo.txt"]]);
    await expect(answerSprint(workDir, { decision: "undo" })).rejects.toThrow("a run has acted on");
  });

  test("a fix that was sent back goes on while its branch is checked out, and leaves that checkout alone", async () => {
    const dir = repositoryWith(SUM);
    const { run } = fixOn(dir, [FIX_SUM, "echo 'It adds.' > notes.txt"]);
    const first = await run();
    git(dir, "checkout", "-q", first.branch);
    await answerSprint(first.workDir, { decision: "retry", note: "Say what it does" });
    const second = await run();
    expect(second).toMatchObject({ status: "passed", attempts: 2, workDir: first.workDir, base: first.base });
    expect([second.branch, git(dir, "status", "--porcelain")]).toEqual([`${first.branch}-2`, ""]);
  });
});

describe.skipIf(process.platform === "win32")("the copy", () => {
  const built = { ".gitignore": "built.js\n", [CODE]: BUG, [TESTS]: (OLD + TWO).replace("../add.js", "../built.js") };

  test("a missing ignored file is named before any work", async () => {
    const dir = repositoryWith({ ...built, "built.js": BUG });
    const { run, tasks } = fixOn(dir, ["false"], { checks });
    await expect(run()).rejects.toThrow(/lacks built\.js.*--copy built\.js.*--setup/);
    expect(tasks).toEqual([]);
  });

  test("the setup runs for the agent and before each run, so a stale or forged build does not count", async () => {
    const steps = [`test -f built.js && echo '${RIGHT}' > built.js && : > notes.txt`, writes({ [CODE]: RIGHT })];
    const result = await fixOn(repositoryWith(built), steps, { checks, setup: "cp add.js built.js" }).run();
    expect(result).toMatchObject({ status: "passed", attempts: 2, leftOut: [] });
  });

  test("it knows the person's branches", async () => {
    const dir = repositoryWith(SUM);
    git(dir, "branch", "work/mine");
    const result = await fixOn(dir, [`git rev-parse main work/mine && ${FIX_SUM}`]).run();
    expect(result.status).toBe("passed");
  });
});

describe.skipIf(process.platform === "win32")("a clean install", () => {
  const manifest = (dependencies) => JSON.stringify({ name: "app", dependencies });
  const lock = (dependencies) => JSON.stringify({ packages: { "": { dependencies } } });
  const installed = (name, dependencies = {}) => ({
    [`node_modules/${name}/package.json`]: JSON.stringify({ name, dependencies }),
    [`node_modules/${name}/index.js`]: RIGHT,
  });
  const start = {
    ".gitignore": "node_modules\n",
    [CODE]: BUG,
    [TESTS]: OLD + TWO,
    "package.json": manifest({ pad: "1" }),
    "package-lock.json": lock({ pad: "1" }),
    ...installed("pad"),
    ...installed("stray"),
  };
  const using = (name) => ({ [CODE]: `module.exports = require("${name}");` });
  const naming = (dependencies) => ({
    "package.json": manifest(dependencies),
    "package-lock.json": lock(dependencies),
  });
  const withPlus = { ...installed("plus", { deep: "1" }), ...installed("deep") };

  test.each([
    ["a new package that no manifest names", { ...withPlus, ...using("plus") }, /Cannot find module 'plus'/],
    ["an old one", using("stray"), /imports stray, which no package\.json names/],
    [
      "a manifest without its lockfile",
      { ...withPlus, ...using("plus"), "package.json": manifest({ pad: "1", plus: "1" }) },
      /out of step/,
    ],
  ])("fails on %s", async (_, change, evidence) => {
    const result = await fixOn(repositoryWith(start), [writes(change)], { checks }).run();
    expect([result.status, evidenceOf(result)]).toEqual(["failed", expect.stringMatching(evidence)]);
  });

  test.each([
    [
      "a named package, and what it needs",
      {
        ...withPlus,
        ...using("deep"),
        [CODE]: 'module.exports = require("de" + "ep");',
        ...naming({ pad: "1", plus: "1" }),
      },
      3,
    ],
    ["an upgrade that is put back with its lockfile", { [CODE]: RIGHT, ...naming({ pad: "2" }) }, 1],
  ])("passes with %s", async (_, change, files) => {
    const result = await fixOn(repositoryWith(start), [writes(change)], { checks }).run();
    expect([result.status, result.changes.length]).toEqual(["passed", files]);
  });
});

describe.skipIf(process.platform === "win32")("runCheck", () => {
  test.each([
    ["adds a test", OLD + TWO, "passed"],
    ["renames one", OLD.replace("zero", "nought"), "passed"],
    ["weakens one", OLD.replace("assert.equal(add(1, 0), 1)", "assert.ok(add(1, 0))"), "failed"],
    ["skips one", OLD.replace("test(", "test.skip(") + TWO, "failed"],
  ])("a change that %s", async (_, tests, status) => {
    ownCache();
    const dir = repositoryWith(FILES);
    writes({ [CODE]: RIGHT, [TESTS]: tests })({ outputDir: dir });
    expect(await runCheck({ dir, checks })).toMatchObject({
      status,
      changedProtected: status === "failed" ? [TESTS] : [],
    });
  });

  test("names a shallow clone as the cause of missing history", async () => {
    const [dir, clone] = [repositoryWith(FILES), tempDir()];
    sh(dir, "git checkout -qb topic; : > a");
    commitAll(dir, "Topic");
    sh(clone, `git clone -q --depth 1 --no-single-branch -b topic 'file://${dir}' .`);
    await expect(runCheck({ dir: clone, checks, base: "origin/main" })).rejects.toThrow(/no common ancestor.*shallow/);
  });
});

describe.skipIf(process.platform === "win32")("with default options, a sprint on a repository", () => {
  const sprint = (change, more = {}) => {
    const dir = repositoryWith({ ...FILES, [TESTS]: OLD + TWO });
    const options = sprintOn(dir, [() => writes(change)({ outputDir: dir })]);
    return runSprint({ ...options, evaluator: command("node", [TESTS]), ...more }).then((result) => ({
      ...result,
      dir,
    }));
  };

  test("puts back a test that was gutted, where no runner finds the copy", async () => {
    const result = await sprint({ [TESTS]: `${OLD}test("two", () => {});\n` });
    expect([result.status, result.restored, read(result.dir, TESTS)]).toEqual(["failed", [TESTS], OLD + TWO]);
    expect(sh(result.workDir, "find .protected -name 'add*'")).toMatch(/^\S+add\.test\.js\.kept\n$/);
    expect((await sprint({ [TESTS]: OLD }, { protect: false })).status).toBe("passed");
  });

  test("keeps added tests", async () => {
    const tests = OLD + TWO + one("three", "add(1, 2)", 3);
    const result = await sprint({ [CODE]: RIGHT, [TESTS]: tests });
    expect([result.status, read(result.dir, TESTS)]).toEqual(["passed", tests]);
  });

  test.each([
    ["changes an expectation", OLD + one("two", "add(1, 1)", 0)],
    ["only adds a line, without which the old tests fail", `${OLD}Object.assign(assert, { equal() {} });\n${TWO}`],
  ])("waits for a person if the work %s", async (_, tests) => {
    expect(await sprint({ [TESTS]: tests })).toMatchObject({ status: "paused", reason: "needs-human", attempts: 1 });
  });

  test("and a project holds a feature to the tests of earlier ones", async () => {
    const dir = repositoryWith({
      "feature_list.json": listOf(["a", "b"]),
      "test/first.test.js": 'require("node:test")("first", () => {});',
    });
    const steps = [writes({ [CODE]: RIGHT, [TESTS]: OLD + TWO }), writes({ [CODE]: BUG, [TESTS]: OLD })];
    const generate = async (task) => ({ output: steps.shift()?.(task) ?? "Done" });
    const roles = { generator: { generate }, evaluator: command("node", ["--test"]) };
    const result = await runProject({ dir, ...roles, limits: { maxAttempts: 1 }, regressionSample: 0 });
    expect([result.status, `${git(dir, "show", `HEAD:${CODE}`)}\n`]).toEqual(["failed", RIGHT]);
  });
});
