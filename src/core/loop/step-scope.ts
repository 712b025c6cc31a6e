import { type Failure, failureOf } from "../errors.js";
import type { EventBody, StepName } from "../journal/events.js";
import type { RetryRequest } from "../model.js";
import { clip } from "../text.js";
import { isUncounted, type Usage, usageSchema, warnOfUncountedUsage } from "../usage.js";
import { parseOptions } from "../validate.js";
import { withRetries } from "./retry.js";
import type { Run } from "./run.js";
import type { StepStopper } from "./step-stopper.js";

/** Longer evidence, notes and errors keep their head and tail. */
export const MAX_TEXT_LENGTH = 100_000;

/** The caller's code threw or was stopped. Any other throw in a step is the harness's own, and ends the call. */
export class StepFailed extends Error {
  readonly failure: Failure;

  constructor(failure: Failure) {
    super(failure.message);
    this.failure = failure;
  }
}

/** Redacted and clipped. The stack is left out: it is written once, with the ending, and not with every try. */
export function forJournal(run: Run, { message, stack: _stack, partialText, ...rest }: Failure): Failure {
  const kept = partialText && { partialText: run.redact(partialText) };
  return { message: clip(run.redact(message), MAX_TEXT_LENGTH), ...rest, ...kept };
}

/** One try at a step: it runs the caller's code, and journals what that code reports. */
export class StepScope {
  /** The caller's code has settled or been abandoned. Only its usage is journalled after that. */
  isOver = false;
  /** A single request has failed as often as the retry policy allows, so the whole step is not retried as well. */
  hasUsedRetries = false;
  readonly #run: Run;
  readonly #stopper: StepStopper;
  readonly #position: { step: StepName; attempt: number };
  #hasReplies = false;

  constructor(run: Run, stopper: StepStopper, step: StepName, attempt: number) {
    this.#run = run;
    this.#stopper = stopper;
    this.#position = { step, attempt };
  }

  get signal(): AbortSignal {
    return this.#stopper.signal;
  }

  /** Runs the caller's code. Once that settles or is abandoned, its processes are ended and the try is over. */
  async call<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await this.#stopper.race(work);
    } catch (thrown) {
      throw new StepFailed(failureOf(thrown));
    } finally {
      this.isOver = true;
      await this.#run.endProcesses?.();
    }
  }

  /** Counts even after the try is over, since the money was spent. */
  readonly recordUsage = (usage: Usage): void => {
    const { session, settings } = this.#run;
    if (!session.isOpen) return;
    const valid = parseOptions("recordUsage", usageSchema, usage, "usage");
    if (isUncounted(valid)) {
      warnOfUncountedUsage(usage, settings.limits);
      return;
    }
    this.#appendQuietly({ type: "usage", ...this.#position, usage: valid });
    if (!this.isOver) this.#stopper.checkCaps();
  };

  readonly retryRequest: RetryRequest = async (send) => {
    const reply = await withRetries(send, {
      policy: this.#run.settings.retry,
      signal: this.signal,
      failureIn: (thrown) => this.#requestFailureIn(thrown),
      onFailure: (failure, willRetry) => this.#onRequestFailure(failure, willRetry),
    });
    this.#hasReplies = true;
    return reply;
  };

  /** Journals an event for the caller's code, and drops it if the try is over. */
  append(body: () => EventBody): void {
    if (!this.isOver) this.#appendQuietly(body());
  }

  /** Journals an event durably for the caller's code, and rejects if the try is over. */
  commit(body: () => EventBody): Promise<void> {
    const committed = (async () => {
      if (this.isOver) throw new Error("This step has ended, so nothing more can be saved for it.");
      await this.#run.session.commit(body());
    })();
    // A late call that nobody awaits must not crash the process.
    committed.catch(() => {});
    return committed;
  }

  #requestFailureIn(thrown: unknown): Failure | undefined {
    const failure = failureOf(thrown);
    // With no reply yet there is nothing to lose, and a step that starts again waits its turn in a batch.
    const restartsStep = failure.code === "rate-limit" && !this.#hasReplies;
    return this.isOver || restartsStep ? undefined : failure;
  }

  #onRequestFailure(failure: Failure, willRetry: boolean): void {
    if (willRetry) {
      const error = forJournal(this.#run, failure);
      this.#appendQuietly({ type: "step-failed", ...this.#position, error, willRetry, request: true });
    } else if (failure.retryable) {
      this.hasUsedRetries = true;
    }
  }

  #appendQuietly(body: EventBody): void {
    const { session } = this.#run;
    try {
      if (session.isOpen) session.append(body);
    } catch {
      // Not thrown into the caller's code: `session.broken` stops the step, and ends the call.
    }
  }
}
