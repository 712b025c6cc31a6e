import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { EMPTY_SNAPSHOT } from "../core/journal/events.js";
import { namesIn } from "../system/files/tree.js";
import { SNAPSHOTS } from "../system/files/work-dir.js";
import { isGitSnapshot, SnapshotStore } from "./copies/store.js";

/** One file of an attempt. */
export interface SnapshotFile {
  /** Relative to `outputDir`, with forward slashes. */
  path: string;
  size: number;
  /** SHA-256, in hex. */
  digest: string;
  read: () => Promise<Uint8Array>;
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
