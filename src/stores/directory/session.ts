import { randomUUID } from "node:crypto";
import { chmodSync, existsSync, mkdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { errnoOf, HarnessError, messageOf } from "../../core/errors.js";
import { type EventBody, FORMAT_VERSION, type Identity, type SprintEvent } from "../../core/journal/events.js";
import { applyEvent, BLANK_STATE, type SprintState } from "../../core/journal/state.js";
import { copyData } from "../../core/json.js";
import { syncDirectory } from "./durable.js";
import { EMPTY_JOURNAL, type JournalEnd, readJournal } from "./journal/reader.js";
import { JournalWriter } from "./journal/writer.js";
import { assertNoContent, JOURNAL, namesIn, PRIVATE_DIRECTORY } from "./layout.js";
import { acquireLock, type Lock } from "./lock.js";
import {
  copyToNextOutputDir,
  fenceJournal,
  finishTakeOver,
  markTakeOver,
  needsFencing,
  removeEarlierOutputDirs,
} from "./takeover.js";
import { Pace } from "./views/pace.js";
import { changesStateView, stateView, type View, viewsOf } from "./views/views.js";
import { repairViews, writeView } from "./views/write.js";

export interface SessionOptions {
  onEvent?: (event: SprintEvent) => unknown;
  takeOver?: boolean;
  /** Called with what the journal holds, before anything is written. Throw to refuse it. */
  admit: (state: SprintState) => void;
  /** For a directory with no sprint yet. */
  identity?: Identity;
  formatVersion?: number;
}

export function unwritable(workDir: string, cause: unknown): HarnessError {
  if (cause instanceof HarnessError) return cause;
  return new HarnessError(
    "WORKDIR_UNWRITABLE",
    `Cannot write to ${workDir}: ${messageOf(cause)}. Every finished step is safe; mend that and call again.`,
    { cause },
  );
}

/** A work directory, while we own it: every change to the state and the views goes through here as an event. */
export class Session {
  state: SprintState = BLANK_STATE;
  readonly workDir: string;
  readonly #lock: Lock;
  readonly #onEvent: SessionOptions["onEvent"];
  readonly #broken = new AbortController();
  readonly #pace = new Pace();
  #journal: JournalWriter | undefined;
  /** When the sprint would have begun, had it run without a break. Unset while the clock is stopped. */
  #clockOrigin: number | undefined;

  private constructor(workDir: string, lock: Lock, onEvent: SessionOptions["onEvent"]) {
    this.workDir = workDir;
    this.#lock = lock;
    this.#onEvent = onEvent;
  }

  static async open(workDir: string, options: SessionOptions): Promise<Session> {
    let session: Session | undefined;
    try {
      const created = mkdirSync(workDir, { recursive: true, mode: PRIVATE_DIRECTORY });
      if (!created && namesIn(workDir).length === 0) makePrivate(workDir);
      const lock = acquireLock(workDir, { beforeTakeOver: options.takeOver ? () => markTakeOver(workDir) : undefined });
      session = new Session(workDir, lock, options.onEvent);
      await session.#load(options);
      return session;
    } catch (error) {
      await session?.close();
      throw unwritable(workDir, error);
    }
  }

  async #load({ admit, identity = {}, formatVersion = FORMAT_VERSION }: SessionOptions): Promise<void> {
    const { workDir } = this;
    const path = join(workDir, JOURNAL);
    const fencing = needsFencing(workDir);
    const { assertHeld } = this.#lock;
    if (fencing) await fenceJournal(workDir, assertHeld);

    const views = new Map<string, View>();
    let end: JournalEnd = EMPTY_JOURNAL;
    for await (const line of existsSync(path) ? readJournal(path) : []) {
      this.state = applyEvent(this.state, line.event);
      for (const view of viewsOf(line.event, this.state)) views.set(view.name, view);
      end = line.end;
    }
    if (end.seq === 0) assertNoContent(workDir);
    admit(this.state);

    this.#journal = new JournalWriter(path, end, assertHeld);
    if (end.seq === 0) {
      // Durable before any view exists, since views with no journal mean damage.
      const started = {
        type: "sprint-started",
        formatVersion,
        sprintId: randomUUID(),
        identity,
      } as const;
      await Promise.all([this.commit(started), syncDirectory(workDir), syncParent(workDir)]);
    } else {
      repairViews(workDir, [...views.values(), stateView(this.state)]);
    }
    if (fencing) {
      const isWhole = await copyToNextOutputDir(workDir, this.state.takeovers, assertHeld);
      await this.commit({ type: "taken-over" });
      if (isWhole) await removeEarlierOutputDirs(workDir, this.state.takeovers);
      finishTakeOver(workDir);
    }
  }

  /** Aborted once a write has failed. Nothing more is written then: it would follow a torn line. */
  get broken(): AbortSignal {
    return this.#broken.signal;
  }

  get isOpen(): boolean {
    return this.#journal !== undefined && !this.broken.aborted;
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
    this.#guarded(() => this.#lock.assertHeld());
  }

  /** Writes an event, which survives a kill, and reaches the disk with the next `commit`. */
  append(body: EventBody): void {
    this.#publish(this.#write(body));
  }

  /** Writes an event, and resolves once it is on the disk. The views are written meanwhile. */
  async commit(body: EventBody): Promise<void> {
    const event = this.#write(body);
    const synced = this.#journal?.sync().catch((error) => this.#broken.abort(unwritable(this.workDir, error)));
    this.#publish(event);
    await synced;
    // Again, or an owner that was displaced meanwhile would report what only its own copy of the journal holds.
    this.assertOwner();
  }

  /** Stops writing, and keeps the lock. */
  async closeJournal(): Promise<void> {
    this.#pace.cancel();
    const journal = this.#journal;
    this.#journal = undefined;
    await journal?.close();
  }

  async close(): Promise<void> {
    try {
      await this.closeJournal();
    } finally {
      this.#lock.release();
    }
  }

  #write(body: EventBody): SprintEvent {
    this.assertOwner();
    const event = this.#guarded(() => (this.#journal as JournalWriter).append(body, this.activeMs));
    this.state = applyEvent(this.state, event);
    return event;
  }

  #publish(event: SprintEvent): void {
    this.#guarded(() => {
      for (const view of viewsOf(event, this.state)) writeView(this.workDir, view);
    });
    if (changesStateView(event)) {
      if (this.state.ending) this.#writeStateView();
      else this.#pace.run(() => this.#writeStateView());
    }
    if (!this.#onEvent) return;
    try {
      const returned = this.#onEvent(copyData(event));
      if (returned instanceof Promise) returned.catch(() => {});
    } catch {
      // A listener never changes the outcome.
    }
  }

  #writeStateView(): void {
    this.assertOwner();
    this.#guarded(() => writeView(this.workDir, stateView(this.state)));
  }

  #guarded<T>(write: () => T): T {
    this.broken.throwIfAborted();
    try {
      return write();
    } catch (error) {
      this.#broken.abort(unwritable(this.workDir, error));
      throw this.broken.reason;
    }
  }
}

/** Only takes rights away. A directory that is someone else's, such as a mounted volume, stays as it is. */
function makePrivate(directory: string): void {
  try {
    chmodSync(directory, statSync(directory).mode & PRIVATE_DIRECTORY);
  } catch (error) {
    if (errnoOf(error) !== "EPERM") throw error;
  }
}

// The parent is not ours, and we may not be allowed to open it.
function syncParent(workDir: string): Promise<void> {
  return syncDirectory(dirname(workDir)).catch(() => {});
}
