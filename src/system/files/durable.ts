import type { PathLike } from "node:fs";
import { appendFileSync, existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { dirname } from "node:path";
import { errnoOf, HarnessError } from "../../core/errors.js";
import { PRIVATE_FILE } from "./work-dir.js";

async function sync(path: PathLike, flags: string): Promise<void> {
  const handle = await open(path, flags);
  try {
    await handle.sync();
  } finally {
    await handle.close();
  }
}

/** Windows syncs only what is open for writing. */
export function syncFile(path: PathLike): Promise<void> {
  return sync(path, process.platform === "win32" ? "r+" : "r");
}

/** Makes new names in a directory survive a power cut. Windows has no such call. */
export async function syncDirectory(path: string): Promise<void> {
  if (process.platform !== "win32") await sync(path, "r");
}

/** Replaces a file in one step, so that a reader or a crash finds the old text or the new, and never a part. */
export function writeWhole(path: string, text: string, { flush = true } = {}): void {
  writeFileSync(`${path}.partial`, text, { mode: PRIVATE_FILE, flush });
  renameSync(`${path}.partial`, path);
}

/** Undefined if there is no such file. Throws `STATE_DAMAGED` if it is not JSON. */
export function readPlainJson<T>(path: string): T | undefined {
  try {
    return JSON.parse(readFileSync(path, "utf8"));
  } catch (cause) {
    if (errnoOf(cause) === "ENOENT") return undefined;
    throw new HarnessError("STATE_DAMAGED", `${path} cannot be read; put it back from a backup.`, { cause });
  }
}

const FORMAT_VERSION = 1;

/** Reads what `writeJson` wrote. Undefined if there is no such file. */
export function readJson<T>(path: string): T | undefined {
  const value = readPlainJson<T & { formatVersion: number }>(path);
  if (value === undefined || value?.formatVersion === FORMAT_VERSION) return value;
  throw new HarnessError("STATE_TOO_NEW", `${path} was written by another version of harness-kit; use that one.`);
}

/** Writes a value with its format's version. The file is on the disk once this resolves. */
export async function writeJson<T extends object>(path: string, value: T): Promise<T> {
  writeWhole(path, JSON.stringify({ ...value, formatVersion: FORMAT_VERSION }));
  await syncDirectory(dirname(path));
  return value;
}

/** Each row starts a new line, so half a row that a crash left does not spoil the next one. */
export function appendRows(path: string, rows: readonly (readonly string[])[], { flush = false } = {}): void {
  appendFileSync(path, rows.map((row) => `\n${JSON.stringify(row)}`).join(""), { flush });
}

/** The whole rows that `appendRows` wrote. */
export function readRows(path: string): string[][] {
  const lines = existsSync(path) ? readFileSync(path, "utf8").split("\n") : [];
  return lines.filter((line) => line.endsWith('"]')).map((line) => JSON.parse(line));
}
