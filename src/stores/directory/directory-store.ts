import { randomUUID } from "node:crypto";
import { existsSync, renameSync } from "node:fs";
import { join, resolve } from "node:path";
import pMap from "p-map";
import { foldEvents } from "../../core/journal/journal.js";
import { BLANK_STATE, statusOf } from "../../core/journal/state.js";
import type { ListedSprint, SprintStore } from "../../core/store.js";
import { parseOptions, pathSchema } from "../../core/validate.js";
import { namesIn, removeTree } from "../../system/files/tree.js";
import { leaseLost, listed, matching } from "../common.js";
import { lockDirectory } from "./directory-log.js";
import { postMessage, readMessages, removeMessage } from "./inbox.js";
import { directoryNameFor, eventsIn, hasJournal } from "./layout.js";
import { acquireLock, ownerOf } from "./lock.js";

async function describe(workDir: string): Promise<{ sprint: ListedSprint; startedAt: string }[]> {
  const state = await foldEvents(eventsIn(workDir), BLANK_STATE);
  if (state.id === undefined) return [];
  const sprint = listed(state.id, statusOf(state), ownerOf(workDir) !== undefined, state.updatedAt);
  return [{ sprint, startedAt: state.startedAt }];
}

/** Keeps each sprint in a work directory of its own under `root`, so it also serves for work on files. */
export function directoryStore(root: string): SprintStore & { workDirOf: (id: string) => string } {
  const top = resolve(parseOptions("directoryStore", pathSchema, root, "root"));
  return storeOfDirectories(top, (id) => join(top, directoryNameFor(id)));
}

/** The sprints in the directories under `top`, however `workDirOf` names those. */
export function storeOfDirectories(top: string, workDirOf: (id: string) => string): ReturnType<typeof directoryStore> {
  return {
    workDirOf,
    acquire: async (id) => {
      const journal = await lockDirectory(workDirOf(id), { checkState: () => {} });
      return {
        append: async (events) => {
          journal.assertOwner();
          if ((events[0]?.seq ?? 0) > journal.state.seq + 1) throw leaseLost(id);
          for (const event of events) if (event.seq > journal.state.seq) journal.append(event);
          await journal.log.sync();
        },
        release: () => journal.close(),
      };
    },
    read: (id, after) => eventsIn(workDirOf(id), after),
    owner: async (id) => (hasJournal(workDirOf(id)) ? ownerOf(workDirOf(id)) : undefined),
    list: async (query) => {
      const names = namesIn(top).filter((name) => !name.startsWith("."));
      const found = await pMap(names, (name) => describe(join(top, name)), { concurrency: 8 });
      const oldestFirst = found.flat().sort((a, b) => Date.parse(a.startedAt) - Date.parse(b.startedAt));
      return matching(
        oldestFirst.map(({ sprint }) => sprint),
        query,
      );
    },
    delete: async (id) => {
      const workDir = workDirOf(id);
      if (!existsSync(workDir)) return false;
      const lock = acquireLock(workDir);
      const hadSprint = hasJournal(workDir);
      // Renamed first, so that a crash leaves no half of a sprint under its id.
      const deleted = join(top, `.deleted-${randomUUID()}`);
      try {
        renameSync(workDir, deleted);
      } finally {
        lock.release();
      }
      await removeTree(deleted);
      return hadSprint;
    },
    post: (id, message) => postMessage(workDirOf(id), message),
    messages: async (id) => readMessages(workDirOf(id)),
    removeMessage: (id, messageId) => removeMessage(workDirOf(id), messageId),
  };
}
