import { setTimeout as sleep } from "node:timers/promises";
import pRetry from "p-retry";
import { type Failure, failureOf } from "../errors.js";
import type { Ending, EventBody, StepName } from "../journal/events.js";
import { clip } from "../text.js";
import { LONGEST_TIMER_MS } from "../timers.js";
import { type Usage, usageSchema } from "../usage.js";
import { parseOptions } from "../validate.js";
import { endRecordedProcesses } from "../workdir/processes.js";
import { pausedBy } from "./next-step.js";
import type { Run } from "./run.js";
import { Stop } from "./stop.js";

/** Longer evidence, notes and errors keep their head and tail. */
export const MAX_TEXT_LENGTH = 100_000;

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
  /** Runs the caller's code. Once that settles or is abandoned, its processes are ended and the try is over. */
  call: <T>(work: () => Promise<T>) => Promise<T>;
  /** Journals an event for the caller's code, and drops it if the try is over. */
  append: (body: () => EventBody) => void;
  /** Journals an event durably for the caller's code, and rejects if the try is over. */
  commit: (body: () => EventBody) => Promise<void>;
}

function openScope(run: Run, stop: Stop, step: StepName, attempt: number): StepScope {
  const { session } = run;
  let isOver = false;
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
      appendQuietly({ type: "usage", step, attempt, usage: parseOptions("recordUsage", usageSchema, usage, "usage") });
      if (!isOver) stop.checkCaps();
    },
    call: async (work) => {
      try {
        return await stop.race(work);
      } catch (thrown) {
        throw new StepBroke(failureOf(thrown));
      } finally {
        isOver = true;
        await endRecordedProcesses(run.processDir);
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
  const { retries = 2, minTimeoutMs = 1000, maxTimeoutMs = Math.max(60_000, minTimeoutMs) } = settings.retry;
  const stop = new Stop(run, step);
  const { signal } = stop;
  const written = (failure: Failure): Failure => ({
    ...failure,
    message: clip(run.redact(failure.message), MAX_TEXT_LENGTH),
  });
  let finished = false;
  let before = { activeMs: 0, handoff: session.state.handoff };
  try {
    const tryAndNote = async () => {
      before = { activeMs: session.activeMs, handoff: session.state.handoff };
      await tryOnce(openScope(run, stop, step, attempt));
      finished = true;
    };
    await pRetry(tryAndNote, {
      retries,
      minTimeout: minTimeoutMs,
      maxTimeout: Math.min(maxTimeoutMs, LONGEST_TIMER_MS),
      signal,
      shouldRetry: ({ error }) => error instanceof StepBroke && error.failure.retryable,
      shouldConsumeRetry: () =>
        session.activeMs - before.activeMs < LONG_TRY_MS || session.state.handoff === before.handoff,
      onFailedAttempt: async ({ error, retriesLeft }) => {
        if (!(error instanceof StepBroke) || signal.aborted) return;
        const { retryable, retryAfterMs } = error.failure;
        const willRetry = retryable && retriesLeft > 0;
        session.append({ type: "step-failed", step, attempt, error: written(error.failure), willRetry });
        if (willRetry && retryAfterMs)
          await sleep(Math.min(retryAfterMs, LONGEST_TIMER_MS), null, { signal }).catch(() => {});
      },
    });
  } catch (error) {
    // p-retry rejects after an abort even when the try went through.
    if (finished) return undefined;
    if (!(error instanceof StepBroke) && !(signal.aborted && error === signal.reason)) throw error;
    if (!signal.aborted) return pausedBy({ step, ...written((error as StepBroke).failure) });
    session.append({ type: "step-interrupted", step, attempt });
  } finally {
    stop.dispose();
  }
  return undefined;
}
