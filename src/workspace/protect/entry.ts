import { chmodSync, mkdirSync, readFileSync, readlinkSync, type Stats, symlinkSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { osPath } from "../../files/bytes.js";
import { Access, PERMISSIONS, parentsOf } from "../../files/tree.js";
import { Disk } from "../git/disk.js";

/** A file, or a symlink with its target as `bytes`. */
export interface Entry {
  bytes: Buffer;
  mode: number;
  isLink: boolean;
}

/** Moves paths out of the way, to where they are kept. */
export type TakeAway = (paths: string[]) => Promise<void>;

/** It follows no link on the way, and unlocks what a generator has locked. */
export const reach = (root: string, path: string): Stats | undefined => new Disk(root, new Access("write")).stat(path);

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
