/** Node fires a timer that is set for longer than this at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** A signal that aborts with `reason` some time after `signal` does, unless it is disposed of first. */
export function afterGrace(
  signal: AbortSignal | undefined,
  graceMs: number,
  reason: Error,
): { signal: AbortSignal; dispose: () => void } {
  const controller = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  const onAbort = (): void => {
    timer = setTimeout(() => controller.abort(reason), graceMs);
  };
  if (signal?.aborted) onAbort();
  signal?.addEventListener("abort", onAbort);
  return {
    signal: controller.signal,
    dispose: () => {
      signal?.removeEventListener("abort", onAbort);
      clearTimeout(timer);
    },
  };
}

/** Rejects as soon as `signal` aborts. The work itself runs on. */
export function unlessAborted<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const onAbort = () => reject(signal.reason);
    signal.addEventListener("abort", onAbort);
    work()
      .then(resolve, reject)
      .finally(() => signal.removeEventListener("abort", onAbort));
  });
}
