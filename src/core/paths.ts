import { isAbsolute, relative, sep } from "node:path";

/** Whether `path` is `directory` or lies below it, going by the names alone. */
export function isInside(directory: string, path: string): boolean {
  const below = relative(directory, path);
  return below !== ".." && !below.startsWith(`..${sep}`) && !isAbsolute(below);
}

const REASON = "this sprint has no directory";

/**
 * What a step is given for a directory under a store that has none. No system can create it, and the error of any
 * attempt to use it says why.
 */
export const NO_DIRECTORY = `/dev/null/<${REASON}>`;

export const DIRECTORY_ADVICE = "Work on files needs a directory: give a workDir in place of store and id.";

export const mentionsNoDirectory = (message: string): boolean => message.includes(REASON);

/** For a role that is made of others. */
export function needsOf(parts: readonly ({ needsDirectory?: boolean } | undefined)[]): { needsDirectory?: true } {
  return parts.some((part) => part?.needsDirectory) ? { needsDirectory: true } : {};
}
