import { rmSync } from "node:fs";
import { basename, join } from "node:path";
import { HarnessError } from "../core/errors.js";
import { show } from "../core/validate.js";
import { namesIn } from "../files/tree.js";
import { readJson, SPRINTS, writeJson } from "./root.js";

/** The mark of a repeated id lies beside the work directory, which belongs to the first item with that id. */
const MARK = ".repeated.json";

export function repeatedId(id: string): HarnessError {
  const message = `runBatch: the id ${show(id)} is repeated, and only its first item is run; give each its own.`;
  return new HarnessError("INVALID_OPTIONS", message);
}

/** The names of the work directories whose ids were repeated. */
export function repeatedNamesIn(root: string): string[] {
  return namesIn(join(root, SPRINTS)).flatMap((name) => (name.endsWith(MARK) ? basename(name, MARK) : []));
}

/** Undefined if the mark has gone since it was listed. */
export function readRepeatedId(workDir: string): string | undefined {
  const mark = readJson(workDir + MARK);
  if (mark === undefined) return undefined;
  return typeof mark?.id === "string" ? mark.id : basename(workDir);
}

/** Notices the ids that repeat within one call, and keeps them for `readBatch`. A mark never fails the batch. */
export class Repeats {
  readonly #seen = new Set<string>();
  readonly #repeated = new Set<string>();

  isFirst(workDir: string): boolean {
    const name = basename(workDir);
    if (this.#seen.has(name)) return false;
    this.#seen.add(name);
    return true;
  }

  async mark(workDir: string, id: string): Promise<void> {
    const name = basename(workDir);
    if (this.#repeated.has(name)) return;
    this.#repeated.add(name);
    await writeJson(workDir + MARK, { id }).catch(() => {});
  }

  /** Only for a call that went through all its items: any other may not have reached the repeat. */
  clearResolvedMarks(root: string): void {
    try {
      for (const name of repeatedNamesIn(root)) {
        if (this.#seen.has(name) && !this.#repeated.has(name))
          rmSync(join(root, SPRINTS, name + MARK), { force: true });
      }
    } catch {
      // The next call tries again.
    }
  }
}
