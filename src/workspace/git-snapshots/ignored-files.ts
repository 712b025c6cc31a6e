import type { Stats } from "node:fs";
import { HarnessError } from "../../core/errors.js";
import { parentsOf, textOf } from "../../system/files/paths.js";
import type { TreeEntry } from "../../system/files/tree.js";
import { failureText, type Git, nulJoined, nulSplit } from "../git/git.js";
import type { Notes } from "./snapshot-repository.js";

/** Those of `paths` that the rules of `git` ignore. The paths are relative to `prefix` in its tree. */
export async function ignoredAmong(git: Git, prefix: string, paths: readonly string[]): Promise<Set<string>> {
  if (paths.length === 0) return new Set();
  // Without the dot, a name that starts with a colon would be taken for a pattern.
  const lead = `./${prefix}`;
  const input = nulJoined(paths.map((path) => lead + path));
  const outcome = await git.attempt(["check-ignore", "--no-index", "-z", "--stdin"], { input });
  if (outcome.kind !== "exited" || outcome.exitCode > 1) {
    throw new HarnessError("GIT_FAILED", `In ${git.dir}, ${failureText("check-ignore", outcome)}`);
  }
  return new Set(nulSplit(textOf(outcome.stdoutBytes)).map((path) => path.slice(lead.length)));
}

const stampOf = ({ ino, size, mtimeMs }: Stats): string => `${ino} ${size} ${mtimeMs}`;

/**
 * The ignored files that no generator made, such as .env. They are never removed, even if .gitignore changes, and are
 * not read unless a generator writes to them.
 */
export class IgnoredFiles {
  readonly #stamps: Map<string, string>;
  readonly #directories: Set<string>;

  constructor(notes: Notes | undefined) {
    this.#stamps = new Map(notes?.ignoredFiles.map((path) => [path, ""]));
    this.#directories = new Set(notes?.ignoredDirectories);
  }

  get notes(): Pick<Notes, "ignoredFiles" | "ignoredDirectories"> {
    return { ignoredFiles: [...this.#stamps.keys()], ignoredDirectories: [...this.#directories] };
  }

  get isEmpty(): boolean {
    return this.#stamps.size + this.#directories.size === 0;
  }

  has(path: string): boolean {
    return this.#stamps.has(path) || this.#directories.has(path);
  }

  /** Also true of what has since appeared in one of the directories. */
  covers(path: string): boolean {
    return this.has(path) || parentsOf(path).some((parent) => this.#directories.has(parent));
  }

  /** Whether it is one of these, and has not been written to since `note`. */
  isUntouched({ path, stats }: TreeEntry): boolean {
    return stats.isDirectory() ? this.#directories.has(path) : this.#stamps.get(path) === stampOf(stats);
  }

  note({ path, stats }: TreeEntry): void {
    if (stats.isDirectory()) this.#directories.add(path);
    else this.#stamps.set(path, stampOf(stats));
  }
}
