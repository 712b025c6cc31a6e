import { existsSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { HarnessError } from "../../core/errors.js";
import { hasJournal } from "../../stores/directory/layout.js";
import { acquireLock, ownerOf } from "../../stores/directory/lock.js";
import { namesIn } from "../../system/files/tree.js";
import { JOURNAL, LOGS } from "../../system/files/work-dir.js";
import { readJson, SPRINTS, writeJson } from "./root.js";
import type { ListedItem } from "./storage.js";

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
export type StoredError = ItemError & { keepsStatus?: boolean };

const errorSchema: z.ZodType<StoredError> = z.object({
  message: z.string(),
  code: z.string().optional(),
  keepsStatus: z.boolean().optional(),
});

export async function listItems(root: string): Promise<ListedItem[]> {
  const names = namesIn(join(root, SPRINTS)).filter((name) => NAME.test(name));
  return names.map((name) => ({ workDir: join(root, SPRINTS, name) }));
}

export function readId(workDir: string): string | undefined {
  const id = readJson(join(workDir, ITEM))?.id;
  return typeof id === "string" ? id : undefined;
}

export async function prepareItem(workDir: string, id: string): Promise<void> {
  if (readId(workDir) !== id) await writeJson(join(workDir, ITEM), { id });
  for (const path of errorPaths(workDir)) if (existsSync(path)) rmSync(path, { force: true });
}

// A message can quote content, so it goes in logs/, which a purge deletes. Logs with no journal would mean damage.
const errorPaths = (workDir: string): [string, string] => [join(workDir, LOGS, ERROR), join(workDir, ERROR)];

export function writeError(workDir: string, error: StoredError): Promise<void> {
  return writeJson(errorPaths(workDir)[hasJournal(workDir) ? 0 : 1], error);
}

export async function readError(workDir: string): Promise<StoredError | undefined> {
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

const keptPath = (workDir: string, name: string): string => join(workDir, LOGS, `${name}.json`);

export const readKept = async (workDir: string, name: string) => readJson(keptPath(workDir, name)) ?? undefined;

export const keep = (workDir: string, name: string, value: unknown) => writeJson(keptPath(workDir, name), value);

/** How long an owner that cannot be checked may write nothing before we stop waiting for it. */
const LONGEST_SILENCE_MS = 10 * 60_000;

/** Throws if the owner cannot be checked and shows no sign of life. */
export function isStillOwned(workDir: string): boolean {
  const owner = ownerOf(workDir);
  if (!owner) return false;
  const wroteAt = statSync(join(workDir, JOURNAL), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if (Date.now() - Math.max(wroteAt, Date.parse(owner.since)) < LONGEST_SILENCE_MS) return true;
  const silent = new HarnessError(
    "WORKDIR_LOCKED",
    `${workDir} is held by process ${owner.pid} on ${owner.host}, which cannot be checked from here and has written ` +
      "nothing for 10 minutes. If it is gone, run again with takeOver: true in the item's options.",
  );
  const refuse = (): never => {
    throw silent;
  };
  try {
    // The lock asks before it displaces an owner that it cannot check, and never displaces a live one.
    acquireLock(workDir, { beforeTakeOver: refuse }).release();
    return false;
  } catch (thrown) {
    if (thrown !== silent && thrown instanceof HarnessError) return true;
    throw thrown;
  }
}
