import { chmodSync, lstatSync, readdirSync, type Stats } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { namesIn } from "../workdir/layout.js";

export interface TreeEntry {
  /** Relative, with forward slashes. */
  path: string;
  stats: Stats;
}

const OWNER_ALL = 0o700;

/**
 * Everything below `root` but node_modules, each directory before its contents. Symlinks are listed and never
 * followed, `root` included. With `unlock`, directories are first made writable for their owner.
 */
export function listTree(root: string, unlock = false): TreeEntry[] {
  const entries: TreeEntry[] = [];
  const visit = (prefix: string, { mode }: Stats): void => {
    if (unlock && (mode & OWNER_ALL) !== OWNER_ALL) chmodSync(join(root, prefix), mode | OWNER_ALL);
    for (const name of namesIn(join(root, prefix)).sort()) {
      if (name === "node_modules") continue;
      const path = prefix + name;
      // A file may vanish as we look. A name that is not UTF-8 also seems to have, and must not be passed over.
      const stats = lstatSync(join(root, path), { throwIfNoEntry: name.includes("\ufffd") });
      if (!stats) continue;
      entries.push({ path, stats });
      if (stats.isDirectory()) visit(`${path}/`, stats);
    }
  };
  const stats = lstatSync(root, { throwIfNoEntry: false });
  if (stats?.isDirectory()) visit("", stats);
  return entries;
}

function unlockTree(path: string): void {
  if (!lstatSync(path, { throwIfNoEntry: false })?.isDirectory()) return;
  chmodSync(path, OWNER_ALL);
  for (const name of readdirSync(path)) unlockTree(join(path, name));
}

/** Removes a file or a directory, with any read-only directories in it. Symlinks are not followed. */
export async function removeTree(path: string): Promise<void> {
  unlockTree(path);
  await rm(path, { recursive: true, force: true, maxRetries: 3 });
}
