import { chmodSync, lstatSync, mkdirSync, readlinkSync, rmSync, type Stats, symlinkSync } from "node:fs";
import { join } from "node:path";
import pMap from "p-map";
import type { Workspace } from "../roles.js";
import { PRIVATE_DIRECTORY } from "../workdir/layout.js";
import { digestOfFile, EMPTY_SNAPSHOT, type ManifestEntry, SnapshotStore } from "./store.js";
import { listTree, type TreeEntry } from "./tree.js";

const concurrency = 8;
const PERMISSIONS = 0o777;
// A file this fresh could change again within one tick of a coarse file-system clock, and look the same.
const SETTLED_AFTER_MS = 2500;

/** Remembers the digests of files that have not changed since, so that a large tree is not read for every review. */
function digestCache(): (path: string, stats: Stats) => Promise<string> {
  const known = new Map<string, { stamp: string; digest: string }>();
  return async (path, { ino, size, mtimeMs, ctimeMs }) => {
    const stamp = `${ino} ${size} ${mtimeMs} ${ctimeMs}`;
    const cached = known.get(path);
    if (cached?.stamp === stamp) return cached.digest;
    const settled = Date.now() - ctimeMs > SETTLED_AFTER_MS;
    const digest = await digestOfFile(path);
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

/** The default workspace: copies of files, directories and symlinks, with their permissions. */
export function copyWorkspace(storeDir: string): Workspace {
  const store = new SnapshotStore(storeDir);
  const digestOf = digestCache();
  let prepared: Promise<void> | undefined;

  async function save(root: string, { path, stats }: TreeEntry): Promise<ManifestEntry[]> {
    const mode = stats.mode & PERMISSIONS;
    const source = join(root, path);
    if (stats.isDirectory()) return [{ path, kind: "directory", mode }];
    if (stats.isSymbolicLink()) return [{ path, kind: "link", target: readlinkSync(source) }];
    // A socket or a pipe holds no work.
    if (!stats.isFile()) return [];
    const digest = await digestOf(source, stats);
    return [
      { path, kind: "file", digest: store.has(digest) ? digest : await store.addFile(source), size: stats.size, mode },
    ];
  }

  async function matches(
    root: string,
    { path, stats }: TreeEntry,
    wanted: ManifestEntry | undefined,
  ): Promise<boolean> {
    if (wanted?.kind === "directory") return stats.isDirectory();
    if (wanted?.kind === "link") return stats.isSymbolicLink() && readlinkSync(join(root, path)) === wanted.target;
    if (!wanted || !stats.isFile() || (stats.mode & PERMISSIONS) !== wanted.mode) return false;
    return (await digestOf(join(root, path), stats)) === wanted.digest;
  }

  return {
    snapshot: async (root) => {
      const tree = listTree(root);
      if (tree.length === 0) return EMPTY_SNAPSHOT;
      prepared ??= store.prepare();
      await prepared;
      const entries = await pMap(tree, (entry) => save(root, entry), { concurrency });
      return store.addManifest(entries.flat());
    },

    restore: async (snapshot, root) => {
      const manifest = await store.manifest(snapshot);
      ensureDirectory(root);
      const tree = listTree(root, true);
      if (tree.length + manifest.length === 0) return;

      const wanted = new Map(manifest.map((entry) => [entry.path, entry]));
      const isRight = await pMap(tree, (entry) => matches(root, entry, wanted.get(entry.path)), { concurrency });
      const kept = new Set(tree.filter((_, index) => isRight[index]).map(({ path }) => path));
      const missing = manifest.filter(({ path }) => !kept.has(path));
      const files = missing.filter((entry) => entry.kind === "file");
      // Before anything is removed, so that a damaged store costs no more than it has already.
      await pMap(files, ({ digest }) => store.verify(digest), { concurrency });

      // Removed and made anew, never written into: the name may now be a link to something outside.
      for (const { path } of tree) if (!kept.has(path)) rmSync(join(root, path), { recursive: true, force: true });
      for (const entry of missing) {
        if (entry.kind === "directory") mkdirSync(join(root, entry.path));
        if (entry.kind === "link") symlinkSync(entry.target, join(root, entry.path));
      }
      await pMap(files, ({ digest, path }) => store.copyTo(digest, join(root, path)), { concurrency });
      const directories = manifest.filter((entry) => entry.kind === "directory").reverse();
      for (const { path, mode } of [...files, ...directories]) chmodSync(join(root, path), mode);
    },
  };
}
