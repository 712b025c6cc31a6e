import { chmodSync, mkdirSync, readlinkSync, type Stats, symlinkSync } from "node:fs";
import { join, posix } from "node:path";
import { errnoOf } from "../../core/errors.js";
import { isInNeverSaved, isNeverSaved } from "../../core/file-kinds.js";
import { EMPTY_SNAPSHOT } from "../../core/journal/events.js";
import type { ChangedFile, Reverting, Workspace } from "../../core/roles.js";
import { isFileOrLink } from "../../system/files/entry.js";
import { bytesOf, osPath, parentsOf, textOf } from "../../system/files/paths.js";
import {
  Access,
  ensureDirectory,
  isDenied,
  listTree,
  mapFiles,
  PERMISSIONS,
  removeTree,
  stampOf,
  statsOf,
  type TreeEntry,
} from "../../system/files/tree.js";
import { exportSnapshot } from "../git-snapshots/snapshot-repository.js";
import { digestOfFile, isGitSnapshot, type ManifestEntry, SnapshotStore } from "./store.js";

/** A file that changes twice within one tick of the disk's clock keeps its stamp, and some disks tick in whole seconds. */
function isOldEnoughToCache(ctimeMs: number): boolean {
  return Date.now() - ctimeMs > (ctimeMs % 1000 === 0 ? 2500 : 100);
}

/** Remembers the digests of files that have not changed since, so that a large tree is not read for every review. */
function digestCache(): (path: string, stats: Stats, signal?: AbortSignal) => Promise<string> {
  const known = new Map<string, { stamp: string; digest: string }>();
  return async (path, stats, signal) => {
    const cached = known.get(path);
    if (cached?.stamp === stampOf(stats)) return cached.digest;
    const canCache = isOldEnoughToCache(stats.ctimeMs);
    const digest = await digestOfFile(osPath(path), signal);
    if (canCache) known.set(path, { stamp: stampOf(stats), digest });
    return digest;
  };
}

const nameOf = ({ path }: { path: string }): string => posix.basename(path);
const targetOf = (root: string, path: string): string => textOf(readlinkSync(osPath(root, path), "buffer"));
const isSocketOrPipe = ({ stats }: TreeEntry): boolean => !isFileOrLink(stats) && !stats.isDirectory();

export interface CopyOptions {
  /** Stops a snapshot. */
  signal?: AbortSignal;
  /** Other programs may be using the directory, so a restore leaves their sockets and pipes. */
  isShared?: boolean;
}

/** The workspace outside a repository: copies of files, directories and symlinks, with their permissions. */
export function copyWorkspace(storeDir: string, { signal, isShared }: CopyOptions = {}): Required<Workspace> {
  const store = new SnapshotStore(storeDir);
  const digestOf = digestCache();
  let prepared: Promise<void> | undefined;

  async function save(root: string, entry: TreeEntry): Promise<ManifestEntry[]> {
    signal?.throwIfAborted();
    const { path, stats } = entry;
    const mode = stats.mode & PERMISSIONS;
    if (isSocketOrPipe(entry)) return [];
    if (entry.isClosed) return [{ path, kind: "unreadable" }];
    if (stats.isDirectory()) return [{ path, kind: "directory", mode }];
    try {
      if (stats.isSymbolicLink()) return [{ path, kind: "link", target: targetOf(root, path) }];
      const found = await digestOf(join(root, path), stats, signal);
      const digest = store.has(found) ? found : await store.addFile(osPath(root, path));
      return [{ path, kind: "file", digest, size: stats.size, mode }];
    } catch (error) {
      if (errnoOf(error) === "ENOENT" && !statsOf(root, path)) return [];
      if (isDenied(error) && (error as NodeJS.ErrnoException).syscall === "open") return [{ path, kind: "unreadable" }];
      throw error;
    }
  }

  async function matches(root: string, { path, stats }: TreeEntry, saved?: ManifestEntry): Promise<boolean> {
    if (saved?.kind === "directory") return stats.isDirectory();
    if (saved?.kind === "link") return stats.isSymbolicLink() && targetOf(root, path) === saved.target;
    if (saved?.kind !== "file") return saved !== undefined;
    if (!stats.isFile() || (stats.mode & PERMISSIONS) !== saved.mode) return false;
    // A file that has vanished or cannot be read counts as different.
    return (await digestOf(join(root, path), stats).catch(() => undefined)) === saved.digest;
  }

  async function entriesOf(snapshot: string): Promise<Map<string, ManifestEntry>> {
    // Version 0.1 saved .git too, and putting that back would erase every commit made since.
    const manifest = (await store.manifest(snapshot)).filter(({ path }) => !isInNeverSaved(path));
    return new Map(manifest.map((entry) => [entry.path, entry]));
  }

  /** The entries that hold something which none of the snapshots does. */
  async function unsaved(root: string, entries: TreeEntry[], snapshots: readonly string[]): Promise<TreeEntry[]> {
    let left = entries.filter((entry) =>
      entry.stats.isDirectory() ? entry.isClosed || isNeverSaved(nameOf(entry)) : !isSocketOrPipe(entry),
    );
    for (const snapshot of snapshots) {
      if (left.length === 0) break;
      const saved = await entriesOf(snapshot);
      const isSaved = await mapFiles(left, async (entry) => {
        const version = saved.get(entry.path);
        return version?.kind !== "unreadable" && matches(root, entry, version);
      });
      left = left.filter((_, index) => !isSaved[index]);
    }
    return left;
  }

  async function write(root: string, entries: ManifestEntry[]): Promise<void> {
    for (const entry of entries) {
      if (entry.kind === "directory") mkdirSync(osPath(root, entry.path));
      if (entry.kind === "link") symlinkSync(bytesOf(entry.target), osPath(root, entry.path));
    }
    const files = entries.filter((entry) => entry.kind === "file");
    await mapFiles(files, ({ digest, path }) => store.copyTo(digest, osPath(root, path)));
    for (const { path, mode } of files) chmodSync(osPath(root, path), mode);
  }

  async function revert(snapshot: string, root: string, reverting?: Reverting): Promise<ChangedFile[]> {
    const wanted = await entriesOf(snapshot);
    ensureDirectory(root);
    const access = new Access("write");
    let missing: ManifestEntry[];
    let wrong: TreeEntry[];
    const modes = new Map<string, number>();
    try {
      const tree = listTree(root, { access });
      const isRight = await mapFiles(tree, async (entry) => {
        if (isNeverSaved(nameOf(entry))) return parentsOf(entry.path).every((parent) => wanted.has(parent));
        if (!wanted.has(entry.path)) return Boolean(isShared) && isSocketOrPipe(entry);
        return matches(root, entry, wanted.get(entry.path));
      });
      for (const { path, stats } of tree.filter((_, index) => isRight[index])) modes.set(path, stats.mode);
      missing = [...wanted.values()].filter(({ path, kind }) => !modes.has(path) && kind !== "unreadable");
      // The store is verified first, so that damage is found before anything is removed.
      await mapFiles(missing, async (entry) => entry.kind === "file" && store.verify(entry.digest));

      wrong = tree.filter((_, index) => !isRight[index]);
      const wrongPaths = new Set(wrong.map(({ path }) => path));
      const topOf = ({ path }: TreeEntry) => parentsOf(path).find((parent) => wrongPaths.has(parent)) ?? path;
      const toKeep = new Set((reverting ? await unsaved(root, wrong, reverting.saved) : []).map(topOf));
      if (toKeep.size > 0) await reverting?.setAside([...toKeep]);
      // A wrong file is removed and not written into, because its name may now be a link to something outside.
      for (const top of new Set(wrong.map(topOf))) if (!toKeep.has(top)) await removeTree(join(root, top));
      await write(root, missing);
    } finally {
      access.revoke();
    }
    for (const entry of [...wanted.values()].reverse()) {
      const isRight = entry.kind !== "directory" || ((modes.get(entry.path) ?? 0) & PERMISSIONS) === entry.mode;
      if (!isRight) chmodSync(osPath(root, entry.path), entry.mode);
    }
    const added = wrong.filter(({ path, stats }) => stats.isFile() && !wanted.has(path));
    return [
      ...missing.filter(({ kind }) => kind !== "directory").map(({ path }) => ({ path })),
      ...added.map(({ path }) => ({ path, isNew: true })),
    ];
  }

  return {
    snapshot: async (root) => {
      const access = new Access("read");
      try {
        const tree = listTree(root, { access }).filter((entry) => !isNeverSaved(nameOf(entry)));
        if (tree.length === 0) return EMPTY_SNAPSHOT;
        prepared ??= store.prepare();
        await prepared;
        return await store.addJson((await mapFiles(tree, (entry) => save(root, entry))).flat());
      } finally {
        access.revoke();
      }
    },
    restore: async (snapshot, root) => {
      if (isGitSnapshot(snapshot)) await exportSnapshot(storeDir, snapshot, root);
      else await revert(snapshot, root);
    },
    revert,
  };
}
