import { existsSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import * as z from "zod";
import { HarnessError } from "../core/errors.js";
import { isObject } from "../core/json.js";
import type { InStore, SprintStore, StoreOption } from "../core/store.js";
import { parseOptions, pathSchema, show, storeSchema, trueOrFalse } from "../core/validate.js";
import { type BatchItem, readBatch, readItem } from "../jobs/batch/read-batch.js";
import { isBatch } from "../jobs/batch/root.js";
import { storageOf } from "../jobs/batch/storage.js";
import type { ProjectState } from "../jobs/project/state/state.js";
import type { ProjectRecord } from "../jobs/project/types.js";
import { type Address, placeOf } from "../sprint/place.js";
import { readRecord, readSprint, type SprintRecord } from "../sprint/read-sprint.js";

/** A directory, or with the option `store` a batch's root or a sprint's id. The store can also come with the name. */
export type Where = string | InStore | { store: SprintStore; root: string };

/** The options of every view. */
export interface ViewOptions extends StoreOption {
  /** Also the stored items of a batch that its latest input does not have. Default: false. */
  all?: boolean;
}

export const viewOptionsShape = { store: storeSchema.optional(), all: trueOrFalse.default(false) };

/** What a directory holds, or a name in a store. */
export type Target = { dir: string; store?: SprintStore } & (
  | { kind: "sprint"; record: SprintRecord }
  | { kind: "project"; record: ProjectRecord }
  | { kind: "batch" }
);

const name = z.string({ error: "use a string" }).optional();
const inStoreSchema = z.strictObject({ store: storeSchema, root: name, id: name });

/** Whether `name` is the root of a batch in `store`, or the id of a sprint. */
export const isInStore = async (store: SprintStore, name: string): Promise<boolean> =>
  (await storageOf(store).isBatch(name)) || placeOf("isInStore", { store, id: name }).exists();

async function readInStore(caller: string, where: unknown): Promise<Target> {
  const { store, root, id } = parseOptions(caller, inStoreSchema, where);
  if (root !== undefined && id !== undefined)
    return readInStore(caller, { store, id: storageOf(store).workDirFor(root, id) });
  const dir = parseOptions(
    caller,
    z.string({ error: "use a batch's root, or a sprint's id" }).min(1),
    root ?? id,
    "root",
  );
  if (await storageOf(store).isBatch(dir)) return { kind: "batch", dir, store };
  const place = placeOf(caller, { store, id: dir });
  if (await place.exists()) return { kind: "sprint", dir, store, record: await readRecord(place) };
  throw new HarnessError("NOT_FOUND", `There is no batch or sprint named ${show(dir)} in the store. Check the name.`);
}

/** Reads a sprint, a batch or a project, with no lock and no change. `caller` is named if `where` is no place. */
export async function readTarget(caller: string, where: Where, store?: SprintStore): Promise<Target> {
  if (isObject(where)) return readInStore(caller, where);
  if (store) return readInStore(caller, { store, root: where });
  const dir = resolve(parseOptions(caller, pathSchema, where, "dir"));
  if (!existsSync(dir)) throw new HarnessError("NOT_FOUND", `There is no directory ${dir}. Check the path.`);
  const readers: (() => Promise<Target | undefined>)[] = [
    async () => ({ kind: "sprint", dir, record: await readSprint(dir) }),
    async () => (isBatch(dir) ? { kind: "batch", dir } : undefined),
    async () => {
      const record = await (await import("../jobs/project/read-project.js")).readProject(dir);
      return { kind: "project", dir: record.dir, record };
    },
  ];
  // A project's own task.md looks like a sprint that lost its journal, so damage counts only if nothing else fits.
  let damage: unknown;
  for (const read of readers) {
    try {
      const target = await read();
      if (target) return target;
    } catch (error) {
      if (!(error instanceof HarnessError && error.code === "NOT_FOUND")) damage = error;
    }
  }
  throw (
    damage ??
    new HarnessError(
      "NOT_FOUND",
      `${dir} is not a harness-kit sprint, project or batch. Nothing was changed. Name the directory that a run printed.`,
    )
  );
}

/** What a project's record leaves out: the commit that each sprint started from, and what it verified. */
export async function projectJournal({ sprints, checks }: ProjectRecord): Promise<ProjectState | undefined> {
  const sprint = sprints[0] ?? checks[0];
  const { loadProject } = await import("../jobs/project/state/journal.js");
  return sprint && loadProject(join(sprint.workDir, "../.."));
}

/** An item of a batch, a project's sprint on a feature, or a sprint by itself. */
export type Item = Omit<BatchItem, "status"> & Address & { status: BatchItem["status"] | "superseded" | "not-reached" };

/** Where an item is, and what only its project knows of it. */
export interface Place extends Address {
  id?: string;
  /** In a store: it changes whenever the item does. */
  stamp?: string;
  isSuperseded?: boolean;
  /** The commit that it started from. */
  start?: string;
}

export const nameOf = ({ dir, store }: Target): string => (store ? dir : basename(dir));

/** The places of a sprint or a project. A batch lists its own. */
export async function placesIn(target: Target): Promise<Place[]> {
  if (target.kind === "batch") return [];
  if (target.kind === "sprint") return [{ workDir: target.dir, store: target.store, id: nameOf(target) }];
  const journal = await projectJournal(target.record);
  return target.record.sprints.map(({ workDir, number, featureId, status }) => ({
    workDir,
    id: `Sprint ${number}, feature ${featureId}`,
    isSuperseded: status === "superseded",
    start: journal?.sprints[number - 1]?.base,
  }));
}

/** Reads an item. Undefined if it has not begun. */
export async function itemAt({ workDir, store, id, isSuperseded }: Place): Promise<Item | undefined> {
  const item = await readItem({ workDir, store });
  return item && { ...item, store, id: id ?? item.id, status: isSuperseded ? "superseded" : item.status };
}

export async function* itemsOf(target: Target): AsyncGenerator<Item> {
  const { kind, dir, store } = target;
  if (kind === "batch") for await (const item of readBatch(dir, { store })) yield { ...item, store };
  for (const place of await placesIn(target)) {
    const item = await itemAt(place);
    if (item) yield item;
  }
}
