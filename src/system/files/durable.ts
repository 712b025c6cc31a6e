import { randomUUID } from "node:crypto";
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  type PathLike,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { open } from "node:fs/promises";
import { dirname, join } from "node:path";
import { errnoOf, HarnessError, messageOf } from "../../core/errors.js";
import { PRIVATE_DIRECTORY, PRIVATE_FILE } from "./work-dir.js";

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
export function writeWhole(path: string, text: string, { flush = true, partial = `${path}.partial` } = {}): void {
  writeFileSync(partial, text, { mode: PRIVATE_FILE, flush });
  renameSync(partial, path);
}

/** For a file that no lock guards, so that several may write it at once. The caller syncs the directory if it must. */
export async function writePlainJson(path: string, value: unknown): Promise<void> {
  const partial = join(dirname(path), `.partial-${randomUUID()}`);
  mkdirSync(dirname(path), { recursive: true, mode: PRIVATE_DIRECTORY });
  try {
    writeFileSync(partial, `${JSON.stringify(value)}\n`, { mode: PRIVATE_FILE });
    await syncFile(partial);
    renameSync(partial, path);
  } catch (error) {
    if (existsSync(partial)) rmSync(partial);
    throw error;
  }
}

/** Undefined if there is no such file. Throws `STATE_DAMAGED` if it cannot be read, or if it is not JSON and must be. */
export function readPlainJson<T>(path: string, { mayBeBroken = false } = {}): T | null | undefined {
  try {
    return JSON.parse(readFileSync(path, "utf8"));
  } catch (cause) {
    if (errnoOf(cause) === "ENOENT" || errnoOf(cause) === "ENOTDIR") return undefined;
    if (cause instanceof SyntaxError && mayBeBroken) return null;
    const why = cause instanceof SyntaxError ? "it is not JSON" : messageOf(cause);
    throw new HarnessError("STATE_DAMAGED", `${path} cannot be read: ${why}. Fix that, or put it back from a backup.`, {
      cause,
    });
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
