import { cpSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { execaNode } from "execa";
import { readProject } from "harness-kit/project";
import { expect, test } from "vitest";
import { optional } from "../support/prerequisite.js";
import { tempDir } from "../support/temp.js";
import { git, LIST, listOf, passes, project, read, repository, subjects, write } from "./support.js";

async function killedAt(moment: string, entries = ["a"]) {
  const dir = repository(entries, { ".gitignore": "*.log\n" });
  const { signal, stdout } = await execaNode(join(import.meta.dirname, "child.mjs"), [dir, moment], { reject: false });
  return { dir, wasKilled: signal === "SIGKILL", builtBefore: stdout.match(/(?<=built )\w+/g) ?? [] };
}

test.each(["tampered", "tampered-and-committed"])(
  "undoes the list of a generator that had %s when killed",
  async (moment) => {
    const { dir } = await killedAt(moment);
    expect(await readProject(dir)).toMatchObject({ status: "interrupted", features: [{ passes: false }] });
    const { run, tasks } = project(dir, { build: () => write(dir, "a.txt", "bad") });
    const result = await run();
    expect([result.status, passes(dir), result.tampering.length]).toEqual(["failed", [false], 1]);
    expect(tasks[0]).toMatchObject({ resumed: true, handoff: { completed: ["Wrote a.txt"] } });
    expect(subjects(dir)).toEqual(["Start", "Record that feature a failed"]);
  },
);

test.each(["reviewing", "before-commit", "after-commit"])(
  "repeats no finished step after a kill %s",
  async (moment) => {
    const { dir, wasKilled } = await killedAt(moment);
    const { run, built, judged } = project(dir);
    const result = await run();
    expect([wasKilled, result.status, built, result.tampering.length]).toEqual([true, "passed", [], 1]);
    expect(judged).toHaveLength(moment === "reviewing" ? 2 : 1);
    expect(subjects(dir)).toEqual(["Start", "Build feature a: Make a"]);
    expect(read(dir, "claude-progress.txt").match(/passed/g)).toHaveLength(1);
    expect([git(dir, "status", "--porcelain"), read(dir, "cache.log")]).toEqual(["", "a"]);
  },
);

test("leaves a commit made after a crash on the branch, and keeps what may be a person's on a side ref", async () => {
  const { dir } = await killedAt("working");
  write(dir, "notes.md", "mine");
  git(dir, "add", "notes.md");
  git(dir, "commit", "-m", "Add notes");
  write(dir, "draft.md", "mine too");
  write(dir, LIST, listOf([{ name: "a", passes: true }, "added"]));
  const result = await project(dir, { build: () => write(dir, "a.txt", "bad") }).run();

  expect([result.status, passes(dir), subjects(dir)[1], read(dir, "notes.md")]).toEqual([
    "failed",
    [false],
    "Add notes",
    "mine",
  ]);
  expect(git(dir, "show", `${result.kept[0]?.ref}:draft.md`)).toBe("mine too");
  expect(git(dir, "show", `${result.tampering[0]?.ref}:${LIST}`)).toContain("Make added");
});

test("after a kill in a review, accepts features that were added to the list, and undoes any other edit", async () => {
  const { dir } = await killedAt("reviewing");
  const asKilled = tempDir();
  cpSync(dir, asKilled, { recursive: true, preserveTimestamps: true });
  const edits = {
    "an added feature": [
      ["a", "added"],
      [true, true],
    ],
    "a replaced feature": [["easier", "added"], [true]],
    "an added feature that passes": [["a", { name: "added", passes: true }], [true]],
  };
  for (const [edit, [entries, expected]] of Object.entries(edits)) {
    rmSync(dir, { recursive: true });
    cpSync(asKilled, dir, { recursive: true, preserveTimestamps: true });
    write(dir, LIST, listOf(entries));
    const { tampering } = await project(dir).run();
    // The first is the generator's, from before the kill.
    expect([passes(dir), tampering.length], edit).toEqual([expected, expected.length === 2 ? 1 : 2]);
  }
});

test("takes over from an owner on another host only on request, and goes on from its work", async () => {
  const { dir } = await killedAt("working");
  const locks = readdirSync(join(dir, ".git"), { recursive: true, encoding: "utf8" }).filter((path) =>
    /\.lock\/./.test(path),
  );
  for (const path of locks.map((lock) => `.git/${lock}`)) {
    write(
      dir,
      path,
      JSON.stringify({ ...JSON.parse(read(dir, path)), host: "elsewhere", bootId: "its own", machineId: "its own" }),
    );
  }
  const { run, tasks } = project(dir);
  await expect(run()).rejects.toThrow(/on elsewhere.*takeOver: true/);
  expect([locks.length, (await run({ takeOver: true })).status]).toEqual([2, "passed"]);
  expect(tasks[0]).toMatchObject({
    outputDir: expect.stringMatching(/my project$/),
    handoff: { completed: ["Wrote a.txt"] },
  });
  expect(git(dir, "show", "HEAD:a.txt")).toBe("ok");
});

test("stops, and resets nothing, once its lock has been taken away", async () => {
  const dir = repository(["a"]);
  const build = () => rmSync(join(dir, ".git/harness-kit/.lock"), { recursive: true });
  await expect(project(dir, { build }).run()).rejects.toMatchObject({ code: "WORKDIR_LOCKED" });
  expect([read(dir, "a.txt"), subjects(dir)]).toEqual(["ok", ["Start"]]);
});

test("refuses state that is damaged, lost or newer, and changes nothing", async () => {
  const dir = repository(["a"]);
  const { run } = project(dir);
  await run();
  const path = ".git/harness-kit/events.jsonl";
  const sound = read(dir, path);
  for (const [code, text] of [
    ["STATE_DAMAGED", sound.replace('"feature"', '"repair"')],
    ["STATE_TOO_NEW", sound.replace('"formatVersion":2', '"formatVersion":3')],
  ] as const) {
    write(dir, path, text);
    await expect(run()).rejects.toMatchObject({ code });
    await expect(readProject(dir)).rejects.toMatchObject({ code });
    expect(read(dir, path)).toBe(text);
  }
  rmSync(join(dir, path));
  await expect(run()).rejects.toMatchObject({ code: "STATE_DAMAGED" });
});

const killsEverywhere = optional(
  "A kill at every step",
  !!process.env.HARNESS_KIT_EVERY_KILL,
  "Set HARNESS_KIT_EVERY_KILL=1. It takes some minutes.",
);

test.runIf(killsEverywhere)(
  "ends the same way after a kill at every write and every spawn",
  async () => {
    for (let step = 1; ; step++) {
      const { dir, wasKilled, builtBefore } = await killedAt(`${step}`, ["a", "never"]);
      if (!wasKilled) return expect(step).toBeGreaterThan(50);
      const { run, built } = project(dir, { build: (name) => name === "never" && write(dir, "never.txt", "bad") });
      const { status, sprints } = await run();
      const found = [status, passes(dir), subjects(dir), git(dir, "status", "--porcelain")];
      const commits = ["Start", "Build feature a: Make a", "Record that feature never failed"];
      expect(found, `step ${step}`).toEqual(["failed", [true, false], commits, ""]);
      expect(
        built.filter((name) => builtBefore.includes(name)),
        `step ${step}`,
      ).toEqual([]);
      expect(git(dir, "show", `${sprints[1]?.ref}:never.txt`), `step ${step}`).toBe("bad");
    }
  },
  3_600_000,
);
