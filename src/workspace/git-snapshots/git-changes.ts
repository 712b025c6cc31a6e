import { join } from "node:path";
import { SNAPSHOTS } from "../../system/files/work-dir.js";
import type { ProcessOptions } from "../../system/process/run-process.js";
import { isGitSnapshot } from "../copies/store.js";

/** An object's id, or one of a project's side refs. */
const GIT_ID = /^([0-9a-f]{40}([0-9a-f]{24})?|refs\/harness-kit\/\S+)$/;
const MAX_BYTES = 8_000_000;
const TIMEOUT_MS = 2000;

/** One file's part of a patch. It has no lines if it is not text, or only its mode changed. */
interface FilePatch {
  name: string;
  lines: string[];
}

function filePatchOf(text: string): FilePatch {
  const [paths = "", ...rest] = text.replace(/\n$/, "").split("\n");
  const change = rest[0]?.match(/^(new|deleted) /)?.[1];
  const firstHunk = rest.findIndex((line) => line.startsWith("@@"));
  const lines = firstHunk === -1 ? [] : rest.slice(firstHunk);
  return {
    // The header names the file twice.
    name: paths.slice(0, (paths.length - 1) / 2) + (change ? ` (${change})` : ""),
    lines: lines.map((line) => line.replace(/^@@ \S+ \+(\d+).*/s, "@@ line $1")),
  };
}

/** A sprint in a repository has one of its own. A project's trees are in the git directory around `workDir`. */
async function placeOf(
  workDir: string,
  snapshots: string[],
): Promise<{ trees: string[]; env?: ProcessOptions["env"] }> {
  if (snapshots.every((snapshot) => GIT_ID.test(snapshot))) return { trees: snapshots };
  if (!snapshots.every(isGitSnapshot)) throw new Error("their workspace is not one that the report can read");
  const { SnapshotRepository, treeOf } = await import("./snapshot-repository.js");
  const git = new SnapshotRepository(join(workDir, SNAPSHOTS)).reader();
  return { trees: snapshots.map(treeOf), env: { ...git.environment, GIT_DIR: git.gitDir } };
}

/** The patches between two snapshots, commits or side refs, for a report. One short call to git compares all the files. */
export async function gitChanges(workDir: string, before: string, after: string): Promise<FilePatch[]> {
  const { trees, env } = await placeOf(workDir, [before, after]);
  const { runProcess } = await import("../../system/process/run-process.js");
  const options = ["--patch", "--no-prefix", "--no-renames", "--no-ext-diff", "--no-textconv"];
  const args = ["-c", "core.quotePath=false", "diff-tree", ...options, ...trees];
  const outcome = await runProcess({
    command: "git",
    args,
    cwd: workDir,
    env,
    timeoutMs: TIMEOUT_MS,
    maxOutputBytes: MAX_BYTES,
  });
  if (outcome.kind === "timed-out" || outcome.truncated.stdout) throw new Error("too much changed");
  if (outcome.kind !== "exited" || outcome.exitCode !== 0) throw new Error("git does not have them, or cannot be run");
  return outcome.stdout
    .split(/(?:^|\n)diff --git /)
    .slice(1)
    .map(filePatchOf);
}
