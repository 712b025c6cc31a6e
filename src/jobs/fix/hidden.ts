import { existsSync, realpathSync } from "node:fs";
import { resolve } from "node:path";
import { HarnessError } from "../../core/errors.js";
import { isCache } from "../../core/file-kinds.js";
import { fingerprintOf } from "../../core/fingerprint.js";
import { isInside } from "../../core/paths.js";
import { nameSome } from "../../core/text.js";
import { type Entry, readEntry } from "../../system/files/entry.js";
import { listTree } from "../../system/files/tree.js";

const DECLARED_TEST =
  /\b(?:test|it)(?:\.\w+)?\(\s*(["'`])(.{1,200}?)\1|\b(?:def|func)\s+([Tt]est\w*)|test[^\n]*\]\s*(?:async\s+)?fn\s+(\w+)/g;
const SAYS_FAILED = /not ok|[✖✕×●]|\b(FAIL|FAILED|ERROR|failed|errored)\b/;

/** Files that only the checks see. They are read once, so that nothing can change them during the work. */
export class HiddenFiles {
  readonly fingerprint: string;
  /** They are laid over the work. After a crash they stay, until the sprint restores its snapshot or the worktree is reset. */
  readonly entries = new Map<string, Entry>();

  constructor(dir: string, hidden: string) {
    const given = resolve(dir, hidden);
    const root = existsSync(given) ? realpathSync(given) : given;
    if (isInside(root, dir))
      throw new HarnessError(
        "INVALID_OPTIONS",
        `The hidden directory ${hidden} holds the code to be fixed. Name one that holds only the hidden checks.`,
      );
    for (const { path, stats } of listTree(root, { stopsAt: (name) => name === ".git" || isCache(name) })) {
      const entry = readEntry(root, path, stats);
      if (entry) this.entries.set(path, entry);
    }
    if (this.entries.size === 0)
      throw new HarnessError(
        "NOT_FOUND",
        `There are no files in ${given}. Put the hidden checks there, or correct the path.`,
      );
    this.fingerprint = fingerprintOf(
      [...this.entries].map(([path, { bytes }]) => [path, fingerprintOf(bytes.toString("base64"))]),
    );
  }

  /** The text holds only names that the hidden files declare. It quotes nothing of the log, which the code under test can write. */
  describeFailures(log: string): string {
    const lines = log.split("\n");
    const hasFailed = (name: string): boolean => {
      const whole = new RegExp(String.raw`(?<!\w)${name.replace(/[^\w\s]/g, "\\$&")}(?!\w)`);
      return lines.some((line) => whole.test(line) && SAYS_FAILED.test(line.replace(name, "")));
    };
    const failed = [...this.entries].flatMap(([path, { bytes }]) => {
      const names = [...bytes.toString().matchAll(DECLARED_TEST)].map(
        (match) => match.slice(2).find(Boolean) as string,
      );
      const own = [...new Set(names)].filter(hasFailed).map((name) => `${JSON.stringify(name)} in ${path}`);
      return own.length === 0 && hasFailed(path) ? path : own;
    });
    if (failed.length > 0) return `These hidden checks failed: ${nameSome(failed)}.`;
    return `It failed with these hidden files in place: ${nameSome([...this.entries.keys()])}.`;
  }
}
