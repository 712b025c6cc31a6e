import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { HarnessError } from "../../core/errors.js";
import { applyEvent, BLANK_STATE, type SprintState } from "../../core/journal/state.js";
import { syncDirectory } from "../../files/durable.js";
import { JOURNAL, PRIVATE_DIRECTORY } from "../../files/work-dir.js";
import { EMPTY_JOURNAL, type JournalEnd, readJournal } from "../../stores/directory/journal/reader.js";
import { JournalWriter } from "../../stores/directory/journal/writer.js";
import { unwritable } from "../../stores/directory/layout.js";
import { acquireLock, type Lock } from "../../stores/directory/lock.js";
import { fenceJournal, finishTakeOver, markTakeOver, needsFencing } from "../../stores/directory/takeover.js";
import { workDirOf } from "../layout.js";
import { type JournalBody, type JournalEvent, PROJECT_FORMAT_VERSION } from "./events.js";
import { ProjectState } from "./state.js";

/** Needs no lock. Where there is no project, `end.seq` is 0. */
export async function loadProject(stateDir: string): Promise<{ state: ProjectState; end: JournalEnd }> {
  // Looked at first, or a project that starts meanwhile would seem damaged.
  const hasSprints = existsSync(workDirOf(stateDir, ""));
  const state = new ProjectState();
  let end = EMPTY_JOURNAL;
  for await (const line of readJournal<JournalEvent>(join(stateDir, JOURNAL), PROJECT_FORMAT_VERSION)) {
    state.apply(line.event);
    end = line.end;
  }
  if (end.seq > 0 || !hasSprints) return { state, end };
  throw new HarnessError(
    "STATE_DAMAGED",
    `${stateDir} holds sprints but no journal. Nothing was changed; put ${JOURNAL} back, or move that directory ` +
      "away to carry on from the feature list.",
  );
}

/** The open sprint's own state, which is blank if there is none or it has not begun. */
export async function loadOpenSprint(stateDir: string, { open }: ProjectState): Promise<SprintState> {
  const path = open && join(workDirOf(stateDir, open.name), JOURNAL);
  let state = BLANK_STATE;
  for await (const { event } of path && existsSync(path) ? readJournal(path) : []) state = applyEvent(state, event);
  return state;
}

/** A project's state directory, while we own it. */
export class ProjectStore {
  readonly stateDir: string;
  readonly state: ProjectState;
  readonly #lock: Lock;
  readonly #journal: JournalWriter<JournalBody>;
  /** Nothing is written after a write that failed: it would follow a torn line. */
  #failure: HarnessError | undefined;

  private constructor(stateDir: string, lock: Lock, state: ProjectState, end: JournalEnd) {
    this.stateDir = stateDir;
    this.state = state;
    this.#lock = lock;
    this.#journal = new JournalWriter(join(stateDir, JOURNAL), end, lock.assertHeld);
  }

  static async open(stateDir: string, takeOver: boolean | undefined): Promise<ProjectStore> {
    let lock: Lock | undefined;
    try {
      mkdirSync(stateDir, { recursive: true, mode: PRIVATE_DIRECTORY });
      lock = acquireLock(stateDir, { beforeTakeOver: takeOver ? () => markTakeOver(stateDir) : undefined });
      if (needsFencing(stateDir)) await fenceJournal(stateDir, lock.assertHeld).then(() => finishTakeOver(stateDir));
      const { state, end } = await loadProject(stateDir);
      const store = new ProjectStore(stateDir, lock, state, end);
      if (end.seq === 0) await syncDirectory(stateDir);
      return store;
    } catch (error) {
      lock?.release();
      throw unwritable(stateDir, error);
    }
  }

  assertOwner = (): void => this.#lock.assertHeld();

  /** Resolves once the event is on the disk. */
  async record(body: JournalBody): Promise<JournalEvent> {
    if (this.#failure) throw this.#failure;
    try {
      this.#lock.assertHeld();
      const event = this.#journal.append(body, this.state.activeMs);
      this.state.apply(event);
      await this.#journal.sync();
      return event;
    } catch (error) {
      this.#failure = unwritable(this.stateDir, error);
      throw this.#failure;
    }
  }

  async close(): Promise<void> {
    try {
      await this.#journal.close();
    } finally {
      this.#lock.release();
    }
  }
}
