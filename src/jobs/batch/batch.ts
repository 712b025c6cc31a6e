import { randomUUID } from "node:crypto";
import type { Failure } from "../../core/errors.js";
import { addUsage, NO_USAGE } from "../../core/usage.js";
import type { Cost, Hold, Notices } from "./notices.js";
import type { BatchStop, Settings } from "./options.js";
import { type Storage, storageOf } from "./storage.js";
import { Throttle } from "./throttle.js";

const UNPRICED =
  "Tokens were reported with no price, so the batch's limits.maxCostUsd cannot be kept. Report costUsd with them " +
  "(for Claude, add the model to prices), or leave the cap out.";

/** What the items of one call to `runBatch` share: the spend, the throttle and the decision to stop. */
export class Batch {
  readonly settings: Settings;
  readonly storage: Storage;
  readonly throttle: Throttle;
  /** Called when `generationsStopped` or `stopped` changes. A set, since an AbortSignal with 200 listeners prints a warning. */
  readonly watchers = new Set<() => void>();
  /** Why no generation may start. It is reported only if that leaves something undone. */
  generationsStopped: BatchStop | undefined;
  /** Why no item may start. */
  stopped: BatchStop | undefined;
  /** `generationsStopped`, once it has paused an item. Items that are finished can still be read and counted. */
  cutShortBy: BatchStop | undefined;
  readonly #notices: Notices;
  readonly #costs = new Map<string, number>();
  /** The sum of `#costs`: all that was ever spent under the root. It is kept only under a cap. */
  #spent = NO_USAGE;
  readonly #id = randomUUID();
  #isClosed = false;

  constructor(settings: Settings) {
    this.settings = settings;
    this.throttle = new Throttle(settings.concurrency);
    this.storage = storageOf(settings.store);
    this.#notices = this.storage.openNotices(settings.root);
  }

  get hasCap(): boolean {
    return this.settings.limits.maxCostUsd !== undefined;
  }

  async start(): Promise<void> {
    const { signal } = this.settings;
    signal?.addEventListener("abort", this.#onAbort);
    if (signal?.aborted) this.#onAbort();
    const earlier = this.hasCap ? await this.#notices.earlierCosts?.(signal) : undefined;
    for (const cost of earlier ?? []) this.#addCost(cost);
    await this.#readNotices();
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    this.settings.signal?.removeEventListener("abort", this.#onAbort);
    await this.#notices.close();
    this.throttle.close();
  }

  /** Reads the spend and the rate limits that any process has posted. False if the store is down. */
  catchUp(): Promise<boolean> {
    return this.#readNotices().then(
      () => true,
      () => false,
    );
  }

  noteItemCost(workDir: string, itemCostUsd: number, addedUsd: number): void {
    this.#addCost(this.#notices.postCost(workDir, itemCostUsd, addedUsd));
    this.#stopAtCap();
    void this.catchUp();
  }

  noteUnpricedTokens(): void {
    if (this.hasCap) this.#stopGenerations({ reason: "unpriced-tokens", message: UNPRICED });
  }

  /** Slows down or stops, if that is what a failure calls for. */
  noteFailure({ code, message, retryAfterMs }: Failure, firstWaitMs = 1000): void {
    if (code === "credentials") {
      this.stop({ reason: "credentials", message });
      this.#stopGenerations({ reason: "credentials", message });
    } else if (code === "rate-limit" || retryAfterMs !== undefined) {
      const waitMs = retryAfterMs || this.throttle.backoffMs(firstWaitMs);
      this.throttle.hold(waitMs);
      this.#notices.postHold({ holdUntil: Date.now() + waitMs, waitMs, from: this.#id });
    }
  }

  stop(stop: BatchStop): void {
    this.stopped ??= stop;
    this.#notifyWatchers();
  }

  async #readNotices(): Promise<void> {
    if (this.#isClosed) return;
    for (const notice of await this.#notices.fresh()) {
      if ("holdUntil" in notice) this.#holdFor(notice);
      else this.#addCost(notice);
    }
    this.#stopAtCap();
  }

  /** The cost under each name only grows, so the highest figure reported is the latest. */
  #addCost({ name, costUsd }: Cost): void {
    const known = this.#costs.get(name) ?? 0;
    if (!this.hasCap || costUsd <= known) return;
    this.#costs.set(name, costUsd);
    this.#spent = addUsage(this.#spent, { costUsd: costUsd - known });
  }

  #stopAtCap(): void {
    const { maxCostUsd = Infinity } = this.settings.limits;
    const { costUsd } = this.#spent;
    if (costUsd < maxCostUsd) return;
    const message = `The batch has spent $${costUsd}, and limits.maxCostUsd is ${maxCostUsd}; raise it to go on.`;
    this.#stopGenerations({ reason: "max-cost", message });
  }

  /** Processes share only the wall clock. If that has stepped back, the wait is still no longer than was asked for. */
  #holdFor({ holdUntil, waitMs = Infinity, from }: Hold): void {
    if (from !== this.#id && !this.#isClosed) this.throttle.hold(Math.min(holdUntil - Date.now(), waitMs));
  }

  #stopGenerations(why: BatchStop): void {
    if (this.generationsStopped) return;
    this.generationsStopped = why;
    this.#notifyWatchers();
  }

  #notifyWatchers(): void {
    for (const watcher of this.watchers) watcher();
  }

  readonly #onAbort = (): void => this.stop({ reason: "aborted", message: "The batch was aborted by its signal." });
}
