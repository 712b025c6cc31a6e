import { pMapIterable } from "p-map";
import { HarnessError, messageOf } from "../../core/errors.js";
import { fingerprintOf } from "../../core/fingerprint.js";
import { asJson } from "../../core/json.js";
import { show } from "../../core/validate.js";
import type { Settings } from "./options.js";
import { readItem } from "./read-batch.js";
import { FIELDS, type Fields, type InputEntry, type InputList } from "./root.js";
import { storageOf } from "./storage.js";

const READ_AHEAD = 8;

export function idOf(settings: Settings, item: unknown): string {
  const id = settings.id(item);
  if (typeof id === "string" || typeof id === "bigint" || Number.isFinite(id)) return String(id);
  throw new HarnessError("INVALID_OPTIONS", `runBatch: id(item) is ${show(id)}; return a string or a number.`);
}

function fieldsOf({ fields }: Settings, item: unknown): Fields | undefined {
  const given = fields?.(item);
  return given === undefined ? undefined : (asJson("runBatch", given) as Fields);
}

function* entriesOf(settings: Settings, items: unknown[]): Generator<InputEntry> {
  for (const item of items) {
    let id: string | undefined;
    try {
      id = idOf(settings, item);
      const fields = fieldsOf(settings, item);
      yield { id, ...(fields && { fields, hash: fingerprintOf(fields) }) };
    } catch (thrown) {
      yield id === undefined ? { id: "", error: messageOf(thrown) } : { id };
    }
  }
}

/** The list holds an item's fields only until the item does, where a purge deletes them. */
async function writeLean({ root, store, fields }: Settings, list: InputList): Promise<void> {
  const { listItems, workDirFor, readKept, writeInputList } = storageOf(store);
  const begun = new Set(fields ? (await listItems(root)).map(({ workDir }) => workDir) : []);
  const lean = async (entry: InputEntry): Promise<InputEntry> => {
    const workDir = entry.fields && workDirFor(root, entry.id);
    if (!workDir || !begun.has(workDir)) return entry;
    const kept = await readKept(workDir, FIELDS);
    const isSpare = kept ? fingerprintOf(kept) === entry.hash : (await readItem({ workDir, store }))?.record?.purged;
    return isSpare ? { ...entry, fields: undefined } : entry;
  };
  return writeInputList(root, { ...list, entries: pMapIterable(list.entries, lean, { concurrency: READ_AHEAD }) });
}

/** Records what a call is given. An array is known at the start, and any other iterable only as it is read. */
export class InputRecorder {
  readonly #settings: Settings;
  readonly #array: unknown[] | undefined;
  readonly #read: InputEntry[] = [];

  constructor(settings: Settings, items: unknown) {
    this.#settings = settings;
    this.#array = Array.isArray(items) ? items : undefined;
  }

  start(): Promise<void> {
    const entries = entriesOf(this.#settings, this.#array ?? []);
    return writeLean(this.#settings, { extent: this.#array ? "whole" : "cut-short", entries });
  }

  noteRead(id: string): void {
    if (!this.#array) this.#read.push({ id });
  }

  /** For an item that has run, or has given its stored result. It never fails the item. */
  async keepFields(workDir: string, item: unknown): Promise<void> {
    try {
      const fields = fieldsOf(this.#settings, item);
      const { readKept, keep } = storageOf(this.#settings.store);
      if (fields && fingerprintOf(fields) !== fingerprintOf(await readKept(workDir, FIELDS)))
        await keep(workDir, FIELDS, fields);
    } catch {
      // The list still has them, and the next call tries again.
    }
  }

  /** It never rejects, since the list that `start` wrote still holds. */
  async end(wasStopped: boolean): Promise<void> {
    const { root, store, fields } = this.#settings;
    try {
      if (!this.#array)
        return await writeLean(this.#settings, { extent: wasStopped ? "cut-short" : "read", entries: this.#read });
      const list = fields && (await storageOf(store).readInputList(root));
      if (list) await writeLean(this.#settings, list);
    } catch {
      // The next call writes it again.
    }
  }
}
