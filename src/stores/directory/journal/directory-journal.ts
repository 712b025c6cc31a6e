import { chmodSync, existsSync, mkdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { errnoOf } from "../../../core/errors.js";
import type { SprintEvent } from "../../../core/journal/events.js";
import type { Journal, SessionOptions } from "../../../core/journal/session.js";
import { applyEvent, BLANK_STATE, bestAttempt, type SprintState } from "../../../core/journal/state.js";
import type { StoreMessage } from "../../../core/store.js";
import { namesIn } from "../../../files/tree.js";
import { JOURNAL, PRIVATE_DIRECTORY, RESULT } from "../../../files/work-dir.js";
import { readMessages, removeMessage } from "../inbox.js";
import { assertNoContent, unwritable } from "../layout.js";
import { acquireLock, type Lock } from "../lock.js";
import { fenceJournal, markTakeOver, needsFencing } from "../takeover.js";
import { changesStateView, stateView, type View, viewsOf } from "../views/views.js";
import { repairViews, writeView } from "../views/write.js";
import { WriteThrottle } from "../views/write-throttle.js";
import { EMPTY_JOURNAL, readJournal } from "./reader.js";
import { JournalWriter } from "./writer.js";

/** The journal of a work directory, with its lock and its views. An appended event survives a kill at once. */
export class DirectoryJournal implements Journal {
  state: SprintState = BLANK_STATE;
  readonly workDir: string;
  readonly #lock: Lock;
  readonly #broken = new AbortController();
  readonly #stateViewThrottle = new WriteThrottle();
  #writer: JournalWriter | undefined;
  /** The last two texts of result.json: a crash can leave the one before. */
  #results: string[] = [];
  /** When the latest of them was due to be written, in milliseconds since 1970. */
  #resultTime = 0;

  private constructor(workDir: string, lock: Lock) {
    this.workDir = workDir;
    this.#lock = lock;
  }

  static async open(workDir: string, options: SessionOptions): Promise<DirectoryJournal> {
    let journal: DirectoryJournal | undefined;
    try {
      const created = mkdirSync(workDir, { recursive: true, mode: PRIVATE_DIRECTORY });
      if (!created && namesIn(workDir).length === 0) makePrivate(workDir);
      const lock = acquireLock(workDir, { beforeTakeOver: options.takeOver ? () => markTakeOver(workDir) : undefined });
      journal = new DirectoryJournal(workDir, lock);
      await journal.#load(options);
      return journal;
    } catch (error) {
      await journal?.close();
      throw unwritable(workDir, error);
    }
  }

  async #load({ checkState, onRead }: SessionOptions): Promise<void> {
    const { workDir } = this;
    const path = join(workDir, JOURNAL);
    const { assertHeld } = this.#lock;
    if (needsFencing(workDir)) await fenceJournal(workDir, assertHeld);

    const views = new Map<string, View>();
    let end = EMPTY_JOURNAL;
    for await (const line of existsSync(path) ? readJournal(path) : []) {
      this.state = applyEvent(this.state, line.event);
      for (const view of this.#viewsOf(line.event)) views.set(view.name, view);
      onRead?.(line.event);
      end = line.end;
    }
    if (end.seq === 0) assertNoContent(workDir);
    checkState(this.state);

    this.#writer = new JournalWriter(path, end, assertHeld);
    if (end.seq === 0) return;
    const spared = this.editedResult() === undefined ? undefined : RESULT;
    repairViews(workDir, [...views.values(), stateView(this.state)], spared);
  }

  get broken(): AbortSignal {
    return this.#broken.signal;
  }

  assertOwner(): void {
    this.#guarded(() => this.#lock.assertHeld());
  }

  append(next: SprintEvent): SprintEvent {
    this.assertOwner();
    const event = this.#guarded(() => (this.#writer as JournalWriter).append(next, next.activeMs));
    this.state = applyEvent(this.state, event);
    return event;
  }

  async sync(): Promise<void> {
    await this.#writer?.sync().catch((error) => this.#broken.abort(unwritable(this.workDir, error)));
    this.broken.throwIfAborted();
  }

  updateViews(event: SprintEvent): void {
    this.#guarded(() => {
      for (const view of this.#viewsOf(event)) writeView(this.workDir, view);
    });
    if (!changesStateView(event)) return;
    if (this.state.ending) this.#writeStateView();
    else this.#stateViewThrottle.run(() => this.#writeStateView());
  }

  /** The text of result.json, if a person has written something there that the journal does not hold. */
  editedResult(): string | undefined {
    const path = join(this.workDir, RESULT);
    if (!existsSync(path)) return undefined;
    const text = new TextDecoder().decode(this.#guarded(() => readFileSync(path)));
    // A power cut can leave a view empty, or full of zeros.
    if (text === this.#results.at(-1) || /^[\s\0]*$/.test(text)) return undefined;
    // The earlier text in a newer file was put back by a person, not left by a crash.
    if (text === this.#results[0] && Math.floor(statSync(path).mtimeMs) <= this.#resultTime) return undefined;
    try {
      const value = JSON.parse(text);
      const known = [bestAttempt(this.state)?.output, ...this.#results.slice(-1).map((result) => JSON.parse(result))];
      return known.some((output) => isDeepStrictEqual(output, value)) ? undefined : text;
    } catch {
      return text;
    }
  }

  /** Writes result.json again, once a person's text has been moved away. */
  restoreResult(): void {
    const text = this.#results.at(-1);
    if (text !== undefined) this.#guarded(() => writeView(this.workDir, { name: RESULT, text }));
  }

  async messages(): Promise<StoreMessage[]> {
    return readMessages(this.workDir);
  }

  removeMessage(messageId: string): Promise<void> {
    return removeMessage(this.workDir, messageId);
  }

  /** Keeps the lock. */
  async stopWriting(): Promise<void> {
    this.#stateViewThrottle.cancel();
    const writer = this.#writer;
    this.#writer = undefined;
    await writer?.close();
  }

  async close(): Promise<void> {
    try {
      await this.stopWriting();
    } finally {
      this.#lock.release();
    }
  }

  #viewsOf(event: SprintEvent): View[] {
    const views = viewsOf(event, this.state);
    const result = views.find(({ name }) => name === RESULT);
    if (!result) return views;
    // Work that is only files needs no result.json, but an earlier output must not stay in it.
    if (result.text === "null\n" && this.#results.length === 0) return [];
    this.#results = [...this.#results.slice(-1), result.text];
    this.#resultTime = Date.parse(event.time);
    return views;
  }

  #writeStateView(): void {
    this.assertOwner();
    this.#guarded(() => writeView(this.workDir, stateView(this.state)));
  }

  /** After a write has failed, nothing more is written: it would follow a torn line. */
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
