import { existsSync, mkdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { EMPTY_SNAPSHOT, type SprintEvent } from "../../core/journal/events.js";
import {
  firstEvent,
  type Inbox,
  type Session,
  type SessionOptions,
  sprintJournal,
} from "../../core/journal/journal.js";
import { applyEvent, BLANK_STATE, bestAttempt, type SprintState } from "../../core/journal/state.js";
import type { StoreMessage } from "../../core/store.js";
import { syncDirectory } from "../../system/files/durable.js";
import { moveAll } from "../../system/files/move.js";
import { PRIVATE_DIRECTORY, RESULT, SET_ASIDE, twoDigits } from "../../system/files/work-dir.js";
import { FileLog } from "./file-log.js";
import { readMessages, removeMessage } from "./inbox.js";
import { assertNoContent, unwritable } from "./layout.js";
import { copyToNextOutputDir, finishTakeOver, needsFencing, removeEarlierOutputDirs } from "./takeover.js";
import { changesStateView, stateView, type View, viewsOf } from "./views/views.js";
import { repairViews, WriteThrottle, writeView } from "./views/write.js";

/** The log of a sprint's work directory, which also keeps the views that people read there. */
export class DirectoryLog extends FileLog<SprintEvent, SprintState> implements Inbox {
  readonly #stateViewThrottle = new WriteThrottle();
  #state = BLANK_STATE;
  /** The last two texts of result.json: a crash can leave the one before. */
  #results: string[] = [];
  /** When the latest of them was due to be written, in milliseconds since 1970. */
  #resultTime = 0;

  /** Reads the sprint, and changes nothing until `checkState` has taken it. */
  async load({ checkState, onRead }: SessionOptions): Promise<SprintState> {
    const views = new Map<string, View>();
    for await (const event of this.stored()) {
      this.#state = applyEvent(this.#state, event);
      for (const view of this.#viewsOf(event)) views.set(view.name, view);
      onRead?.(event);
    }
    const state = this.#state;
    if (state.seq === 0) assertNoContent(this.workDir);
    checkState(state);
    this.beginWriting();
    if (state.seq === 0) return state;
    const spared = this.editedResult() === undefined ? undefined : RESULT;
    repairViews(this.workDir, [...views.values(), stateView(state)], spared);
    return state;
  }

  onState(state: SprintState, event: SprintEvent): void {
    this.#state = state;
    this.guarded(() => {
      for (const view of this.#viewsOf(event)) writeView(this.workDir, view);
    });
    if (!changesStateView(event)) return;
    if (state.ending) this.#writeStateView();
    else this.#stateViewThrottle.run(() => this.#writeStateView());
  }

  /** The text of result.json, if a person has written something there that the journal does not hold. */
  editedResult(): string | undefined {
    const path = join(this.workDir, RESULT);
    if (!existsSync(path)) return undefined;
    const text = new TextDecoder().decode(this.guarded(() => readFileSync(path)));
    // A power cut can leave a view empty, or full of zeros.
    if (text === this.#results.at(-1) || /^[\s\0]*$/.test(text)) return undefined;
    // The earlier text in a newer file was put back by a person, not left by a crash.
    if (text === this.#results[0] && Math.floor(statSync(path).mtimeMs) <= this.#resultTime) return undefined;
    try {
      const value = JSON.parse(text);
      const known = [bestAttempt(this.#state)?.output, ...this.#results.slice(-1).map((result) => JSON.parse(result))];
      return known.some((output) => isDeepStrictEqual(output, value)) ? undefined : text;
    } catch {
      return text;
    }
  }

  /** Writes result.json again, once a person's text has been moved away. */
  restoreResult(): void {
    const text = this.#results.at(-1);
    if (text !== undefined) this.guarded(() => writeView(this.workDir, { name: RESULT, text }));
  }

  async messages(): Promise<StoreMessage[]> {
    return readMessages(this.workDir);
  }

  removeMessage(messageId: string): Promise<void> {
    return removeMessage(this.workDir, messageId);
  }

  override stopWriting(): Promise<void> {
    this.#stateViewThrottle.cancel();
    return super.stopWriting();
  }

  #viewsOf(event: SprintEvent): View[] {
    const views = viewsOf(event, this.#state);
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
    this.guarded(() => writeView(this.workDir, stateView(this.#state)));
  }
}

/** Takes a work directory, with whatever sprint it holds. */
export async function lockDirectory(workDir: string, options: SessionOptions): Promise<Session<DirectoryLog>> {
  let log: DirectoryLog | undefined;
  try {
    log = new DirectoryLog(workDir, options.takeOver);
    return sprintJournal(log, await log.load(options), options);
  } catch (error) {
    await log?.close();
    throw unwritable(workDir, error);
  }
}

export type DirectorySession = Session<DirectoryLog>;

async function completeTakeOver(session: DirectorySession): Promise<void> {
  const { workDir } = session.log;
  const isWhole = await copyToNextOutputDir(workDir, session.state.takeovers, () => session.assertOwner());
  await session.commit({ type: "taken-over" });
  if (isWhole) await removeEarlierOutputDirs(workDir, session.state.takeovers);
  finishTakeOver(workDir);
}

/** Takes a work directory, and starts a sprint in it if it has none. */
export async function openDirectory(workDir: string, options: SessionOptions): Promise<DirectorySession> {
  const session = await lockDirectory(workDir, options);
  try {
    if (session.state.seq === 0) {
      // The parent is not ours, and we may not be allowed to open it.
      const parentSynced = syncDirectory(dirname(workDir)).catch(() => {});
      // Durable before any view exists, since views with no journal mean damage.
      await Promise.all([session.commit(firstEvent(options.start)), syncDirectory(workDir), parentSynced]);
    }
    if (needsFencing(workDir)) await completeTakeOver(session);
    return session;
  } catch (error) {
    await session.close();
    throw unwritable(workDir, error);
  }
}

/** Makes a new directory under set-aside/, and returns its path relative to the work directory. */
export function newSetAside({ log: { workDir }, state }: DirectorySession): string {
  let number = state.kept.length + 1;
  while (existsSync(join(workDir, SET_ASIDE, twoDigits(number)))) number++;
  const path = `${SET_ASIDE}/${twoDigits(number)}`;
  mkdirSync(join(workDir, path), { recursive: true, mode: PRIVATE_DIRECTORY });
  return path;
}

/** Call it before result.json is written again, so that a person's edit to it is kept and reported. */
export async function setAsideEditedResult(session: DirectorySession): Promise<void> {
  const { log, state } = session;
  if (log.editedResult() === undefined) return;
  try {
    const path = newSetAside(session);
    const snapshot = state.last?.snapshot ?? EMPTY_SNAPSHOT;
    await session.commit({ type: "files-set-aside", reason: "edited", snapshot, path, files: [RESULT] });
    await moveAll(log.workDir, [RESULT], join(log.workDir, path));
  } catch (error) {
    throw unwritable(log.workDir, error);
  }
  log.restoreResult();
}
