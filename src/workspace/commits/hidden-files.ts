import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmdirSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { writeWhole } from "../../system/files/durable.js";
import { isSame, readEntry } from "../../system/files/entry.js";
import { osPath } from "../../system/files/paths.js";
import { entriesIn, isThere, statsOf } from "../../system/files/tree.js";
import { SET_ASIDE } from "../../system/files/work-dir.js";
import { renameTestsIn } from "../protect/keep.js";

const HIDDEN = "hidden";
const MANIFEST = "paths.json";
/** `node --test` looks in .git too, but no test runner looks in a folder of this name. */
const UNSEARCHED = "node_modules";
const MAX_COMPARED_BYTES = 64 * 1024 * 1024;

/** Moves paths out of `dir` until `unhide`, which also works after a crash. */
export function hide(stateDir: string, dir: string, paths: readonly string[]): void {
  const store = join(stateDir, HIDDEN);
  mkdirSync(join(store, UNSEARCHED), { recursive: true });
  writeWhole(join(store, MANIFEST), JSON.stringify(paths));
  paths.forEach((path, index) => {
    if (isThere(join(dir, path))) renameSync(osPath(dir, path), join(store, UNSEARCHED, String(index)));
  });
}

export const isHiding = (stateDir: string): boolean => existsSync(join(stateDir, HIDDEN, MANIFEST));

/** Puts back what `hide` moved. `moveAway` gets each path at which something else has been written by now. */
export async function unhide(stateDir: string, dir: string, moveAway: (path: string) => Promise<void>): Promise<void> {
  const store = join(stateDir, HIDDEN);
  const paths: string[] = JSON.parse(readFileSync(join(store, MANIFEST), "utf8"));
  // A crash of version 0.2 or earlier left them beside the manifest.
  const folder = existsSync(join(store, UNSEARCHED)) ? join(store, UNSEARCHED) : store;
  for (const [index, path] of paths.entries()) {
    const [hidden, home] = [join(folder, String(index)), join(dir, path)];
    if (!isThere(hidden)) continue;
    if (isThere(home) && !removeCopies(home, hidden)) await moveAway(path);
    mkdirSync(osPath(dirname(home)), { recursive: true });
    renameSync(hidden, osPath(home));
  }
  rmSync(store, { recursive: true });
}

/** Removes from `path` what `original` holds too, as most of what init.sh builds for a review. True if that was all. */
function removeCopies(path: string, original: string): boolean {
  try {
    const [stats, other] = [statsOf(path), statsOf(original)];
    if (stats?.isDirectory() && other?.isDirectory()) {
      for (const name of entriesIn(path)) removeCopies(join(path, name), join(original, name));
      rmdirSync(osPath(path));
      return true;
    }
    if (!stats || stats.size !== other?.size || stats.size > MAX_COMPARED_BYTES) return false;
    const entry = readEntry(path, "", stats);
    if (!entry || !isSame(entry, readEntry(original, "", other))) return false;
    rmSync(osPath(path));
    return true;
  } catch {
    // The directory is not empty, or something in it is locked.
    return false;
  }
}

/** Moves a file or directory into the state directory permanently, and returns its new path. */
export function setAside(stateDir: string, path: string): string {
  mkdirSync(join(stateDir, SET_ASIDE), { recursive: true });
  const place = join(mkdtempSync(join(stateDir, SET_ASIDE, "kept-")), basename(path));
  renameSync(osPath(path), osPath(place));
  renameTestsIn(dirname(place));
  return isThere(place) ? place : `${place}.kept`;
}
