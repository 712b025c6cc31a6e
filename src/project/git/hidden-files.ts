import { existsSync, lstatSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { osPath } from "../../files/bytes.js";
import { isThere } from "../../files/tree.js";

const HIDDEN = "hidden";
const MANIFEST = "paths.json";
const MAX_COMPARED_BYTES = 64 * 1024 * 1024;

/** Moves paths out of `dir` until `unhide`, which also works after a crash. */
export function hide(stateDir: string, dir: string, paths: readonly string[]): void {
  const store = join(stateDir, HIDDEN);
  mkdirSync(store, { recursive: true });
  writeFileSync(join(store, "partial"), JSON.stringify(paths), { flush: true });
  renameSync(join(store, "partial"), join(store, MANIFEST));
  paths.forEach((path, index) => {
    if (isThere(join(dir, path))) renameSync(osPath(dir, path), join(store, String(index)));
  });
}

export const isHiding = (stateDir: string): boolean => existsSync(join(stateDir, HIDDEN, MANIFEST));

/** Puts back what `hide` moved. `clear` must remove or move whatever is at one of the paths by now. */
export function unhide(stateDir: string, dir: string, clear: (path: string, hidden: string) => void): void {
  if (!isHiding(stateDir)) return;
  const store = join(stateDir, HIDDEN);
  const paths: string[] = JSON.parse(readFileSync(join(store, MANIFEST), "utf8"));
  paths.forEach((path, index) => {
    const [hidden, home] = [join(store, String(index)), join(dir, path)];
    if (!isThere(hidden)) return;
    if (isThere(home)) clear(home, hidden);
    mkdirSync(osPath(dirname(home)), { recursive: true });
    renameSync(hidden, osPath(home));
  });
  rmSync(store, { recursive: true });
}

/** Whether `path` is a plain file, and not a copy of `other`. */
export function isDifferentFile(path: string, other: string): boolean {
  const [stats, others] = [lstatSync(osPath(path)), lstatSync(other)];
  if (!stats.isFile() || !others.isFile() || stats.size !== others.size) return stats.isFile();
  return stats.size > MAX_COMPARED_BYTES || !readFileSync(osPath(path)).equals(readFileSync(other));
}
