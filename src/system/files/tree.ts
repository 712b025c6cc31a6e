import {
  chmodSync,
  constants,
  type Dirent,
  lstatSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  rmSync,
  type Stats,
  symlinkSync,
  utimesSync,
} from "node:fs";
import { copyFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { errnoOf } from "../../core/errors.js";
import { isNeverSaved } from "../../core/file-kinds.js";
import { mapAll } from "../../core/lists.js";
import { syncFile } from "./durable.js";
import { osPath, textOf } from "./paths.js";
import { PRIVATE_DIRECTORY } from "./work-dir.js";

export interface TreeEntry {
  /** Relative, with forward slashes, in the form of `textOf`. */
  path: string;
  stats: Stats;
  /** A directory that we may not look into. */
  isClosed?: boolean;
}

export const PERMISSIONS = 0o777;
const OWNER_ALL = 0o700;
const OWNER_READ = 0o400;
const CONCURRENCY = 8;

export const isDenied = (error: unknown): boolean => errnoOf(error) === "EACCES" || errnoOf(error) === "EPERM";

/** Changes once a file has been written to or replaced. */
export const stampOf = ({ ino, size, mtimeMs, ctimeMs }: Stats): string => `${ino} ${size} ${mtimeMs} ${ctimeMs}`;

/** Undefined if nothing is there, also where a directory on the way is now a file. */
export function statsOf(...path: string[]): Stats | undefined {
  try {
    return lstatSync(osPath(...path), { throwIfNoEntry: false });
  } catch (error) {
    if (errnoOf(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

/** Unlike `existsSync`, it is true of a dangling link. */
export function isThere(path: string): boolean {
  try {
    return lstatSync(osPath(path)) !== undefined;
  } catch {
    return false;
  }
}

/** Empty if the directory does not exist. */
export function namesIn(directory: string): string[] {
  try {
    return readdirSync(directory);
  } catch (error) {
    if (errnoOf(error) === "ENOENT") return [];
    throw error;
  }
}

/** Like `namesIn`, but sorted, and safe for names that are not UTF-8. */
export function entriesIn(...path: string[]): string[] {
  try {
    return readdirSync(osPath(...path), "buffer")
      .map(textOf)
      .sort();
  } catch (error) {
    if (errnoOf(error) === "ENOENT" || errnoOf(error) === "ENOTDIR") return [];
    throw error;
  }
}

/** A directory's entries by name. The list is empty if the directory is gone or is another user's. */
export function direntsIn(root: string, directory: string): [name: string, entry: Pick<Dirent, "isDirectory">][] {
  try {
    const plain = readdirSync(osPath(root, directory), { withFileTypes: true });
    // Reading names as bytes takes much longer, and only one that is not UTF-8 needs it.
    if (!plain.some(({ name }) => name.includes("\ufffd"))) return plain.map((entry) => [entry.name, entry]);
    const entries = readdirSync(osPath(root, directory), { withFileTypes: true, encoding: "buffer" });
    return entries.map((entry) => [textOf(entry.name), entry]);
  } catch (error) {
    if (isDenied(error) || errnoOf(error) === "ENOENT" || errnoOf(error) === "ENOTDIR") return [];
    throw error;
  }
}

/** Windows ignores a trailing dot or space, and also knows the directory by a short name. */
export const isGitName = (name: string): boolean => /^(\.git|git~1)[. ]*$/i.test(name);

/** The files, links and `.git` entries below a directory, outside node_modules. It is quicker than `listTree`. */
export function listEntries(root: string, below = ""): string[] {
  return direntsIn(root, below).flatMap(([name, entry]) => {
    const path = below ? `${below}/${name}` : name;
    if (name === "node_modules") return [];
    return entry.isDirectory() && !isGitName(name) ? listEntries(root, path) : path;
  });
}

/** Makes `path` a real directory. A symlink in its place is removed, not followed. */
export function ensureDirectory(path: string): void {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (stats?.isDirectory()) return;
  if (stats) rmSync(path);
  mkdirSync(path, { recursive: true, mode: PRIVATE_DIRECTORY });
}

/** Unlocks the user's own files that a generator has locked, and locks them again on `revoke`. */
export class Access {
  readonly #directoryRights: number;
  readonly #original = new Map<string, Stats>();

  constructor(need: "read" | "write") {
    this.#directoryRights = need === "write" ? OWNER_ALL : 0o500;
  }

  grant(path: string, stats: Stats): void {
    const rights = stats.isDirectory() ? this.#directoryRights : stats.isFile() ? OWNER_READ : 0;
    const user = process.geteuid?.();
    if ((stats.mode & rights) === rights || user === 0 || (user !== undefined && user !== stats.uid)) return;
    chmodSync(osPath(path), stats.mode | rights);
    this.#original.set(path, stats);
  }

  /** A file that has been moved or replaced since `grant` is left as it is. */
  revoke(): void {
    for (const [path, { ino, mode }] of [...this.#original].reverse()) {
      if (statsOf(path)?.ino === ino) chmodSync(osPath(path), mode);
    }
    this.#original.clear();
  }
}

export interface Listing {
  /** A directory in `root`, to list in its place. Paths stay relative to `root`. */
  below?: string;
  access?: Access;
  /** Entries of these names are listed, and not entered. Default: `isNeverSaved`. */
  stopsAt?: (name: string) => boolean;
}

/** Everything below `root`, each directory before its contents. Symlinks are never followed, `root` included. */
export function listTree(root: string, { below = "", access, stopsAt = isNeverSaved }: Listing = {}): TreeEntry[] {
  const entries: TreeEntry[] = [];
  const visit = (directory: string): void => {
    for (const name of entriesIn(root, directory)) {
      const path = directory ? `${directory}/${name}` : name;
      const stats = statsOf(root, path);
      if (!stats) continue;
      const entry: TreeEntry = { path, stats };
      entries.push(entry);
      if (stopsAt(name)) continue;
      access?.grant(join(root, path), stats);
      try {
        if (stats.isDirectory()) visit(path);
      } catch (error) {
        if (!isDenied(error)) throw error;
        entry.isClosed = true;
      }
    }
  };
  const stats = statsOf(root, below);
  if (!stats?.isDirectory()) return [];
  access?.grant(join(root, below), stats);
  visit(below);
  return entries;
}

/** Maps a few items at a time. After a failure none is left to write once the lock is released. */
export async function mapFiles<T, R>(items: readonly T[], each: (item: T) => Promise<R>): Promise<R[]> {
  return items.length === 0 ? [] : mapAll(items, CONCURRENCY, each);
}

/**
 * Copies a file, a link or a whole directory to a new path. Sockets and pipes hold no work, and are left out.
 * Resolves to false if something had to be left out because it is another user's.
 */
export async function copyTree(from: string, to: string, { sync = false } = {}): Promise<boolean> {
  const top = statsOf(from);
  if (!top) return true;
  const access = new Access("read");
  try {
    access.grant(from, top);
    const entries: TreeEntry[] = [{ path: "", stats: top }, ...listTree(from, { access, stopsAt: () => false })];
    const directories = entries.filter(({ stats }) => stats.isDirectory());
    for (const { path } of directories) mkdirSync(osPath(to, path), { mode: OWNER_ALL });
    const copied = await mapFiles(entries, async ({ path, stats, isClosed }) => {
      const [source, copy] = [osPath(from, path), osPath(to, path)];
      try {
        if (stats.isSymbolicLink()) symlinkSync(readlinkSync(source, "buffer"), copy);
        if (!stats.isFile()) return !isClosed;
        await copyFile(source, copy, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
        utimesSync(copy, stats.atime, stats.mtime);
        if (sync) await syncFile(copy).catch((error) => isDenied(error) || Promise.reject(error));
        chmodSync(copy, stats.mode & PERMISSIONS);
        return true;
      } catch (error) {
        if (errnoOf(error) !== "ENOENT" && !isDenied(error)) throw error;
        return !isDenied(error);
      }
    });
    for (const { path, stats } of directories.reverse()) chmodSync(osPath(to, path), stats.mode & PERMISSIONS);
    return copied.every(Boolean);
  } finally {
    access.revoke();
  }
}

/** Removes a file or a directory, with any read-only directories in it. Symlinks are not followed. */
export async function removeTree(path: string): Promise<void> {
  listTree(path, { access: new Access("write"), stopsAt: () => false });
  await rm(osPath(path), { recursive: true, force: true, maxRetries: 3 });
}
