import { type Git, nulSplit } from "../git/git.js";
import { type Change, readBlobs, SUBMODULE_MODE, sizesOf, type Version } from "../git/trees.js";
import { type Entry, isSame, readEntry } from "../../files/entry.js";
import { Rules, type Scope, startOf } from "./rules.js";

/** Of the changes since a commit, and of the files that git ignores, the paths that the rules would put back. */
export async function protectedSince(
  git: Git,
  base: string,
  scope: Scope,
  changes: readonly Change[],
  ignored: readonly string[],
): Promise<string[]> {
  const paths = nulSplit(await git.run(["ls-tree", "-r", "-z", "--name-only", base]));
  // From the disk: whatever leads to a script is protected too, so a change that hides one is itself found.
  const rules = new Rules(
    scope,
    startOf(scope, paths, (path) => readEntry(git.dir, path)?.bytes.toString() ?? ""),
  );
  const watched = changes.filter(({ path }) => rules.watches(path));
  const versions = watched.flatMap(({ before, after }) => [before ?? [], after ?? []].flat());
  const blobs = versions.filter(({ mode }) => mode !== SUBMODULE_MODE).map(({ blob }) => blob);
  const contents = new Map<string, Buffer>();
  for await (const [blob, bytes] of readBlobs(git, await sizesOf(git, blobs))) contents.set(blob, bytes);
  const entryOf = (version: Version | undefined): Entry | undefined =>
    version && {
      bytes: contents.get(version.blob) ?? Buffer.from(version.blob),
      mode: Number.parseInt(version.mode, 8),
      isLink: version.mode === "120000",
    };
  // Ignored directories hold copies of many settings, so only those that reach tests outside them are looked for.
  const unseen = ignored
    .flatMap((path) => (path.endsWith("/") ? [`${path}conftest.py`, `${path}config.toml`, `${path}config`] : path))
    .filter((path) => rules.watches(path));
  return [
    ...watched.map(({ path, before, after }) => ({ path, before: entryOf(before), now: entryOf(after) })),
    ...unseen.map((path) => ({ path, before: undefined, now: readEntry(git.dir, path) })),
  ].flatMap(({ path, before, now }) => (isSame(rules.wanted(path, before, now), now) ? [] : path));
}
