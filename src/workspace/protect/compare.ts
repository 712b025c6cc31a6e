import { type Entry, isSame, readEntry } from "../../system/files/entry.js";
import type { Git } from "../git/git.js";
import { type Change, LINK_MODE, pathsIn, readBlobs, sizesOf, type Version, versionsIn } from "../git/trees.js";
import type { Scope } from "./options.js";
import { Rules, startOf } from "./rules.js";
import type { FileChange } from "./test-changes.js";

/** Reads both sides of each change from git. A submodule's side is its commit. */
export async function contentsOf(git: Git, changes: readonly Change[]): Promise<FileChange[]> {
  const contents = new Map<string, Buffer>();
  for await (const [blob, bytes] of readBlobs(git, await sizesOf(git, versionsIn(changes)))) contents.set(blob, bytes);
  const entryOf = (version: Version | undefined): Entry | undefined =>
    version && {
      bytes: contents.get(version.blob) ?? Buffer.from(version.blob),
      mode: Number.parseInt(version.mode, 8) & 0o777,
      isLink: version.mode === LINK_MODE,
    };
  return changes.map(({ path, before, after }) => ({ path, before: entryOf(before), now: entryOf(after) }));
}

/** The paths that the rules would put back, among the changes since a commit and the files that git ignores. */
export async function protectedSince(
  git: Git,
  base: string,
  scope: Scope,
  changes: readonly FileChange[],
  ignored: readonly string[],
): Promise<string[]> {
  const paths = await pathsIn(git, base);
  // Scripts are read from the disk. Whatever leads to a script is protected too, so a change that hides one is itself found.
  const read = (path: string): string => readEntry(git.dir, path)?.bytes.toString() ?? "";
  const rules = new Rules(scope, startOf(scope, paths, read));
  // Ignored directories hold copies of many settings, so only those that reach tests outside them are looked for.
  const unseen = ignored
    .flatMap((path) => (path.endsWith("/") ? [`${path}conftest.py`, `${path}config.toml`, `${path}config`] : path))
    .filter((path) => rules.watches(path));
  return [...changes, ...unseen.map((path) => ({ path, before: undefined, now: readEntry(git.dir, path) }))].flatMap(
    ({ path, before, now }) => (isSame(rules.wanted(path, before, now), now) ? [] : path),
  );
}
