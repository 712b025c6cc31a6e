import { dirname, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { HarnessError } from "../core/errors.js";
import type { SprintEvent } from "../core/journal/events.js";
import { foldEvents, type Session, type SessionOptions } from "../core/journal/journal.js";
import { BLANK_STATE, type SprintState } from "../core/journal/state.js";
import { isObject } from "../core/json.js";
import type { InStore, SprintOwner, SprintStore, StoreMessage } from "../core/store.js";
import { parseOptions, pathSchema, show, storeSchema } from "../core/validate.js";
import { itemIdIn } from "../stores/batch-ids.js";
import { openDirectory } from "../stores/directory/directory-log.js";
import { storeOfDirectories } from "../stores/directory/directory-store.js";
import { pathsOf } from "../stores/directory/layout.js";
import { openInStore } from "../stores/store-log.js";

const LONGEST_LOOK_MS = 10_000;
const RETRY_WITHIN_MS = 40;

/** Where one sprint is kept: a work directory, or an id in a store. */
export interface Place {
  /** For messages. */
  name: string;
  workDir?: string;
  id?: string;
  store?: SprintStore;
  events: (after?: number) => AsyncIterable<SprintEvent>;
  exists: () => Promise<boolean>;
  owner: () => Promise<SprintOwner | undefined>;
  open: (options: SessionOptions) => Promise<Session>;
  post: (message: StoreMessage) => Promise<void>;
}

const idSchema = z.string({ error: "use a string that is not empty" }).min(1);
export const inStoreSchema = z.object({ store: storeSchema, id: idSchema });
const inBatchSchema = z.object({ store: storeSchema, id: z.string({ error: "use a string" }), root: idSchema });

/** A sprint as batches and views name it. With a `store`, `workDir` is its id there. */
export interface Address {
  workDir: string;
  store?: SprintStore;
}

/** What `readSprint` and the like take. */
export const sprintAt = ({ workDir, store }: Address): string | InStore => (store ? { store, id: workDir } : workDir);

/** A work directory is a store of one sprint. It is opened as a directory, since it also holds views and files. */
function placeIn(workDir: string | undefined, given?: InStore): Place {
  const { store, id } = workDir
    ? { store: storeOfDirectories(dirname(workDir), () => workDir), id: workDir }
    : (given as InStore);
  return {
    name: workDir ?? `the sprint ${show(id)}`,
    workDir,
    id: given?.id,
    store: given?.store,
    events: (after) => store.read(id, after),
    exists: async () => {
      for await (const _first of store.read(id)) return true;
      return false;
    },
    owner: () => store.owner(id),
    open: (options) => (workDir ? openDirectory(workDir, options) : openInStore({ store, id }, options)),
    post: (message) => store.post(id, message),
  };
}

/** Takes what a caller passed to `functionName`: a path, or `{ store, id }`. */
export function placeOf(functionName: string, sprint: unknown): Place {
  if (!isObject(sprint)) return placeIn(resolve(parseOptions(functionName, pathSchema, sprint, "workDir")));
  const given: InStore = parseOptions(functionName, sprint.root === undefined ? inStoreSchema : inBatchSchema, sprint);
  const { store, root } = given;
  const id = root === undefined ? given.id : itemIdIn(root, given.id);
  return placeIn(store.workDirOf?.(id), { store, id });
}

/** What a result says of where the sprint is. */
export function addressOf({ workDir, id }: Place, state: SprintState): object {
  return { ...(id !== undefined && { id }), ...(workDir !== undefined && pathsOf(workDir, state)) };
}

export function noSprint({ name, id }: Pick<Place, "name" | "id">): HarnessError {
  const [where, what] = id === undefined ? [`in ${name}`, "workDir"] : [`with the id ${show(id)}`, "store and id"];
  return new HarnessError("NOT_FOUND", `There is no sprint ${where}; give the ${what} of a runSprint call.`);
}

/**
 * Takes a sprint that must exist already. The owner of a sprint that has ended is only looking at it, or is about to
 * let go, so that owner is waited for.
 */
export async function openExisting(place: Place, checkState: (state: SprintState) => void): Promise<Session> {
  if (!(await place.exists())) throw noSprint(place);
  const checkStarted = (state: SprintState): void => {
    if (state.seq === 0) throw noSprint(place);
    checkState(state);
  };
  const deadline = performance.now() + LONGEST_LOOK_MS;
  for (let state = BLANK_STATE; ; await sleep(Math.random() * RETRY_WITHIN_MS)) {
    try {
      return await place.open({ checkState: checkStarted });
    } catch (error) {
      if ((error as HarnessError).code !== "WORKDIR_LOCKED" || performance.now() > deadline) throw error;
      state = await foldEvents(place.events(state.seq), state);
      if (!state.ending) throw error;
    }
  }
}
