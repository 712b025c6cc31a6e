import { existsSync } from "node:fs";
import { readdir, realpath, stat } from "node:fs/promises";
import { dirname, isAbsolute, join, normalize, relative, resolve, sep } from "node:path";
import * as z from "zod";
import { isInside } from "../../core/paths.js";
import { nameSome } from "../../core/text.js";
import type { Material } from "../../models/material.js";
import { parentsOf, realPathInside } from "../../system/files/paths.js";
import { listTree } from "../../system/files/tree.js";
import { JOURNAL } from "../../system/files/work-dir.js";
import { listedIn } from "../../workspace/git/locate.js";
import { CURRENT_TASK, HISTORY, PROGRESS } from "../../workspace/project-notes.js";
import { isCredentialFile, secretFilesAmong } from "../../workspace/secret-files.js";

/** A `.git` is hidden too, at any depth, for its commit messages. */
const ALWAYS_HIDDEN = [PROGRESS, CURRENT_TASK, HISTORY];

export const outputPathsOption = z.array(
  z
    .string({ error: "use a path" })
    .min(1)
    .refine((path) => !isAbsolute(path) && normalize(path).split(sep)[0] !== "..", {
      error: "use a path inside outputDir, relative to it",
    })
    .refine((path) => !path.includes("*"), { error: "patterns are not supported, so name a file or a directory" }),
  { error: "use a list of paths" },
);

export interface VisibleFile {
  /** Relative to `outputDir`, with forward slashes. */
  name: string;
  realPath: string;
}

/** The files at or below a path that a judge may see. Undefined if it is missing, hidden or outside: all look alike. */
export type FindVisible = (path: string, skipDirectory?: string) => Promise<VisibleFile[] | undefined>;

export interface Visibility {
  find: FindVisible;
  /** Going by the name alone, which is relative to `outputDir`. */
  isHidden: (path: string) => boolean;
  /** Lets a judge see what git ignores at or below a path, because the caller named it. */
  allowIgnored: (path: string) => void;
  /** The files that are hidden because they hold a secret. A judge is told their names. */
  withheld: () => string[];
}

/** Files that are there to hold secrets, and in a repository also the untracked ones that have one in their text. */
async function secretsIn(root: string): Promise<string[]> {
  const list = (...flags: string[]) => listedIn(root, flags);
  const [tracked, untracked = []] = await Promise.all([list("--cached"), list("--others", "--exclude-standard")]);
  const all = tracked ?? listTree(root).flatMap(({ path, stats }) => (stats.isFile() ? path : []));
  return [...all.filter((path) => isCredentialFile(root, path)), ...secretFilesAmong(root, untracked)];
}

/** `ignored` is as a `RepositoryView` gives it. */
export async function visibleFiles(
  outputDir: string,
  hide: readonly string[],
  ignored: readonly string[],
): Promise<Visibility> {
  const root = await realpath(outputDir);
  const named = [...ALWAYS_HIDDEN, ".git", ...hide].map((path) => resolve(root, path));
  // A hidden name may itself be a link, and then its target holds the text.
  const targets = await Promise.all(named.map((path) => realpath(path).catch(() => path)));
  // In lower case, because many file systems take any spelling.
  const hidden = [...named, ...targets].filter((path) => isInside(root, path)).map((path) => path.toLowerCase());
  const secrets = await secretsIn(root);
  const ignoredNames = new Set([...ignored, ...secrets].map((path) => path.replace(/\/$/, "").toLowerCase()));
  const allowed: string[] = [];
  const isIgnored = (path: string): boolean => {
    const name = relative(root, path).replaceAll(sep, "/").toLowerCase();
    const isListed = [name, ...parentsOf(name)].some((part) => ignoredNames.has(part));
    return isListed && !allowed.some((directory) => isInside(directory, path));
  };
  const isHidden = (path: string) =>
    isIgnored(path) ||
    relative(root, path).toLowerCase().split(sep).includes(".git") ||
    hidden.some((secret) => isInside(secret, path.toLowerCase()));

  // With a workspace of the caller's, this sprint's work directory and others can lie inside outputDir.
  const isInWorkDir = (path: string): boolean =>
    path !== root && ([JOURNAL, "task.md"].every((name) => existsSync(join(path, name))) || isInWorkDir(dirname(path)));

  async function find(path: string, skip: string | undefined, enter: boolean): Promise<VisibleFile[] | undefined> {
    const realPath = await realPathInside(root, path).catch(() => undefined);
    if (realPath === undefined || isHidden(path) || isHidden(realPath) || isInWorkDir(realPath)) return undefined;
    const stats = await stat(realPath);
    if (stats.isFile()) return [{ name: relative(root, path).replaceAll(sep, "/"), realPath }];
    if (!stats.isDirectory()) return undefined;
    // A link to a directory is entered only when it is asked for by name: it can make a loop.
    if (!enter) return [];
    const entries = await readdir(realPath, { withFileTypes: true });
    const found: VisibleFile[][] = [];
    for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      if (entry.name !== skip) found.push((await find(join(path, entry.name), skip, entry.isDirectory())) ?? []);
    }
    return found.flat();
  }

  return {
    find: (path, skipDirectory) => find(resolve(root, path), skipDirectory, true),
    isHidden: (path) => isHidden(resolve(root, path)),
    allowIgnored: (path) => allowed.push(resolve(root, path)),
    withheld: () => secrets.filter((path) => isIgnored(join(root, path))),
  };
}

/** Tells a judge which files it is not shown for holding a secret, since that may itself break a criterion. */
export function withheldNote({ withheld }: Visibility): Material[] {
  const paths = withheld();
  return paths.length > 0 ? [{ name: "files that hold a secret, and are not shown", text: nameSome(paths) }] : [];
}
