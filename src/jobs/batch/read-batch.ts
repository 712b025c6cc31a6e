import { basename, resolve } from "node:path";
import { pMapIterable, pMapSkip } from "p-map";
import * as z from "zod";
import { failureOf, HarnessError } from "../../core/errors.js";
import type { StoreOption } from "../../core/store.js";
import { parseOptions, pathSchema, show, storeSchema } from "../../core/validate.js";
import { type Address, placeOf, sprintAt } from "../../sprint/place.js";
import { readRecord, type SprintRecord, type StoredSprintRecord } from "../../sprint/read-sprint.js";
import type { ItemError } from "./item-files.js";
import { storageOf } from "./storage.js";

const READ_AHEAD = 8;

/** One item of a batch, as it is stored. In a store, `workDir` is its sprint's id. */
export type BatchItem<Output = unknown, Recorded = SprintRecord<Output>> = {
  id: string;
  workDir: string;
} /** `refused`: its latest run had other criteria and was turned away, which changed nothing. */ & (
  | { status: SprintRecord["status"]; record: Recorded; error?: undefined; refused?: ItemError }
  /** Its latest run threw, it cannot be read, or it repeats an id. `record` is what earlier runs left, if anything. */
  | { status: "errored"; record?: Recorded; error: ItemError; refused?: undefined }
);

/** Undefined for an item that has not begun. It rejects only if the store is down, which says nothing of the item. */
export async function readItem<Output>(address: Address): Promise<BatchItem<Output> | undefined> {
  const { workDir, store } = address;
  const { readId, readError } = storageOf(store);
  let id = basename(workDir);
  try {
    const record = (await readRecord(placeOf("readBatch", sprintAt(address))).catch((thrown) => {
      id = readId(workDir) ?? id;
      if (failureOf(thrown).code !== "NOT_FOUND") throw thrown;
      return undefined;
    })) as SprintRecord<Output> | undefined;
    id = readId(workDir) ?? id;
    const stored = await readError(workDir);
    if (!stored) return record && { id, workDir, status: record.status, record };
    const { keepsStatus, ...error } = stored;
    if (keepsStatus && record) return { id, workDir, status: record.status, record, refused: error };
    return { id, workDir, status: "errored", error, ...(record && { record }) };
  } catch (thrown) {
    const { message, code } = failureOf(thrown);
    if (code === "STORE_UNAVAILABLE") throw thrown;
    return { id, workDir, status: "errored", error: { message, code } };
  }
}

export function repeatedId(id: string): HarnessError {
  const message = `runBatch: the id ${show(id)} is repeated, and only its first item is run; give each its own.`;
  return new HarnessError("INVALID_OPTIONS", message);
}

/** Stands for an item that was not run, since the one in `workDir` has its id. */
export function repeatOf(id: string, workDir: string): BatchItem {
  const { message, code } = repeatedId(id);
  return { id, workDir, status: "errored", error: { message, code } };
}

const storeOptionSchema = z.strictObject({ store: storeSchema.optional() });

/**
 * Every item that has begun or errored under `root`, a few at a time, in the order of their directories' names. It
 * takes no lock and changes nothing, so it works while the batch runs. An item that cannot be read is `errored`.
 * Last comes one more `errored` entry for each id that the latest call repeated, with the `workDir` of the item that
 * was run. The first step throws `NOT_FOUND` if `root` is no batch, or `STATE_DAMAGED` or `STATE_TOO_NEW`.
 */
export function readBatch<Output = unknown>(
  root: string,
  options: Required<StoreOption>,
): AsyncGenerator<BatchItem<Output, StoredSprintRecord<Output>>>;
export function readBatch<Output = unknown>(root: string, options?: StoreOption): AsyncGenerator<BatchItem<Output>>;
export async function* readBatch(root: string, options: StoreOption = {}): AsyncGenerator<unknown> {
  const { store } = parseOptions("readBatch", storeOptionSchema, options);
  parseOptions("readBatch", pathSchema, root, "root");
  const name = store ? root : resolve(root);
  const storage = storageOf(store);
  if (!(await storage.isBatch(name))) {
    const where = store ? `named ${show(name)} in this store` : `in ${name}`;
    throw new HarnessError("NOT_FOUND", `There is no batch ${where}; give the root of a runBatch call.`);
  }
  const workDirs = (await storage.listItems(name)).map(({ workDir }) => workDir).sort();
  const read = async (workDir: string) => (await readItem({ workDir, store })) ?? pMapSkip;
  yield* pMapIterable(workDirs, read, { concurrency: READ_AHEAD });
  const [seen, repeated] = [new Set<string>(), new Set<string>()];
  for await (const { id, error } of (await storage.readInputList(name))?.entries ?? []) {
    if (error === undefined) (seen.has(id) ? repeated : seen).add(id);
  }
  for (const id of repeated) yield repeatOf(id, storage.workDirFor(name, id));
}
