import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { HarnessError } from "../core/errors.js";
import { sha256 } from "../core/fingerprint.js";
import { EMPTY_SNAPSHOT } from "../core/journal/events.js";
import { mapFiles, namesIn } from "../system/files/tree.js";
import { SNAPSHOTS } from "../system/files/work-dir.js";
import { isGitSnapshot, SnapshotStore } from "./copies/store.js";
import { Git, nulSplit } from "./git/git.js";
import { contentsOf } from "./git/patches.js";
import { type Change, changesBetween, readBlobs, sizesOf } from "./git/trees.js";
import { SnapshotRepository, treeOf } from "./git-snapshots/snapshot-repository.js";

/** An object's id, or one of a project's side refs. */
const GIT_ID = /^([0-9a-f]{40}([0-9a-f]{24})?|refs\/harness-kit\/\S+)$/;

/** One file of an attempt. */
export interface SnapshotFile {
  /** Relative to `outputDir`, with forward slashes. */
  path: string;
  size: number;
  /** SHA-256, in hex. */
  digest: string;
  read: () => Promise<Uint8Array>;
}

/** The files that differ between two snapshots, in the order of their paths. */
export interface SnapshotDiff {
  changes: Change[];
  /** The contents on both sides of some changes, by blob. A submodule, or a file over `maxBytes`, has none. */
  read: (changes: readonly Change[], maxBytes: number) => Promise<Map<string, Uint8Array>>;
}

/** False for a snapshot that a caller's own `workspace` took. */
export function isOwnSnapshot(workDir: string, snapshot: string): boolean {
  if (snapshot === EMPTY_SNAPSHOT) return true;
  const storeDir = join(workDir, SNAPSHOTS);
  return isGitSnapshot(snapshot)
    ? namesIn(storeDir).length > 0
    : /^\w{64}$/.test(snapshot) && new SnapshotStore(storeDir).has(snapshot);
}

/** It reads every file once, for its digest. */
async function readGitSnapshot(storeDir: string, snapshot: string): Promise<SnapshotFile[]> {
  const git = new SnapshotRepository(storeDir).reader();
  const rows = await git.ask(["ls-tree", "-r", "-z", treeOf(snapshot)]);
  if (rows === undefined) {
    throw new HarnessError("STATE_DAMAGED", `${git.gitDir} has no snapshot ${snapshot}; put it back from a backup.`);
  }
  const files = nulSplit(rows).flatMap((row) => {
    const [, blob, path] = /^100\d+ blob (\w+)\t(.*)$/s.exec(row) ?? [];
    return blob && path ? { blob, path } : [];
  });
  const sizes = await sizesOf(git, files);
  const digests = new Map<string, string>();
  for await (const [blob, bytes] of readBlobs(git, sizes)) digests.set(blob, sha256(bytes));
  return files.map(({ blob, path }) => ({
    path,
    size: sizes.get(blob) as number,
    digest: digests.get(blob) as string,
    read: () => git.read(["cat-file", "blob", blob]),
  }));
}

/** The regular files of a sprint's snapshot, of either kind. */
export async function filesOfSnapshot(workDir: string, snapshot: string): Promise<SnapshotFile[]> {
  const storeDir = resolve(workDir, SNAPSHOTS);
  if (isGitSnapshot(snapshot)) return readGitSnapshot(storeDir, snapshot);
  const store = new SnapshotStore(storeDir);
  const files = (await store.manifest(snapshot)).filter((entry) => entry.kind === "file");
  return files.map(({ path, size, digest }) => ({ path, size, digest, read: () => store.read(digest) }));
}

/** A sprint in a repository has one of its own. A project's trees are in the git directory around its sprints. */
async function diffInGit(storeDir: string, ...ids: [string, string]): Promise<SnapshotDiff> {
  const isOwn = ids.every(isGitSnapshot);
  if (!isOwn && !ids.every((id) => GIT_ID.test(id))) throw new Error("their workspace is not one that can be read");
  const git = isOwn ? new SnapshotRepository(storeDir).reader() : new Git(dirname(storeDir), "");
  const [before, after] = isOwn ? [treeOf(ids[0]), treeOf(ids[1])] : ids;
  const changes = await changesBetween(git, before, after).catch((cause) => {
    throw new Error("git does not have them, or cannot be run", { cause });
  });
  return { changes, read: (chosen, maxBytes) => contentsOf(git, chosen, maxBytes) };
}

/** Compares two snapshots of either kind, or two of a project's trees, commits or side refs. */
export async function diffSnapshots(workDir: string, before: string, after: string): Promise<SnapshotDiff> {
  const storeDir = resolve(workDir, SNAPSHOTS);
  const isCopy = after === EMPTY_SNAPSHOT || (existsSync(storeDir) && !isGitSnapshot(after));
  if (!isCopy) return diffInGit(storeDir, before, after);
  const sides = await Promise.all([filesOfSnapshot(workDir, before), filesOfSnapshot(workDir, after)]);
  const [old, now] = sides.map((files) => new Map(files.map(({ path, digest }) => [path, { mode: "", blob: digest }])));
  const paths = [...new Set(sides.flat().map(({ path }) => path))].sort();
  const all = paths.map((path) => ({ path, before: old?.get(path), after: now?.get(path) }));
  return {
    changes: all.filter((change) => change.before?.blob !== change.after?.blob),
    read: async (changes, maxBytes) => {
      const chosen = new Set(changes.map(({ path }) => path));
      const files = sides.flat().filter(({ path, size }) => chosen.has(path) && size <= maxBytes);
      return new Map(await mapFiles(files, async (file) => [file.digest, await file.read()] as const));
    },
  };
}
