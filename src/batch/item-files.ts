import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { sha256 } from "../core/fingerprint.js";
import { JOURNAL, LOGS, namesIn } from "../stores/directory/layout.js";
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

const errorSchema: z.ZodType<ItemError> = z.object({ message: z.string(), code: z.string().optional() });

/** A readable start, and a hash that keeps ids apart on file systems that fold case or normalise names. */
export function directoryNameFor(id: string): string {
  const words = id
    .slice(0, 200)
    .toLowerCase()
    .match(/[a-z0-9]+/g) ?? ["item"];
  // UTF-16, since UTF-8 turns every lone surrogate into the same character.
  return `${words.join("-").slice(0, 40)}-${sha256(Buffer.from(id, "utf16le")).slice(0, 32)}`;
}

export function directoryNamesIn(root: string): string[] {
  return namesIn(join(root, SPRINTS)).filter((name) => NAME.test(name));
}

export const hasJournal = (workDir: string): boolean => existsSync(join(workDir, JOURNAL));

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

export function writeError(workDir: string, error: ItemError): Promise<void> {
  return writeJson(errorPaths(workDir)[hasJournal(workDir) ? 0 : 1], error);
}

export function readError(workDir: string): ItemError | undefined {
  const path = errorPaths(workDir).find((candidate) => existsSync(candidate));
  const stored = path && readJson(path);
  if (stored === undefined) return undefined;
  return errorSchema.safeParse(stored).data ?? { message: `${path} is damaged.`, code: "STATE_DAMAGED" };
}
