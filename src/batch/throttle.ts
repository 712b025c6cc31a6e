import { LONGEST_TIMER_MS } from "../core/timers.js";

const MAX_DOUBLINGS = 5;
/** After a rate limit, every ten finished steps allow one more call at once. */
const SLOTS_REGAINED_PER_STEP = 0.1;

/**
 * Lets calls through in order. A rate limit holds them all for a while and halves how many may be in flight, or
 * they would all come back at once and be refused again.
 */
export class Throttle {
  readonly #maxSlots: number;
  readonly #waiting = new Set<() => void>();
  #slots: number;
  #inFlight = 0;
  /** By `performance.now`, which never steps back. */
  #holdUntil = 0;
  #holdsInARow = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(slots: number) {
    this.#maxSlots = slots;
    this.#slots = slots;
  }

  /** How long a hold that starts now should last, if the provider did not say. */
  backoffMs(firstMs: number): number {
    const earlierHolds = this.#holdsInARow - (performance.now() < this.#holdUntil ? 1 : 0);
    return firstMs * 2 ** Math.min(Math.max(earlierHolds, 0), MAX_DOUBLINGS);
  }

  hold(waitMs: number): void {
    const until = performance.now() + waitMs;
    if (waitMs <= 0) return;
    if (until <= this.#holdUntil) return;
    // Calls that were refused together count once.
    if (performance.now() >= this.#holdUntil) {
      this.#slots = Math.max(1, this.#slots / 2);
      this.#holdsInARow++;
    }
    this.#holdUntil = until;
  }

  stepFinished(): void {
    if (performance.now() < this.#holdUntil) return;
    this.#holdsInARow = 0;
    this.#slots = Math.min(this.#maxSlots, this.#slots + SLOTS_REGAINED_PER_STEP);
  }

  /** Waits for a slot, and rejects if `signal` aborts first. A call that outlives its signal gives up its slot. */
  async run<T>(signal: AbortSignal, call: () => T | Promise<T>): Promise<T> {
    signal.throwIfAborted();
    let hasSlot = false;
    let leave = (): void => {};
    try {
      await new Promise<void>((resolve, reject) => {
        const enter = () => {
          hasSlot = true;
          resolve();
        };
        leave = () => {
          if (hasSlot) this.#inFlight--;
          hasSlot = false;
          this.#waiting.delete(enter);
          reject(signal.reason);
          this.#startWaiting();
        };
        signal.addEventListener("abort", leave);
        this.#waiting.add(enter);
        this.#startWaiting();
      });
      return await call();
    } finally {
      signal.removeEventListener("abort", leave);
      leave();
    }
  }

  #startWaiting(): void {
    clearTimeout(this.#timer);
    if (this.#waiting.size === 0) return;
    const waitMs = this.#holdUntil - performance.now();
    if (waitMs > 0) {
      this.#timer = setTimeout(() => this.#startWaiting(), Math.min(waitMs, LONGEST_TIMER_MS));
      return;
    }
    for (const enter of this.#waiting) {
      if (this.#inFlight + 1 > this.#slots) return;
      this.#waiting.delete(enter);
      this.#inFlight++;
      enter();
    }
  }
}
