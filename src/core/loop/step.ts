import type { Failure } from "../errors.js";
import type { Ending, StepName } from "../journal/events.js";
import { clip } from "../text.js";
import { stuckOn } from "./next-step.js";
import { withRetries } from "./retry.js";
import type { Run } from "./run.js";
import { forJournal, StepFailed, StepScope } from "./step-scope.js";
import { StepStopper } from "./step-stopper.js";

const MAX_STACK_LENGTH = 4000;

/** A try that ran this long and checkpointed uses no retry. Otherwise three outages, hours apart, would pause an agent. */
const LONG_TRY_MS = 10 * 60_000;

interface Step {
  name: StepName;
  attempt: number;
  stopper: StepStopper;
  tryOnce: (scope: StepScope) => Promise<void>;
}

type StepOutcome =
  | { kind: "finished" }
  /** By the caller's signal, a cap or a journal that cannot be written. */
  | { kind: "interrupted" }
  /** With no retries left, or in a way that a retry cannot help. */
  | { kind: "failed"; failure: Failure };

async function tryWithRetries(run: Run, { name, attempt, stopper, tryOnce }: Step): Promise<StepOutcome> {
  const { session, settings } = run;
  const { signal } = stopper;
  let scope: StepScope | undefined;
  let atStart = { activeMs: 0, handoff: session.state.handoff };

  const startTry = (): Promise<void> => {
    atStart = { activeMs: session.activeMs, handoff: session.state.handoff };
    scope = new StepScope(run, stopper, name, attempt);
    return tryOnce(scope);
  };
  const madeProgress = (): boolean =>
    session.activeMs - atStart.activeMs >= LONG_TRY_MS && session.state.handoff !== atStart.handoff;
  const recordFailure = (failure: Failure, willRetry: boolean): void =>
    session.append({ type: "step-failed", step: name, attempt, error: forJournal(run, failure), willRetry });

  try {
    await withRetries(startTry, {
      policy: settings.retry,
      signal,
      failureIn: (thrown) => (thrown instanceof StepFailed && !scope?.hasUsedRetries ? thrown.failure : undefined),
      usesRetry: () => !madeProgress(),
      onFailure: recordFailure,
    });
    return { kind: "finished" };
  } catch (error) {
    if (signal.aborted && (error instanceof StepFailed || error === signal.reason)) return { kind: "interrupted" };
    if (!(error instanceof StepFailed)) throw error;
    // `failureIn` skipped this one, so it is not in the journal yet.
    if (scope?.hasUsedRetries) recordFailure(error.failure, false);
    return { kind: "failed", failure: error.failure };
  }
}

/** Runs a step under the retry policy. Resolves to an ending if it failed; otherwise the loop decides what is next. */
export async function runStep(
  run: Run,
  name: StepName,
  attempt: number,
  tryOnce: Step["tryOnce"],
): Promise<Ending | undefined> {
  const stopper = new StepStopper(run, name);
  try {
    const outcome = await tryWithRetries(run, { name, attempt, stopper, tryOnce });
    switch (outcome.kind) {
      case "finished":
        return undefined;
      case "interrupted":
        run.session.append({ type: "step-interrupted", step: name, attempt });
        return undefined;
      case "failed": {
        const { failure } = outcome;
        const stack = failure.stack && clip(run.redact(failure.stack), MAX_STACK_LENGTH);
        return stuckOn(
          { step: name, ...forJournal(run, failure), ...(stack && { stack }) },
          run.settings.asksWhenStuck ?? run.settings.onExhausted === "ask",
        );
      }
    }
  } finally {
    stopper.dispose();
  }
}
