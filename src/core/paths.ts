import { isAbsolute, relative, sep } from "node:path";

/** Whether `path` is `directory` or lies below it, going by the names alone. */
export function isInside(directory: string, path: string): boolean {
  const below = relative(directory, path);
  return below !== ".." && !below.startsWith(`..${sep}`) && !isAbsolute(below);
}
