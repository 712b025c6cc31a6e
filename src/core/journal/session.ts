import { randomUUID } from "node:crypto";
import { copyData } from "../json.js";
import type { StoreMessage } from "../store.js";
import {
  type EventBody,
  FORMAT_VERSION,
  type Identity,
  needsPeopleFormat,
  PEOPLE_FORMAT_VERSION,
  type SprintEvent,
} from "./events.js";
import { applyEvent, type SprintState } from "./state.js";

/** One sprint's events, while we own them. Every method that fails throws a `HarnessError`. */
export interface Journal {
  /** The fold of the events so far. */
  readonly state: SprintState;
  /** Aborted once a write has failed or the sprint has another owner. Nothing more is written then. */
  readonly broken: AbortSignal;
  /** Takes the next event, and returns it as a reader will see it. It is durable after the next `sync`. */
  append: (event: SprintEvent) => SprintEvent;
  sync: () => Promise<void>;
  /** Brings what people read up to date with the event just appended. */
  updateViews?: (event: SprintEvent) => void;
  assertOwner: () => void;
  messages: () => Promise<StoreMessage[]>;
  removeMessage: (messageId: string) => Promise<void>;
  close: () => Promise<void>;
}

export interface SessionOptions {
  /** Called with what the journal holds, before anything is written. Throw to refuse it. */
  checkState: (state: SprintState) => void;
  /** Gets the events that were there already. */
  onRead?: (event: SprintEvent) => void;
  /** Gets each new event. */
  onEvent?: (event: SprintEvent) => unknown;
  takeOver?: boolean;
  /** For a sprint with no events yet. */
  start?: { identity: Identity; formatVersion?: number; id?: string };
}

/** Calls a listener with its own copy of `value`. */
export function notify<T>(listener: ((value: T) => unknown) | undefined, value: T): void {
  if (!listener) return;
  try {
    const returned = listener(copyData(value));
    if (returned instanceof Promise) returned.catch(() => {});
  } catch {
    // A listener never changes the outcome.
  }
}

/** The fold of stored events, each of which `onRead` also gets. */
export async function foldEvents(
  events: AsyncIterable<SprintEvent>,
  state: SprintState,
  onRead?: (event: SprintEvent) => void,
): Promise<SprintState> {
  let folded = state;
  for await (const event of events) {
    folded = applyEvent(folded, event);
    onRead?.(event);
  }
  return folded;
}

/** A sprint, while we own it: every change to its state goes through here as an event. */
export class Session<Kind extends Journal = Journal> {
  readonly journal: Kind;
  readonly #onEvent: SessionOptions["onEvent"];
  #isClosed = false;
  /** When the sprint would have begun, had it run without a break. Unset while the clock is stopped. */
  #clockOrigin: number | undefined;

  constructor(journal: Kind, onEvent?: SessionOptions["onEvent"]) {
    this.journal = journal;
    this.#onEvent = onEvent;
  }

  get state(): SprintState {
    return this.journal.state;
  }

  get broken(): AbortSignal {
    return this.journal.broken;
  }

  get isOpen(): boolean {
    return !this.#isClosed && !this.broken.aborted;
  }

  get activeMs(): number {
    return this.#clockOrigin === undefined ? this.state.activeMs : Math.floor(performance.now() - this.#clockOrigin);
  }

  startClock(): void {
    this.#clockOrigin = performance.now() - this.state.activeMs;
  }

  /** At the decision to end, so that a later call decides from the same time and arrives at the same ending. */
  stopClock(): void {
    this.#clockOrigin = undefined;
  }

  assertOwner(): void {
    this.journal.assertOwner();
  }

  /** Writes an event, which is durable after the next `commit`. */
  append(body: EventBody): void {
    const event = this.#write(body);
    this.journal.updateViews?.(event);
    notify(this.#onEvent, event);
  }

  /** Writes an event, and resolves once it is durable. The views are written meanwhile. */
  async commit(body: EventBody): Promise<void> {
    const event = this.#write(body);
    const synced = this.journal.sync();
    synced.catch(() => {});
    this.journal.updateViews?.(event);
    // An ending is reported only once it is stored.
    const isEnding = event.type === "sprint-ended";
    if (!isEnding) notify(this.#onEvent, event);
    await synced;
    // Again, or an owner that was displaced meanwhile would report what only its own copy of the journal holds.
    this.assertOwner();
    if (isEnding) notify(this.#onEvent, event);
  }

  close(): Promise<void> {
    this.#isClosed = true;
    return this.journal.close();
  }

  #write(body: EventBody): SprintEvent {
    if (!this.state.hasPeopleFormat && needsPeopleFormat(body)) {
      this.append({ type: "format-raised", formatVersion: PEOPLE_FORMAT_VERSION });
    }
    const { activeMs } = this;
    return this.journal.append({ seq: this.state.seq + 1, time: new Date().toISOString(), activeMs, ...body });
  }
}

export function firstEvent(start: SessionOptions["start"]): EventBody {
  const { identity = {}, formatVersion = FORMAT_VERSION, id } = start ?? {};
  return { type: "sprint-started", formatVersion, sprintId: randomUUID(), identity, id };
}
