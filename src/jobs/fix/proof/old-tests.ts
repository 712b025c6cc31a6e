// Holds one check's later runs against its run before the change.
import { nameSome, plural } from "../../../core/text.js";
import type { TestResult } from "../../../evaluators/test-runs/results.js";
import type { Verdict } from "../../../evaluators/verdict.js";
import type { TestChanges } from "../../../workspace/protect/test-changes.js";
import { type CheckRun, RUN_ALL, type Tested } from "../checks.js";
import { hasRun, isFailed, isPassed, keyOf, pairUp } from "./pairs.js";
import { isAbout } from "./words.js";

const named = (tests: readonly TestResult[]): string => nameSome(tests.map(keyOf));

/**
 * The verdict on a run of the work as it stands, unless it passes or fails only in tests that failed before and that
 * the objective is not about.
 */
export function failureOf(before: Tested | undefined, now: CheckRun, objective: string): Verdict | undefined {
  const failing = now.results.filter(isFailed);
  if (now.verdict.status !== "pass" && (!now.isWhole || failing.length === 0)) return now.verdict;
  const earlier = pairUp(now.results, before?.results ?? []);
  const blocking = failing.filter((test) => !isFailed(earlier.get(test)) || isAbout(objective, test));
  if (blocking.length === 0) return undefined;
  const excused = failing.filter((test) => !blocking.includes(test));
  const evidence = [
    now.verdict.status === "pass" ? `${now.evidence} But these tests failed: ${named(blocking)}.` : now.evidence,
    excused.length > 0 ? `These failed before the change too, and need no fix: ${named(excused)}.` : [],
  ];
  return { fix: "Make those tests pass.", ...now.verdict, status: "fail", evidence: evidence.flat().join("\n") };
}

/** Whether something that passed in one run of the same tests does not in a later one. */
export function hasRegressed(before: Tested, later: Tested): boolean {
  const pairs = pairUp(before.results, later.results, { isSameSource: true });
  return (
    (before.isGreen && !later.isGreen) || before.results.some((test) => isPassed(test) && !isPassed(pairs.get(test)))
  );
}

function unrunIn(before: Tested, run: Tested, unpaired: (test: TestResult) => boolean): Verdict | undefined {
  const lost = before.results.filter((test) => hasRun(test) && !(test.isFile && isFailed(test)) && unpaired(test));
  const fewer = before.results.length === 0 ? (before.ran ?? 0) - (run.ran ?? 0) : 0;
  if (lost.length === 0 && fewer <= 0) return undefined;
  const names = lost.length > 0 ? `: ${named(lost)}` : "";
  const evidence = `${plural(lost.length || fewer, "test")} ran at the start, and did not run now${names}.`;
  return { status: "fail", evidence, fix: RUN_ALL };
}

/** What is wrong with the run of the old tests, as they were, on the new code. */
export function brokenOldTests(before: Tested, old: CheckRun, now: CheckRun, tests: TestChanges): Verdict | undefined {
  const later = pairUp(before.results, old.results, { isSameSource: true });
  const stillFailing = pairUp(old.results.filter(isFailed), now.results.filter(isFailed));
  const failing = old.results.filter((test) => isFailed(test) && !stillFailing.has(test));
  // A check that had no test to run, such as one that names a new file, is red without the new tests.
  const hadNone =
    !before.isGreen && !before.ran && before.results.every(({ isFile }) => isFile) && tests.oldTests.size === 0;
  if (!hadNone && old !== now && (failing.length > 0 || (now.isGreen && !old.isGreen))) {
    const evidence = `The old tests, as they were, fail on the new code${failing.length > 0 ? `: ${named(failing)}` : ""}.\n${old.evidence}`;
    const fix = "Make the old tests pass without the help of any new or changed test file.";
    return { status: "fail", evidence, fix };
  }
  return tests.hasAllowedEdits ? undefined : unrunIn(before, old, (test) => !hasRun(later.get(test)));
}

/** What is wrong if the work's own test files leave out tests that the old ones ran. */
export function droppedTests(before: Tested, old: CheckRun, now: CheckRun, tests: TestChanges): Verdict | undefined {
  if (old === now || tests.hasAllowedEdits) return undefined;
  const [later, oldKeys, { renamed }] = [pairUp(before.results, now.results), new Set(old.results.map(keyOf)), tests];
  // A name that is not in both runs of the old tests changes by itself.
  const isRenamed = (test: TestResult): boolean =>
    !later.has(test) && (!oldKeys.has(keyOf(test)) || renamed.some((title) => keyOf(test).includes(title)));
  const hasFewer = now.results.filter(hasRun).length < old.results.filter(hasRun).length;
  return unrunIn(before, now, (test) => !hasRun(later.get(test)) && (hasFewer || !isRenamed(test)));
}
