import { isUtf8 } from "node:buffer";
import { realpath } from "node:fs/promises";
import { join, resolve } from "node:path";
import { isInside } from "../../core/paths.js";

// A file's name need not be UTF-8. Each byte that is not is held as a lone surrogate, as Python does, which no valid
// text contains and JSON can carry.
const ESCAPE_BASE = 0xdc00;
const ESCAPED_BYTE = /([\udc80-\udcff])/u;
const SEQUENCE = /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|[\x80-\xff]/g;

/** Any bytes as a string, from which `bytesOf` gives them back. */
export function textOf(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  return bytes.toString("latin1").replace(SEQUENCE, (found) => {
    const sequence = Buffer.from(found, "latin1");
    return isUtf8(sequence) ? sequence.toString() : String.fromCharCode(...[...sequence].map((b) => ESCAPE_BASE + b));
  });
}

export function bytesOf(text: string): Buffer {
  const parts = text.split(ESCAPED_BYTE);
  return Buffer.concat(
    parts.map((part, index) => (index % 2 === 0 ? Buffer.from(part) : Buffer.of(part.charCodeAt(0) - ESCAPE_BASE))),
  );
}

/** Joins parts that `textOf` may have made into a path for `node:fs`. */
export function osPath(...parts: string[]): string | Buffer {
  const path = join(...parts);
  return ESCAPED_BYTE.test(path) ? bytesOf(path) : path;
}

/** The real path of an existing file, or undefined if `..` or a symlink takes it out of `directory`. */
export async function realPathInside(directory: string, path: string): Promise<string | undefined> {
  if (!isInside(directory, resolve(directory, path))) return undefined;
  const [root, real] = await Promise.all([realpath(directory), realpath(resolve(directory, path))]);
  return isInside(root, real) ? real : undefined;
}

/** The directories above a relative path, outermost first. */
export function parentsOf(path: string): string[] {
  return [...path.matchAll(/\/(?=.)/gs)].map(({ index }) => path.slice(0, index));
}

/** Whether `path`, or a directory above it, is one of `paths`. A directory in `paths` ends in a slash. */
export function isUnder(paths: ReadonlySet<string>, path: string): boolean {
  return paths.has(path) || parentsOf(path).some((parent) => paths.has(`${parent}/`));
}

/** A set for `isUnder`, from paths that may each be a file or a directory. */
export const withSlashes = (paths: readonly string[]): Set<string> =>
  new Set(paths.flatMap((path) => [path, `${path}/`]));

export const withoutSlash = (path: string): string => path.replace(/\/$/, "");
