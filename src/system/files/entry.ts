import {
  accessSync,
  chmodSync,
  constants,
  mkdirSync,
  readFileSync,
  readlinkSync,
  type Stats,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { osPath, parentsOf } from "./paths.js";
import { Access, isDenied, listTree, PERMISSIONS, removeTree, statsOf, type TreeEntry } from "./tree.js";

/** A file, or a symlink with its target as `bytes`. */
export interface Entry {
  bytes: Buffer;
  mode: number;
  isLink: boolean;
}

/** Moves paths out of the way, to where they are kept. */
export type TakeAway = (paths: string[]) => Promise<void>;

/**
 * The stats of a path, or undefined if nothing is there that we may see. It follows no link on the way, since one may
 * lead out of the work, and it unlocks the path and the directories above it.
 */
export function reach(root: string, path: string, access: Access = new Access("write")): Stats | undefined {
  try {
    let stats: Stats | undefined;
    for (const step of [...parentsOf(path), path]) {
      if (stats && !stats.isDirectory()) return undefined;
      stats = statsOf(root, step);
      if (!stats) return undefined;
      access.grant(join(root, step), stats);
    }
    return stats;
  } catch (error) {
    if (isDenied(error)) return undefined;
    throw error;
  }
}

export const isFileOrLink = (stats: Stats | undefined): boolean =>
  !!stats && (stats.isFile() || stats.isSymbolicLink());

/** False only for what belongs to another user. */
export function isReadable(root: string, { path, stats, isClosed }: TreeEntry): boolean {
  try {
    if (stats.isFile()) accessSync(osPath(root, path), constants.R_OK);
    return !isClosed;
  } catch (error) {
    return !isDenied(error);
  }
}

export function readEntry(root: string, path: string, stats: Stats | undefined = reach(root, path)): Entry | undefined {
  if (stats?.isSymbolicLink()) return { bytes: readlinkSync(osPath(root, path), "buffer"), mode: 0, isLink: true };
  if (!stats?.isFile()) return undefined;
  return { bytes: readFileSync(osPath(root, path)), mode: stats.mode & PERMISSIONS, isLink: false };
}

export function isSame(a: Entry | undefined, b: Entry | undefined): boolean {
  if (!a || !b) return a === b;
  return a.isLink === b.isLink && (a.mode & 0o100) === (b.mode & 0o100) && a.bytes.equals(b.bytes);
}

/** What stands at each path, or stands where one of its directories should. */
export function inTheWayOf(root: string, paths: Iterable<string>): string[] {
  const blockers = [...paths].flatMap((path) => {
    const blocker = parentsOf(path).find((parent) => reach(root, parent)?.isDirectory() === false);
    return blocker ?? (reach(root, path) ? path : []);
  });
  return [...new Set(blockers)];
}

/** Makes each path hold its entry, or nothing. No file is written over. */
export async function putEntries(
  root: string,
  entries: ReadonlyMap<string, Entry | undefined>,
  takeAway: TakeAway,
): Promise<void> {
  const blockers = inTheWayOf(root, entries.keys());
  if (blockers.length > 0) await takeAway(blockers);
  for (const [path, entry] of entries) {
    if (!entry) continue;
    const file = osPath(root, path);
    mkdirSync(osPath(root, dirname(path)), { recursive: true });
    if (entry.isLink) symlinkSync(entry.bytes, file);
    else {
      writeFileSync(file, entry.bytes, { flag: "wx" });
      chmodSync(file, entry.mode);
    }
  }
}

/** What some paths are to hold. Undefined stands for no file. */
export type Overlay = Map<string, Entry | undefined>;

/** Runs `work` with these files in place, and then puts back what they covered. A crash leaves them there. */
export async function withOverlay<T>(root: string, overlay: Overlay, work: () => Promise<T>): Promise<T> {
  const paths = [...overlay.keys()];
  const discard: TakeAway = async (found) => {
    for (const path of found) await removeTree(join(root, path));
  };
  const made = paths.flatMap((path) => parentsOf(path).find((parent) => !statsOf(root, parent)) ?? []);
  // A directory can stand where the overlay has a file.
  const covered = inTheWayOf(root, paths)
    .flatMap((path) => [
      path,
      ...(statsOf(root, path)?.isDirectory() ? listTree(root, { below: path }) : []).map((one) => one.path),
    ])
    .flatMap((path) => [readEntry(root, path) ?? []].flat().map((entry) => [path, entry] as const));
  try {
    await putEntries(root, overlay, discard);
    return await work();
  } finally {
    await discard([...inTheWayOf(root, paths), ...made]);
    await putEntries(root, new Map(covered), discard);
  }
}
