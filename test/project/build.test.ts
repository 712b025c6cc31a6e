import { readdirSync } from "node:fs";
import { join } from "node:path";
import { answerSprint, readSprint } from "harness-kit";
import { type ProjectEvent, readProject } from "harness-kit/project";
import { expect, test } from "vitest";
import { tempDir } from "../support/temp.js";
import { commitAll, git, has, LIST, listOf, passes, project, read, repository, subjects, write } from "./support.js";

const spoil = (dir: string, which: string) => (name: string) => name === which && write(dir, `${name}.txt`, "bad");

test("builds by priority and dependencies, checks everything on the final commit, and then costs nothing", async () => {
  const dir = repository(["a", { name: "b", priority: 1, depends_on: ["c"] }, { name: "c", priority: 2 }]);
  const heads: string[] = [];
  const events: ProjectEvent[] = [];
  const { run, built, judged, tasks } = project(dir, {
    regressionSample: 1,
    checkSize: 2,
    build: (name, task) => task.checkpoint({ decisions: [{ decision: `Chose ${name}`, reason: "it fits" }] }),
    judge: () => heads.push(git(dir, "rev-parse", "HEAD")),
    onEvent: (event) => events.push(event),
  });
  const result = await run();

  expect(result).toMatchObject({ status: "passed", commit: git(dir, "rev-parse", "HEAD") });
  expect(built).toEqual(["c", "b", "a"]);
  expect(judged.map((names) => names.join(""))).toEqual(["c", "c", "bc", "b", "ab", "ca", "b"]);
  expect(heads.slice(-2)).toEqual([result.commit, result.commit]);
  expect(read(dir, LIST)).toBe(git(dir, "show", `HEAD~3:${LIST}`).replaceAll("false", "true").concat("\n"));
  expect(subjects(dir).slice(1)).toEqual(["c", "b", "a"].map((name) => `Build feature ${name}: Make ${name}`));
  expect(git(dir, "status", "--porcelain")).toBe("");
  expect(readdirSync(join(dir, "tasks/history"))[0]).toMatch(/^\d{4}-\d\d-\d\d-0001-make-c\.md$/);

  const last = tasks[2] as (typeof tasks)[number];
  expect(last.contract.objective).toBe("Make a");
  expect(last.contract.criteria[0]?.description).toBe("Make a\n- Open a.txt");
  expect(last.contract.constraints?.at(-1)).toMatch(/my project.*Feature b passed.*Build feature b/s);
  expect(last.handoff.decisions.map(({ decision }) => decision)).toEqual(["Chose c", "Chose b"]);
  expect(read(result.sprints[2]?.workDir as string, "events.jsonl")).not.toContain("Project status");
  expect(events.at(-1)).toMatchObject({ type: "project-ended", status: "passed" });
  expect(await readProject(dir)).toMatchObject({
    status: "passed",
    sprints: result.sprints,
    features: result.features,
  });

  expect(await run()).toMatchObject({ status: "passed", commit: result.commit });
  expect([built.length, judged.length]).toEqual([3, 7]);

  write(dir, "a.txt", "spoilt by a person");
  commitAll(dir, "Edit a");
  expect((await readProject(dir)).status).toBe("ready");
  expect((await run()).status).toBe("passed");
  expect(subjects(dir).slice(-3)).toEqual(["Edit a", "Record that feature a broke", "Fix feature a: Make a"]);
});

test("keeps a failed feature on a side ref, goes on to independent ones, and retries only under a raised limit", async () => {
  const dir = repository(["a", { name: "b", dependencies: ["a"] }, "c"]);
  const { run, built } = project(dir, { build: spoil(dir, "a") });
  const result = await run();

  expect(result).toMatchObject({ status: "failed", reason: "features-failed" });
  expect(result.features.map(({ status }) => status)).toEqual(["failed", "blocked", "passed"]);
  expect(git(dir, "show", `${result.sprints[0]?.ref}:a.txt`)).toBe("bad");
  expect([has(dir, "a.txt"), git(dir, "status", "--porcelain")]).toEqual([false, ""]);
  expect(read(dir, "claude-progress.txt")).toContain("Looked at a.txt");

  await run();
  expect(built).toEqual(["a", "c"]);
  expect((await run({ build: undefined, limits: { maxAttempts: 2 } })).status).toBe("passed");
});

test("fixes a passing feature that is broken before building anything new", async () => {
  const dir = repository(["a", { name: "b", passes: true }]);
  const { run, built, tasks } = project(dir);
  expect((await run()).status).toBe("passed");
  expect(built).toEqual(["b", "a"]);
  expect(tasks[0]?.contract.constraints?.at(-1)).toMatch(/broken now.*Looked at b\.txt/s);
});

test("fails an attempt that breaks a feature riding along", async () => {
  const dir = repository([{ name: "a", passes: true }, "b"], { "a.txt": "ok" });
  const result = await project(dir, { build: () => write(dir, "a.txt", "bad") }).run();
  expect([result.status, passes(dir), read(dir, "a.txt")]).toEqual(["failed", [true, false], "ok"]);
});

test("ends when two features keep breaking each other", async () => {
  const dir = repository(["a", "b"]);
  const build = (name: string) => write(dir, name === "a" ? "b.txt" : "a.txt", "bad");
  const { run, built } = project(dir, { build, regressionSample: 0, maxMends: 1 });
  const result = await run();
  expect([result.status, built, passes(dir)]).toEqual(["failed", ["a", "b", "a", "b"], [false, true]]);
  expect(result.features[0]?.status).toBe("failed");
});

test("resumes the final check at the part that could not be judged, and never passes without it", async () => {
  const dir = repository(
    ["a", "b"].map((name) => ({ name, passes: true })),
    { "a.txt": "ok", "b.txt": "ok" },
  );
  const { run, judged } = project(dir, { checkSize: 1 });
  const judge = () => judged.length === 2 && Promise.reject(new Error("The judge is down"));
  expect(await run({ judge })).toMatchObject({ status: "paused", reason: "evaluator-error" });
  expect((await run()).status).toBe("passed");
  expect(judged).toEqual([["a"], ["b"], ["b"]]);

  const strict = { fingerprint: "stricter", evaluate: () => Promise.reject(new Error("Asked again")) };
  expect((await run({ evaluator: strict })).message).toContain("Asked again");
});

test("keeps the task files true at each checkpoint and reset, and brings back a paused sprint's files", async () => {
  const dir = repository(["a"]);
  const stop = new AbortController();
  const seen: string[] = [];
  const { run, tasks } = project(dir);
  const result = await run({
    signal: stop.signal,
    build: async (_, task) => {
      write(dir, "half.txt", "half");
      await task.checkpoint({ completed: ["Drew the outline"], remaining: ["Colour it"] });
      await task.recordReset?.({ reason: "full" });
      seen.push(read(dir, "tasks/current-task.md"), ...readdirSync(join(dir, "tasks/history")));
      seen.push((await readProject(dir)).status);
      await expect(run()).rejects.toMatchObject({ code: "WORKDIR_LOCKED" });
      stop.abort();
      task.signal.throwIfAborted();
    },
  });
  expect(seen[0]).toMatch(/Started: \d{4}.*Make a.*\[ \] Open a\.txt.*\[x\] Drew the outline.*\[ \] Colour it/s);
  expect(seen.slice(1)).toEqual([expect.stringMatching(/make-a-reset-1\.md$/), "running"]);
  expect([result.reason, has(dir, "half.txt")]).toEqual(["aborted", false]);
  expect(git(dir, "show", `${result.sprints[0]?.ref}:half.txt`)).toBe("half");

  expect((await run()).status).toBe("passed");
  expect(tasks[1]).toMatchObject({
    resumed: true,
    stepId: tasks[0]?.stepId,
    handoff: { completed: ["Drew the outline"] },
  });
  expect(git(dir, "ls-files")).toMatch(/half\.txt.*reset-1\.md/s);
  expect(read(dir, "tasks/current-task.md")).toContain("[x] Open a.txt");
  expect(git(dir, "status", "--porcelain")).toBe("");
});

async function waiting() {
  const dir = repository(["a", { name: "b", dependsOn: ["a"] }]);
  const made = project(dir, { onExhausted: "ask" });
  const result = await made.run({ build: spoil(dir, "a") });
  expect(result).toMatchObject({ reason: "needs-human", waiting: { featureId: "a", status: "waiting" } });
  return { dir, ...made, workDir: result.waiting?.workDir as string };
}

test("waits for a person, whose guidance reaches the next attempt", async () => {
  const { dir, run, tasks, workDir } = await waiting();
  expect((await run()).reason).toBe("needs-human");
  await answerSprint(workDir, { decision: "retry", note: "Write ok" });
  expect((await readProject(dir)).status).toBe("ready");
  expect((await run()).status).toBe("passed");
  expect(tasks[1]).toMatchObject({ attempt: 2, guidance: "Write ok" });
});

test("notes add up over sprints that a person's commits superseded", async () => {
  const { dir, run, tasks } = await waiting();
  for (const note of ["First", "Second", "Third"]) {
    await answerSprint((await readProject(dir)).waiting?.workDir as string, { decision: "retry", note });
    write(dir, "notes.md", note);
    if (note !== "Third") commitAll(dir, note);
    else git(dir, "checkout", "notes.md");
    await run({ build: spoil(dir, "a") });
  }
  const task = tasks.at(-1);
  expect([task?.guidance, await task?.readGuidance?.()]).toEqual(Array(2).fill("First\n\nSecond\n\nThird"));
});

test("takes no edit, which would only judge the same files again", async () => {
  const { workDir } = await waiting();
  await expect(answerSprint(workDir, { decision: "edit" })).rejects.toThrow("Commit your changes");
});

test("commits accepted work and builds on it, but never calls it passed", async () => {
  const { dir, run, workDir } = await waiting();
  await answerSprint(workDir, { decision: "accept" });
  write(dir, "notes.md", "mine");
  commitAll(dir, "Add notes");
  expect(await run()).toMatchObject({ status: "failed", reason: "unverified" });
  expect([passes(dir), read(dir, "a.txt"), read(dir, "notes.md")]).toEqual([[false, true], "bad", "mine"]);
});

test("gives up a rejected feature", async () => {
  const { dir, run, workDir, built } = await waiting();
  await answerSprint(workDir, { decision: "reject" });
  const { reason, sprints } = await run();
  expect([reason, built, git(dir, "show", `${sprints[0]?.ref}:a.txt`)]).toEqual(["features-failed", ["a"], "bad"]);
});

test("stops at a project-wide cap, also within a sprint, and goes on once it is raised", async () => {
  const dir = repository(["a", "b"]);
  const { run, built } = project(dir, {
    limits: { maxAttempts: 5 },
    onExhausted: "ask",
    build: (name, task) => {
      task.recordUsage({ costUsd: 0.1 });
      if (name === "b" && task.attempt < 3) write(dir, "b.txt", "bad");
    },
  });
  expect(await run({ projectLimits: { maxSprints: 1 } })).toMatchObject({ status: "failed", reason: "max-sprints" });
  expect(await run({ projectLimits: { maxCostUsd: 0.3 } })).toMatchObject({
    reason: "max-cost",
    usage: { costUsd: 0.3 },
  });
  expect(await run({ projectLimits: { maxCostUsd: 1 } })).toMatchObject({ status: "passed", usage: { costUsd: 0.4 } });
  expect(built).toEqual(["a", "b", "b", "b"]);
});

test("pauses under a cost cap when tokens have no price", async () => {
  const { run, built } = project(repository(["a", "b"]), { build: (_, task) => task.recordUsage({ inputTokens: 5 }) });
  expect((await run({ projectLimits: { maxCostUsd: 1 } })).message).toContain("no price");
  expect(built).toEqual(["a"]);
});

test("lets negotiation add criteria, and never weaken the feature's own", async () => {
  const dir = repository(["a"], { "extra.txt": "ok" });
  const criteria = [
    { id: "a", description: "Anything goes", required: false },
    { id: "more", description: "Make extra" },
  ];
  const result = await project(dir, { negotiate: () => async () => ({ objective: "Other", criteria }) }).run();
  expect((await readSprint(result.sprints[0]?.workDir as string)).contract).toMatchObject({
    objective: "Make a",
    criteria: [{ id: "a", description: "Make a\n- Open a.txt" }, criteria[1]],
  });
});

test("carries on in a fresh clone, from the list alone", async () => {
  const dir = repository(["a", "b"]);
  await project(dir).run({ projectLimits: { maxSprints: 1 } });
  const clone = join(tempDir(), "clone");
  git(dir, "clone", ".", clone);
  await expect(readProject(clone)).rejects.toMatchObject({ code: "NOT_FOUND" });
  const { run, built } = project(clone);
  expect([(await run()).status, built]).toEqual(["passed", ["b"]]);
});

test("carries on from ralph's prd.json, even where it is ignored", async () => {
  const dir = join(tempDir(), "ralph");
  write(dir, "scripts/ralph/prd.json", `{"userStories": ${listOf(["a"])}}`);
  write(dir, "scripts/ralph/progress.txt", "Learned: use tabs");
  write(dir, ".gitignore", "prd.json\n");
  const { run, tasks } = project(dir);
  expect((await run()).status).toBe("passed");
  expect(tasks[0]?.contract.constraints?.at(-1)).toContain("use tabs");
  expect(git(dir, "show", "HEAD:scripts/ralph/prd.json")).toContain('"passes": true');
});

test.each([
  [{ limits: { maxAttempts: 0 } }, /limits\.maxAttempts is 0/],
  [{ featureList: "../list.json" }, /featureList is .*inside dir/],
  [{ init: { url: "localhost:3000" } }, /init\.url/],
  [{}, /no .*feature_list\.json; write one, or give a brief and a planner/],
])("refuses %j and leaves nothing behind", async (options, message) => {
  const dir = tempDir();
  await expect(project(dir).run(options)).rejects.toMatchObject({
    code: "INVALID_OPTIONS",
    message: expect.stringMatching(message),
  });
  expect(readdirSync(dir)).toEqual([]);
});
