import { lstatSync, readdirSync } from "node:fs";
import { delimiter, join, posix } from "node:path";
import which from "which";
import { HarnessError } from "../../core/errors.js";
import { listTree, statsOf } from "../copies/tree.js";
import { type Entry, isSame, reach, readEntry } from "./entry.js";
import { packagesIn, relocated } from "./installs.js";
import { CACHE } from "./patterns.js";

/** The packages that were installed at the start. Plain JSON. */
export interface Installed {
  /** A file whose inode has not changed since this time is as it was, so that only the others need be read. */
  sinceMs: number;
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

/** No program can set a ctime back, and a directory's changes when a file in it goes. */
function isTouched(path: string, sinceMs: number): boolean {
  try {
    const stats = lstatSync(path);
    if (stats.ctimeMs >= sinceMs) return true;
    return (
      stats.isDirectory() &&
      readdirSync(path).some((name) => !CACHE.test(name) && isTouched(`${path}/${name}`, sinceMs))
    );
  } catch {
    return true;
  }
}

function filesOf(root: string, path: string): string[] {
  const below = listTree(root, { below: path, stopsAt: (name) => name === ".git" || CACHE.test(name) });
  const entries = [{ path, stats: statsOf(root, path) }, ...below];
  return entries.flatMap(({ path, stats }) => (!stats || stats.isDirectory() || path.endsWith("/.git") ? [] : path));
}

/** A new package is welcome, unless it would be found in place of a program or a package that the checks use. */
function standIns(dir: string, known: readonly string[], installs: readonly string[]): string[] {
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

/** What must be put back among the installed packages, by path. Undefined is a file that must go. */
export function changedPackages(
  dir: string,
  { sinceMs, source, isCopy, packages }: Installed,
  installsNow: readonly string[],
): Map<string, Entry | undefined> {
  const wanted = new Map<string, Entry | undefined>();
  for (const [install, paths] of Object.entries(packages)) {
    for (const path of paths.filter((one) => !reach(dir, one) || isTouched(join(dir, one), sinceMs))) {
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
  for (const path of standIns(dir, Object.values(packages).flat(), installsNow)) wanted.set(path, undefined);
  return wanted;
}
