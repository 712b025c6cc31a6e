import PQueue from "p-queue";
import { LONGEST_TIMER_MS } from "../../core/timers.js";

const MAX_DOUBLINGS = 5;
/** After a rate limit, every ten finished steps allow one more call at once. */
const SLOTS_REGAINED_PER_STEP = 0.1;

/**
 * Lets calls through in order. A rate limit holds them all for a while and halves how many may be in flight, or
 * they would all come back at once and be refused again.
 */
export class Throttle {
  readonly #maxSlots: number;
  readonly #queue: PQueue;
  #slots: number;
  /** By `performance.now`, which never steps back. */
  #holdUntil = 0;
  #holdsInARow = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(slots: number) {
    this.#maxSlots = slots;
    this.#slots = slots;
    this.#queue = new PQueue({ concurrency: slots });
  }

  /** How long a hold that starts now should last, if the provider did not say. */
  backoffMs(firstMs: number): number {
    const earlierHolds = this.#holdsInARow - (performance.now() < this.#holdUntil ? 1 : 0);
    return firstMs * 2 ** Math.min(Math.max(earlierHolds, 0), MAX_DOUBLINGS);
  }

  hold(waitMs: number): void {
    const until = performance.now() + waitMs;
    if (waitMs <= 0 || until <= this.#holdUntil) return;
    this.#queue.pause();
    // Calls that were refused together count once.
    if (performance.now() >= this.#holdUntil) {
      this.#resize(Math.max(1, this.#slots / 2));
      this.#holdsInARow++;
    }
    this.#holdUntil = until;
    this.#startAfterHold();
  }

  stepFinished(): void {
    if (performance.now() < this.#holdUntil) return;
    this.#holdsInARow = 0;
    this.#resize(Math.min(this.#maxSlots, this.#slots + SLOTS_REGAINED_PER_STEP));
  }

  /** Waits for a slot, and rejects if `signal` aborts first. A call that outlives its signal gives up its slot. */
  async run<T>(signal: AbortSignal, call: () => T | Promise<T>): Promise<T> {
    signal.throwIfAborted();
    let begun: Promise<T> | undefined;
    const begin = (): Promise<T> => (begun = (async () => call())());
    // The queue rejects at an abort, but a call that has begun may still return what was paid for.
    return this.#queue.add(begin, { signal }).catch((error) => begun ?? Promise.reject(error));
  }

  close(): void {
    clearTimeout(this.#timer);
  }

  #resize(slots: number): void {
    this.#slots = slots;
    this.#queue.concurrency = Math.floor(slots);
  }

  #startAfterHold(): void {
    clearTimeout(this.#timer);
    const waitMs = this.#holdUntil - performance.now();
    if (waitMs <= 0) this.#queue.start();
    else this.#timer = setTimeout(() => this.#startAfterHold(), Math.min(waitMs, LONGEST_TIMER_MS));
  }
}
