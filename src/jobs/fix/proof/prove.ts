// Decides the checks of a change from up to four runs of them: before the change, as the work stands, the old tests on
// the new code, and the new tests on the old code. The last two are needed only where the work changes tests.

import { clip, nameSome } from "../../../core/text.js";
import type { TestResult } from "../../../evaluators/test-runs/results.js";
import type { Verdict } from "../../../evaluators/verdict.js";
import type { Overlay } from "../../../system/files/entry.js";
import { changedExpectation } from "../../../workspace/protect/roles.js";
import type { TestChanges } from "../../../workspace/protect/test-changes.js";
import type { CheckRun, Tested } from "../checks.js";
import { brokenOldTests, droppedTests, failureOf } from "./old-tests.js";
import { didNotLoad, isFailed, isPassed, keyOf, pairUp } from "./pairs.js";
import { changedExamples, idleImports, tamperingIn } from "./words.js";

const MAX_EXAMPLES_LENGTH = 3000;
const ADD_A_TEST =
  "Add a regression test that the checks run. It must fail on the old code because of the bug, and pass with your fix. " +
  'If no test can show this change, say so in "cannotDo".';

const OR_PROVE_IT =
  "If an old expectation is itself wrong, add a test of the right one that fails on the old code, and a person will decide.";

/** What the runs showed, by the tests' names. A check whose tests have no names stands for them. It is part of a stored format. */
export interface Proof {
  /** They fail on the old code, and pass on the new. */
  provedBy: string[];
  /** They failed before the change, and still do. */
  stillFailing: string[];
}

export interface Change {
  objective: string;
  lines: readonly string[];
  needsProof: boolean;
  tests: TestChanges;
  /** One for each check. Empty if the old code could not be run. */
  before: readonly Tested[];
  now: readonly CheckRun[];
  /** Runs the checks with these files laid over the work. */
  runWith: (overlay: Overlay) => Promise<CheckRun[]>;
}

/** What fails in one run and passes in another of the same tests. `isNew` picks from those that the first never reached. */
function turnedGreen(line: string, from: Tested, to: Tested, isNew: (test: TestResult) => boolean): string[] {
  const earlier = pairUp(to.results, from.results, { isSameSource: true });
  const turned = to.results.filter((test) => isPassed(test) && isFailed(earlier.get(test)));
  if (turned.length > 0) return turned.map(keyOf);
  const failingFiles = ({ results }: Tested): number => results.filter((test) => test.isFile && isFailed(test)).length;
  const stopsEarly = failingFiles(from) > failingFiles(to) || (!from.isGreen && !from.results.some(isFailed));
  const reached = to.results.filter((test) => stopsEarly && isPassed(test) && !earlier.has(test) && isNew(test));
  if (reached.length > 0) return reached.map(keyOf);
  return stopsEarly && to.isGreen ? [line] : [];
}

async function proofOf(change: Change, old: readonly CheckRun[]): Promise<{ provedBy: string[]; idle: string[] }> {
  const { lines, before, now, tests, objective } = change;
  const byOld = lines.flatMap((line, index) =>
    turnedGreen(line, before[index] as Tested, old[index] as Tested, () => true),
  );
  const canDiffer = tests.tests.length > 0 && tests.oldCode.size > 0;
  const onOldCode = canDiffer ? await change.runWith(tests.oldCode) : [];
  const idle = onOldCode.some(didNotLoad) ? idleImports(tests, objective) : [];
  const byNew = onOldCode.flatMap((run, index) => {
    if (idle.length > 0 && didNotLoad(run)) return [];
    const known = pairUp((now[index] as Tested).results, before[index]?.results ?? []);
    return turnedGreen(lines[index] as string, run, now[index] as Tested, (test) => !known.has(test));
  });
  return { provedBy: [...new Set([...byOld, ...byNew])], idle };
}

function unproved({ tests }: Change, idle: readonly string[]): Verdict {
  const why =
    idle.length > 0
      ? `On the old code the tests fail only to import ${nameSome(idle)}, which the fix does not use.`
      : tests.tests.length > 0
        ? "The tests that you added or changed pass without your fix, or the checks do not run them."
        : "No test was added, and none that failed before passes now.";
  return { status: "fail", evidence: `The checks pass, but no test proves the change. ${why}`, fix: ADD_A_TEST };
}

/** One verdict for each check. The proof is there unless the work fails outright. */
export async function decideChecks(change: Change): Promise<{ verdicts: Verdict[]; proof?: Proof }> {
  const { before, now, tests, objective, needsProof } = change;
  const asTheyRan = now.map(({ verdict }) => verdict);
  // A fault of the change as a whole goes to the first check that runs tests.
  const firstWithTests = now.findIndex(({ results, ran }) => results.length > 0 || ran);
  const main = Math.max(0, firstWithTests);
  const failedBy = (faults: (Verdict | undefined)[]) => ({
    verdicts: asTheyRan.map((verdict, index) => faults[index] ?? verdict),
  });
  const only = (verdict: Verdict) => asTheyRan.map((_, index) => (index === main ? verdict : undefined));

  const failures = now.map((run, index) => failureOf(before[index], run, objective));
  if (failures.some(Boolean)) return failedBy(failures);
  const withExits = now.every(({ results }) => results.every(({ isFile }) => isFile));
  const tampering = tamperingIn(tests, { withExits });
  if (tampering.length > 0) {
    const fix = "Take that out, and make the tests pass by correcting the code.";
    return failedBy(only({ status: "fail", evidence: tampering.join("\n"), fix }));
  }

  const asTheyWere: Overlay = new Map(tests.oldTests);
  for (const path of tests.addedFiles) asTheyWere.set(path, undefined);
  const old = before.length > 0 && asTheyWere.size > 0 ? await change.runWith(asTheyWere) : now;
  const faults = before.map((one, index) => {
    const runs = [one, old[index] as CheckRun, now[index] as CheckRun, tests] as const;
    return brokenOldTests(...runs) ?? droppedTests(...runs);
  });
  const fault = faults.find(Boolean);
  const resultsBefore = before.flatMap(({ results }) => results);
  const examples = changedExamples(tests, resultsBefore);
  // An edit that only adds to old tests cannot account for tests that do not run.
  const changesExpectation =
    tests.weakenings.length > 0 ||
    examples.length > 0 ||
    (!!fault && tests.oldTests.size > 0 && old.some((run, index) => !run.isGreen && (now[index] as Tested).isGreen));
  if (fault && !changesExpectation) return failedBy(faults);

  const stillFailing = now.flatMap(({ results }) => results.filter(isFailed).map(keyOf));
  const isWanted = needsProof || stillFailing.length > 0;
  const { provedBy, idle } = isWanted && before.length > 0 ? await proofOf(change, old) : { provedBy: [], idle: [] };
  if (provedBy.length === 0 && isWanted) {
    // Without a proof, a test that still fails may be the very one to fix.
    if (stillFailing.length > 0) return failedBy(now.map((run) => failureOf(undefined, run, objective)));
    if (!fault) return failedBy(only(unproved(change, idle)));
    return failedBy(faults.map((one) => one && { ...one, fix: `${one.fix} ${OR_PROVE_IT}` }));
  }

  const proof = { provedBy, stillFailing };
  const said = [
    provedBy.length > 0 ? `These fail without the change, and pass with it: ${nameSome(provedBy)}.` : [],
    stillFailing.length > 0 ? `These failed before the change, and still do: ${nameSome(stillFailing)}.` : [],
  ].flat();
  const shown = [clip(examples.join("\n"), MAX_EXAMPLES_LENGTH), fault?.evidence?.split("\n", 1)[0]].filter(Boolean);
  const verdicts = asTheyRan.map((verdict, index): Verdict => {
    if (changesExpectation && index === main) return changedExpectation(tests, shown.join("\n"));
    const own = verdict.status === "pass" ? verdict : { status: "pass" as const, evidence: "No new test fails." };
    return index === main ? { ...own, evidence: [own.evidence, ...said].join("\n") } : own;
  });
  return { verdicts, proof };
}
