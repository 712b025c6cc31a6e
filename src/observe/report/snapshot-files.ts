import { existsSync } from "node:fs";
import { join } from "node:path";
import { readSnapshot, type SnapshotFile } from "../../core/read-sprint.js";
import { EMPTY_SNAPSHOT } from "../../core/snapshots/store.js";
import { SNAPSHOTS } from "../../core/workdir/layout.js";

const GIT_ID = /^[0-9a-f]{40}([0-9a-f]{24})?$/;
const TREE_ENTRY = /^\d+ blob (\w+) +(\d+)\t(.+)$/s;
const UNKNOWN = "they were saved by a workspace that the report cannot read";

async function git(cwd: string, ...args: string[]): Promise<string> {
  const { runProcess } = await import("../../process/run-process.js");
  const outcome = await runProcess({ command: "git", args, cwd, timeoutMs: 10_000, maxOutputBytes: Infinity });
  if (outcome.kind !== "exited" || outcome.exitCode !== 0) throw new Error("git no longer has them, or cannot be run");
  return outcome.stdout;
}

/** The files of an attempt: copies in the work directory or, in a project, a tree in the git directory around it. */
export async function snapshotFiles(workDir: string, snapshot: string): Promise<SnapshotFile[]> {
  if (snapshot === EMPTY_SNAPSHOT || existsSync(join(workDir, SNAPSHOTS))) return readSnapshot(workDir, snapshot);
  if (!GIT_ID.test(snapshot)) throw new Error(UNKNOWN);
  const entries = (await git(workDir, "ls-tree", "-r", "-l", "-z", "--full-tree", snapshot)).split("\0");
  return entries.flatMap((entry) => {
    const [, digest, size, path] = TREE_ENTRY.exec(entry) ?? [];
    if (!digest || !path) return [];
    return {
      path,
      digest,
      size: Number(size),
      read: async () => Buffer.from(await git(workDir, "cat-file", "blob", digest)),
    };
  });
}
