import { appendFileSync, lstatSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { sha256 } from "../../../core/fingerprint.js";
import { shortLine } from "../../../core/text.js";
import { isThere } from "../../../system/files/tree.js";
import { readPart } from "../../../workspace/read-part.js";

/** A generator may have left a link there, and a write must not follow it out of the project. */
function clearUnlessFile(path: string): void {
  if (lstatSync(path, { throwIfNoEntry: false })?.isFile() === false) rmSync(path, { recursive: true });
}

/** False where `tasks` is a link or a file: that belongs to the project, and is not replaced. */
function makeDirectories(dir: string, path: string): boolean {
  if (path === ".") return true;
  if (!makeDirectories(dir, dirname(path))) return false;
  const found = lstatSync(join(dir, path), { throwIfNoEntry: false });
  if (!found) mkdirSync(join(dir, path));
  return found?.isDirectory() ?? true;
}

/** Writes one of the harness's files in the project, and says whether it could. */
export function writeNote(dir: string, path: string, text: string): boolean {
  if (!makeDirectories(dir, dirname(path))) return false;
  clearUnlessFile(join(dir, path));
  writeFileSync(join(dir, path), text);
  return true;
}

export function appendNote(dir: string, path: string, text: string): void {
  clearUnlessFile(join(dir, path));
  appendFileSync(join(dir, path), text);
}

/** Undefined if it is not a plain file. */
export function hashOfNote(dir: string, path: string): string | undefined {
  const file = join(dir, path);
  return isThere(file) && lstatSync(file).isFile() ? sha256(readFileSync(file, "utf8")) : undefined;
}

/** The last whole lines of a file that fit in `maxBytes`, or nothing if it is not a plain file. */
export function tailOf(path: string, maxBytes: number): string {
  const found = lstatSync(path, { throwIfNoEntry: false });
  if (!found?.isFile()) return "";
  const buffer = readPart(path, Math.max(0, found.size - maxBytes), maxBytes);
  return buffer.toString("utf8", found.size > maxBytes ? buffer.indexOf("\n") + 1 : 0).trim();
}

export function progressEntry(headline: string, details: readonly string[]): string {
  const lines = [
    `${new Date().toISOString()} ${shortLine(headline)}`,
    ...details.map((line) => `  ${shortLine(line)}`),
  ];
  return `\n${lines.join("\n")}\n`;
}
