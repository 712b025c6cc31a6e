import { existsSync, lstatSync } from "node:fs";
import { cp } from "node:fs/promises";
import { join } from "node:path";
import { fingerprintOf, versionOf } from "../../core/fingerprint.js";
import type { Attempt } from "../../core/journal/state.js";
import type { SprintResult } from "../../core/result.js";
import type { SprintOptions } from "../../sprint/options.js";
import { runInJob } from "../../sprint/run-sprint.js";
import { removeTree } from "../../system/files/tree.js";
import { SNAPSHOTS } from "../../system/files/work-dir.js";
import { copyWorkspace } from "../../workspace/copies/copy-workspace.js";
import type { PlannedRun } from "./plan.js";

/**
 * Grades a run's final attempt on a copy, in a work directory of its own. So a grade is journalled,
 * retried and costed like any review, and nothing in the grader's paths names the variant.
 */
export function grade(
  root: string,
  { variant, task, repeat, grader, sprint, otherCriteria }: PlannedRun,
  run: SprintResult<unknown>,
  { output, snapshot }: Attempt,
  { retry, signal }: Pick<SprintOptions<unknown>, "retry" | "signal">,
): Promise<SprintResult<unknown>> {
  const { allowEmpty, sources } = sprint;
  // A better attempt after a raised limit, or another grader, is a new grade and not a conflict with the old one.
  const grading = [task.contract, grader.fingerprint, versionOf([grader], run), ...(sources ? [sources] : [])];
  const name = fingerprintOf([variant, task.id, repeat, output, snapshot, ...grading]);
  const writeFiles = async (outputDir: string): Promise<void> => {
    await removeTree(outputDir);
    // The copy brings node_modules, which no snapshot holds. The snapshot then undoes any edits since the run.
    if (existsSync(run.outputDir)) {
      await cp(run.outputDir, outputDir, { recursive: true, verbatimSymlinks: true, filter: isCopyable });
    }
    await copyWorkspace(join(run.workDir, SNAPSHOTS)).restore(snapshot, outputDir);
  };
  const workDir = join(root, "grades", name.slice(0, 32));
  const options = { workDir, contract: task.contract, sources, evaluator: grader, allowEmpty, retry, signal };
  return runInJob(options, { work: { output, writeFiles }, otherCriteria });
}

/** `cp` refuses the sockets and pipes that a server may have left. */
function isCopyable(path: string): boolean {
  const stats = lstatSync(path);
  return !stats.isSocket() && !stats.isFIFO();
}
