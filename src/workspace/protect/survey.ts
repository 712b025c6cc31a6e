import { existsSync } from "node:fs";
import { basename, dirname, join, relative, sep } from "node:path";
import { isCache } from "../../core/file-kinds.js";
import { reach } from "../../system/files/entry.js";
import { direntsIn } from "../../system/files/tree.js";

export interface Survey {
  files: string[];
  /** Each node_modules and Python environment. */
  installs: string[];
  /** The environments and caches, which were not entered. */
  skipped: string[];
}

export const isCargoTarget = (root: string, path: string): boolean =>
  basename(path) === "target" && existsSync(join(root, dirname(path), "Cargo.toml"));

/** All files, ignored or not. A directory that `mustEnter` cannot be passed off as an environment or a cache. */
export function survey(root: string, recordDir: string, mustEnter?: (directory: string) => boolean): Survey {
  const found: Survey = { files: [], installs: [], skipped: [] };
  // With a workspace of the caller's own, the work directory may lie among the files.
  const own = relative(root, dirname(recordDir)).replaceAll(sep, "/");
  const visit = (directory: string): void => {
    const entries = direntsIn(root, directory);
    if (entries.length === 0 && directory && reach(root, directory)) entries.push(...direntsIn(root, directory));
    const has = (marker: string) => entries.some(([name]) => name === marker);
    if (directory && !mustEnter?.(directory)) {
      if (has("pyvenv.cfg")) found.installs.push(directory);
      if (has("pyvenv.cfg") || has("CACHEDIR.TAG")) return void found.skipped.push(directory);
    }
    for (const [name, entry] of entries) {
      const path = directory ? `${directory}/${name}` : name;
      if (name === "node_modules") found.installs.push(path);
      else if (name === ".git" || path === own || isCache(name)) continue;
      else if (entry.isDirectory()) visit(path);
      else found.files.push(path);
    }
  };
  visit("");
  return found;
}
