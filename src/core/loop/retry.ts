import { setTimeout as sleep } from "node:timers/promises";
import type { Failure } from "../errors.js";
import type { RetryPolicy } from "../limits.js";
import { LONGEST_TIMER_MS } from "../timers.js";

export interface Retrying {
  policy: RetryPolicy;
  signal?: AbortSignal;
  /** What a throw means. Undefined for one that is to be rethrown at once, and not reported. */
  failureIn: (thrown: unknown) => Failure | undefined;
  /** Called for each failure before the wait. */
  onFailure?: (failure: Failure, willRetry: boolean) => void;
  /** Whether the try that just failed counts against `retries`. Default: always. */
  usesRetry?: () => boolean;
}

/** The one retry policy, for a whole step and for a single request in one. Rejects with the last throw. */
export async function withRetries<T>(work: () => Promise<T>, retrying: Retrying): Promise<T> {
  const { policy, signal, failureIn, onFailure, usesRetry = () => true } = retrying;
  const { retries = 2, minTimeoutMs = 1000, maxTimeoutMs = Math.max(60_000, minTimeoutMs) } = policy;
  signal?.throwIfAborted();
  for (let used = 0; ; ) {
    try {
      return await work();
    } catch (thrown) {
      const failure = signal?.aborted ? undefined : failureIn(thrown);
      if (!failure) throw thrown;
      const willRetry = failure.retryable && used < retries;
      onFailure?.(failure, willRetry);
      if (!willRetry) throw thrown;
      const backoffMs = usesRetry() ? Math.min(minTimeoutMs * 2 ** Math.min(used++, 40), maxTimeoutMs) : 0;
      const waitMs = Math.min((failure.retryAfterMs ?? 0) + backoffMs, LONGEST_TIMER_MS);
      if (waitMs > 0) await sleep(waitMs, null, { signal }).catch(() => {});
      if (signal?.aborted) throw thrown;
    }
  }
}
