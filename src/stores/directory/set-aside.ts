import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { EMPTY_SNAPSHOT } from "../../core/journal/events.js";
import { moveAll } from "../../files/move.js";
import { PRIVATE_DIRECTORY, RESULT, SET_ASIDE, twoDigits } from "../../files/work-dir.js";
import { unwritable } from "./layout.js";
import type { DirectorySession } from "./session.js";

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
