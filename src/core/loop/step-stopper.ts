import { setMaxListeners } from "node:events";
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

/** Stops one step: on the caller's signal, when the journal breaks, and (except for a review) at a cap. */
export class StepStopper {
  readonly #controller = new AbortController();
  readonly #run: Run;
  readonly #stopsAtCaps: boolean;
  readonly #cleanUps: (() => void)[] = [];
  #abandon: (() => void) | undefined;
  #deadline: NodeJS.Timeout | undefined;

  constructor(run: Run, step: StepName) {
    this.#run = run;
    this.#stopsAtCaps = step !== "review";
    // Every part of a composed evaluator may listen at once.
    setMaxListeners(0, this.signal);
    this.#follow(run.settings.signal);
    this.#follow(run.session.broken);
    if (this.#stopsAtCaps) this.#watchClock();
    if (run.settings.signal) this.#keepProcessAlive();
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  checkCaps(): void {
    const cap = this.#stopsAtCaps && reachedCap(this.#run.session.state, this.#run.settings.limits);
    if (cap)
      this.#stop(new Error(`The sprint reached a limit: ${cap}.`), cap === "max-duration" ? GRACE_MS : SPEND_GRACE_MS);
  }

  /** Settles as the work does, or rejects once the step has been stopped and its grace period is over. */
  race<T>(work: () => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      this.signal.throwIfAborted();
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

  #watchClock(): void {
    const { maxDurationMs } = this.#run.settings.limits;
    if (maxDurationMs === undefined) return;
    const left = maxDurationMs - this.#run.session.activeMs;
    // Looked at again when the timer fires, since it can fire a little early.
    if (left > 0) this.#deadline = setTimeout(() => this.#watchClock(), Math.min(left, LONGEST_TIMER_MS));
    else this.#stop(new Error("The sprint reached a limit: max-duration."), GRACE_MS);
  }
}
