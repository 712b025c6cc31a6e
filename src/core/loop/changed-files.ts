import type { ChangedFile, ReviewItem } from "../roles.js";
import { nameSome } from "../text.js";
import { failPasses } from "../verdict.js";

const MAX_RECORDED = 100;

/** What tools rewrite on every run. A generator that ran the tests itself leaves these in its snapshot. */
const CACHE_OR_REPORT = new RegExp(
  [
    String.raw`(^|/)(__pycache__|\.(pytest|mypy|ruff)_cache|\.hypothesis|\.tox|\.nyc_output|\.cache|\.turbo|\.gradle)/`,
    "(^|/)(htmlcov|lcov-report|playwright-report|test-results|(surefire|failsafe)-reports)/",
    String.raw`(^|/)coverage/([^/]+\.(json|xml|info)|.*\.html|tmp/.*)$`,
    String.raw`(^|/)(\.coverage|\.eslintcache|\.stylelintcache|lcov\.info|coverage\.(xml|out)|\.DS_Store)$`,
    String.raw`(^|/)(junit[^/]*|TEST-[^/]+|(test-?)?(report|results))\.xml$`,
    String.raw`\.(pyc|tsbuildinfo|log)$`,
  ].join("|"),
);

/** A new file can be told from a report only by its name, so it counts only if it is code, in no tool's folder. */
const CODE = /\.([cm]?[jt]sx?|vue|svelte|css|py|rb|php|go|rs|java|kt|swift|cs|c|cc|cpp|h|hpp|sh|sql|wasm)$/;
const TOOL_OUTPUT = /(^|\/)(\.|(te?mp|target|venv)\/)|cache|coverage|report/i;

/** The changed files that a verdict may depend on. */
export function judgedAmong(files: readonly ChangedFile[]): ChangedFile[] {
  return files.filter(({ path, isNew, isIgnored }) =>
    isNew ? CODE.test(path) && !TOOL_OUTPUT.test(path) && !isIgnored : !CACHE_OR_REPORT.test(path),
  );
}

/** As a review records them. */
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
