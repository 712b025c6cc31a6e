import { existsSync, mkdirSync, realpathSync, rmSync } from "node:fs";
import { dirname, join, posix, relative, resolve } from "node:path";
import { isCache } from "../../core/file-kinds.js";
import { isInside } from "../../core/paths.js";
import { type Entry, isSame, putEntries, readEntry } from "../../system/files/entry.js";
import { copyTree, direntsIn, removeTree, statsOf } from "../../system/files/tree.js";
import { runProcess } from "../../system/process/run-process.js";

/** These make `cp` use reflinks where the disk has them. Node's own copy does not on macOS. */
const CP_FLAGS: Record<string, string[]> = { linux: ["-a", "--reflink=auto"], darwin: ["-c", "-R", "-p"] };
/** The files of a Python environment that hold absolute paths: its own, or that of a package installed in place. */
const NAMES_ITS_PLACE = /\/(bin|Scripts)\/[^/]+$|\/site-packages\/([^/]+\.(pth|egg-link)|__editable__[^/]+)$/;

/** The parts of an install that are each protected whole: packages and programs. Anything else is one part. */
export function packagesIn(root: string, install: string): string[] {
  const below = (directory: string): string[] =>
    direntsIn(root, directory).flatMap(([name]) => (isCache(name) ? [] : `${directory}/${name}`));
  if (posix.basename(install) === "node_modules") {
    return below(install).flatMap((path) => {
      const name = posix.basename(path);
      if (/^(@.*|\.bin|\.pnpm)$/.test(name))
        return below(path).filter((one) => !/\.pnpm\/(lock|node_mod)[^/]*$/.test(one));
      // The rest are caches and the package manager's own records.
      return name.startsWith(".") ? [] : path;
    });
  }
  if (!existsSync(join(root, install, "pyvenv.cfg"))) return [install];
  const libraries = [...below(`${install}/lib`), `${install}/Lib`].map((path) => `${path}/site-packages`);
  return [`${install}/pyvenv.cfg`, ...[`${install}/bin`, `${install}/Scripts`, ...libraries].flatMap(below)];
}

/** A package's link or script, as it must be for its copy in `to` to lead to that tree and never back to `from`. */
export function relocated(entry: Entry, from: string, to: string, install: string, path: string): Entry {
  const text = entry.bytes.toString();
  if (entry.isLink) {
    const target = resolve(realpathSync(dirname(join(from, path))), text);
    const real = realpathSync(join(from, install));
    const inTree = isInside(from, target) ? join(to, relative(from, target)) : target;
    const wanted = isInside(real, target) ? join(to, install, relative(real, target)) : inTree;
    return resolve(dirname(join(to, path)), text) === wanted ? entry : { ...entry, bytes: Buffer.from(wanted) };
  }
  if (!NAMES_ITS_PLACE.test(path) || entry.bytes.includes(0) || !text.includes(from)) return entry;
  const moved = text.split(from).reduce((all, part) => all + (/^[\w.-]/.test(part) ? from : to) + part);
  return { ...entry, bytes: Buffer.from(moved) };
}

/** Copies a path of one tree to the same path in another. A link is copied as what it leads to. */
export async function copyInstall(from: string, to: string, install: string, processDir?: string): Promise<void> {
  if (!existsSync(join(from, install))) return;
  const [source, copy] = [realpathSync(join(from, install)), join(to, install)];
  if (statsOf(copy)) await removeTree(copy);
  mkdirSync(dirname(copy), { recursive: true });
  const flags = CP_FLAGS[process.platform];
  const outcome = flags && (await runProcess({ command: "cp", args: [...flags, source, copy], cwd: to, processDir }));
  if (outcome?.kind === "exited" && outcome.exitCode === 0) return;
  await removeTree(copy);
  await copyTree(source, copy);
}

/** Makes a copied install work where it now is. */
export async function relocateInstall(from: string, to: string, install: string): Promise<void> {
  const moved = new Map<string, Entry>();
  for (const path of packagesIn(to, install)) {
    const stats = statsOf(to, path);
    const entry = stats?.isSymbolicLink() || NAMES_ITS_PLACE.test(path) ? readEntry(to, path, stats) : undefined;
    const wanted = entry && relocated(entry, from, to, install, path);
    if (wanted && !isSame(entry, wanted)) moved.set(path, wanted);
  }
  await putEntries(to, moved, async (paths) => paths.forEach((path) => void rmSync(join(to, path))));
}
