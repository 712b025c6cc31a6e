import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { namesIn } from "../files/tree.js";
import { LOGS } from "../files/work-dir.js";
import { hasJournal } from "../stores/directory/read.js";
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
