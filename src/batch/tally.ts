import { addUsage, NO_USAGE } from "../core/usage.js";
import type { BatchResult, Settings } from "./options.js";
import type { Settled } from "./run-item.js";

/** Counts outcomes and hands them to `onResult`. It keeps none of them. */
export class Tally {
  readonly result: BatchResult = {
    counts: { passed: 0, failed: 0, paused: 0, accepted: 0, errored: 0 },
    usage: { ...NO_USAGE },
  };
  readonly #onResult: Settings["onResult"];

  constructor(onResult: Settings["onResult"]) {
    this.#onResult = onResult;
  }

  async add({ outcome, usage }: Settled): Promise<void> {
    const { result } = this;
    result.counts[outcome.status]++;
    result.usage = addUsage(result.usage, usage);
    try {
      await this.#onResult?.(outcome);
    } catch (error) {
      result.undelivered ??= { count: 0, id: outcome.id, error };
      result.undelivered.count++;
    }
  }
}
