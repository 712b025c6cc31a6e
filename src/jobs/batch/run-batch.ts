import { resolve } from "node:path";
import * as z from "zod";
import { messageOf } from "../../core/errors.js";
import { addUsage, NO_USAGE } from "../../core/usage.js";
import { parseOptions } from "../../core/validate.js";
import { placeOf, sprintAt } from "../../sprint/place.js";
import { Batch } from "./batch.js";
import { InputRecorder, idOf } from "./input-list.js";
import {
  type BatchOptions,
  type BatchResult,
  type BatchStop,
  optionsSchema,
  type StoredBatchOptions,
} from "./options.js";
import { repeatedId } from "./read-batch.js";
import { errored, failedWith, type Job, runItem, type Settled } from "./run-item.js";
import { storageOf } from "./storage.js";

type Items<Item> = Iterable<Item> | AsyncIterable<Item>;

const itemsSchema = z.custom(
  (items) => typeof items === "object" && items !== null && (Symbol.iterator in items || Symbol.asyncIterator in items),
  { error: "use an array, or another iterable or async iterable" },
);

/**
 * Runs one sprint for each item, each in its own directory under `root`, or in `store`. `items` is read lazily.
 * Running it again skips what is finished, and several processes can share a `root` and split the work.
 *
 * An item's throw makes it `errored` and stops no other. An early end, a throw from `items` included, is returned
 * in `stopped`. It throws only for bad options or a `root` that cannot be used, before it reads any item.
 */
export function runBatch<Item, Output>(
  items: Items<Item>,
  options: StoredBatchOptions<Item, Output>,
): Promise<BatchResult>;
export function runBatch<Item, Output>(items: Items<Item>, options: BatchOptions<Item, Output>): Promise<BatchResult>;
export async function runBatch(items: Items<unknown>, options: unknown): Promise<BatchResult> {
  parseOptions("runBatch", itemsSchema, items, "items");
  const settings = parseOptions("runBatch", optionsSchema, options);
  const root = settings.store ? settings.root : resolve(settings.root);
  await storageOf(settings.store).openRoot(root);
  const batch = new Batch({ ...settings, root });
  try {
    const inputs = new InputRecorder(batch.settings, items);
    await inputs.start();
    await batch.start();
    const result = await new Scheduler(batch, items, inputs).run();
    await inputs.end(result.stopped !== undefined);
    return result;
  } finally {
    await batch.close();
  }
}

const POLL_MS = 100;

type Work = () => Promise<void>;

/**
 * Keeps `concurrency` items going, from two sources: the caller's iterator, which is read only when a slot is free,
 * and the items that another process held. Either can block for ever without holding up the other, or a stop.
 */
class Scheduler {
  readonly #batch: Batch;
  readonly #inputs: InputRecorder;
  readonly #items: AsyncGenerator<unknown>;
  readonly #result: BatchResult = {
    counts: { passed: 0, failed: 0, paused: 0, accepted: 0, errored: 0 },
    usage: { ...NO_USAGE },
  };
  readonly #ids = new Set<string>();
  readonly #locked = new Set<Job>();
  readonly #ready: Work[] = [];
  #source: "idle" | "reading" | "ended" = "idle";
  #sourceFailure: BatchStop | undefined;
  #running = 0;
  #isLooking = false;
  #wake = (): void => {};

  constructor(batch: Batch, items: Items<unknown>, inputs: InputRecorder) {
    this.#batch = batch;
    this.#inputs = inputs;
    this.#items = (async function* () {
      yield* items;
    })();
  }

  async run(): Promise<BatchResult> {
    const batch = this.#batch;
    batch.watchers.add(() => this.#wake());
    const poll = setInterval(() => void this.#lookAround(), POLL_MS);
    try {
      while (this.#fill()) {
        await new Promise<void>((resolve) => {
          this.#wake = resolve;
        });
      }
    } finally {
      clearInterval(poll);
    }
    const closed = this.#items.return(undefined).catch(() => {});
    // Closing queues behind a read, which may never return.
    if (this.#source !== "reading") await closed;
    const stopped = this.#sourceFailure ?? batch.stopped ?? batch.cutShortBy;
    return { ...this.#result, ...(stopped && { stopped }) };
  }

  /** Starts what can start. False once there is nothing to wait for. */
  #fill(): boolean {
    const hasSlot = () => !this.#batch.stopped && this.#running < this.#batch.settings.concurrency;
    while (hasSlot() && this.#ready.length > 0) this.#start(this.#ready.shift() as Work);
    if (hasSlot() && this.#source === "idle") void this.#read();
    if (this.#running > 0) return true;
    return !this.#batch.stopped && (this.#source !== "ended" || this.#locked.size > 0);
  }

  #start(work: Work): void {
    this.#running++;
    // Through the event loop, or endless items that all fail at once would keep an abort from being noticed.
    void work().then(() =>
      setImmediate(() => {
        this.#running--;
        this.#wake();
      }),
    );
  }

  async #read(): Promise<void> {
    this.#source = "reading";
    try {
      const { done, value } = await this.#items.next();
      this.#source = done ? "ended" : "idle";
      if (!done) this.#ready.push(() => this.#startItem(value));
    } catch (error) {
      this.#source = "ended";
      this.#sourceFailure = { reason: "items-error", message: `Reading the items failed: ${messageOf(error)}`, error };
    }
    this.#wake();
  }

  async #startItem(item: unknown): Promise<void> {
    const { settings, storage } = this.#batch;
    let id: string | undefined;
    try {
      id = idOf(settings, item);
      this.#inputs.noteRead(id);
      if (this.#ids.has(id)) throw repeatedId(id);
      this.#ids.add(id);
      return this.#attempt({ id, item, workDir: storage.workDirFor(settings.root, id), store: settings.store });
    } catch (thrown) {
      return this.#deliver({ outcome: { id, item, ...failedWith(thrown) }, usage: NO_USAGE });
    }
  }

  async #attempt(job: Job): Promise<void> {
    const batch = this.#batch;
    await batch.catchUp();
    // Items that have begun are still looked at, so that a batch at its cap counts and delivers what is finished.
    if (batch.generationsStopped && !(await hasBegun(job))) return batch.stop(batch.generationsStopped);
    const run = await runItem(batch, job);
    if (run === "locked") this.#locked.add(job);
    if (typeof run === "string") return;
    if (run.outcome.result) await this.#inputs.keepFields(job.workDir, job.item);
    await this.#deliver(run);
  }

  /** Counts an outcome and hands it to `onResult`. No outcome is kept. */
  async #deliver({ outcome, usage }: Settled): Promise<void> {
    const result = this.#result;
    result.counts[outcome.status]++;
    result.usage = addUsage(result.usage, usage);
    try {
      await this.#batch.settings.onResult?.(outcome);
    } catch (error) {
      result.undelivered ??= { count: 0, id: outcome.id, error };
      result.undelivered.count++;
    }
  }

  async #lookAround(): Promise<void> {
    if (this.#isLooking) return;
    this.#isLooking = true;
    // Another process may have made a hold longer while all our calls wait.
    await this.#batch.catchUp();
    for (const job of this.#locked) {
      try {
        if (await this.#batch.storage.isStillOwned(job.workDir)) continue;
        this.#ready.push(() => this.#attempt(job));
      } catch (thrown) {
        this.#ready.push(async () => this.#deliver(await errored(job, thrown)));
      }
      this.#locked.delete(job);
      this.#wake();
    }
    this.#isLooking = false;
  }
}

/** In doubt it has, since running it is what reports damage or an outage. */
const hasBegun = (job: Job): Promise<boolean> =>
  placeOf("runBatch", sprintAt(job))
    .exists()
    .catch(() => true);
