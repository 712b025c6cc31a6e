import { randomUUID } from "node:crypto";
import { existsSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { readJson, writeJson } from "../batch/root.js";
import { secretScrubber } from "../core/secrets.js";
import { noSprint } from "../sprint/place.js";
import { syncDirectory } from "../stores/directory/durable.js";
import { JOURNAL, LOGS } from "../stores/directory/layout.js";

// A person's note is content, so it goes by the shared volume, and only its id goes through Temporal. It is in
// logs/, which a purge deletes.
const pathOf = (workDir: string, noteId: string): string =>
  join(workDir, LOGS, `note-${encodeURIComponent(noteId)}.json`);

export async function leaveNote(workDir: string, note: string): Promise<string> {
  if (!existsSync(join(workDir, JOURNAL))) throw noSprint({ name: workDir });
  const noteId = randomUUID();
  const path = pathOf(workDir, noteId);
  await writeJson(path, { note: secretScrubber()(note) });
  await Promise.all([syncDirectory(dirname(path)), syncDirectory(workDir)]);
  return noteId;
}

export function readNote(workDir: string, noteId: string): string | undefined {
  const note = readJson(pathOf(workDir, noteId))?.note;
  return typeof note === "string" ? note : undefined;
}

export function removeNote(workDir: string, noteId: string): void {
  rmSync(pathOf(workDir, noteId), { force: true });
}
