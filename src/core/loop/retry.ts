import { setTimeout as sleep } from "node:timers/promises";
import pRetry from "p-retry";
import type { Failure } from "../errors.js";
import type { RetryPolicy } from "../limits.js";
import { LONGEST_TIMER_MS } from "../timers.js";

export interface Retrying {
  policy: RetryPolicy;
  signal: AbortSignal;
  /** What a throw means. Undefined for one that is to be rethrown at once, and not reported. */
  failureIn: (thrown: unknown) => Failure | undefined;
  /** Called for each failure before the wait. */
  onFailure: (failure: Failure, willRetry: boolean) => void;
  /** Whether the try that just failed counts against `retries`. Default: always. */
  usesRetry?: () => boolean;
}

/** The one retry policy, for a whole step and for a single request in one. Rejects with the last throw. */
export async function withRetries<T>(work: () => Promise<T>, retrying: Retrying): Promise<T> {
  const { policy, signal, failureIn, onFailure, usesRetry = () => true } = retrying;
  const { retries = 2, minTimeoutMs = 1000, maxTimeoutMs = Math.max(60_000, minTimeoutMs) } = policy;
  let outcome: { value: T } | { thrown: unknown } | undefined;
  // Nearly every first try works, and needs none of what follows.
  let first: Promise<T> | undefined;
  try {
    signal.throwIfAborted();
    return await work();
  } catch (thrown) {
    if (signal.aborted) throw thrown;
    first = Promise.reject(thrown);
    first.catch(() => {});
  }
  const tryOnce = async (): Promise<void> => {
    try {
      outcome = { value: await (first ?? work()) };
    } catch (thrown) {
      first = undefined;
      outcome = { thrown };
      // p-retry gives up on a TypeError, and on what is no Error, so it never sees the throw itself.
      throw new Error("The try failed.", { cause: outcome });
    }
  };
  const lastFailure = () => (outcome && "thrown" in outcome && !signal.aborted ? failureIn(outcome.thrown) : undefined);
  try {
    await pRetry(tryOnce, {
      retries,
      minTimeout: minTimeoutMs,
      maxTimeout: Math.min(maxTimeoutMs, LONGEST_TIMER_MS),
      signal,
      shouldRetry: () => lastFailure()?.retryable === true,
      shouldConsumeRetry: usesRetry,
      onFailedAttempt: async ({ retriesLeft }) => {
        const failure = lastFailure();
        if (!failure) return;
        const willRetry = failure.retryable && retriesLeft > 0;
        onFailure(failure, willRetry);
        if (!willRetry || !failure.retryAfterMs) return;
        await sleep(Math.min(failure.retryAfterMs, LONGEST_TIMER_MS), null, { signal }).catch(() => {});
      },
    });
  } catch (error) {
    // p-retry rejects after an abort even when the try went through.
    if (!outcome || "thrown" in outcome) throw outcome && (error as Error)?.cause === outcome ? outcome.thrown : error;
  }
  return (outcome as { value: T }).value;
}
