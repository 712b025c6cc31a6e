// Runs the checks before any change, and refuses to begin where no change could make them pass.

import { join, posix } from "node:path";
import { HarnessError } from "../../core/errors.js";
import { isCacheOrReport, isCode } from "../../core/file-kinds.js";
import { nameSome } from "../../core/text.js";
import type { Verdict } from "../../evaluators/verdict.js";
import { readEntry } from "../../system/files/entry.js";
import { isUnder, withoutSlash, withSlashes } from "../../system/files/paths.js";
import { removeTree, statsOf } from "../../system/files/tree.js";
import { namesInLine, programsNotRun } from "../../system/process/shell.js";
import type { Source } from "../../workspace/checkout/source.js";
import { matcherOf } from "../../workspace/protect/globs.js";
import { copyInstall } from "../../workspace/protect/installs.js";
import { followCommands } from "../../workspace/protect/scripts.js";
import type { CheckRun, Checks, Place, Tested } from "./checks.js";
import { didNotLoad, shapeOf } from "./proof/pairs.js";

const MAX_TRIED = 50;
const SAYS_MISSING = /Cannot find|No such file|ENOENT|No module named|not found|(Could not|Failed to) (resolve|load)/i;

/** What test runners print when they have nothing to run. */
const NOTHING_TO_RUN = new RegExp(
  [
    String.raw`^\S+ is missing or cannot be run\.$`,
    "^npm (error|ERR!) ([Mm]issing script|enoent Could not read package.json)",
    `ERR_PNPM_NO_(SCRIPT|IMPORTER_MANIFEST_FOUND)|^error Command ".+" not found|Couldn't find a script named`,
    String.raw`^make: \*\*\* No (rule to make target [^,]+|targets specified.*)\. +Stop\.`,
    String.raw`^\S*python[\d.]*: (No module named|can't open file)`,
    "^error: (could not find `Cargo.toml`|no such command)|^go: (go.mod file not found|cannot find main module)",
    "^(/bin/)?sh: (\\d+: |-c: .*)?([Ss]yntax error|cannot open|Can't open)",
  ].join("|"),
  "m",
);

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
async function missingIgnored(source: Source, checks: Checks, place: Place, runs: CheckRun[]): Promise<string[]> {
  if (runs.every(({ isGreen }) => isGreen)) return [];
  const words = new Set(runs.flatMap(({ evidence }) => evidence.match(/[\w-]+/g) ?? []));
  const isNamed = (path: string): boolean => words.has(/[\w-]+/.exec(posix.basename(path))?.[0] ?? "");
  const apart = withSlashes([...source.installs, ...source.leftOut]);
  const isAllowed = matcherOf(checks.settings.allow, source.prefix);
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

/** Whether a check gave no verdict on the code. False for a failure that the code itself may cause. */
function isUnrunnable(line: string, { status, evidence = "" }: Verdict, top: string, prefix: string): boolean {
  if (status === "pass") return false;
  if (status === "error" || NOTHING_TO_RUN.test(evidence)) return true;
  const { programs } = followCommands([line], prefix, (path) => readEntry(top, path)?.bytes.toString());
  const words = namesInLine(line);
  const isNeeded = (name: string) =>
    programs.has(name) || (/ exited with code 12[67]\./.test(evidence) && words.includes(name));
  const lacksProgram = programsNotRun(evidence).some(({ name }) => isNeeded(name));
  const lacksScript = words.some((word) => {
    const path = join(top, prefix, word);
    return evidence.includes(`Could not find '${path}'`) || evidence.includes(`Error: Cannot find module '${path}'\n`);
  });
  return lacksProgram || lacksScript;
}

/** `place` is a copy that holds the files as they were. Throws `INVALID_OPTIONS` if its runs cannot be relied on. */
export async function takeBaseline(source: Source, checks: Checks, place: Place): Promise<Tested[]> {
  const { settings } = checks;
  const failure = await checks.setUp(place);
  if (failure) throw refusal(`The setup failed, so no work was begun. ${failure.evidence}`);
  const runs = await checks.runPrepared(place);
  const missing = (await missingIgnored(source, checks, place, runs)).map((path) =>
    posix.relative(source.prefix, path),
  );
  if (missing.length > 0) {
    throw refusal(
      `The checks fail differently in a copy of your repository than with your ignored files, so no work was begun. ` +
        `The copy lacks ${nameSome(missing)}. Bring it with --copy ${missing[0]}, or name the command that makes it ` +
        `with --setup. If the checks ought to pass without it, add --allow ${missing[0]}.`,
    );
  }
  for (const [index, { verdict }] of runs.entries()) {
    if (isUnrunnable(settings.checks[index] as string, verdict, place.outputDir, source.prefix))
      throw refusal(
        `A check cannot run, so no work was begun. Correct it, or install what it needs; an ignored file must be named with --copy. ${verdict.evidence ?? ""}`,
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
