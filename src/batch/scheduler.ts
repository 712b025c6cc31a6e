import { HarnessError, messageOf } from "../core/errors.js";
import { NO_USAGE } from "../core/usage.js";
import { show } from "../core/validate.js";
import { hasJournal } from "../stores/directory/read.js";
import type { Batch } from "./batch.js";
import type { BatchResult, BatchStop } from "./options.js";
import { isStillOwned } from "./owner.js";
import { Repeats, repeatedId } from "./repeats.js";
import { asError, errored, type Job, runItem, workDirFor } from "./run-item.js";
import { Tally } from "./tally.js";

const POLL_MS = 100;

type Work = () => Promise<void>;

/**
 * Keeps `concurrency` items going, from two sources: the caller's iterator, which is read only when a slot is free,
 * and the items that another process held. Either can block for ever without holding up the other, or a stop.
 */
export class Scheduler {
  readonly #batch: Batch;
  readonly #tally: Tally;
  readonly #items: AsyncGenerator<unknown>;
  readonly #repeats = new Repeats();
  readonly #locked = new Set<Job>();
  readonly #ready: Work[] = [];
  #source: "idle" | "reading" | "ended" = "idle";
  #sourceFailure: BatchStop | undefined;
  #running = 0;
  #wake = (): void => {};

  constructor(batch: Batch, items: Iterable<unknown> | AsyncIterable<unknown>) {
    this.#batch = batch;
    this.#tally = new Tally(batch.settings.onResult);
    this.#items = (async function* () {
      yield* items;
    })();
  }

  async run(): Promise<BatchResult> {
    const batch = this.#batch;
    batch.watchers.add(() => this.#wake());
    const poll = setInterval(() => this.#lookAtLocks(), POLL_MS);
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
    if (!stopped) this.#repeats.clearResolvedMarks(batch.settings.root);
    return { ...this.#tally.result, ...(stopped && { stopped }) };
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
    const { settings } = this.#batch;
    let id: string | undefined;
    try {
      id = checkedId(settings.id(item));
      const workDir = workDirFor(settings.root, id);
      if (this.#repeats.isFirst(workDir)) return this.#attempt({ id, item, workDir });
      await this.#repeats.mark(workDir, id);
      throw repeatedId(id);
    } catch (thrown) {
      const outcome = { id, item, status: "errored", stored: false, error: asError(thrown) } as const;
      return this.#tally.add({ outcome, usage: NO_USAGE });
    }
  }

  async #attempt(job: Job): Promise<void> {
    const batch = this.#batch;
    batch.catchUp();
    // Items that have begun are still looked at, so that a batch at its cap counts and delivers what is finished.
    if (batch.generationsStopped && !hasJournal(job.workDir)) return batch.stop(batch.generationsStopped);
    const run = await runItem(batch, job);
    if (run.kind === "locked") this.#locked.add(job);
    else if (run.kind === "settled") await this.#tally.add(run);
  }

  #lookAtLocks(): void {
    for (const job of this.#locked) {
      try {
        if (isStillOwned(job.workDir)) continue;
        this.#ready.push(() => this.#attempt(job));
      } catch (thrown) {
        this.#ready.push(async () => this.#tally.add(await errored(job, thrown)));
      }
      this.#locked.delete(job);
      this.#wake();
    }
  }
}

function checkedId(id: unknown): string {
  if (typeof id === "string" || typeof id === "bigint" || Number.isFinite(id)) return String(id);
  throw new HarnessError("INVALID_OPTIONS", `runBatch: id(item) is ${show(id)}; return a string or a number.`);
}
