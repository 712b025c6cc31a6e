import { HarnessError } from "../../core/errors.js";
import { show } from "../../core/validate.js";
import type { Storage } from "./storage.js";

export function checkedId(id: unknown): string {
  if (typeof id === "string" || typeof id === "bigint" || Number.isFinite(id)) return String(id);
  throw new HarnessError("INVALID_OPTIONS", `runBatch: id(item) is ${show(id)}; return a string or a number.`);
}

export function repeatedId(id: string): HarnessError {
  const message = `runBatch: the id ${show(id)} is repeated, and only its first item is run; give each its own.`;
  return new HarnessError("INVALID_OPTIONS", message);
}

/** Notices the ids that repeat within one call, and keeps them for `readBatch`. A mark never fails the batch. */
export class Repeats {
  readonly #storage: Storage;
  readonly #seen = new Set<string>();
  readonly #repeated = new Set<string>();

  constructor(storage: Storage) {
    this.#storage = storage;
  }

  isFirst(id: string): boolean {
    if (this.#seen.has(id)) return false;
    this.#seen.add(id);
    return true;
  }

  async mark(workDir: string, id: string): Promise<void> {
    if (this.#repeated.has(id)) return;
    this.#repeated.add(id);
    await this.#storage.markRepeat?.({ workDir, id }).catch(() => {});
  }

  /** Only for a call that went through all its items: any other may not have reached the repeat. */
  async clearResolvedMarks(root: string): Promise<void> {
    const { readRepeats, unmarkRepeat } = this.#storage;
    if (!unmarkRepeat) return;
    try {
      for (const mark of await readRepeats(root)) {
        if (this.#seen.has(mark.id) && !this.#repeated.has(mark.id)) unmarkRepeat(mark);
      }
    } catch {
      // The next call tries again.
    }
  }
}
