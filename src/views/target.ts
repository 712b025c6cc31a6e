import { existsSync } from "node:fs";
import { basename, resolve } from "node:path";
import * as z from "zod";
import { HarnessError } from "../core/errors.js";
import { isObject } from "../core/json.js";
import type { InStore, SprintStore, StoreOption } from "../core/store.js";
import { parseOptions, pathSchema, show, storeSchema, trueOrFalse } from "../core/validate.js";
import { isBatch } from "../jobs/batch/root.js";
import { storageOf } from "../jobs/batch/storage.js";
import type { ProjectRecord } from "../jobs/project/types.js";
import { placeOf } from "../sprint/place.js";
import { readRecord, readSprint, type SprintRecord } from "../sprint/read-sprint.js";

/** A directory, or with the option `store` a batch's root or a sprint's id. The store can also come with the name. */
export type Where = string | InStore | { store: SprintStore; root: string };

/** The options of every view. */
export interface ViewOptions extends StoreOption {
  /** Also the stored items of a batch that its latest input does not have. Default: false. */
  all?: boolean;
}

export const viewOptionsShape = { store: storeSchema.optional(), all: trueOrFalse.default(false) };

/** What a directory holds, or a name in a store, with the options by which it is viewed. */
export type Target = ViewOptions & { dir: string } & (
    | { kind: "sprint"; record: SprintRecord }
    | { kind: "project"; record: ProjectRecord }
    | { kind: "batch" }
  );

const part = z.string({ error: "use a string" }).optional();
const inStoreSchema = z.strictObject({ store: storeSchema, root: part, id: part });
const nameSchema = z.string({ error: "use a batch's root, or a sprint's id" }).min(1);

/** Whether `name` is the root of a batch in `store`, or the id of a sprint. */
export const isInStore = async (store: SprintStore, name: string): Promise<boolean> =>
  (await storageOf(store).isBatch(name)) || placeOf("isInStore", { store, id: name }).exists();

async function readInStore(caller: string, where: unknown): Promise<Target> {
  const { store, root, id } = parseOptions(caller, inStoreSchema, where);
  const name = root !== undefined && id !== undefined ? storageOf(store).workDirFor(root, id) : (root ?? id);
  const dir = parseOptions(caller, nameSchema, name, "root");
  if (await storageOf(store).isBatch(dir)) return { kind: "batch", dir, store };
  const place = placeOf(caller, { store, id: dir });
  if (await place.exists()) return { kind: "sprint", dir, store, record: await readRecord(place) };
  throw new HarnessError("NOT_FOUND", `There is no batch or sprint named ${show(dir)} in the store. Check the name.`);
}

async function readDirectory(dir: string): Promise<Target> {
  if (!existsSync(dir)) throw new HarnessError("NOT_FOUND", `There is no directory ${dir}. Check the path.`);
  const advice = "Nothing was changed. Name the directory that a run printed.";
  let failure: unknown = new HarnessError(
    "NOT_FOUND",
    `${dir} is not a harness-kit sprint, project or batch. ${advice}`,
  );
  // A project's own task.md looks like a sprint that lost its journal, so damage counts only if nothing else fits.
  async function tryTo<T>(read: () => T | Promise<T>): Promise<T | undefined> {
    try {
      return await read();
    } catch (error) {
      if (!(error instanceof HarnessError && error.code === "NOT_FOUND")) failure = error;
    }
  }
  const sprint = await tryTo(() => readSprint(dir));
  if (sprint) return { kind: "sprint", dir, record: sprint };
  if (await tryTo(() => isBatch(dir))) return { kind: "batch", dir };
  const project = await tryTo(async () => (await import("../jobs/project/read-project.js")).readProject(dir));
  if (project) return { kind: "project", dir: project.dir, record: project };
  throw failure;
}

/** Reads a sprint, a batch or a project, with no lock and no change. `caller` is named if `where` is no place. */
export async function readTarget(caller: string, where: Where, { store, all }: ViewOptions): Promise<Target> {
  const place = store && !isObject(where) ? { store, root: where } : where;
  const target = isObject(place)
    ? await readInStore(caller, place)
    : await readDirectory(resolve(parseOptions(caller, pathSchema, place, "dir")));
  return { ...target, all };
}

export const nameOf = ({ dir, store }: Target): string => (store ? dir : basename(dir));
