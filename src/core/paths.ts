import { realpath } from "node:fs/promises";
import { isAbsolute, relative, resolve, sep } from "node:path";

/** Whether `path` is `directory` or lies below it, going by the names alone. */
export function isInside(directory: string, path: string): boolean {
  const below = relative(directory, path);
  return below !== ".." && !below.startsWith(`..${sep}`) && !isAbsolute(below);
}

/** The real path of an existing file, or undefined if `..` or a symlink takes it out of `directory`. */
export async function realPathInside(directory: string, path: string): Promise<string | undefined> {
  if (!isInside(directory, resolve(directory, path))) return undefined;
  const [root, real] = await Promise.all([realpath(directory), realpath(resolve(directory, path))]);
  return isInside(root, real) ? real : undefined;
}
