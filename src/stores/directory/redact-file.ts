import { isUtf8 } from "node:buffer";
import { randomUUID } from "node:crypto";
import { createReadStream } from "node:fs";
import { rename, rm, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { errnoOf } from "../../core/errors.js";
import type { Redact } from "../../core/secrets.js";
import { bytesOf, osPath, textOf } from "../../system/files/paths.js";
import { isDenied } from "../../system/files/tree.js";
import { PRIVATE_FILE } from "../../system/files/work-dir.js";

const BLOCK_BYTES = 4 * 1024 * 1024;
const MAX_LINE_BYTES = 16 * BLOCK_BYTES;
const NEWLINE = 0x0a;

/** Blocks that end with a line, so that no secret on one line is split between two. */
async function* blocksOf(path: string): AsyncGenerator<Buffer> {
  let rest: Buffer = Buffer.alloc(0);
  for await (const chunk of createReadStream(osPath(path), { highWaterMark: BLOCK_BYTES })) {
    const end =
      rest.length < BLOCK_BYTES ? 0 : rest.length > MAX_LINE_BYTES ? rest.length : rest.lastIndexOf(NEWLINE) + 1;
    if (end > 0) yield rest.subarray(0, end);
    rest = Buffer.concat([rest.subarray(end), chunk]);
  }
  yield rest;
}

/** A log may hold a NUL, or be in another encoding. A picture or an archive does both. */
const isBinary = (start: Buffer): boolean =>
  (start.includes(0) && !isUtf8(start)) || start.toString("latin1", 0, 5) === "%PDF-";

async function needsRedaction(path: string, redact: Redact): Promise<boolean> {
  for await (const block of blocksOf(path)) {
    if (isBinary(block)) return false;
    const text = textOf(block);
    if (redact(text) !== text) return true;
  }
  return false;
}

/** Replaces a text file with its redacted form. It is never written into, since it may be a hard link to the work. */
export async function redactFile(path: string, redact: Redact): Promise<void> {
  const partial = osPath(dirname(path), `.partial-${randomUUID()}`);
  async function* redacted(): AsyncGenerator<Buffer> {
    for await (const block of blocksOf(path)) yield bytesOf(redact(textOf(block)));
  }
  try {
    if (!(await needsRedaction(path, redact))) return;
    await writeFile(partial, redacted(), { mode: PRIVATE_FILE });
    await rename(partial, osPath(path));
  } catch (error) {
    await rm(partial, { force: true });
    if (errnoOf(error) !== "ENOENT" && !isDenied(error)) throw error;
  }
}
