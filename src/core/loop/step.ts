import { type Failure, failureOf } from "../errors.js";
import type { Ending, EventBody, StepName } from "../journal/events.js";
import type { RetryRequest } from "../model.js";
import { parseOptions } from "../parse-options.js";
import { clip } from "../text.js";
import { isUncounted, type Usage, usageSchema, warnOfUncountedUsage } from "../usage.js";
import { pausedBy } from "./next-step.js";
import { withRetries } from "./retry.js";
import type { Run } from "./run.js";
import { Stop } from "./stop.js";

/** Longer evidence, notes and errors keep their head and tail. */
export const MAX_TEXT_LENGTH = 100_000;
const MAX_STACK_LENGTH = 4000;

/** A try that ran this long and checkpointed uses no retry, or three outages, hours apart, would pause an agent. */
const LONG_TRY_MS = 10 * 60_000;

/** The caller's code broke or was stopped. Any other throw in a step is the harness's own, and ends the call. */
export class StepBroke extends Error {
  readonly failure: Failure;

  constructor(failure: Failure) {
    super(failure.message);
    this.failure = failure;
  }
}

/** One try at a step. */
export interface StepScope {
  signal: AbortSignal;
  recordUsage: (usage: Usage) => void;
  retryRequest: RetryRequest;
  /** True once a single request has failed as often as the policy allows. The step then gets no tries of its own. */
  hasUsedRetries: () => boolean;
  /** Runs the caller's code. Once that settles or is abandoned, its processes are ended and the try is over. */
  call: <T>(work: () => Promise<T>) => Promise<T>;
  isOver: () => boolean;
  /** Journals an event for the caller's code, and drops it if the try is over. */
  append: (body: () => EventBody) => void;
  /** Journals an event durably for the caller's code, and rejects if the try is over. */
  commit: (body: () => EventBody) => Promise<void>;
}

/** The stack is written once, with the ending, and not with every try. */
function asWritten(run: Run, { message, stack: _stack, ...rest }: Failure): Failure {
  return { message: clip(run.redact(message), MAX_TEXT_LENGTH), ...rest };
}

function openScope(run: Run, stop: Stop, step: StepName, attempt: number): StepScope {
  const { session, settings } = run;
  let isOver = false;
  let hasReplies = false;
  let hasUsedRetries = false;
  const appendQuietly = (body: EventBody): void => {
    try {
      if (session.isOpen) session.append(body);
    } catch {
      // Not thrown into the caller's callback: `session.broken` stops the step, and ends the call.
    }
  };
  return {
    signal: stop.signal,
    // Taken even from an abandoned try: the money was spent.
    recordUsage: (usage) => {
      if (!session.isOpen) return;
      const valid = parseOptions("recordUsage", usageSchema, usage, "usage");
      if (isUncounted(valid)) return warnOfUncountedUsage(usage, settings.limits);
      appendQuietly({ type: "usage", step, attempt, usage: valid });
      if (!isOver) stop.checkCaps();
    },
    retryRequest: async (send) => {
      const reply = await withRetries(send, {
        policy: settings.retry,
        signal: stop.signal,
        failureIn: (thrown) => {
          const failure = failureOf(thrown);
          // With no reply yet there is nothing to lose, and a step that starts again waits its turn in a batch.
          return isOver || (failure.code === "rate-limit" && !hasReplies) ? undefined : failure;
        },
        onFailure: (failure, willRetry) => {
          if (!willRetry) hasUsedRetries ||= failure.retryable;
          else
            appendQuietly({
              type: "step-failed",
              step,
              attempt,
              error: asWritten(run, failure),
              willRetry,
              request: true,
            });
        },
      });
      hasReplies = true;
      return reply;
    },
    hasUsedRetries: () => hasUsedRetries,
    isOver: () => isOver,
    call: async (work) => {
      try {
        return await stop.race(work);
      } catch (thrown) {
        throw new StepBroke(failureOf(thrown));
      } finally {
        isOver = true;
        await run.endProcesses?.();
      }
    },
    append: (body) => {
      if (!isOver) appendQuietly(body());
    },
    commit: (body) => {
      const committed = (async () => {
        if (isOver) throw new Error("This step has ended, so nothing more can be saved for it.");
        await session.commit(body());
      })();
      // A late call that nobody awaits must not bring the process down.
      committed.catch(() => {});
      return committed;
    },
  };
}

/** Runs a step under the one retry policy. Resolves to an ending if it broke for good. */
export async function runStep(
  run: Run,
  step: StepName,
  attempt: number,
  tryOnce: (scope: StepScope) => Promise<void>,
): Promise<Ending | undefined> {
  const { session, settings } = run;
  const stop = new Stop(run, step);
  const { signal } = stop;
  let scope: StepScope | undefined;
  let before = { activeMs: 0, handoff: session.state.handoff };
  const tryInNewScope = () => {
    before = { activeMs: session.activeMs, handoff: session.state.handoff };
    scope = openScope(run, stop, step, attempt);
    return tryOnce(scope);
  };
  try {
    await withRetries(tryInNewScope, {
      policy: settings.retry,
      signal,
      failureIn: (thrown) => (thrown instanceof StepBroke && !scope?.hasUsedRetries() ? thrown.failure : undefined),
      usesRetry: () => session.activeMs - before.activeMs < LONG_TRY_MS || session.state.handoff === before.handoff,
      onFailure: (failure, willRetry) =>
        session.append({ type: "step-failed", step, attempt, error: asWritten(run, failure), willRetry }),
    });
  } catch (error) {
    if (!(error instanceof StepBroke) && !(signal.aborted && error === signal.reason)) throw error;
    if (!signal.aborted) {
      const { failure } = error as StepBroke;
      if (scope?.hasUsedRetries()) {
        session.append({ type: "step-failed", step, attempt, error: asWritten(run, failure), willRetry: false });
      }
      const stack = failure.stack && clip(run.redact(failure.stack), MAX_STACK_LENGTH);
      return pausedBy({ step, ...asWritten(run, failure), ...(stack && { stack }) });
    }
    session.append({ type: "step-interrupted", step, attempt });
  } finally {
    stop.dispose();
  }
  return undefined;
}
