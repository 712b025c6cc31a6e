import { HarnessError } from "../../core/errors.js";
import { type Git, nulSplit } from "./git.js";

const MAX_BATCH_BYTES = 32 * 1024 * 1024;

/** A file as git holds it. */
export interface Version {
  mode: string;
  blob: string;
}

/** A path that differs between two trees, or between an index and the disk. */
export interface Change {
  path: string;
  before?: Version;
  after?: Version;
}

export const LINK_MODE = "120000";
export const SUBMODULE_MODE = "160000";

/** Reads the output of a diff under `--raw -z`. */
export function parseChanges(output: string): Change[] {
  const fields = nulSplit(output);
  const version = (mode = "", blob = "") => (/^0+$/.test(mode) ? undefined : { mode, blob });
  return Array.from({ length: fields.length / 2 }, (_, index) => {
    const [oldMode, newMode, oldBlob, newBlob] = (fields[2 * index] as string).slice(1).split(" ");
    const path = fields[2 * index + 1] as string;
    return { path, before: version(oldMode, oldBlob), after: version(newMode, newBlob) };
  });
}

export async function changesBetween(git: Git, from: string, to: string): Promise<Change[]> {
  return from === to ? [] : parseChanges(await git.run(["diff-tree", "-r", "-z", "--raw", "--no-renames", from, to]));
}

export async function addedBetween(git: Git, from: string, to: string): Promise<string[]> {
  return (await changesBetween(git, from, to)).flatMap(({ path, before }) => (before ? [] : path));
}

/** The files of a tree or a commit. */
export function pathsIn(git: Git, tree: string): Promise<string[]> {
  return git.list(["ls-tree", "-r", "-z", "--name-only", tree]);
}

/** The text of a file in a tree or a commit, without its last line end. Undefined if it has no such file. */
export function textIn(git: Git, tree: string, path: string): Promise<string | undefined> {
  return git.ask(["cat-file", "blob", `${tree}:${path}`]);
}

/** Makes a commit that no ref points to. It runs no hook and signs nothing, since either could wait for a person. */
export function commitTree(git: Git, tree: string, parents: readonly string[], message: string): Promise<string> {
  const flags = parents.flatMap((parent) => ["-p", parent]);
  return git.run(["commit-tree", "--no-gpg-sign", ...flags, tree], { input: message });
}

/** The blobs on both sides of some changes. A submodule has none. */
export function versionsIn(changes: readonly Change[]): Version[] {
  const versions = changes.flatMap(({ before, after }) => [before ?? [], after ?? []].flat());
  return versions.filter(({ mode }) => mode !== SUBMODULE_MODE);
}

/** The size of each blob in bytes, by its id. Throws `STATE_DAMAGED` if git no longer has one. */
export async function sizesOf(git: Git, files: readonly { blob: string }[]): Promise<Map<string, number>> {
  if (files.length === 0) return new Map();
  const input = files.map(({ blob }) => blob).join("\n");
  const rows = await git.run(["cat-file", "--batch-check=%(objectname) %(objectsize)"], { input });
  return new Map(
    rows.split("\n").map((row) => {
      const [blob = "", size] = row.split(" ");
      if (size !== "missing") return [blob, Number(size)];
      throw new HarnessError(
        "STATE_DAMAGED",
        `A saved file needs the git object ${blob}, which is gone: the repository was moved, or its history was ` +
          "rewritten and pruned. Put it back, or fetch the commit that the work began from.",
      );
    }),
  );
}

/** The content of each blob in `sizes`, read with one call for many. */
export async function* readBlobs(git: Git, sizes: ReadonlyMap<string, number>): AsyncGenerator<[string, Buffer]> {
  const batches: [string, number][][] = [];
  let bytes = Infinity;
  for (const entry of sizes) {
    if (bytes + entry[1] > MAX_BATCH_BYTES) {
      batches.push([]);
      bytes = 0;
    }
    batches.at(-1)?.push(entry);
    bytes += entry[1];
  }
  for (const batch of batches) {
    // With an empty header, each blob stands between two line ends.
    const output = await git.read(["cat-file", "--batch="], { input: batch.map(([blob]) => blob).join("\n") });
    let start = 1;
    for (const [blob, size] of batch) {
      yield [blob, output.subarray(start, start + size)];
      start += size + 2;
    }
  }
}
