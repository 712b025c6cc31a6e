import * as z from "zod";
import type { SprintResult, StoredSprintResult } from "../../core/result.js";
import type { SprintStore } from "../../core/store.js";
import type { UsageTotal } from "../../core/usage.js";
import { abortSignal, aFunction, pathSchema, positiveNumber, storeSchema, wholeNumber } from "../../core/validate.js";
import type { SprintOptions } from "../../sprint/options.js";

type Status = SprintResult<unknown>["status"];

/** What became of one item. `result` is there unless it errored or was purged. In a store, `workDir` is its sprint's id. */
export type BatchOutcome<Item, Output, Result = SprintResult<Output>> = { item: Item } & (
  | {
      [S in Status]: {
        id: string;
        workDir: string;
        status: S;
        result: Result & { status: S };
        /** True if an earlier call, or another process, did all the work. */
        stored: boolean;
        purged?: undefined;
        error?: undefined;
      };
    }[Status]
  | {
      id: string;
      workDir: string;
      status: Exclude<Status, "paused">;
      result?: undefined;
      stored: true;
      purged: true;
      error?: undefined;
    }
  | {
      /** Missing if the `id` function itself failed. */
      id?: string;
      workDir?: string;
      status: "errored";
      result?: undefined;
      stored: false;
      purged?: undefined;
      error: Error;
    }
);

/** The options of `runSprint`, except that the work directory is chosen for you. */
export type JobOptions<Output> = Omit<SprintOptions<Output>, "workDir">;

/** The options of `runBatch`. */
export interface BatchOptions<Item, Output, Result = SprintResult<Output>> {
  /** The directory that holds the batch, or its name in `store`. It is created if need be, and processes can share it. */
  root: string;
  /** Keeps the batch in place of a directory. Default: none. */
  store?: SprintStore;
  /** Names an item, the same in every run. A number stands for its digits. A repeat, or a throw, is `errored`. */
  id: (item: Item) => string | number;
  /** Also called for finished items, so that a changed input is noticed. A throw makes that item `errored`. */
  sprint: (item: Item) => JobOptions<Output> | Promise<JobOptions<Output>>;
  /** An item's own data, as JSON values by name. It is stored, and exported beside the result. Default: none. */
  fields?: (item: Item) => Record<string, unknown> | undefined;
  /** How many items this process works on at once. Default: 4. */
  concurrency?: number;
  /**
   * Called, and awaited, for every item that is counted, in the order they end. That includes items that were
   * finished earlier, so each result is delivered at least once. A throw stops nothing: see `undelivered`.
   */
  onResult?: (outcome: BatchOutcome<Item, Output, Result>) => unknown;
  limits?: {
    /** For all that was ever spent under `root`, by any process. Default: none. */
    maxCostUsd?: number;
  };
  /** Stops the batch, and pauses the running items as `aborted`. */
  signal?: AbortSignal;
}

/** The options of `runBatch` for a batch in a store, whose results have an `id` and no directories. */
export interface StoredBatchOptions<Item, Output> extends BatchOptions<Item, Output, StoredSprintResult<Output>> {
  store: SprintStore;
}

/** Why a batch left items unread or unfinished. `error` is what the iterator threw. */
export interface BatchStop {
  reason: "aborted" | "max-cost" | "unpriced-tokens" | "credentials" | "items-error" | "store-unavailable";
  message: string;
  error?: unknown;
}

/** How a call to `runBatch` ended. */
export interface BatchResult {
  /** Of the items that this call read, whoever finished them and whenever. */
  counts: Record<Status | "errored", number>;
  /** Of the same items, over all their runs. */
  usage: UsageTotal;
  /** Set if the batch ended early. Items that it did not reach are not counted. */
  stopped?: BatchStop;
  /** Set if `onResult` threw: how often, and the first throw with its item's id. Run again to deliver them. */
  undelivered?: { count: number; id?: string; error: unknown };
}

export const optionsSchema = z.strictObject({
  root: pathSchema,
  store: storeSchema.optional(),
  id: aFunction<(item: unknown) => unknown>(),
  sprint: aFunction<(item: unknown) => JobOptions<unknown> | Promise<JobOptions<unknown>>>(),
  fields: aFunction<(item: unknown) => unknown>().optional(),
  concurrency: wholeNumber(1).default(4),
  onResult: aFunction<(outcome: BatchOutcome<unknown, unknown>) => unknown>().optional(),
  limits: z.strictObject({ maxCostUsd: positiveNumber.optional() }).default({}),
  signal: abortSignal.optional(),
});

export type Settings = z.output<typeof optionsSchema>;
