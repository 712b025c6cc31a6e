const BURST = 10;
const INTERVAL_MS = 100;

/**
 * Lets ten writes through at once, and after that one every 100 ms, always ending on the latest. Replacing
 * state.json costs more than the rest of an attempt, and nobody can follow it faster.
 */
export class WriteThrottle {
  #allowance = BURST;
  #countedAt = performance.now();
  #timer: NodeJS.Timeout | undefined;

  /** A write that is put off must report its own failure: it has no caller to throw to. */
  run(write: () => void): void {
    const now = performance.now();
    this.#allowance = Math.min(BURST, this.#allowance + (now - this.#countedAt) / INTERVAL_MS);
    this.#countedAt = now;
    if (this.#allowance >= 1) {
      this.#allowance--;
      this.cancel();
      write();
      return;
    }
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      try {
        write();
      } catch {
        // `write` has reported it.
      }
    }, INTERVAL_MS);
  }

  cancel(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }
}
