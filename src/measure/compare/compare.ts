import { applyEvent, BLANK_STATE, bestAttempt } from "../../core/journal/state.js";
import { mapAll } from "../../core/lists.js";
import { isUnpriced } from "../../core/usage.js";
import { readEvents } from "../../sprint/read-sprint.js";
import { runSprint } from "../../sprint/run-sprint.js";
import { setAsideEarlierRuns } from "./earlier-runs.js";
import { grade } from "./grade.js";
import { plan } from "./plan.js";
import { renderTable, summarise, totalOf } from "./summary.js";
import type { ComparedRun, CompareOptions, CompareTask, Comparison } from "./types.js";

async function readRun(workDir: string) {
  let state = BLANK_STATE;
  let unpriced = false;
  for await (const event of readEvents(workDir)) {
    state = applyEvent(state, event);
    unpriced ||= event.type === "usage" && isUnpriced(event.usage);
  }
  return { final: bestAttempt(state), activeMs: state.activeMs, unpriced };
}

/**
 * Runs the same tasks under each variant, and grades what they make with one grader. The same call on the same
 * `workDir` resumes what is unfinished. If nothing is, it measures afresh, since a model may have changed unseen.
 *
 * A run or a grade that breaks is `unknown` until a later call finishes it. Misuse and damage throw a `HarnessError`.
 */
export async function compare<Task extends CompareTask, Output>(
  options: CompareOptions<Task, Output>,
): Promise<Comparison> {
  const { workDir, runs: planned, concurrency, retry, signal } = plan(options);
  const markComplete = await setAsideEarlierRuns(workDir, planned);
  const gradeCosts: Comparison["grader"][] = [];

  const runs = await mapAll(planned, concurrency, async (one): Promise<ComparedRun> => {
    signal?.throwIfAborted();
    const { variant, repeat, task, sprint } = one;
    const signals = [signal, sprint.signal].filter((given) => given !== undefined);
    const result = await runSprint({ ...sprint, signal: AbortSignal.any(signals) });
    if (result.reason === "aborted") sprint.signal?.throwIfAborted();
    const { final, ...measured } = await readRun(result.workDir);
    const { status, attempts, usage } = result;
    const run = { variant, taskId: task.id, repeat, workDir: result.workDir, status, attempts, usage, ...measured };
    // A paused run may yet do better, so what it has so far is not graded. One that a review left to a person is over.
    const isLeftToPerson = result.reason === "needs-human" && result.toDecide !== undefined;
    if (status === "paused" && !isLeftToPerson)
      return { ...run, grade: "unknown", error: result.error?.message ?? result.reason };
    if (!final) return { ...run, grade: "fail" };

    const graded = await grade(workDir, one, result, final, { retry, signal });
    gradeCosts.push({ usage: graded.usage, unpriced: (await readRun(graded.workDir)).unpriced });
    const reviewed = { ...run, review: graded.review, gradeDir: graded.workDir };
    if (graded.status !== "paused") return { ...reviewed, grade: graded.status === "passed" ? "pass" : "fail" };
    return { ...reviewed, grade: "unknown", error: `Grading: ${graded.error?.message ?? graded.reason}` };
  });

  const complete = runs.every(({ grade }) => grade !== "unknown");
  if (complete) await markComplete();
  else signal?.throwIfAborted();
  const summaries = Object.keys(options.variants).map((name) => {
    return [name, summarise(runs.filter(({ variant }) => variant === name))] as const;
  });
  const grader = totalOf(gradeCosts);
  return { complete, byVariant: Object.fromEntries(summaries), runs, grader, table: renderTable(summaries, grader) };
}
