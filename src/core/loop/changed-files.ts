import { isCacheOrReport, isCode } from "../file-kinds.js";
import type { ChangedFile, ReviewItem } from "../roles.js";
import { nameSome } from "../text.js";
import { failPasses } from "../verdict.js";

const MAX_RECORDED = 100;

/** A check may write code of its own to a path like this, as a coverage report does. */
const SCRATCH = /(^|\/)te?mp\/|cache|coverage|report/i;

/** The changed files that a verdict may depend on. A new file counts only if it is code, since any other may be a report. */
export function judgedAmong(files: readonly ChangedFile[]): ChangedFile[] {
  return files.filter(({ path, isNew, isIgnored }) =>
    isNew ? isCode(path) && !SCRATCH.test(path) && !isIgnored : !isCacheOrReport(path),
  );
}

/** The paths that a review records. */
export function pathsOf(files: readonly ChangedFile[]): string[] {
  return files.slice(0, MAX_RECORDED).map(({ path }) => path);
}

export function describeUndone(paths: readonly string[]): string {
  return `${nameSome(paths)} changed during the review, and the changes were undone.`;
}

/** Turns passes into fails, since they were given to files that are not the ones delivered. */
export function failForChanges(items: ReviewItem[], paths: readonly string[]): ReviewItem[] {
  const evidence = `It passed only after files were changed: ${describeUndone(paths)}`;
  const fix =
    `Make those changes to ${nameSome(paths)} yourself, for example by running the check or its formatter, so that ` +
    "the check finds nothing left to change. Delete a file that is only the check's output.";
  return failPasses(items, { evidence, fix });
}
