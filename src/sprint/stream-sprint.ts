import { setTimeout as sleep } from "node:timers/promises";
import { HarnessError } from "../core/errors.js";
import { fingerprintOf } from "../core/fingerprint.js";
import type { SprintEvent } from "../core/journal/events.js";
import { foldEvents, notify } from "../core/journal/journal.js";
import { BLANK_STATE, type SprintState } from "../core/journal/state.js";
import { copyData } from "../core/json.js";
import { storedEnding } from "../core/loop/loop.js";
import { hasStaleReview, identityOf } from "../core/loop/resume.js";
import type { PartialText } from "../core/loop/run.js";
import { NO_DIRECTORY } from "../core/paths.js";
import type { SprintResult, StoredSprintResult } from "../core/result.js";
import type { SprintStore } from "../core/store.js";
import { outputDirOf } from "../stores/directory/layout.js";
import { OutputDirInUse } from "../workspace/output-owner.js";
import { type Settings, type SprintOptions, type StoredSprintOptions, settingsFrom } from "./options.js";
import { assertCanResume, resultOf, runSettings } from "./run-sprint.js";
import { type ResponseOptions, toResponse } from "./server-sent-events.js";

/** How often a sprint that another process runs is looked at. */
const POLL_MS = 250;

/** An event of the journal, or a piece of the draft that is being written. */
export type StreamEvent = SprintEvent | PartialText;

/** A sprint under way. Each iteration starts at its first event, ends with the call, and throws what `result` does. */
export interface SprintStream<Result> extends AsyncIterable<StreamEvent> {
  result: Promise<Result>;
  /** The events as server-sent events, for a route to return. Closing the response leaves the sprint running. */
  toResponse: (options?: ResponseOptions) => Response;
}

/** All that one call has produced. The sprint only ever adds to it, so no reader can hold the sprint up. */
class EventLog {
  readonly result: Promise<SprintResult<unknown>>;
  readonly #events: StreamEvent[] = [];
  #seq = 0;
  #isOver = false;
  #wake: (() => void) | undefined;
  #changed: Promise<void> | undefined;

  constructor(run: (add: (event: StreamEvent) => void) => Promise<SprintResult<unknown>>) {
    this.result = run((event) => this.#add(event));
    const end = (): void => {
      this.#isOver = true;
      this.#wake?.();
    };
    this.result.then(end, end);
  }

  async *read(): AsyncGenerator<StreamEvent> {
    for (let next = 0; next < this.#events.length || !this.#isOver; ) {
      if (next < this.#events.length) yield copyData(this.#events[next++] as StreamEvent);
      else await this.#nextChange();
    }
    await this.result;
  }

  #add(event: StreamEvent): void {
    if (event.type !== "text") {
      if (event.seq <= this.#seq) return;
      this.#seq = event.seq;
    }
    this.#events.push(event);
    this.#wake?.();
  }

  #nextChange(): Promise<void> {
    this.#changed ??= new Promise((resolve) => {
      this.#wake = () => {
        this.#changed = undefined;
        resolve();
      };
    });
    return this.#changed;
  }
}

type Add = (event: StreamEvent) => void;

/** Undefined if another owner has the sprint. */
async function tryToRun(settings: Settings, add: Add): Promise<SprintResult<unknown> | undefined> {
  // Stored events are not given out until the sprint is known to match these options.
  const stored: SprintEvent[] = [];
  const addStored = () => stored.splice(0).forEach(add);
  let wasOurs = false;
  const onEvent = (event: SprintEvent): void => {
    wasOurs = true;
    addStored();
    add(event);
    notify(settings.onEvent, event);
  };
  const onText = (piece: PartialText): void => {
    add(piece);
    notify(settings.onText, piece);
  };
  try {
    const result = await runSettings({ ...settings, onEvent, onText }, (event) => stored.push(event));
    addStored();
    return result;
  } catch (error) {
    const isTaken = error instanceof HarnessError && error.code === "WORKDIR_LOCKED";
    if (!isTaken || wasOurs || error instanceof OutputDirInUse) throw error;
    return undefined;
  }
}

/**
 * Whether a call would only return the stored ending. Such a sprint is read without its lock, which an answer needs.
 * That leaves out what a call has to check first: the files of a pass, and a person's output.
 */
function isAtRest(settings: Settings, state: SprintState): boolean {
  const { workDir } = settings.place;
  const { status, reason } = storedEnding(state, settings) ?? {};
  if (!status || status === "accepted" || reason === "files-changed" || (status === "passed" && workDir)) return false;
  return !hasStaleReview(settings, state, workDir ? outputDirOf(workDir, state) : NO_DIRECTORY);
}

/** Runs the sprint. While another owner has it, follows that owner's events, and takes over if it dies. */
async function runOrFollow(settings: Settings, add: Add): Promise<SprintResult<unknown>> {
  const { place, signal } = settings;
  let state = BLANK_STATE;
  for (let isFollowing = false; ; isFollowing = true) {
    const isOwned = isFollowing && (await place.owner()) !== undefined;
    const before = state;
    const events: SprintEvent[] = [];
    state = await foldEvents(place.events(state.seq), state, (event) => events.push(event));
    assertCanResume(settings, state);
    events.forEach(add);
    // Otherwise each follower in turn would rerun the step that has just failed.
    const hasJustFailed = isFollowing && state.ending?.error && state.ending !== before.ending;
    if (hasJustFailed || isAtRest(settings, state)) return resultOf(place, state);
    const result = isOwned ? undefined : await tryToRun(settings, add);
    if (result) return result;
    await sleep(POLL_MS, undefined, { signal });
  }
}

/** The calls under way in this process, so that a second request also gets the draft that the first is writing. */
const running = new WeakMap<object, Map<string, { log: EventLog; signal?: AbortSignal }>>();
const DIRECTORIES = {};

function logFor(settings: Settings): EventLog {
  const { place, store, onEvent, onText, signal } = settings;
  const owner: SprintStore | object = store ?? DIRECTORIES;
  const logs = running.get(owner) ?? new Map<string, { log: EventLog; signal?: AbortSignal }>();
  running.set(owner, logs);
  const key = fingerprintOf([place.workDir ?? place.id, identityOf(settings)]);
  const shared = logs.get(key);
  // One request's signal must not end another's call.
  if (shared && shared.signal === signal && !onEvent && !onText) return shared.log;
  const log = new EventLog((add) => runOrFollow(settings, add));
  if (shared) return log;
  logs.set(key, { log, signal });
  const forget = () => logs.delete(key);
  log.result.then(forget, forget);
  return log;
}

/**
 * Starts or resumes a sprint as `runSprint` does, and gives its events from the first on, with the generator's
 * partial text. If the sprint is running already, here or elsewhere, it follows that run. Bad options throw at once.
 */
export function streamSprint<Output>(options: StoredSprintOptions<Output>): SprintStream<StoredSprintResult<Output>>;
export function streamSprint<Output>(options: SprintOptions<Output>): SprintStream<SprintResult<Output>>;
export function streamSprint(options: unknown): SprintStream<unknown> {
  const log = logFor(settingsFrom(options, "streamSprint"));
  const result = log.result.then((ended) => copyData(ended));
  // A route may never look at it.
  result.catch(() => {});
  return {
    result,
    [Symbol.asyncIterator]: () => log.read(),
    toResponse: (responseOptions) => toResponse(log.read(), log.result, responseOptions),
  };
}
