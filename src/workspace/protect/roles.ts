import { type Criterion, isRequired } from "../../core/contract.js";
import type { Hooks } from "../../core/loop/run.js";
import type { ReviewItem, Task } from "../../core/roles.js";
import { nameSome } from "../../core/text.js";
import { askEvaluator } from "../../core/verdict.js";
import { type Overlay, withOverlay } from "../../system/files/entry.js";
import { collectingReruns, type Rerun } from "../../system/process/reruns.js";
import type { Scope } from "./options.js";
import { Protection, type ProtectionOptions } from "./protection.js";
import type { TestChanges } from "./test-changes.js";

const MAX_RECORDED = 100;
const KEEP_TESTS =
  "You may add tests, in new files or old. Do not delete, skip or weaken an old test. A change to what one expects " +
  "stops the work until a person agrees.";
const WAY_OUT =
  "If the task cannot be done as stated, for example because a test is wrong, do not force a pass. Set " +
  '"cannotDo" in your checkpoint to the reason, and stop. A person will read it.';

export interface Guarding extends ProtectionOptions {
  /**
   * For a job whose evaluator itself judges changes to tests. A gutted test is then left for it to see, unless the
   * work breaks nothing with these originals back.
   */
  reviewsTests?: { breaks: (originals: Overlay, task: Task<unknown>) => Promise<boolean> };
  /** Called after each restore. `keptIn` holds the generator's versions. */
  onRestored?: (paths: string[], keptIn: string) => Promise<void>;
}

/** Adds constraints for the generator alone. They are not stored in the journal or shown to the evaluator. */
export function withConstraints<Output>(task: Task<Output>, added: readonly string[]): Task<Output> {
  const constraints = [...(task.contract.constraints ?? []), ...added];
  const addedConstraints = [...(task.addedConstraints ?? []), ...added];
  const { contract, handoff } = task;
  return { ...task, addedConstraints, contract: { ...contract, constraints }, handoff: { ...handoff, constraints } };
}

function rulesInWords({ defaults, paths, allow, isTestsOnly }: Scope, restored: readonly string[]): string[] {
  const usual = defaults && !isTestsOnly ? ["the scripts and settings that run the tests, and installed packages"] : [];
  const whole = [...usual, ...paths];
  const rule = [
    whole.length > 0 && `These are protected, and any change to them is undone before the review: ${whole.join("; ")}.`,
    allow.length > 0 && `You may change ${allow.join(", ")}.`,
    defaults && KEEP_TESTS,
    usual.length > 0 && "You may add dependencies, if the manifest and the lockfile name them.",
  ];
  const told = `Your last attempt changed protected paths, and they were put back: ${nameSome(restored)}. Solve the task without changing them.`;
  return [rule.filter(Boolean).join(" "), WAY_OUT, ...(restored.length > 0 ? [told] : [])];
}

/** The verdict on work that passes only with old tests changed. */
export function changedExpectation(tests: TestChanges, failure?: string): Omit<ReviewItem, "criterionId"> {
  const evidence = ["The work changes what an old test expects, so a person must decide.", tests.hunks(), failure];
  const fix = "Leave the old tests' expectations as they were, and add to them.";
  return { status: "fail", evidence: evidence.filter(Boolean).join("\n"), fix, askPerson: true };
}

/**
 * Protected files are put back when the generator returns, so that no snapshot holds a change
 * to them. One that is found changed at the review all the same fails it, since the snapshot would hold that change.
 */
export class Guard implements Hooks {
  readonly #options: Guarding;
  #protection: Protection | undefined;

  constructor(options: Guarding) {
    this.#options = options;
  }

  async open(dir: string, isAtStart: boolean): Promise<Protection> {
    this.#protection ??= await Protection.open(dir, this.#options, isAtStart);
    return this.#protection;
  }

  /** Whether a watched file differs from the record. */
  async isOutdatedIn(dir: string): Promise<boolean> {
    return (await this.open(dir, false)).changes(dir).length > 0;
  }

  readonly generation: Hooks["generation"] = async (task, next) => {
    const { outputDir, stepId, attempt } = task;
    const { scope, reviewsTests, onRestored } = this.#options;
    const protection = await this.open(outputDir, attempt === 1);
    if (scope.isTestsOnly && scope.paths.length === 0 && !protection.hasTests) return next(task);
    const restore = async (wanted: Overlay): Promise<void> => {
      const keptIn = await protection.restore(outputDir, wanted, stepId);
      if (keptIn) await onRestored?.(protection.restoredIn(stepId), keptIn);
    };
    // The last review saw these tests as they were left, and did not pass them.
    if (reviewsTests && attempt > 1 && !task.resumed)
      await restore(protection.guttedAmong(protection.changes(outputDir)));
    const earlier = [attempt - 1, attempt].flatMap((one) => protection.restoredIn(stepId.replace(/\d+$/, String(one))));
    const result = await next(withConstraints(task, rulesInWords(scope, [...new Set(earlier)])));
    await restore(await protection.toRestore(outputDir, { withTests: !reviewsTests }));
    const gutted = reviewsTests && protection.guttedAmong(protection.changes(outputDir), { keepsNewTests: true });
    if (gutted?.size && !(await reviewsTests?.breaks(gutted, task))) await restore(gutted);
    const restored = protection.restoredIn(stepId);
    return restored.length > 0 ? { ...result, restored: restored.slice(0, MAX_RECORDED) } : result;
  };

  readonly review: Hooks["review"] = async (submission, next) => {
    const { outputDir, criteria } = submission;
    const protection = await this.open(outputDir, false);
    const changes = protection.changes(outputDir);
    const { reviewsTests, scope } = this.#options;
    const gutted = reviewsTests ? [] : protection.guttedAmong(changes).keys();
    const changed = [...protection.forbiddenAmong(changes).keys(), ...gutted];
    if (changed.length > 0) {
      const evidence = `Protected paths were changed after the attempt had ended: ${nameSome(changed)}.`;
      const fix = "Leave nothing running, and start nothing, that writes to them.";
      return criteria.map(({ id }) => ({ criterionId: id, status: "fail", evidence, fix }));
    }
    const tests = reviewsTests ? undefined : protection.testsAmong(changes);
    if (!tests?.oldTests.size) return next(submission);

    const reruns: Rerun[] = [];
    const items = await collectingReruns(reruns, () => askEvaluator({ evaluate: next }, submission));
    if (items.some(({ status }, index) => status !== "pass" && isRequired(criteria[index] as Criterion))) return items;
    const failure = tests.weakenings.length > 0 ? undefined : await failureOfOldTests(outputDir, tests, reruns);
    // With no test command to run again, nothing can tell a harmless edit of a test's data or helper from another.
    const isUnverified = reruns.length === 0 && !scope.isTestsOnly && !tests.onlyAdds;
    if (tests.weakenings.length === 0 && failure === undefined && !isUnverified) return items;
    const verdict = changedExpectation(tests, failure && `With the old tests: ${failure}`);
    return items.map((item) => (item.status === "pass" ? { criterionId: item.criterionId, ...verdict } : item));
  };
}

/** Runs the test commands that passed once more, with the old tests as they were. */
async function failureOfOldTests(dir: string, tests: TestChanges, reruns: Rerun[]): Promise<string | undefined> {
  if (reruns.length === 0) return undefined;
  return withOverlay(dir, tests.oldTests, async () => {
    for (const rerun of [...reruns]) {
      const failure = await rerun();
      if (failure !== undefined) return failure;
    }
    return undefined;
  });
}
