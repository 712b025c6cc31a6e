import { createHash } from "node:crypto";
import { cpSync, readdirSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { tempDir } from "../support/temp.js";
import { changedBy, FIX_SUM, fixOn, git, read, refsOf, sh, write } from "./support.js";

// Frozen: a later format adds a fixture beside this one, and never changes it.
const FIXTURE = join(import.meta.dirname, "../fixtures/fix-1");
const MADE_IN = "/tmp/fix-1";
const checks = ["echo ran > run.log; sh test/sum.sh"];

function withNewChecksums(journal: string): string {
  let checksum = "";
  return journal.replace(/^(.*),"checksum":"\w+"\}$/gm, (_, start) => {
    checksum = createHash("sha256").update(`${checksum}${start}}`).digest("hex").slice(0, 16);
    return `${start},"checksum":"${checksum}"}`;
  });
}

/** The repository with its two fixes, moved to a new place. One has passed, and one was stopped during its second attempt. */
function unpack() {
  const root = tempDir();
  const dir = join(root, "repository");
  git(root, "clone", "--mirror", join(FIXTURE, "repository.bundle"), "repository/.git");
  git(dir, "config", "core.bare", "false");
  git(dir, "reset", "--hard");
  write(dir, "mine.txt", "mine\n");
  write(dir, "node_modules/dep/index.js", "dep\n");
  cpSync(join(FIXTURE, "cache"), join(root, "cache"), { recursive: true });
  const [cached = ""] = readdirSync(join(root, "cache"));
  write(join(root, "cache", cached), "repository/node_modules/dep/index.js", "bad\n");

  const state = join(dir, ".git/harness-kit-fix");
  cpSync(join(FIXTURE, "state"), state, { recursive: true });
  for (const path of sh(state, `grep -rlI ${MADE_IN} .`).trim().split("\n")) {
    const text = read(state, path).replaceAll(MADE_IN, root);
    write(state, path, path.endsWith("events.jsonl") ? withNewChecksums(text) : text);
  }
  const halfDone = join(state, readdirSync(state).find((name) => name.startsWith("half-done")) as string);
  // This file's time says when the packages were recorded, and git stores no times.
  utimesSync(join(halfDone, "fix/protected/packages-since"), 1, 1);
  return { dir, halfDone };
}

describe.skipIf(process.platform === "win32")("a fix of format 1", () => {
  test("that has finished gives its stored result", async () => {
    const { run, tasks } = fixOn(unpack().dir, ["false"], { objective: "Finished", checks });
    expect(await run()).toMatchObject({
      status: "passed",
      branch: "fix/finished",
      hasCarriedEdits: true,
      changes: [{ path: "sum.sh", added: 1, removed: 1 }],
      restored: ["test/sum.sh"],
      usage: { costUsd: 0.25 },
    });
    expect(tasks).toEqual([]);
  });

  test("that was half done goes on with its files, and puts back what it had protected", async () => {
    const { dir } = unpack();
    const { run, tasks } = fixOn(dir, ["false", `${FIX_SUM}; : > run.log`], { objective: "Half done", checks });
    expect(await run()).toMatchObject({
      status: "passed",
      attempts: 2,
      restored: expect.arrayContaining(["node_modules/dep/index.js", "test/sum.sh"]),
    });
    expect(tasks).toMatchObject([{ attempt: 2, resumed: true }]);
    expect(changedBy(dir, "fix/half-done")).toEqual(["A\tfirst.txt", "A\thalf.txt", "M\tsum.sh"]);
    expect(refsOf(dir)).toEqual(["refs/heads/fix/finished", "refs/heads/fix/half-done", "refs/heads/main"]);
  });

  test("is refused if any of its records is of a later format, and goes on once none is", async () => {
    const { dir, halfDone } = unpack();
    const journal = read(halfDone, "events.jsonl");
    const { run } = fixOn(dir, ["false", FIX_SUM], { objective: "Half done", checks });
    for (const path of ["fix/fix.json", "fix/protected/files.json", "fix/protected/packages.json"]) {
      const stored = read(halfDone, path);
      write(halfDone, path, stored.replace('"formatVersion":1', '"formatVersion":2'));
      await expect(run(), path).rejects.toMatchObject({ code: "STATE_TOO_NEW" });
      expect(read(halfDone, "events.jsonl"), path).toBe(journal);
      write(halfDone, path, stored);
    }
    expect(await run()).toMatchObject({ status: "passed" });
  });
});
