import { LONGEST_TIMER_MS } from "../core/timers.js";

const MOST_DOUBLINGS = 5;
/** Ten finished steps win back one place. */
const REGAINED_PER_STEP = 0.1;

/**
 * Lets calls through in order. A rate limit holds them all for a while and halves how many may be in flight, or
 * they would all come back at once and be refused again.
 */
export class Throttle {
  readonly #mostPlaces: number;
  readonly #waiting = new Set<() => void>();
  #places: number;
  #inFlight = 0;
  /** On the clock that never steps back. */
  #holdUntil = 0;
  #holdsInARow = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(places: number) {
    this.#mostPlaces = places;
    this.#places = places;
  }

  /** How long a hold that starts now should last, if the provider did not say. */
  backoffMs(firstMs: number): number {
    const earlierHolds = this.#holdsInARow - (performance.now() < this.#holdUntil ? 1 : 0);
    return firstMs * 2 ** Math.min(Math.max(earlierHolds, 0), MOST_DOUBLINGS);
  }

  hold(waitMs: number): void {
    const until = performance.now() + waitMs;
    if (waitMs <= 0) return;
    if (until <= this.#holdUntil) return;
    // Calls that were refused together count once.
    if (performance.now() >= this.#holdUntil) {
      this.#places = Math.max(1, this.#places / 2);
      this.#holdsInARow++;
    }
    this.#holdUntil = until;
  }

  stepFinished(): void {
    if (performance.now() < this.#holdUntil) return;
    this.#holdsInARow = 0;
    this.#places = Math.min(this.#mostPlaces, this.#places + REGAINED_PER_STEP);
  }

  /** Waits for a place, and rejects if `signal` aborts first. A call that outlives its signal gives up its place. */
  async run<T>(signal: AbortSignal, call: () => T | Promise<T>): Promise<T> {
    signal.throwIfAborted();
    let hasPlace = false;
    let leave = (): void => {};
    try {
      await new Promise<void>((resolve, reject) => {
        const enter = () => {
          hasPlace = true;
          resolve();
        };
        leave = () => {
          if (hasPlace) this.#inFlight--;
          hasPlace = false;
          this.#waiting.delete(enter);
          reject(signal.reason);
          this.#admit();
        };
        signal.addEventListener("abort", leave);
        this.#waiting.add(enter);
        this.#admit();
      });
      return await call();
    } finally {
      signal.removeEventListener("abort", leave);
      leave();
    }
  }

  #admit(): void {
    clearTimeout(this.#timer);
    if (this.#waiting.size === 0) return;
    const waitMs = this.#holdUntil - performance.now();
    if (waitMs > 0) {
      this.#timer = setTimeout(() => this.#admit(), Math.min(waitMs, LONGEST_TIMER_MS));
      return;
    }
    for (const enter of this.#waiting) {
      if (this.#inFlight + 1 > this.#places) return;
      this.#waiting.delete(enter);
      this.#inFlight++;
      enter();
    }
  }
}
