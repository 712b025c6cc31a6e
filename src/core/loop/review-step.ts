import type { SprintContract } from "../contract.js";
import { type Failure, failureOf } from "../errors.js";
import type { Ending } from "../journal/events.js";
import type { Attempt } from "../journal/state.js";
import type { ReviewItem } from "../roles.js";
import { clip } from "../text.js";
import { askEvaluator, reviewOf, unsettledItems } from "../verdict.js";
import { hasAbandonedStep } from "./abandoned.js";
import type { Run } from "./run.js";
import { MAX_TEXT_LENGTH, runStep, StepBroke } from "./step.js";

const MAX_CAUSES_SHOWN = 3;

const DISTURBED: Failure = {
  message:
    "The files changed during the review while an earlier step, which ignored its signal, was still running, so the " +
    "verdict may be of other files. Call again once that step has ended, or from a new process.",
  retryable: true,
  code: "files-disturbed",
};

function failureFrom(unsettled: ReviewItem[]): Failure {
  const errors = unsettled.filter(({ status }) => status === "error");
  const causes = errors.length > 0 ? errors : unsettled;
  const byEvidence = new Map(causes.toReversed().map((item) => [item.evidence, item]));
  const shown = [...byEvidence.values()].reverse().slice(0, MAX_CAUSES_SHOWN);
  const retryAfterMs = causes.reduce((longest, { retry }) => Math.max(longest, retry?.retryAfterMs ?? 0), 0);
  const code = causes.find(({ retry }) => retry?.code)?.retry?.code;
  return {
    message: shown.map((item) => `Could not judge "${item.criterionId}": ${item.evidence ?? item.status}`).join("\n"),
    retryable: causes.some(({ retry }) => retry?.retryable !== false),
    ...(retryAfterMs > 0 && { retryAfterMs }),
    ...(code !== undefined && { code }),
  };
}

function redacted(run: Run, item: ReviewItem): ReviewItem {
  const written = (text: string | undefined) => text && clip(run.redact(text), MAX_TEXT_LENGTH);
  return { ...item, evidence: written(item.evidence), fix: written(item.fix) };
}

export function review(run: Run): Promise<Ending | undefined> {
  const { session, files, evidence, settings } = run;
  const { criteria } = session.state.contract as SprintContract;
  const attempt = session.state.attempts;
  return runStep(run, "review", attempt, async (scope) => {
    const { output, snapshot, review: earlier } = session.state.last as Attempt;
    const open = earlier && new Set(unsettledItems(criteria, earlier.items).map(({ criterionId }) => criterionId));
    const mayBeDisturbed = hasAbandonedStep(files.outputDir);
    await files.prepareReview(snapshot);
    session.append({ type: "review-started", attempt });

    const evidenceDir = evidence.directoryFor(attempt);
    const answers = await scope.call(() =>
      askEvaluator(settings.evaluator, {
        output,
        outputDir: files.outputDir,
        criteria: open ? criteria.filter(({ id }) => open.has(id)) : criteria,
        evidenceDir,
        processDir: run.processDir,
        signal: scope.signal,
        recordUsage: scope.recordUsage,
        retryRequest: scope.retryRequest,
      }),
    );
    // A check that was cut short may have passed or failed for that reason alone.
    if (scope.signal.aborted) throw new StepBroke(failureOf(scope.signal.reason));
    if (mayBeDisturbed && (await files.snapshot()) !== snapshot) throw new StepBroke(DISTURBED);
    await evidence.sync(attempt, answers);

    const fresh = answers.map((item) => redacted(run, item));
    const freshById = new Map(fresh.map((item) => [item.criterionId, item]));
    const items = earlier ? earlier.items.map((item) => freshById.get(item.criterionId) ?? item) : fresh;
    const unsettled = unsettledItems(criteria, items);
    const type = unsettled.length > 0 ? "review-incomplete" : "review-finished";
    await session.commit({ type, attempt, review: reviewOf(attempt, criteria, items) });
    if (unsettled.length > 0) throw new StepBroke(failureFrom(unsettled));
  });
}
