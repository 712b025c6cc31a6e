import { HarnessError } from "../../core/errors.js";
import { show } from "../../core/validate.js";
import type { Repeat, Storage } from "./storage.js";

export function checkedId(id: unknown): string {
  if (typeof id === "string" || typeof id === "bigint" || Number.isFinite(id)) return String(id);
  throw new HarnessError("INVALID_OPTIONS", `runBatch: id(item) is ${show(id)}; return a string or a number.`);
}

export function repeatedId(id: string): HarnessError {
  const message = `runBatch: the id ${show(id)} is repeated, and only its first item is run; give each its own.`;
  return new HarnessError("INVALID_OPTIONS", message);
}

/** One for each id that is repeated. */
export async function repeatsIn({ readMarks, readInputList, workDirFor }: Storage, root: string): Promise<Repeat[]> {
  if (readMarks) return readMarks(root);
  const [seen, repeated] = [new Set<string>(), new Set<string>()];
  for await (const { id, error } of (await readInputList(root))?.entries ?? []) {
    if (error === undefined) (seen.has(id) ? repeated : seen).add(id);
  }
  return [...repeated].map((id) => ({ id, workDir: workDirFor(root, id) }));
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
    const { readMarks, unmarkRepeat } = this.#storage;
    try {
      for (const mark of (await readMarks?.(root)) ?? []) {
        if (this.#seen.has(mark.id) && !this.#repeated.has(mark.id)) unmarkRepeat?.(mark);
      }
    } catch {
      // The next call tries again.
    }
  }
}
