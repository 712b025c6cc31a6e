import { chmodSync, lstatSync, mkdirSync, readlinkSync, rmSync, type Stats, symlinkSync } from "node:fs";
import { join } from "node:path";
import pMap from "p-map";
import { errnoOf } from "../errors.js";
import type { Workspace } from "../roles.js";
import { PRIVATE_DIRECTORY } from "../workdir/layout.js";
import { digestOfFile, EMPTY_SNAPSHOT, type ManifestEntry, SnapshotStore } from "./store.js";
import { listTree, type TreeEntry } from "./tree.js";

const concurrency = 8;
const PERMISSIONS = 0o777;

/** A fresh file could change again within one tick of the file system's clock, and look the same. Some tick in seconds. */
function isSettled(ctimeMs: number): boolean {
  return Date.now() - ctimeMs > (ctimeMs % 1000 === 0 ? 2500 : 100);
}

/** Starts nothing after a failure, and waits for what has started, so that nothing is written once the lock is gone. */
async function mapFiles<T, R>(items: T[], each: (item: T) => Promise<R>): Promise<R[]> {
  const failures: unknown[] = [];
  const attempt = (item: T) => (failures.length > 0 ? undefined : each(item).catch((error) => failures.push(error)));
  const results = await pMap(items, attempt, { concurrency });
  if (failures.length > 0) throw failures[0];
  return results as R[];
}

/** Remembers the digests of files that have not changed since, so that a large tree is not read for every review. */
function digestCache(): (path: string, stats: Stats, signal?: AbortSignal) => Promise<string> {
  const known = new Map<string, { stamp: string; digest: string }>();
  return async (path, { ino, size, mtimeMs, ctimeMs }, signal) => {
    const stamp = `${ino} ${size} ${mtimeMs} ${ctimeMs}`;
    const cached = known.get(path);
    if (cached?.stamp === stamp) return cached.digest;
    const settled = isSettled(ctimeMs);
    const digest = await digestOfFile(path, signal);
    if (settled) known.set(path, { stamp, digest });
    return digest;
  };
}

/** Makes `path` a real directory. A symlink in its place is removed, not followed. */
export function ensureDirectory(path: string): void {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (stats?.isDirectory()) return;
  if (stats) rmSync(path);
  mkdirSync(path, { recursive: true, mode: PRIVATE_DIRECTORY });
}

/** The default workspace: copies of files, directories and symlinks, with their permissions. `signal` stops a snapshot. */
export function copyWorkspace(storeDir: string, signal?: AbortSignal): Workspace {
  const store = new SnapshotStore(storeDir);
  const digestOf = digestCache();
  let prepared: Promise<void> | undefined;

  async function save(root: string, { path, stats }: TreeEntry): Promise<ManifestEntry[]> {
    signal?.throwIfAborted();
    const mode = stats.mode & PERMISSIONS;
    const source = join(root, path);
    if (stats.isDirectory()) return [{ path, kind: "directory", mode }];
    if (stats.isSymbolicLink()) return [{ path, kind: "link", target: readlinkSync(source) }];
    // A socket or a pipe holds no work.
    if (!stats.isFile()) return [];
    const digest = await digestOf(source, stats, signal);
    return [
      { path, kind: "file", digest: store.has(digest) ? digest : await store.addFile(source), size: stats.size, mode },
    ];
  }

  async function saveUnlessGone(root: string, entry: TreeEntry): Promise<ManifestEntry[]> {
    try {
      return await save(root, entry);
    } catch (error) {
      if (errnoOf(error) === "ENOENT" && !lstatSync(join(root, entry.path), { throwIfNoEntry: false })) return [];
      throw error;
    }
  }

  async function matches(
    root: string,
    { path, stats }: TreeEntry,
    wanted: ManifestEntry | undefined,
  ): Promise<boolean> {
    if (wanted?.kind === "directory") return stats.isDirectory();
    if (wanted?.kind === "link") return stats.isSymbolicLink() && readlinkSync(join(root, path)) === wanted.target;
    if (!wanted || !stats.isFile() || (stats.mode & PERMISSIONS) !== wanted.mode) return false;
    // One that has vanished or cannot be read is replaced like any other that differs.
    return (await digestOf(join(root, path), stats).catch(() => undefined)) === wanted.digest;
  }

  return {
    snapshot: async (root) => {
      const tree = listTree(root);
      if (tree.length === 0) return EMPTY_SNAPSHOT;
      prepared ??= store.prepare();
      await prepared;
      const entries = await mapFiles(tree, (entry) => saveUnlessGone(root, entry));
      return store.addManifest(entries.flat());
    },

    restore: async (snapshot, root) => {
      const manifest = await store.manifest(snapshot);
      ensureDirectory(root);
      const tree = listTree(root, true);
      if (tree.length + manifest.length === 0) return;

      const wanted = new Map(manifest.map((entry) => [entry.path, entry]));
      const isRight = await mapFiles(tree, (entry) => matches(root, entry, wanted.get(entry.path)));
      const kept = new Set(tree.filter((_, index) => isRight[index]).map(({ path }) => path));
      const missing = manifest.filter(({ path }) => !kept.has(path));
      const files = missing.filter((entry) => entry.kind === "file");
      // Before anything is removed, so that a damaged store costs no more than it has already.
      await mapFiles(files, ({ digest }) => store.verify(digest));

      // Removed and made anew, never written into: the name may now be a link to something outside.
      for (const { path } of tree) if (!kept.has(path)) rmSync(join(root, path), { recursive: true, force: true });
      for (const entry of missing) {
        if (entry.kind === "directory") mkdirSync(join(root, entry.path));
        if (entry.kind === "link") symlinkSync(entry.target, join(root, entry.path));
      }
      await mapFiles(files, ({ digest, path }) => store.copyTo(digest, join(root, path)));
      const directories = manifest.filter((entry) => entry.kind === "directory").reverse();
      for (const { path, mode } of [...files, ...directories]) chmodSync(join(root, path), mode);
    },
  };
}
