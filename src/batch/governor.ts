import { basename } from "node:path";
import { failureOf } from "../core/errors.js";
import type { SprintEvent, StepName } from "../core/journal/events.js";
import type { ContractContext, Submission, Task } from "../core/roles.js";
import {
  addUsage,
  isUncounted,
  isUnpriced,
  NO_USAGE,
  type Usage,
  type UsageTotal,
  warnOfUncountedUsage,
} from "../core/usage.js";
import type { SprintOptions } from "../sprint/options.js";
import type { Batch } from "./batch.js";
import { usageIn } from "./spend.js";

/** Makes one item's sprint keep to the batch's pace and cap. It acts only through options that any caller has. */
export class Governor {
  /** Whether this call had any work to do. */
  didWork = false;
  readonly #batch: Batch;
  readonly #workDir: string;
  readonly #controller = new AbortController();
  /** Over all the item's runs. Unknown until its journal is ours, since another process could still add to it. */
  #usage: UsageTotal | undefined;
  #waitingFor: StepName | undefined;
  #reportsSinceStop = 0;

  constructor(batch: Batch, workDir: string) {
    this.#batch = batch;
    this.#workDir = workDir;
    batch.watchers.add(this.#reconsider);
  }

  /** Whether it was the batch that cut the sprint short. */
  get didPause(): boolean {
    return this.#controller.signal.aborted;
  }

  dispose(): void {
    this.#batch.watchers.delete(this.#reconsider);
  }

  /** Calls the caller's `sprint`, which may itself call an API, at the batch's pace. */
  async prepare<T>(make: () => T | Promise<T>): Promise<T> {
    this.#reconsider();
    try {
      return await this.#batch.throttle.run(this.#controller.signal, make);
    } catch (thrown) {
      this.#batch.noteFailure(failureOf(thrown));
      throw thrown;
    }
  }

  /** `options` must have been validated. */
  govern(options: SprintOptions<unknown>): SprintOptions<unknown> {
    const { contract, generator, evaluator, signal, onEvent, retry } = options;
    if (this.#batch.noGenerations) this.#pause();
    return {
      ...options,
      contract:
        typeof contract === "function"
          ? Object.assign((context: ContractContext) => this.#paced("contract", context, () => contract(context)), {
              fingerprint: contract.fingerprint,
            })
          : contract,
      generator: {
        fingerprint: generator.fingerprint,
        generate: (task: Task<unknown>) =>
          this.#paced("generation", task, () => generator.generate(this.#warning(task))),
      },
      evaluator: {
        fingerprint: evaluator.fingerprint,
        covers: evaluator.covers?.bind(evaluator),
        assertCriteria: evaluator.assertCriteria?.bind(evaluator),
        evaluate: (work: Submission<unknown>) =>
          this.#paced("review", work, () => evaluator.evaluate(this.#warning(work))),
      },
      signal: signal ? AbortSignal.any([signal, this.#controller.signal]) : this.#controller.signal,
      onEvent: (event) => {
        this.#observe(event, retry?.minTimeoutMs);
        return onEvent?.(event);
      },
    };
  }

  /** The sprint warns of a model that reports no usage only under a cap of its own. */
  #warning<Given extends Pick<Task<unknown>, "recordUsage">>(given: Given): Given {
    const recordUsage = (usage: Usage): void => {
      given.recordUsage(usage);
      if (isUncounted(usage)) warnOfUncountedUsage(usage, this.#batch.settings.limits);
    };
    return { ...given, recordUsage };
  }

  async #paced<T>(step: StepName, { signal }: { signal: AbortSignal }, call: () => Promise<T>): Promise<T> {
    this.#usage ??= await usageIn(this.#workDir);
    this.#waitingFor = step;
    this.#batch.catchUp();
    this.#reconsider();
    return this.#batch.throttle.run(signal, () => {
      this.#batch.catchUp();
      this.#waitingFor = undefined;
      signal.throwIfAborted();
      return call();
    });
  }

  #observe(event: SprintEvent, firstWaitMs: number | undefined): void {
    const batch = this.#batch;
    switch (event.type) {
      case "sprint-started":
        this.#usage = NO_USAGE;
        break;
      case "run-started":
        this.didWork = true;
        break;
      case "usage":
        this.#usage = addUsage(this.#usage ?? NO_USAGE, event.usage);
        if (isUnpriced(event.usage)) batch.tokensWereUnpriced();
        if (event.usage.costUsd) batch.itemHasCost(basename(this.#workDir), this.#usage.costUsd);
        // The first report may be a generation's last, and its output is paid for. A second shows that it goes on.
        if (batch.noGenerations && event.step !== "review" && ++this.#reportsSinceStop > 1) this.#pause();
        break;
      case "step-failed":
        batch.noteFailure(event.error, firstWaitMs);
        break;
      case "generation-finished":
        batch.throttle.stepFinished();
        break;
      case "review-finished":
        batch.throttle.stepFinished();
        // Between steps, so that nothing is cut short. A sprint that has its ending still gets it.
        if (batch.noGenerations) this.#pause();
        break;
    }
  }

  /** Finished output is still reviewed when no generation may start: a pass beats a limit. */
  readonly #reconsider = (): void => {
    const { settings, noGenerations } = this.#batch;
    if (settings.signal?.aborted) this.#controller.abort(settings.signal.reason);
    else if (noGenerations && this.#waitingFor && this.#waitingFor !== "review") this.#pause();
  };

  #pause(): void {
    this.#controller.abort(new Error(this.#batch.noGenerations?.message));
  }
}
