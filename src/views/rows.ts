// Which items a batch, a project or a sprint has. Every view lists these.
import { basename } from "node:path";
import { fingerprintOf } from "../core/fingerprint.js";
import type { UsageTotal } from "../core/usage.js";
import { type BatchItem, readItem, repeatOf } from "../jobs/batch/read-batch.js";
import { FIELDS, type Fields, type InputEntry } from "../jobs/batch/root.js";
import { storageOf } from "../jobs/batch/storage.js";
import type { Address } from "../sprint/place.js";
import { featureSprints, type InProject } from "./project-sprints.js";
import { nameOf, type Target } from "./target.js";

/** How many items a view reads at once. */
export const READ_AHEAD = { concurrency: 8 };

/** A row of a batch's input with what became of it, a project's sprint on a feature, or a sprint by itself. */
export interface Item extends Omit<BatchItem, "status">, Address {
  status: BatchItem["status"] | "superseded" | "not-reached";
  fields?: Fields;
  /** It includes what was spent on an earlier version of the row. */
  spent?: UsageTotal;
}

/** Where an item is, and what only its batch or its project knows of it. */
export interface Place extends Address, Partial<InputEntry> {
  /** What a sprint that is in no batch is called. */
  name?: string;
  inProject?: InProject;
  /** In a store: it changes whenever the item does. */
  stamp?: string;
  isRepeat?: boolean;
  /** Nothing is stored for it. */
  isNew?: boolean;
  /** The latest input was an array and does not have it, and `all` is not set. */
  isLeftOut?: boolean;
}

/** What the rows alone do not show. It is filled in once the last has been read. */
export interface Omissions {
  /** How many stored items are left out. Missing unless the latest input was an array. */
  unlisted?: number;
  /** The latest call did not read its iterable to the end. */
  isCutShort?: boolean;
}

/** Undefined for a sprint that has not begun, unless it is a row of the input. */
export async function itemAt(place: Place): Promise<Item | undefined> {
  const { workDir, store, id, hash, fields, error, name, inProject } = place;
  if (error !== undefined) return { id: "", workDir, store, status: "errored", error: { message: error } };
  if (place.isRepeat) return { ...repeatOf(id ?? "", workDir), store, fields };
  const item = place.isNew ? undefined : await readItem(place);
  if (name !== undefined)
    return item && { ...item, store, id: name, status: inProject?.isSuperseded ? "superseded" : item.status };
  const kept = item && (await storageOf(store).readKept(workDir, FIELDS));
  const spent = item?.record?.usage;
  // A verdict on what the row held before must not stand beside what it holds now.
  const isOfOtherRow = kept && hash !== undefined && fingerprintOf(kept) !== hash;
  if (!item || (isOfOtherRow && item.status !== "errored"))
    return id === undefined ? undefined : { id, workDir, store, status: "not-reached", fields, spent };
  const record = isOfOtherRow ? undefined : item.record;
  return { ...item, store, record, spent, fields: item.record?.purged ? undefined : (fields ?? kept) };
}

/** The rows of the latest input, in its order, and then every other stored item. */
async function* rowsOfBatch({ dir, store, all }: Target, omissions: Omissions): AsyncGenerator<Place> {
  const { listItems, readInputList, workDirFor } = storageOf(store);
  const [items, list] = await Promise.all([listItems(dir), readInputList(dir)]);
  const stored = new Map(items.map((item) => [item.workDir, item]));
  const listed = new Set<string>();
  for await (const entry of list?.entries ?? []) {
    const workDir = workDirFor(dir, entry.id);
    yield {
      ...entry,
      ...stored.get(workDir),
      workDir,
      store,
      isRepeat: listed.has(workDir),
      isNew: !stored.has(workDir),
    };
    if (entry.error === undefined) listed.add(workDir);
  }
  const others = items.filter(({ workDir }) => !listed.has(workDir));
  omissions.isCutShort = list?.extent === "cut-short";
  if (list?.extent === "whole") omissions.unlisted = all ? 0 : others.length;
  // A directory's name is the words of an id and a hash. Without the hash, 2 comes before 10.
  const wordsOf = ({ workDir }: Place) => (store ? workDir : basename(workDir).slice(0, -33));
  const { compare } = new Intl.Collator("en", { numeric: true });
  others.sort((a, b) => compare(wordsOf(a), wordsOf(b)) || (a.workDir < b.workDir ? -1 : 1));
  for (const other of others) yield { ...other, store, isLeftOut: !!omissions.unlisted };
}

export async function* placesIn(target: Target, omissions: Omissions): AsyncGenerator<Place> {
  if (target.kind === "batch") yield* rowsOfBatch(target, omissions);
  else if (target.kind === "project") yield* await featureSprints(target.record);
  else yield { workDir: target.dir, store: target.store, name: nameOf(target) };
}
