import { statSync } from "node:fs";
import { delimiter, join, posix } from "node:path";
import which from "which";
import { HarnessError } from "../../core/errors.js";
import { isCache } from "../../core/file-kinds.js";
import { type Entry, isSame, reach, readEntry } from "../../system/files/entry.js";
import { parentsOf, textOf } from "../../system/files/paths.js";
import { listTree, statsOf } from "../../system/files/tree.js";
import { runProcess } from "../../system/process/run-process.js";
import { nulSplit, succeeded } from "../git/git.js";
import { packagesIn, relocated } from "./installs.js";

/** The packages that were installed at the start. Plain JSON. */
export interface Installed {
  /** The tree that holds the originals. */
  source: string;
  /** The packages were copied from `source` and relocated. Otherwise `source` is a backup of them. */
  isCopy: boolean;
  packages: Record<string, string[]>;
}

const PROGRAM = /\/(\.bin|bin|Scripts)\/[^/]+$/;
/** Python runs or imports these before anything else. */
const STARTUP = /\/site-packages\/((?!__editable__|distutils-precedence)[^/]+\.pth|(site|user)customize(\.py)?)$/;
const moduleName = (path: string): string => path.replace(/^(.*\/)?(node_modules|site-packages)\//, "");

/**
 * The paths in the installs whose inodes have changed since `marker` was written, with the directories above them. No
 * program can set a ctime back, and a directory's changes when a file in it goes.
 */
async function touchedIn(dir: string, installs: readonly string[], marker: string): Promise<Set<string>> {
  const roots = installs.filter((path) => reach(dir, path));
  if (roots.length === 0) return new Set();
  const expression = ["-name", "__pycache__", "-prune", "-o", "-cnewer", marker, "-print0"];
  const args = [...roots.map((path) => `./${path}`), ...expression];
  // `find` takes a fifth of Node's time. Windows has a different program of that name.
  const isPosix = process.platform !== "win32";
  const found = isPosix && (await runProcess({ command: "find", args, cwd: dir, maxOutputBytes: Infinity }));
  const walk = (sinceMs: number) =>
    roots
      .flatMap((path) => [{ path, stats: statsOf(dir, path) }, ...listTree(dir, { below: path, stopsAt: isCache })])
      .flatMap(({ path, stats }) => (stats && stats.ctimeMs <= sinceMs ? [] : path));
  const paths =
    found && succeeded(found)
      ? nulSplit(textOf(found.stdoutBytes)).map((path) => path.slice(2))
      : walk(statSync(marker).mtimeMs);
  return new Set(paths.flatMap((path) => [...parentsOf(path), path]));
}

function filesOf(root: string, path: string): string[] {
  const below = listTree(root, { below: path, stopsAt: (name) => name === ".git" || isCache(name) });
  const entries = [{ path, stats: statsOf(root, path) }, ...below];
  return entries.flatMap(({ path, stats }) => (!stats || stats.isDirectory() || path.endsWith("/.git") ? [] : path));
}

/** New packages that must go, because they would be found in place of a program or a package that the checks use. */
export function shadowingPackages(dir: string, { packages }: Installed, installs: readonly string[]): string[] {
  const known = Object.values(packages).flat();
  const [paths, names] = [new Set(known), new Set(known.map(moduleName))];
  // npx and an active environment put these very directories on the PATH.
  const path = process.env.PATH?.split(delimiter).filter((one) => !one.startsWith(dir));
  const programs = new Set(known.filter((one) => PROGRAM.test(one)).map((one) => posix.basename(one)));
  const isProgram = (name: string): boolean =>
    programs.has(name) || which.sync(name, { nothrow: true, path: path?.join(delimiter) }) !== null;
  return installs.flatMap((install) =>
    packagesIn(dir, install).filter((one) => {
      if (paths.has(one) || (!install.endsWith("node_modules") && !paths.has(`${install}/pyvenv.cfg`))) return false;
      if (PROGRAM.test(one)) return isProgram(posix.basename(one));
      return STARTUP.test(one) || names.has(moduleName(one).replace(/\.(js|json|node|py)$/, ""));
    }),
  );
}

/** What must be put back among the installed packages, by path. Undefined is a file that must go. `marker` dates the start. */
export async function changedPackages(
  dir: string,
  { source, isCopy, packages }: Installed,
  marker: string,
): Promise<Map<string, Entry | undefined>> {
  const touched = await touchedIn(dir, Object.keys(packages), marker);
  const wanted = new Map<string, Entry | undefined>();
  for (const [install, paths] of Object.entries(packages)) {
    for (const path of paths.filter((one) => touched.has(one) || !reach(dir, one))) {
      if (!statsOf(source, path)) {
        const message = `${path} was changed, and cannot be put back, since ${join(source, path)} is gone. Install it there.`;
        throw new HarnessError("WORKSPACE_FAILED", message);
      }
      for (const file of new Set([...filesOf(source, path), ...(reach(dir, path) ? filesOf(dir, path) : [])])) {
        const found = readEntry(source, file, statsOf(source, file));
        const original = found && isCopy && file === path ? relocated(found, source, dir, install, file) : found;
        if (!isSame(original, readEntry(dir, file))) wanted.set(file, original);
      }
    }
  }
  return wanted;
}
