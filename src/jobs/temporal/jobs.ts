import { rmSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { HarnessError } from "../../core/errors.js";
import type { Answer } from "../../core/journal/events.js";
import type { InStore, SprintStore } from "../../core/store.js";
import { noSprint } from "../../sprint/place.js";
import { hasJournal } from "../../stores/directory/layout.js";
import { syncDirectory } from "../../system/files/durable.js";
import { LOGS } from "../../system/files/work-dir.js";
import { readJson, workDirFor, writeJson } from "../batch/root.js";

/** The parts of an answer that are content. They go by the volume or the store, and only their id through Temporal. */
export type AnswerContent = Pick<Answer, "note" | "output" | "marks">;

/** Where one job's sprint is kept. */
export interface Job {
  sprint: string | InStore;
  leaveContent: (noteId: string, content: AnswerContent) => Promise<void>;
  readContent: (noteId: string) => Promise<AnswerContent | undefined>;
  removeContent: (noteId: string) => Promise<void>;
}

function onVolume(workDir: string): Job {
  // The content goes in logs/, which a purge deletes.
  const pathOf = (noteId: string): string => join(workDir, LOGS, `note-${encodeURIComponent(noteId)}.json`);
  return {
    sprint: workDir,
    leaveContent: async (noteId, content) => {
      if (!hasJournal(workDir)) throw noSprint({ name: workDir });
      await writeJson(pathOf(noteId), content);
      await Promise.all([syncDirectory(dirname(pathOf(noteId))), syncDirectory(workDir)]);
    },
    readContent: async (noteId) => readJson(pathOf(noteId)) ?? undefined,
    removeContent: async (noteId) => rmSync(pathOf(noteId), { force: true }),
  };
}

function inStore(store: SprintStore, id: string): Job {
  return {
    sprint: { store, id },
    leaveContent: (noteId, content) => store.post(id, { id: noteId, kind: "answer", content }),
    readContent: async (noteId) =>
      (await store.messages(id)).find((message) => message.id === noteId)?.content as AnswerContent | undefined,
    removeContent: (noteId) => store.removeMessage(id, noteId),
  };
}

/** Gives the function that finds a job by its id. Undefined if there is neither a root nor a store. */
export function jobsIn(
  functionName: string,
  { root, store }: { root?: string; store?: SprintStore },
): ((id: string) => Job) | undefined {
  if (store && root !== undefined) {
    throw new HarnessError("INVALID_OPTIONS", `${functionName}: give either root or store, but not both.`);
  }
  if (store) return (id) => inStore(store, id);
  return root === undefined ? undefined : (id) => onVolume(workDirFor(resolve(root), id));
}
