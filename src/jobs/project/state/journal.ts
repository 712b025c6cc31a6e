import { existsSync } from "node:fs";
import { join } from "node:path";
import { HarnessError } from "../../../core/errors.js";
import { Journal } from "../../../core/journal/journal.js";
import { applyEvent, BLANK_STATE, type SprintState } from "../../../core/journal/state.js";
import { FileLog } from "../../../stores/directory/file-log.js";
import { readJournal } from "../../../stores/directory/journal-file.js";
import { unwritable } from "../../../stores/directory/layout.js";
import { finishTakeOver } from "../../../stores/directory/takeover.js";
import { syncDirectory } from "../../../system/files/durable.js";
import { JOURNAL } from "../../../system/files/work-dir.js";
import { type JournalBody, type JournalEvent, migrated, PROJECT_FORMAT_VERSION } from "./events.js";
import { ProjectState, type SprintEntry } from "./state.js";

/** The journal of a project, in its state directory. */
export type ProjectJournal = Journal<JournalBody, ProjectState, { workDir: string }>;

/** In the git directory, where no snapshot, commit or `git clean` reaches. */
export const stateDirOf = (gitDir: string): string => join(gitDir, "harness-kit");

export const workDirOf = (stateDir: string, name: string): string => join(stateDir, "sprints", name);

async function foldProject(stateDir: string, events: AsyncIterable<JournalEvent>): Promise<ProjectState> {
  // This is looked at first, or a project that starts meanwhile would seem damaged.
  const hasSprints = existsSync(workDirOf(stateDir, ""));
  const state = new ProjectState();
  for await (const event of events) state.apply(migrated(event));
  if (state.seq > 0 || !hasSprints) return state;
  throw new HarnessError(
    "STATE_DAMAGED",
    `${stateDir} holds sprints but no journal. Nothing was changed; put ${JOURNAL} back, or move that directory ` +
      "away to carry on from the feature list.",
  );
}

async function* projectEvents(stateDir: string): AsyncGenerator<JournalEvent> {
  for await (const { event } of readJournal<JournalEvent>(join(stateDir, JOURNAL), PROJECT_FORMAT_VERSION)) yield event;
}

/** Needs no lock. Where there is no project, `seq` is 0. */
export const loadProject = (stateDir: string): Promise<ProjectState> => foldProject(stateDir, projectEvents(stateDir));

/** A sprint's own state, which is blank if there is no such sprint or it has not begun. */
export async function loadSprint(stateDir: string, sprint: SprintEntry | undefined): Promise<SprintState> {
  const path = sprint && join(workDirOf(stateDir, sprint.name), JOURNAL);
  let state = BLANK_STATE;
  for await (const { event } of path && existsSync(path) ? readJournal(path) : []) state = applyEvent(state, event);
  return state;
}

export async function openProject(stateDir: string, takeOver: boolean | undefined): Promise<ProjectJournal> {
  let log: FileLog<JournalEvent, ProjectState> | undefined;
  try {
    log = new FileLog(stateDir, takeOver);
    const state = await foldProject(stateDir, log.stored(PROJECT_FORMAT_VERSION));
    finishTakeOver(stateDir);
    log.beginWriting();
    if (state.seq === 0) await syncDirectory(stateDir);
    return new Journal<JournalBody, ProjectState, { workDir: string }>(log, state, (folded, event) =>
      folded.apply(event),
    );
  } catch (error) {
    await log?.close();
    throw unwritable(stateDir, error);
  }
}
