import { rmSync } from "node:fs";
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

  /** For the owner, when no call of its own is running. */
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

  /** All that it does not hold, ignored or not. A directory stands for its contents. */
  async others(): Promise<string[]> {
    return nulSplit(await this.run(["ls-files", "-z", "--others", "--directory"])).map((path) =>
      path.replace(/\/$/, ""),
    );
  }

  async submodules(): Promise<string[]> {
    const rows = nulSplit(await this.run(["ls-files", "--stage", "-z"]));
    return rows.filter((row) => row.startsWith(SUBMODULE_MODE)).map((row) => row.slice(row.indexOf("\t") + 1));
  }

  async #update(flags: string[], records: readonly string[]): Promise<void> {
    if (records.length > 0) await this.run(["update-index", ...flags], { input: nulJoined(records) });
  }
}
