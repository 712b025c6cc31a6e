import { isDeepStrictEqual } from "node:util";
import { type Criterion, isRequired, type SprintContract } from "../contract.js";
import { type Failure, failureOf } from "../errors.js";
import { fingerprintOf, versionOf } from "../fingerprint.js";
import { EMPTY_SNAPSHOT, type Ending } from "../journal/events.js";
import type { Attempt } from "../journal/state.js";
import { NO_DIRECTORY } from "../paths.js";
import type { ChangedFile, Review, ReviewItem } from "../roles.js";
import { clip } from "../text.js";
import { askEvaluator, failPasses, needsFix, reviewOf, unsettledItems } from "../verdict.js";
import { failForChanges, judgedAmong, pathsOf } from "./changed-files.js";
import { misfitOf } from "./resume.js";
import type { Run } from "./run.js";
import { withHooks } from "./run.js";
import { runStep } from "./step.js";
import { MAX_TEXT_LENGTH, StepFailed, type StepScope } from "./step-scope.js";
import { hasAbandonedStep } from "./step-stopper.js";

const MAX_CAUSES_SHOWN = 3;

const FILES_DISTURBED: Failure = {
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

/** A stack goes with the step's failure, and not into a review, which generators and browsers get. */
function redacted(run: Run, item: ReviewItem): ReviewItem {
  const written = (text: string | undefined) => text && clip(run.redact(text), MAX_TEXT_LENGTH);
  const safe = { ...item, evidence: written(item.evidence), fix: written(item.fix) };
  if (!item.retry) return safe;
  const { stack: _stack, ...advice } = item.retry;
  const retry = advice.retryable && Object.keys(advice).length === 1 ? undefined : advice;
  return { ...safe, retry };
}

/** Runs the evaluator once, on the files of the snapshot. */
async function judge(run: Run, scope: StepScope, criteria: Criterion[], isSecondCheck = false): Promise<ReviewItem[]> {
  const { session, files, evidence, settings } = run;
  const { number: attempt, output, snapshot } = session.state.last as Attempt;
  const mayBeDisturbed = hasAbandonedStep(files.outputDir);
  await files.prepareReview(snapshot);
  session.append({ type: "review-started", attempt });

  const evidenceDir = evidence?.directoryFor(attempt) ?? NO_DIRECTORY;
  const repository = files.repositoryAt(snapshot);
  const outputSchema = (settings.work ?? session.state).outputSchema;
  const evaluate = withHooks(
    settings.hooks?.map((one) => one.review),
    (work) => settings.evaluator.evaluate(work),
  );
  let answers: ReviewItem[];
  try {
    answers = await scope.call(() =>
      askEvaluator(
        { evaluate },
        {
          output,
          outputDir: files.outputDir,
          ...(repository && { repository }),
          ...(isSecondCheck && { isSecondCheck }),
          criteria,
          ...(settings.sources && { sources: settings.sources }),
          ...(outputSchema && { outputSchema }),
          evidenceDir,
          processDir: run.processDir,
          signal: scope.signal,
          recordUsage: scope.recordUsage,
          retryRequest: scope.retryRequest,
        },
      ),
    );
  } finally {
    await evidence?.redact(attempt, run.redact);
  }
  // A check that was cut short may have passed or failed for that reason alone.
  if (scope.signal.aborted) throw new StepFailed(failureOf(scope.signal.reason));
  if (mayBeDisturbed && (await files.snapshot()) !== snapshot) throw new StepFailed(FILES_DISTURBED);
  return answers;
}

/**
 * A pass that was given while the judged files changed may be of other files, so it is checked once more from the
 * snapshot. A generator's late write happens only once, so what changes again was changed by the check: it is `undone`.
 */
async function judgeSnapshot(
  run: Run,
  scope: StepScope,
  criteria: Criterion[],
): Promise<{ answers: ReviewItem[]; undone: string[] }> {
  const { snapshot } = run.session.state.last as Attempt;
  const undoChangesIfPassed = async (answers: ReviewItem[]): Promise<ChangedFile[]> => {
    const hasFailed = answers.some((item, index) => needsFix(item) && isRequired(criteria[index] as Criterion));
    if (hasFailed || !answers.some(({ status }) => status === "pass")) return [];
    return judgedAmong(await run.files.undoReview(snapshot));
  };
  const first = await judge(run, scope, criteria);
  if ((await undoChangesIfPassed(first)).length === 0) return { answers: first, undone: [] };

  const answers = await judge(run, scope, criteria, true);
  // A file that is new in both runs is build output of the check.
  const changed = (await undoChangesIfPassed(answers)).filter(({ isNew }) => !isNew);
  // A generator cannot be asked to write build output that differs with every build.
  const sources = pathsOf(changed.filter(({ isIgnored }) => !isIgnored));
  const fails = run.settings.onFilesChanged === "fail" && sources.length > 0;
  return { answers: fails ? failForChanges(answers, sources) : answers, undone: pathsOf(changed).map(run.redact) };
}

/** The review of the same work by the same checks, if it failed. Asking again would get a pass by chance. */
function earlierFailure({ session, settings }: Run, work: string): Review | undefined {
  const { failures, best, last } = session.state;
  // A journal that holds no hashes still holds its best attempt. After an edit, that review is of other work.
  const isBest =
    best &&
    !best.version &&
    !best.editedBy &&
    best.snapshot === last?.snapshot &&
    isDeepStrictEqual(best.output, last.output);
  const own = failures.find((failure) => failure.work === work)?.review ?? (isBest ? best.review : undefined);
  const inherited = settings.earlierFailures?.find((failure) => failure.work === work)?.review;
  if (own || !inherited) return own;
  // An earlier sprint may have had other criteria too, and its attachments are not here.
  const { criteria } = session.state.contract as SprintContract;
  const byId = new Map(inherited.items.map(({ attachments: _attachments, ...item }) => [item.criterionId, item]));
  const items = criteria.map(({ id }): ReviewItem => byId.get(id) ?? { criterionId: id, status: "skipped" });
  const review = reviewOf(session.state.attempts, criteria, items);
  return !review.passed && unsettledItems(criteria, items).length === 0 ? review : undefined;
}

/** Why the attempt cannot pass, whatever the evaluator says of it. */
async function faultIn({ session, settings }: Run): Promise<Pick<ReviewItem, "evidence" | "fix"> | undefined> {
  const { output, snapshot, editedBy } = session.state.last as Attempt;
  const isBlank = output === null || (typeof output === "string" && output.trim() === "");
  if (isBlank && snapshot === EMPTY_SNAPSHOT && !settings.allowEmpty) {
    return {
      evidence: "The output is empty, and there are no files.",
      fix: "Do the work, and return it or write it to files.",
    };
  }
  const evidence = editedBy === undefined ? undefined : await misfitOf(settings.generator, output);
  return evidence === undefined ? undefined : { evidence };
}

export function review(run: Run): Promise<Ending | undefined> {
  const { session, evidence, settings, files } = run;
  const { criteria } = session.state.contract as SprintContract;
  const attempt = session.state.attempts;
  return runStep(run, "review", attempt, async (scope) => {
    const last = session.state.last as Attempt;
    let version = versionOf([settings.evaluator], files);
    // It is asked for only when a failure is looked up or stored, and then once, since a project runs git for it.
    let delivered: unknown;
    const work = async () => {
      const output = settings.isWorkInFiles ? null : last.output;
      delivered ??= (await settings.deliveredOf?.(last.snapshot)) ?? last.snapshot;
      return fingerprintOf([version, delivered, output, settings.allowEmpty, settings.onFilesChanged]);
    };
    const hasFailedBefore = session.state.best || session.state.failures.length > 0 || settings.earlierFailures?.length;
    const failed = hasFailedBefore ? earlierFailure(run, await work()) : undefined;
    if (failed) {
      session.append({ type: "review-started", attempt });
      evidence?.copy(failed.attempt, attempt);
      await evidence?.sync(attempt, failed.items);
      const review = { ...failed, attempt, unchangedFrom: failed.attempt };
      return session.commit({ type: "review-finished", attempt, review, version });
    }

    const earlier = (last.version ?? version) === version ? last.review : undefined;
    const open = earlier && new Set(unsettledItems(criteria, earlier.items).map(({ criterionId }) => criterionId));
    const judged = await judgeSnapshot(run, scope, open ? criteria.filter(({ id }) => open.has(id)) : criteria);
    await evidence?.sync(attempt, judged.answers);
    // Again, since a check may write to a file that it names, and that is no change to the check.
    version = versionOf([settings.evaluator], files);

    const fresh = judged.answers.map((item) => redacted(run, item));
    const freshById = new Map(fresh.map((item) => [item.criterionId, item]));
    const given = earlier ? earlier.items.map((item) => freshById.get(item.criterionId) ?? item) : fresh;
    const fault = reviewOf(attempt, criteria, given).passed && (await faultIn(run));
    const items = fault ? failPasses(given, fault) : given;
    const undone = [...new Set([...(earlier?.undone ?? []), ...judged.undone])];
    const unsettled = unsettledItems(criteria, items);
    const review = { ...reviewOf(attempt, criteria, items), ...(undone.length > 0 && { undone }) };
    if (unsettled.length === 0) {
      return session.commit({
        type: "review-finished",
        attempt,
        review,
        version,
        ...(!review.passed && { work: await work() }),
      });
    }
    await session.commit({ type: "review-incomplete", attempt, review, version });
    const stack = judged.answers.find(({ retry }) => retry?.stack)?.retry?.stack;
    throw new StepFailed({ ...failureFrom(unsettled), ...(stack !== undefined && { stack }) });
  });
}
