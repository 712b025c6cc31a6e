import { failureOf } from "../../core/errors.js";
import type { SprintEvent, StepName } from "../../core/journal/events.js";
import type { Hooks } from "../../core/loop/run.js";
import type { SprintResult } from "../../core/result.js";
import type { Task } from "../../core/roles.js";
import {
  addUsage,
  isUncounted,
  isUnpriced,
  NO_USAGE,
  type Usage,
  type UsageTotal,
  warnOfUncountedUsage,
} from "../../core/usage.js";
import type { SprintOptions } from "../../sprint/options.js";
import type { Address } from "../../sprint/place.js";
import { runInJob } from "../../sprint/run-sprint.js";
import type { Batch } from "./batch.js";
import { usageIn } from "./notices.js";

/**
 * Applies the batch's throttle and cost cap to one item's sprint. Once the batch allows no more generations, the
 * sprint is paused at the first point where that wastes nothing that was paid for.
 */
export class ItemLimiter {
  /** False if the sprint only returned its stored result. */
  didWork = false;
  readonly #batch: Batch;
  readonly #address: Address;
  readonly #controller = new AbortController();
  /** Over all the item's runs. Unknown until its journal is ours, since another process could still add to it. */
  #usage: UsageTotal | undefined;
  /** The step that is waiting for the throttle. */
  #queuedStep: StepName | undefined;
  #usageReportsOverCap = 0;

  constructor(batch: Batch, address: Address) {
    this.#batch = batch;
    this.#address = address;
    batch.watchers.add(this.#stopIfDue);
  }

  /** Whether it was the batch that stopped the sprint. */
  get didPause(): boolean {
    return this.#controller.signal.aborted;
  }

  dispose(): void {
    this.#batch.watchers.delete(this.#stopIfDue);
  }

  /** Calls the caller's `sprint` function through the throttle, since it may itself call an API. */
  async loadOptions<T>(make: () => T | Promise<T>): Promise<T> {
    this.#stopIfDue();
    try {
      return await this.#batch.throttle.run(this.#controller.signal, make);
    } catch (thrown) {
      this.#batch.noteFailure(failureOf(thrown));
      throw thrown;
    }
  }

  /** Runs the item's sprint under the batch's limits. */
  async run(options: SprintOptions<unknown>): Promise<SprintResult<unknown>> {
    const { signal, onEvent, retry } = options;
    if (this.#batch.generationsStopped) this.#pause();
    const throttled: Hooks = {
      contract: (context, next) => this.#throttle("contract", context.signal, () => next(context)),
      generation: (task, next) => this.#throttle("generation", task.signal, () => next(this.#withUsageWarning(task))),
      review: (work, next) => this.#throttle("review", work.signal, () => next(this.#withUsageWarning(work))),
    };
    const watched: SprintOptions<unknown> = {
      ...options,
      signal: signal ? AbortSignal.any([signal, this.#controller.signal]) : this.#controller.signal,
      onEvent: (event) => {
        this.#onEvent(event, retry?.minTimeoutMs);
        return onEvent?.(event);
      },
    };
    const result = await runInJob(watched, { hooks: [throttled] });
    if (result.reason === "aborted" && this.didPause) this.#batch.cutShortBy = this.#batch.generationsStopped;
    return result;
  }

  /** The sprint itself warns of a model that reports no usage only if it has a cap of its own. */
  #withUsageWarning<Given extends Pick<Task<unknown>, "recordUsage">>(given: Given): Given {
    const recordUsage = (usage: Usage): void => {
      given.recordUsage(usage);
      if (isUncounted(usage)) warnOfUncountedUsage(usage, this.#batch.settings.limits);
    };
    return { ...given, recordUsage };
  }

  async #throttle<T>(step: StepName, signal: AbortSignal, call: () => Promise<T>): Promise<T> {
    this.#usage ??= await usageIn(this.#address);
    this.#queuedStep = step;
    await this.#batch.catchUp();
    this.#stopIfDue();
    return this.#batch.throttle.run(signal, async () => {
      // Another process may have reached the cap during the wait.
      await this.#batch.catchUp();
      this.#queuedStep = undefined;
      signal.throwIfAborted();
      return call();
    });
  }

  #onEvent(event: SprintEvent, firstWaitMs: number | undefined): void {
    const batch = this.#batch;
    if (event.type === "sprint-started") this.#usage = NO_USAGE;
    if (event.type === "run-started") this.didWork = true;
    if (event.type === "usage") this.#onUsage(event.step, event.usage);
    if (event.type === "step-failed") batch.noteFailure(event.error, firstWaitMs);
    if (event.type === "generation-finished" || event.type === "review-finished") batch.throttle.stepFinished();
    // No step is running after a review. If that review ends the sprint, it still gets that ending.
    if (event.type === "review-finished" && batch.generationsStopped) this.#pause();
  }

  #onUsage(step: StepName, usage: Usage): void {
    const batch = this.#batch;
    this.#usage = addUsage(this.#usage ?? NO_USAGE, usage);
    if (isUnpriced(usage)) batch.noteUnpricedTokens();
    if (usage.costUsd) batch.noteItemCost(this.#address.workDir, this.#usage.costUsd, usage.costUsd);
    if (!batch.generationsStopped || step === "review") return;
    // The first report may be the generation's last, and its output is paid for. A second shows that it goes on.
    this.#usageReportsOverCap++;
    if (this.#usageReportsOverCap > 1) this.#pause();
  }

  /** A queued review still runs when generations have stopped, since a pass beats a limit. */
  readonly #stopIfDue = (): void => {
    const { settings, generationsStopped } = this.#batch;
    const isQueuedToGenerate = this.#queuedStep === "contract" || this.#queuedStep === "generation";
    if (settings.signal?.aborted) this.#controller.abort(settings.signal.reason);
    else if (generationsStopped && isQueuedToGenerate) this.#pause();
  };

  #pause(): void {
    this.#controller.abort(new Error(this.#batch.generationsStopped?.message));
  }
}
