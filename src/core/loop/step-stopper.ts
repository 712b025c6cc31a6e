import { setMaxListeners } from "node:events";
import { StepError } from "../errors.js";
import type { StepName } from "../journal/events.js";
import { NO_DIRECTORY } from "../paths.js";
import { LONGEST_TIMER_MS } from "../timers.js";
import { reachedCap } from "./next-step.js";
import type { Run } from "./run.js";

// A function cannot be killed, so one that ignored its signal outlives its call to runSprint and can still write files.
const stillRunning = new Map<string, number>();

function noteAbandoned(outputDir: string, work: Promise<unknown>): void {
  stillRunning.set(outputDir, (stillRunning.get(outputDir) ?? 0) + 1);
  const forget = (): void => {
    const left = (stillRunning.get(outputDir) as number) - 1;
    if (left > 0) stillRunning.set(outputDir, left);
    else stillRunning.delete(outputDir);
  };
  work.then(forget, forget);
}

/** Whether a step that this process stopped waiting for, and that was given `outputDir`, has yet to end. */
export function hasAbandonedStep(outputDir: string): boolean {
  return stillRunning.has(outputDir);
}

/** How long a stopped step may take to finish, before it is abandoned. */
const GRACE_MS = 500;
/** Longer, because the call that reached the cap was paid for and its output may be moments away. */
const SPEND_GRACE_MS = 2000;
/** Finished work is reviewed even at the cap on time. That review gets as long as the cap, within these bounds. */
const LAST_REVIEW_MS = { least: 2000, most: 60_000 };

const OUT_OF_TIME =
  "The sprint reached its time limit before the review ended. The work is kept: raise maxDurationMs (--max-minutes), " +
  "and run again.";
/** The calls in which a review was stopped at that cap. The loop comes back to an open review, which then fails at once. */
const outOfTime = new WeakSet<Run>();

/** Stops one step: on the caller's signal, when the journal breaks, and at a cap. A cap on spend stops no review. */
export class StepStopper {
  readonly #controller = new AbortController();
  readonly #run: Run;
  readonly #isReview: boolean;
  readonly #cleanUps: (() => void)[] = [];
  #abandon: (() => void) | undefined;
  #deadline: NodeJS.Timeout | undefined;

  constructor(run: Run, step: StepName) {
    this.#run = run;
    this.#isReview = step === "review";
    // Every part of a composed evaluator may listen at once.
    setMaxListeners(0, this.signal);
    this.#follow(run.settings.signal);
    this.#follow(run.session.broken);
    const { maxDurationMs } = run.settings.limits;
    if (maxDurationMs !== undefined) {
      const lastReviewMs = Math.min(Math.max(maxDurationMs, LAST_REVIEW_MS.least), LAST_REVIEW_MS.most);
      this.#watchClock(Math.max(maxDurationMs, this.#isReview ? run.session.activeMs + lastReviewMs : 0));
    }
    if (run.settings.signal) this.#keepProcessAlive();
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  checkCaps(): void {
    const cap = !this.#isReview && reachedCap(this.#run.session.state, this.#run.settings.limits);
    if (cap)
      this.#stop(new Error(`The sprint reached a limit: ${cap}.`), cap === "max-duration" ? GRACE_MS : SPEND_GRACE_MS);
  }

  /** Settles as the work does, or rejects once the step has been stopped and its grace period is over. */
  race<T>(work: () => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      this.signal.throwIfAborted();
      if (outOfTime.has(this.#run)) throw new StepError(OUT_OF_TIME, { retryable: false, code: "max-duration" });
      const working = Promise.resolve(work());
      this.#abandon = () => {
        const { outputDir } = this.#run.files;
        if (outputDir !== NO_DIRECTORY) noteAbandoned(outputDir, working);
        reject(this.signal.reason);
      };
      working.then(resolve, reject);
    });
  }

  dispose(): void {
    clearTimeout(this.#deadline);
    for (const cleanUp of this.#cleanUps) cleanUp();
  }

  #stop(reason: unknown, graceMs: number): void {
    const timer = setTimeout(() => this.#abandon?.(), graceMs);
    this.#cleanUps.push(() => clearTimeout(timer));
    this.#controller.abort(reason);
  }

  #follow(signal: AbortSignal | undefined): void {
    if (!signal) return;
    const onAbort = () => this.#stop(signal.reason, GRACE_MS);
    if (signal.aborted) onAbort();
    signal.addEventListener("abort", onAbort);
    this.#cleanUps.push(() => signal.removeEventListener("abort", onAbort));
  }

  // The timer of AbortSignal.timeout does not keep Node running, so a step that waits on nothing would end the process.
  #keepProcessAlive(): void {
    const timer = setInterval(() => {}, LONGEST_TIMER_MS);
    this.#cleanUps.push(() => clearInterval(timer));
  }

  #watchClock(endMs: number): void {
    const left = endMs - this.#run.session.activeMs;
    if (left > 0) {
      // The clock is read again when the timer fires, since it can fire a little early.
      this.#deadline = setTimeout(() => this.#watchClock(endMs), Math.min(left, LONGEST_TIMER_MS));
      return;
    }
    if (this.#isReview) outOfTime.add(this.#run);
    this.#stop(new Error("The sprint reached a limit: max-duration."), GRACE_MS);
  }
}
