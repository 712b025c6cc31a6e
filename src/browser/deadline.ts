export const TIMED_OUT = Symbol("timed out");

/** Stops waiting for `work`, which may never settle, after `ms` or on an abort. An abort rejects with its reason. */
export function within<T>(ms: number, work: Promise<T>, signal?: AbortSignal): Promise<T | typeof TIMED_OUT> {
  let release = () => {};
  return new Promise<T | typeof TIMED_OUT>((resolve, reject) => {
    const timer = setTimeout(resolve, ms, TIMED_OUT);
    const abort = () => reject(signal?.reason);
    signal?.addEventListener("abort", abort);
    release = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    };
    if (signal?.aborted) abort();
    work.then(resolve, reject);
  }).finally(() => release());
}
