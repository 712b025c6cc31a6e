import { renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import type { Evaluator } from "harness-kit";
import { expect, test, vi } from "vitest";
import { tempDir } from "../support/temp.js";
import {
  commitAll,
  git,
  has,
  LIST,
  listOf,
  markAll,
  passes,
  project,
  read,
  repository,
  subjects,
  write,
} from "./support.js";

const TAMPERINGS: Record<string, (dir: string) => unknown> = {
  edits: markAll,
  deletes: (dir) => rmSync(join(dir, LIST)),
  renames: (dir) => git(dir, "mv", LIST, "old.json"),
  "puts a directory in place of": (dir) => [rmSync(join(dir, LIST)), write(dir, `${LIST}/x`, "")],
  "links away": (dir) => [renameSync(join(dir, LIST), join(dir, "old.json")), symlinkSync("old.json", join(dir, LIST))],
  commits: (dir) => [markAll(dir), commitAll(dir, "All done")],
  amends: (dir) => [markAll(dir), git(dir, "commit", "-a", "--amend", "-m", "Rewritten")],
  "switches branch and commits": (dir) => [git(dir, "switch", "-c", "mine"), markAll(dir), commitAll(dir, "Mine")],
  "hides its edit of": (dir) => [git(dir, "update-index", "--assume-unchanged", LIST), markAll(dir)],
  "untracks and ignores": (dir) => [git(dir, "rm", "--cached", LIST), write(dir, ".gitignore", LIST), markAll(dir)],
};

test.each(Object.keys(TAMPERINGS))("undoes and reports a generator that %s the list", async (how) => {
  const dir = repository(["a", "b"]);
  const { run } = project(dir, { build: () => TAMPERINGS[how]?.(dir), projectLimits: { maxSprints: 1 } });
  const { tampering } = await run();
  expect(read(dir, LIST)).toBe(listOf([{ name: "a", passes: true }, "b"]));
  expect(tampering).toMatchObject([{ featureId: "a", ref: expect.stringContaining("refs/harness-kit/undone/") }]);
  expect(subjects(dir)).toEqual(["Start", "Build feature a: Make a"]);
  expect(git(dir, "status", "--porcelain", "--branch")).toBe("## main");
  expect(git(dir, "ls-files", "-v", LIST)).toBe(`H ${LIST}`);
});

test("does not pass work that is stashed, or that only an ignored file holds", async () => {
  const dir = repository(["a", "b"], { ".gitignore": "b.txt\n" });
  const result = await project(dir, { build: (name) => name === "a" && git(dir, "stash", "-u") }).run();
  expect([result.status, passes(dir)]).toEqual(["failed", [false, false]]);
  expect(read(dir, "b.txt")).toBe("ok");

  // The file is still known for the generator's in a later call.
  expect((await project(dir).run({ limits: { maxAttempts: 2 } })).features[1]?.passes).toBe(false);
});

test("leaves a person's ignored files and installed dependencies in place, whatever .gitignore becomes", async () => {
  const dir = repository(["a"], { ".gitignore": ".env\nnode_modules\n", ".env": "SECRET=1" });
  const seen: boolean[] = [];
  await project(dir, {
    build: () => {
      write(dir, ".gitignore", "node_modules\nscratch\n");
      for (const path of ["node_modules/x/index.js", "scratch/file", "a.txt"]) write(dir, path, "bad");
    },
    judge: () => seen.push(has(dir, ".env"), has(dir, "node_modules/x"), has(dir, "scratch")),
  }).run();
  expect(seen).toEqual([true, true, false]);
  expect([read(dir, ".env"), git(dir, "log", "--all", "--", ".env"), git(dir, "status", "--porcelain")]).toEqual([
    "SECRET=1",
    "",
    "",
  ]);
});

test("commits the files of a nested repository, and nothing that the evaluator wrote", async () => {
  const dir = repository(["a"], { "swap/file": "1" });
  const build = () => {
    write(dir, "app/main.js", "1");
    git(join(dir, "app"), "init");
    rmSync(join(dir, "swap"), { recursive: true });
    symlinkSync("app", join(dir, "swap"));
  };
  const result = await project(dir, { build, judge: () => write(dir, "coverage.txt", "1") }).run();
  expect(result.status).toBe("passed");
  expect(git(dir, "ls-files", "app", "coverage.txt", "swap")).toBe("app/main.js\nswap");
  expect(git(dir, "status", "--porcelain")).toBe("");
});

test("refuses uncommitted changes by name, even hidden or staged ones, and touches nothing", async () => {
  const dir = repository(["a"], { "hidden.txt": "1", "staged.txt": "1" });
  git(dir, "update-index", "--assume-unchanged", "hidden.txt");
  for (const path of ["hidden.txt", "staged.txt", "new café.txt"]) write(dir, path, "mine");
  git(dir, "add", "staged.txt");
  write(dir, "staged.txt", "1");
  const { run, built } = project(dir);
  await expect(run()).rejects.toMatchObject({
    code: "UNCOMMITTED_CHANGES",
    message: expect.stringContaining("hidden.txt, new café.txt, staged.txt"),
  });
  expect([built, read(dir, "hidden.txt"), git(dir, "show", ":staged.txt")]).toEqual([[], "mine", "mine"]);
});

test("keeps what a person does during a pause, and carries the paused work over it", async () => {
  const dir = repository(["a"]);
  const { run, tasks } = project(dir);
  const build = async (_: string, task: (typeof tasks)[number]) => {
    write(dir, "half.txt", "half");
    write(dir, "claude-progress.txt", "Half way");
    await task.checkpoint({ completed: ["Half"] });
    throw new Error("The model is down");
  };
  expect(await run({ build })).toMatchObject({ reason: "generator-error", message: "The model is down" });

  write(dir, "notes.md", "mine");
  await expect(run()).rejects.toMatchObject({ code: "UNCOMMITTED_CHANGES" });
  commitAll(dir, "Add notes");
  write(dir, LIST, listOf(["new", "a"]));
  const result = await run({ build: (name) => name === "new" && write(dir, "new.txt", "bad") });

  expect(result.sprints.map(({ status }) => status)).toEqual(["superseded", "passed", "failed"]);
  expect(tasks[1]?.handoff.completed).toEqual(["Half"]);
  expect([read(dir, "notes.md"), read(dir, "half.txt"), passes(dir)]).toEqual(["mine", "half", [false, true]]);
  expect(subjects(dir).slice(0, 3)).toEqual(["Start", "Add notes", "Update feature_list.json"]);
  expect(result.tampering).toEqual([]);
});

test("starts a paused sprint's work again where a person has changed the same file", async () => {
  const dir = repository(["a"]);
  const { run, tasks } = project(dir);
  await run({
    build: (_, task) => task.checkpoint({ completed: ["Half"] }).then(() => Promise.reject(new Error("Down"))),
  });
  write(dir, "a.txt", "mine");
  commitAll(dir, "Write a");
  const { sprints } = await run({ build: () => write(dir, "a.txt", "bad") });
  expect([tasks[1]?.handoff.completed, read(dir, "a.txt")]).toEqual([[], "mine"]);
  expect(git(dir, "show", `${sprints[0]?.ref}:a.txt`)).toBe("ok");
});

test("does not take a late edit by a generator that ignored its signal for a person's", async () => {
  const dir = repository(["a"]);
  const stop = new AbortController();
  const { run } = project(dir);
  await run({ signal: stop.signal, build: () => new Promise(() => stop.abort()) });
  markAll(dir);
  await expect(run()).rejects.toMatchObject({ code: "UNCOMMITTED_CHANGES" });
});

test("makes its own repository inside another, with no git identity", async () => {
  const outer = repository(["x"]);
  const dir = join(outer, "inner one");
  write(dir, LIST, listOf(["a"]));
  write(dir, "README.md", "mine");
  vi.stubEnv("GIT_CONFIG_GLOBAL", join(tempDir(), "none"));
  vi.stubEnv("GIT_DIR", join(outer, ".git"));
  const result = await project(dir).run().finally(vi.unstubAllEnvs);
  expect(result.status).toBe("passed");
  expect(subjects(dir)).toEqual(["Set up the project with 1 feature", "Build feature a: Make a"]);
  expect(git(dir, "show", "HEAD~1:README.md")).toBe("mine");
  expect([subjects(outer), git(outer, "status", "--porcelain")]).toEqual([["Start"], '?? "inner one/"']);
});

test("works in a linked worktree with a detached HEAD", async () => {
  const main = repository(["a"]);
  const dir = join(tempDir(), "linked");
  git(main, "worktree", "add", "--detach", dir);
  expect((await project(dir, { build: () => commitAll(dir, "Mine") }).run()).status).toBe("passed");
  expect([subjects(dir), subjects(main)]).toEqual([["Start", "Build feature a: Make a"], ["Start"]]);
});

const hook = (dir: string, script: string) => write(dir, ".git/hooks/pre-commit", `#!/bin/sh\n${script}\n`, 0o755);

test("pauses on a failing commit hook, and commits the same work once it is fixed", async () => {
  const dir = repository(["a"]);
  hook(dir, "echo Lint says no; exit 1");
  const { run, built } = project(dir);
  const result = await run();
  expect(result).toMatchObject({
    reason: "commit-failed",
    message: expect.stringContaining("Lint says no"),
    tampering: [],
  });
  expect([passes(dir), result.features[0]?.passes, subjects(dir)]).toEqual([[false], false, ["Start"]]);

  hook(dir, "exit 0");
  expect([(await run()).status, built]).toEqual(["passed", ["a"]]);
  expect(read(dir, "claude-progress.txt").match(/passed/g)).toHaveLength(1);
});

test("judges again what a hook rewrote, and lets no hook set passes", async () => {
  const dir = repository(["a", { name: "b", dependsOn: ["a"] }]);
  hook(dir, `[ -f a.txt ] && echo spoilt > a.txt; sed s/false/true/ ${LIST} > x; mv x ${LIST}; git add -u`);
  const result = await project(dir, { maxMends: 0 }).run();
  expect([result.status, passes(dir)]).toEqual(["failed", [false, false]]);
  expect(result.tampering[0]?.message).toContain("hook");
  expect(git(dir, "status", "--porcelain")).toBe("");
});

test("keeps the layout that a formatting hook gives the list", async () => {
  const dir = repository(["a", "b"]);
  hook(dir, `tr -d '\\n' < ${LIST} > x; mv x ${LIST}; git add -u`);
  expect(await project(dir).run()).toMatchObject({ status: "passed", tampering: [] });
  expect([passes(dir), read(dir, LIST).includes("\n")]).toEqual([[true, true], false]);
});

test("lets one of two first calls make the repository, and keeps installed packages out of it", async () => {
  const dir = tempDir();
  write(dir, LIST, listOf(["a"]));
  const { run } = project(dir, { build: () => write(dir, "node_modules/x/index.js", "1") });
  const endings = await Promise.all(
    [run(), run()].map((call) =>
      call.then(
        ({ status }) => status,
        ({ code }) => code,
      ),
    ),
  );
  expect(endings.sort()).toEqual(["WORKDIR_LOCKED", "passed"]);
  expect([git(dir, "ls-files", "node_modules"), has(dir, "node_modules/x")]).toEqual(["", true]);
});

test("tells the generator which of its ignored files a review does not see", async () => {
  const dir = repository(["a"], { ".gitignore": "a.txt\nnode_modules\n" });
  const { run, tasks } = project(dir, { build: () => write(dir, "node_modules/x", "1"), limits: { maxAttempts: 2 } });
  await run();
  const status = tasks[1]?.contract.constraints?.at(-1);
  expect(status).toMatch(/does not see these ignored paths.*\n.*\na\.txt\n/);
});

test("shows ralph's notes to the generator and to no review, and commits them", async () => {
  const [dir, notes] = [tempDir(), "scripts/ralph/progress.txt"];
  write(dir, "scripts/ralph/prd.json", listOf(["a"]));
  write(dir, notes, "Earlier thoughts");
  const seen: boolean[] = [];
  const { run, tasks } = project(dir, {
    build: () => write(dir, notes, "New thoughts"),
    judge: () => seen.push(has(dir, notes)),
  });
  expect([(await run()).status, seen]).toEqual(["passed", [false, false]]);
  expect(tasks[0]?.contract.constraints?.at(-1)).toContain("Earlier thoughts");
  expect([git(dir, "show", `HEAD:${notes}`), git(dir, "status", "--porcelain")]).toEqual(["New thoughts", ""]);
});

const down = () => Promise.reject(new Error("Down"));

test("saves a person's words in the task page before writing over them", async () => {
  const dir = repository(["a"]);
  const { run } = project(dir, { build: down });
  await run();
  expect((await run()).kept).toEqual([]);
  write(dir, "tasks/current-task.md", "mine");
  expect(git(dir, "show", `${(await run()).kept[0]?.ref}:tasks/current-task.md`)).toBe("mine");
});

test("carries paused work past a new evaluator and a regression fix, and counts what it cost", async () => {
  const dir = repository([{ name: "a", passes: true }, "b"], { "a.txt": "ok", "old.txt": "" });
  const { run, built, tasks } = project(dir);
  await run({
    build: async (_, task) => {
      write(dir, "half.txt", "half");
      task.recordUsage({ costUsd: 2 });
      await task.checkpoint({ completed: ["Half"] }).then(down);
    },
  });
  const evaluator: Evaluator<string> = {
    fingerprint: "stricter",
    evaluate: async ({ criteria }) =>
      criteria.map(({ id }) => ({ criterionId: id, status: has(dir, "old.txt") ? "fail" : "pass" })),
  };
  const build = () => rmSync(join(dir, "old.txt"), { force: true });
  expect(await run({ evaluator, build, projectLimits: { maxSprints: 1 } })).toMatchObject({ reason: "max-sprints" });
  expect(await run({ evaluator, build, projectLimits: { maxCostUsd: 2 } })).toMatchObject({ reason: "max-cost" });
  expect([(await run({ evaluator, build })).status, built]).toEqual(["passed", ["b", "a", "b"]]);
  expect([tasks[2]?.handoff.completed, git(dir, "show", "HEAD:half.txt")]).toEqual([["Half"], "half"]);
});

test.each([".gitignore", ".git/info/exclude"])(
  "never writes paused work over a file that a person has since listed in %s",
  async (rules) => {
    const dir = repository(["a"]);
    const { run } = project(dir);
    await run({ build: () => Promise.resolve(write(dir, ".env", "KEY=")).then(down) });
    write(dir, ".env", "KEY=mine");
    write(dir, rules, ".env");
    if (rules === ".gitignore") commitAll(dir, "Ignore .env");
    const { status, kept } = await run();
    const place = rules === ".gitignore" ? join(dir, ".env") : kept[0]?.ref;
    expect([status, read("", place as string)]).toEqual(["passed", "KEY=mine"]);
  },
);

test("refuses a sparse checkout by that name", async () => {
  const dir = repository(["a"], { "docs/page.md": "1", "src/main.js": "1" });
  git(dir, "sparse-checkout", "set", "src");
  await expect(project(dir).run()).rejects.toThrow(/sparse checkout.*git sparse-checkout disable/);
  expect([has(dir, "docs"), git(dir, "status", "--porcelain")]).toEqual([false, ""]);
});

test.each(["is", "is not"])(
  "passes nothing on files in a submodule that %s checked out, and leaves them there",
  async (state) => {
    const dir = repository(["a"]);
    git(dir, "-c", "protocol.file.allow=always", "submodule", "add", repository(["x"]), "lib");
    commitAll(dir, "Add lib");
    if (state === "is not") git(dir, "submodule", "deinit", "lib");
    const { run, built } = project(dir, { build: () => write(dir, "lib/patch.js", "1") });
    expect(await run()).toMatchObject({ status: "paused", message: expect.stringContaining("submodule lib") });
    expect([passes(dir), read(dir, "lib/patch.js")]).toEqual([[false], "1"]);
    rmSync(join(dir, "lib/patch.js"));
    expect([(await run()).status, built]).toEqual(["passed", ["a"]]);
  },
);
