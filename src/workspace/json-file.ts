import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { errnoOf, HarnessError } from "../core/errors.js";
import { syncDirectory } from "../files/durable.js";
import { PRIVATE_FILE } from "../files/work-dir.js";

const FORMAT_VERSION = 1;

/** What `writeJson` wrote. Undefined if there is no such file. */
export function readJson<T>(path: string): T | undefined {
  let value: T & { formatVersion: number };
  try {
    value = JSON.parse(readFileSync(path, "utf8"));
  } catch (cause) {
    if (errnoOf(cause) === "ENOENT") return undefined;
    throw new HarnessError("STATE_DAMAGED", `${path} cannot be read; put it back from a backup.`, { cause });
  }
  if (value?.formatVersion === FORMAT_VERSION) return value;
  throw new HarnessError("STATE_TOO_NEW", `${path} was written by another version of harness-kit; use that one.`);
}

/** Whole or not at all, and durable once resolved. */
export async function writeJson<T extends object>(path: string, value: T): Promise<T> {
  const text = JSON.stringify({ ...value, formatVersion: FORMAT_VERSION });
  writeFileSync(`${path}.partial`, text, { mode: PRIVATE_FILE, flush: true });
  renameSync(`${path}.partial`, path);
  await syncDirectory(dirname(path));
  return value;
}
