import { randomUUID } from "node:crypto";
import { copyData } from "../json.js";
import type { StoreMessage } from "../store.js";
import { type EventBody, FORMAT_VERSION, type Identity, type SprintEvent, type Stamped } from "./events.js";
import { applyEvent, type SprintState } from "./state.js";

/** Where a journal's events go, while we own it. Every method that fails throws a `HarnessError`. */
export interface Log<Event, State> {
  /** Aborted once a write has failed or the journal has another owner. Nothing more is written then. */
  readonly broken: AbortSignal;
  assertOwner: () => void;
  /** Takes the next event, and returns it as a reader will see it. It is durable after the next `sync`. */
  write: (event: Event) => Event;
  /** Gets the state that the event just written has led to. */
  onState?: (state: State, event: Event) => void;
  sync: () => Promise<void>;
  close: () => Promise<void>;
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

/** The state of a sprint or a project, while we own it. Every change to it is an event that goes through here. */
export class Journal<Body extends { type: string }, State extends { seq: number; activeMs: number }, Kind = unknown> {
  state: State;
  readonly log: Log<Stamped<Body>, State> & Kind;
  readonly #fold: (state: State, event: Stamped<Body>) => State;
  readonly #onEvent: ((event: Stamped<Body>) => unknown) | undefined;
  #isClosed = false;
  /** When the work would have begun, had it run without a break. Unset while the clock is stopped. */
  #clockOrigin: number | undefined;

  constructor(
    log: Log<Stamped<Body>, State> & Kind,
    state: State,
    fold: (state: State, event: Stamped<Body>) => State,
    onEvent?: (event: Stamped<Body>) => unknown,
  ) {
    this.log = log;
    this.state = state;
    this.#fold = fold;
    this.#onEvent = onEvent;
  }

  get broken(): AbortSignal {
    return this.log.broken;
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

  /** The loop stops it when it decides to end, so that a later call sees the same time and arrives at the same ending. */
  stopClock(): void {
    this.#clockOrigin = undefined;
  }

  readonly assertOwner = (): void => this.log.assertOwner();

  /** Writes an event, which is durable after the next `commit`. */
  append(body: Body): void {
    const event = this.#write(body);
    this.log.onState?.(this.state, event);
    notify(this.#onEvent, event);
  }

  /** Writes an event, and resolves once it is durable. The views are written meanwhile. */
  async commit(body: Body): Promise<void> {
    const event = this.#write(body);
    const synced = this.log.sync();
    synced.catch(() => {});
    this.log.onState?.(this.state, event);
    // An ending is reported only once it is stored.
    const isEnding = event.type === "sprint-ended";
    if (!isEnding) notify(this.#onEvent, event);
    await synced;
    // An owner that was displaced meanwhile must not report what only its own copy of the journal holds.
    this.assertOwner();
    if (isEnding) notify(this.#onEvent, event);
  }

  close(): Promise<void> {
    this.#isClosed = true;
    return this.log.close();
  }

  #write(body: Body): Stamped<Body> {
    const event = this.log.write({
      seq: this.state.seq + 1,
      time: new Date().toISOString(),
      activeMs: this.activeMs,
      ...body,
    });
    this.state = this.#fold(this.state, event);
    return event;
  }
}

/** A sprint's log also holds the notes that people have left for its owner. */
export interface Inbox {
  messages: () => Promise<StoreMessage[]>;
  removeMessage: (messageId: string) => Promise<void>;
}

/** The journal of a sprint. */
export type Session<Kind = unknown> = Journal<EventBody, SprintState, Inbox & Kind>;

export function sprintJournal<Kind extends Log<SprintEvent, SprintState> & Inbox>(
  log: Kind,
  state: SprintState,
  { onEvent }: SessionOptions,
): Session<Kind> {
  return new Journal<EventBody, SprintState, Kind>(log, state, applyEvent, onEvent);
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
  start?: { identity: Identity; id?: string };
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

export function firstEvent(start: SessionOptions["start"]): EventBody {
  return { type: "sprint-started", formatVersion: FORMAT_VERSION, sprintId: randomUUID(), identity: {}, ...start };
}
