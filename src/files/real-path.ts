import { realpath } from "node:fs/promises";
import { resolve } from "node:path";
import { isInside } from "../core/paths.js";

/** The real path of an existing file, or undefined if `..` or a symlink takes it out of `directory`. */
export async function realPathInside(directory: string, path: string): Promise<string | undefined> {
  if (!isInside(directory, resolve(directory, path))) return undefined;
  const [root, real] = await Promise.all([realpath(directory), realpath(resolve(directory, path))]);
  return isInside(root, real) ? real : undefined;
}
