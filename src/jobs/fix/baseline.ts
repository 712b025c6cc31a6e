// Runs the checks before any change, and refuses to begin where no change could make them pass.
import { posix } from "node:path";
import { HarnessError } from "../../core/errors.js";
import { isCacheOrReport, isCode } from "../../core/file-kinds.js";
import { nameSome } from "../../core/text.js";
import { isUnder, withoutSlash, withSlashes } from "../../system/files/paths.js";
import { removeTree, statsOf } from "../../system/files/tree.js";
import type { Source } from "../../workspace/checkout/source.js";
import { matcherOf } from "../../workspace/protect/globs.js";
import { copyInstall } from "../../workspace/protect/installs.js";
import type { CheckRun, Checks, Place, Tested } from "./checks.js";
import type { ReviewSettings } from "./options.js";
import { didNotLoad, shapeOf } from "./proof/pairs.js";
import { whyUnrunnable } from "./unrunnable.js";

const MAX_TRIED = 50;
const SAYS_MISSING = /Cannot find|No such file|ENOENT|No module named|not found|(Could not|Failed to) (resolve|load)/i;

const refusal = (message: string): HarnessError => new HarnessError("INVALID_OPTIONS", message);

/** A test can fail for a missing file in one run, and for the bug in the other. */
const outcomeOf = (run: Tested): string =>
  [
    run.isGreen,
    didNotLoad(run),
    SAYS_MISSING.test(run.evidence),
    ...run.results.map((one) => `${shapeOf(one)} ${one.status}`).sort(),
  ].join("\n");

/**
 * The person's ignored files that change how the checks go. The checks are never run in the person's own checkout, so
 * the files that a failure names, and ignored code, are lent to the copy for one more run.
 */
async function missingIgnored(
  { source, settings, checks }: Start,
  place: Place,
  runs: readonly CheckRun[],
): Promise<string[]> {
  if (runs.every(({ isGreen }) => isGreen)) return [];
  const words = new Set(runs.flatMap(({ evidence }) => evidence.match(/[\w-]+/g) ?? []));
  const isNamed = (path: string): boolean => words.has(/[\w-]+/.exec(posix.basename(path))?.[0] ?? "");
  const [apart, isAllowed] = [
    withSlashes([...source.installs, ...source.leftOut]),
    matcherOf(settings.allow, source.prefix),
  ];
  const tried = source.ignored
    .filter((path) => !isUnder(apart, path) && !isCacheOrReport(path))
    .map(withoutSlash)
    .filter((path) => (isNamed(path) || isCode(path)) && !statsOf(place.outputDir, path) && !isAllowed(path))
    .slice(0, MAX_TRIED);
  if (tried.length === 0) return [];
  try {
    for (const path of tried) await copyInstall(source.git.dir, place.outputDir, path, place.processDir);
    const again = await checks.runPrepared(place);
    if (again.map(outcomeOf).join() === runs.map(outcomeOf).join()) return [];
    return tried.some(isNamed) ? tried.filter(isNamed) : tried;
  } finally {
    for (const path of tried) await removeTree(posix.join(place.outputDir, path));
  }
}

interface Start {
  source: Source;
  settings: ReviewSettings;
  checks: Checks;
}

/** `place` is a copy that holds the files as they were. Throws `INVALID_OPTIONS` if its runs cannot be relied on. */
export async function takeBaseline(start: Start, place: Place): Promise<Tested[]> {
  const { source, settings, checks } = start;
  const failure = await checks.setUp(place);
  if (failure) throw refusal(`The setup failed, so no work was begun. ${failure.evidence}`);
  const runs = await checks.runPrepared(place);
  const missing = (await missingIgnored(start, place, runs)).map((path) => posix.relative(source.prefix, path));
  if (missing.length > 0) {
    throw refusal(
      `The checks fail differently in a copy of your repository than with your ignored files, so no work was begun. ` +
        `The copy lacks ${nameSome(missing)}. Bring it with --copy ${missing[0]}, or name the command that makes it ` +
        `with --setup. If the checks ought to pass without it, add --allow ${missing[0]}.`,
    );
  }
  for (const [index, { verdict }] of runs.entries()) {
    const why = whyUnrunnable(settings.checks[index] as string, verdict, place.outputDir, source.prefix);
    if (why)
      throw refusal(
        `A check cannot run, so no work was begun. Correct it, or install what it needs; an ignored file must be named with --copy. ${why}`,
      );
  }
  if (settings.junit !== undefined && !runs.some(({ hasReport }) => hasReport))
    throw refusal(
      `No check wrote a JUnit report to ${settings.junit}, so no work was begun. Have a check write it there, or correct the path. ${runs.at(-1)?.evidence}`,
    );
  return runs.map(({ verdict: _verdict, isWhole: _isWhole, ...tested }) => tested);
}

/** Says what cannot be checked where a runner is unknown. A check that is no test runner, such as a linter, needs no word. */
export function unnamedNotices(lines: readonly string[], baselines: readonly Tested[]): string[] {
  const namesNone = baselines.every(({ results }) => results.length === 0);
  return baselines.flatMap((one, index) =>
    one.results.length === 0 && (namesNone || one.ran) && !didNotLoad(one) && one.ran !== 0
      ? `The tests of ${lines[index]} could not be named, so it cannot be checked that each one still runs and passes. ` +
        `Only its exit code${one.ran ? " and its count of tests are" : " is"} known. If it can write a JUnit report, name that with --junit.`
      : [],
  );
}
