import { existsSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import * as z from "zod";
import { HarnessError } from "../../core/errors.js";
import { show } from "../../core/validate.js";
import { hasJournal } from "../../stores/directory/layout.js";
import { namesIn } from "../../system/files/tree.js";
import { LOGS } from "../../system/files/work-dir.js";
import { readJson, SPRINTS, writeJson } from "./root.js";

const ITEM = "item.json";
const ERROR = "batch-error.json";
const NAME = /^[a-z0-9-]+-[0-9a-f]{32}$/;

/** Why an item has no result. */
export interface ItemError {
  message: string;
  /** A `HarnessError`'s code, or a `StepError`'s. */
  code?: string;
}

/** `keepsStatus`: the run was refused, and what is stored still holds. Version 0.1 ignores it. */
type StoredError = ItemError & { keepsStatus?: boolean };

const errorSchema: z.ZodType<StoredError> = z.object({
  message: z.string(),
  code: z.string().optional(),
  keepsStatus: z.boolean().optional(),
});

export function directoryNamesIn(root: string): string[] {
  return namesIn(join(root, SPRINTS)).filter((name) => NAME.test(name));
}

export function readId(workDir: string): string | undefined {
  const id = readJson(join(workDir, ITEM))?.id;
  return typeof id === "string" ? id : undefined;
}

/** Makes the directory if need be, records whose it is, and forgets the last run's error. */
export async function prepareItem(workDir: string, id: string): Promise<void> {
  if (readId(workDir) !== id) await writeJson(join(workDir, ITEM), { id });
  for (const path of errorPaths(workDir)) if (existsSync(path)) rmSync(path, { force: true });
}

// A message can quote content, so it goes in logs/, which a purge deletes. Logs with no journal would mean damage.
const errorPaths = (workDir: string): [string, string] => [join(workDir, LOGS, ERROR), join(workDir, ERROR)];

export function writeError(workDir: string, error: StoredError): Promise<void> {
  return writeJson(errorPaths(workDir)[hasJournal(workDir) ? 0 : 1], error);
}

export function readError(workDir: string): StoredError | undefined {
  const path = errorPaths(workDir).find((candidate) => existsSync(candidate));
  const stored = path && readJson(path);
  if (stored === undefined) return undefined;
  return (
    errorSchema.safeParse(stored).data ?? {
      message: `${path} is damaged; run the batch again to replace it.`,
      code: "STATE_DAMAGED",
    }
  );
}

/** The mark of a repeated id lies beside the work directory, which belongs to the first item with that id. */
const MARK = ".repeated.json";

export function checkedId(id: unknown): string {
  if (typeof id === "string" || typeof id === "bigint" || Number.isFinite(id)) return String(id);
  throw new HarnessError("INVALID_OPTIONS", `runBatch: id(item) is ${show(id)}; return a string or a number.`);
}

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
