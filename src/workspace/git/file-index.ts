import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isFileOrLink } from "../../system/files/entry.js";
import { withoutSlash } from "../../system/files/paths.js";
import { listTree, statsOf } from "../../system/files/tree.js";
import { type Git, type GitCall, nulJoined, nulSplit } from "./git.js";
import { type Change, parseChanges, SUBMODULE_MODE } from "./trees.js";

/**
 * An index of the harness's own, through which files become trees and trees become files. Nothing that is staged, or
 * flagged assume-unchanged, in the person's index can hide a change from it, and it moves no ref.
 */
export class FileIndex {
  readonly git: Git;
  readonly path: string;
  readonly #signal: AbortSignal | undefined;

  constructor(git: Git, path: string, signal?: AbortSignal) {
    this.git = git;
    this.path = path;
    this.#signal = signal;
  }

  run(args: string[], call?: GitCall): Promise<string> {
    return this.git.run(args, { index: this.path, signal: this.#signal, ...call });
  }

  async list(args: string[]): Promise<string[]> {
    return nulSplit(await this.run(args));
  }

  /** Writes files of the index to the disk. Without `--force` among the flags, git writes over none. */
  async checkOut(paths: readonly string[], ...flags: string[]): Promise<void> {
    if (paths.length > 0) await this.run(["checkout-index", ...flags, "-z", "--stdin"], { input: nulJoined(paths) });
  }

  /** Only the owner may call it, while none of its own calls is running. */
  removeStaleLock(): void {
    rmSync(`${this.path}.lock`, { force: true });
  }

  /** Starts again from a tree, or from nothing. No file changes. */
  async reset(tree: string | undefined): Promise<void> {
    rmSync(this.path, { force: true });
    this.removeStaleLock();
    await this.run(["read-tree", tree ?? "--empty"]);
  }

  /** Reads every file that may have changed, so that later looks need only their times. */
  async refresh(): Promise<void> {
    await this.run(["update-index", "-q", "--refresh"]);
  }

  async stage(paths: readonly string[], deleted: readonly string[] = []): Promise<void> {
    await this.#update(["--force-remove", "-z", "--stdin"], deleted);
    await this.#update(["--add", "--remove", "--replace", "-z", "--stdin"], paths);
  }

  /** Changes entries, and no file. */
  async apply(changes: readonly Change[]): Promise<void> {
    const removals = changes.flatMap(({ path, before, after }) => (after ? [] : `0 ${before?.blob}\t${path}`));
    const additions = changes.flatMap(({ path, after }) => (after ? `${after.mode} ${after.blob}\t${path}` : []));
    await this.#update(["--replace", "-z", "--index-info"], [...removals, ...additions]);
  }

  /** The entries whose files look different. One with no `after` is gone. */
  async changedOnDisk(): Promise<Change[]> {
    return parseChanges(await this.run(["diff-files", "-z", "--raw", "--no-renames"]));
  }

  /** The paths on the disk that the index does not hold, ignored or not. A directory stands for its contents. */
  async others(): Promise<string[]> {
    return (await this.list(["ls-files", "-z", "--others", "--directory"])).map(withoutSlash);
  }

  async submodules(): Promise<string[]> {
    const rows = await this.list(["ls-files", "--stage", "-z"]);
    return rows.filter((row) => row.startsWith(SUBMODULE_MODE)).map((row) => row.slice(row.indexOf("\t") + 1));
  }

  async #update(flags: string[], records: readonly string[]): Promise<void> {
    if (records.length > 0) await this.run(["update-index", ...flags], { input: nulJoined(records) });
  }
}

/** Gives `work` an empty index, which is deleted afterwards. */
export async function withScratchIndex<T>(git: Git, work: (index: FileIndex) => Promise<T>): Promise<T> {
  const scratch = mkdtempSync(join(tmpdir(), "harness-kit-index-"));
  try {
    return await work(new FileIndex(git, join(scratch, "index")));
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** Makes a tree like `from`, in which `paths` are as on the disk and `gone` are absent. A directory counts as its files. */
export function treeWith(
  git: Git,
  from: string | undefined,
  paths: readonly string[],
  gone: readonly string[] = [],
): Promise<string> {
  const isFile = (path: string): boolean => isFileOrLink(statsOf(git.dir, path));
  const filesIn = (below: string): string[] =>
    listTree(git.dir, { below }).flatMap(({ path, stats }) => (isFileOrLink(stats) ? path : []));
  const all = paths.flatMap((path) => (path.endsWith("/") ? filesIn(withoutSlash(path)) : path));
  return withScratchIndex(git, async (index) => {
    await index.reset(from);
    await index.stage(all.filter(isFile), [...gone, ...all.filter((path) => !isFile(path))]);
    return index.run(["write-tree"]);
  });
}
