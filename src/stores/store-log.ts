import pRetry from "p-retry";
import { HarnessError, messageOf } from "../core/errors.js";
import type { SprintEvent } from "../core/journal/events.js";
import {
  firstEvent,
  foldEvents,
  type Inbox,
  type Log,
  type Session,
  type SessionOptions,
  sprintJournal,
} from "../core/journal/journal.js";
import { BLANK_STATE, type SprintState, statusOf } from "../core/journal/state.js";
import type { InStore, Lease, SprintStore, StoreMessage } from "../core/store.js";

/** An event that no step waits for is sent this soon, with any that follow it. */
const SEND_AFTER_MS = 50;
const RETRIES = { retries: Number.POSITIVE_INFINITY, minTimeout: 100, maxTimeout: 1000 };
/** For a lease that does not say how long it lasts. */
const DEFAULT_LEASE_MS = 20_000;
/** About an hour, in the background. */
const LATE_TRIES = { count: 1800, intervalMs: 2000 };

/** Journals that were closed while their store was down, and so still hold events or a lease. */
const unfinished = new WeakMap<SprintStore, Map<string, StoreLog>>();

const isUnavailable = (error: unknown): boolean => (error as HarnessError).code === "STORE_UNAVAILABLE";

function asHarnessError(cause: unknown): HarnessError {
  if ((cause as Error | undefined)?.name === "HarnessError") return cause as HarnessError;
  return new HarnessError(
    "STORE_UNAVAILABLE",
    `The store failed: ${messageOf(cause)}. Every stored step is safe; call again once the store works.`,
    { cause },
  );
}

/** Any other failure means that the lease has passed on, and trying again cannot help. */
function meetsOutage(call: Promise<void>): Promise<boolean> {
  return call.then(
    () => false,
    (error) => isUnavailable(asHarnessError(error)),
  );
}

/** The log of a sprint in a store. Events wait in memory for the next sync, or for a moment if none comes. */
export class StoreLog implements Log<SprintEvent, SprintState>, Inbox {
  #state = BLANK_STATE;
  readonly #sprint: InStore;
  readonly #lease: Lease;
  readonly #broken = new AbortController();
  #unsent: SprintEvent[] = [];
  #sending: Promise<unknown> = Promise.resolve();
  #timer: NodeJS.Timeout | undefined;

  constructor(sprint: InStore, lease: Lease) {
    this.#sprint = sprint;
    this.#lease = lease;
    lease.signal?.addEventListener("abort", () => this.#broken.abort(asHarnessError(lease.signal?.reason)));
  }

  get broken(): AbortSignal {
    return this.#broken.signal;
  }

  assertOwner(): void {
    this.broken.throwIfAborted();
  }

  onState(state: SprintState): void {
    this.#state = state;
  }

  write(next: SprintEvent): SprintEvent {
    this.assertOwner();
    const event: SprintEvent = JSON.parse(JSON.stringify(next));
    this.#unsent.push(event);
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      // A short outage must not stop a model call. The next sync tries again.
      this.#send().catch((error) => isUnavailable(error) || this.#broken.abort(error));
    }, SEND_AFTER_MS);
    return event;
  }

  /** Waits out an outage for as long as the lease can last, since until then nobody else takes the sprint. */
  async sync(): Promise<void> {
    try {
      await this.#send().catch((error) => {
        if (!isUnavailable(error)) throw error;
        return pRetry(() => this.#send(), {
          ...RETRIES,
          maxRetryTime: this.#lease.durationMs ?? DEFAULT_LEASE_MS,
          shouldRetry: (failed) => isUnavailable(failed.error),
        });
      });
    } catch (error) {
      this.#broken.abort(error);
      throw error;
    }
  }

  /** Nothing may be written after it. */
  async replace(events: readonly SprintEvent[]): Promise<void> {
    if (!this.#lease.replace) {
      const advice = "Add it, or remove the whole sprint with store.delete.";
      throw new HarnessError("INVALID_OPTIONS", `This store's leases have no replace, so it cannot purge. ${advice}`);
    }
    await this.#lease.replace(events).catch((error) => Promise.reject(asHarnessError(error)));
  }

  /** With the store down there are none for now. They stay there, and the next write reports the outage. */
  messages(): Promise<StoreMessage[]> {
    return this.#sprint.store.messages(this.#sprint.id).catch(() => []);
  }

  removeMessage(messageId: string): Promise<void> {
    return this.#sprint.store.removeMessage(this.#sprint.id, messageId).catch(() => {});
  }

  /** If the store is down, it goes on trying in the background, so that a step that was paid for is not lost. */
  async close(): Promise<void> {
    clearTimeout(this.#timer);
    if (!isUnavailable(this.broken.reason ?? {}) && (await this.finish())) return;
    const { store, id } = this.#sprint;
    unfinished.set(store, (unfinished.get(store) ?? new Map()).set(id, this));
    this.#finishLater(LATE_TRIES.count);
  }

  /** Sends what is left, and gives up the lease. Resolves to false if the store is still down. */
  async finish(): Promise<boolean> {
    const { store, id } = this.#sprint;
    if (await meetsOutage(this.#send())) return false;
    this.#unsent = [];
    if (await meetsOutage(this.#lease.release())) return false;
    if (unfinished.get(store)?.get(id) === this) unfinished.get(store)?.delete(id);
    return true;
  }

  #finishLater(triesLeft: number): void {
    const { store, id } = this.#sprint;
    const tryOnce = async (): Promise<void> => {
      if (unfinished.get(store)?.get(id) !== this || (await this.finish())) return;
      if (triesLeft > 0) return this.#finishLater(triesLeft - 1);
      unfinished.get(store)?.delete(id);
      await this.#lease.release().catch(() => {});
    };
    setTimeout(tryOnce, LATE_TRIES.intervalMs).unref();
  }

  #send(): Promise<void> {
    const sent = this.#sending.then(async () => {
      const events = [...this.#unsent];
      if (events.length === 0) return;
      try {
        await this.#lease.append(events, statusOf(this.#state));
      } catch (error) {
        throw asHarnessError(error);
      }
      this.#unsent = this.#unsent.slice(events.length);
    });
    this.#sending = sent.catch(() => {});
    return sent;
  }
}

/** Takes a sprint in a store, and starts it if it has no events. */
export async function openInStore(sprint: InStore, options: SessionOptions): Promise<Session> {
  const { store, id } = sprint;
  let log: StoreLog | undefined;
  try {
    await unfinished.get(store)?.get(id)?.finish();
    log = new StoreLog(sprint, await store.acquire(id));
    const state = await foldEvents(store.read(id), BLANK_STATE, options.onRead);
    options.checkState(state);
    const session = sprintJournal(log, state, options);
    // This comes before any paid call, so that the sprint can be read and guided from its first moment.
    if (state.seq === 0) await session.commit(firstEvent(options.start));
    return session;
  } catch (error) {
    await log?.close();
    throw asHarnessError(error);
  }
}
