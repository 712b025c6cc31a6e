import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { EMPTY_SNAPSHOT } from "../core/journal/events.js";
import { mapFiles, namesIn } from "../system/files/tree.js";
import { SNAPSHOTS } from "../system/files/work-dir.js";
import { isGitSnapshot, SnapshotStore } from "./copies/store.js";
import type { Change } from "./git/trees.js";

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

/** Git's snapshots are loaded on demand, since the code that runs child processes is slow to import. */
export function loadGitWorkspace(): Promise<typeof import("./git-snapshots/index.js")> {
  return import("./git-snapshots/index.js");
}

/** It looks only for a .git, so that git is not started where there is no repository. */
export function mayBeInRepository(directory: string): boolean {
  const parent = dirname(directory);
  return existsSync(join(directory, ".git")) || (parent !== directory && mayBeInRepository(parent));
}

/** False for a snapshot that a caller's own `workspace` took. */
export function isOwnSnapshot(workDir: string, snapshot: string): boolean {
  if (snapshot === EMPTY_SNAPSHOT) return true;
  const storeDir = join(workDir, SNAPSHOTS);
  return isGitSnapshot(snapshot)
    ? namesIn(storeDir).length > 0
    : /^\w{64}$/.test(snapshot) && new SnapshotStore(storeDir).has(snapshot);
}

/** The regular files of a sprint's snapshot, of either kind. */
export async function filesOfSnapshot(workDir: string, snapshot: string): Promise<SnapshotFile[]> {
  const storeDir = resolve(workDir, SNAPSHOTS);
  if (isGitSnapshot(snapshot)) return (await loadGitWorkspace()).readGitSnapshot(storeDir, snapshot);
  const store = new SnapshotStore(storeDir);
  const files = (await store.manifest(snapshot)).filter((entry) => entry.kind === "file");
  return files.map(({ path, size, digest }) => ({ path, size, digest, read: () => store.read(digest) }));
}

/** Compares two snapshots of either kind, or two of a project's trees, commits or side refs. */
export async function diffSnapshots(workDir: string, before: string, after: string): Promise<SnapshotDiff> {
  const storeDir = resolve(workDir, SNAPSHOTS);
  const isCopy = after === EMPTY_SNAPSHOT || (existsSync(storeDir) && !isGitSnapshot(after));
  if (!isCopy) return (await loadGitWorkspace()).diffInGit(storeDir, [before, after]);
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
