import { basename } from "node:path";
import pMap, { pMapIterable } from "p-map";
import { fingerprintOf } from "../core/fingerprint.js";
import { NO_USAGE, type UsageTotal } from "../core/usage.js";
import { repeatedId } from "../jobs/batch/ids.js";
import { readItem } from "../jobs/batch/read-batch.js";
import { FIELDS, type Fields, type InputEntry } from "../jobs/batch/root.js";
import { storageOf } from "../jobs/batch/storage.js";
import { type ItemView, viewItem } from "./item-view.js";
import { totalOf } from "./sprint-view.js";
import type { Item, Place, Target } from "./target.js";

const READ_AHEAD = 8;

/** A row of a batch's input, with what became of it. `spent` includes what was spent on an earlier version of it. */
export type Row = Item & { fields?: Fields; spent?: UsageTotal };

export interface RowPlace extends Place, Partial<InputEntry> {
  isRepeat?: boolean;
  /** Nothing is stored for it. */
  isNew?: boolean;
  /** The latest input was an array, and does not have it. */
  isUnlisted?: boolean;
}

/** What the rows alone do not show. It is filled in once the last has been read. */
export interface Omissions {
  /** Stored items that the latest input does not have. Missing unless that input was an array. */
  unlisted?: number;
  /** The latest call did not read its iterable to the end. */
  isCutShort?: boolean;
}

export async function rowAt(place: RowPlace): Promise<Row | undefined> {
  const { workDir, store, id, hash, fields, error } = place;
  if (error !== undefined) return { id: "", workDir, store, status: "errored", error: { message: error } };
  if (place.isRepeat) {
    const { message, code } = repeatedId(id ?? "");
    return { id: id ?? "", workDir, store, status: "errored", error: { message, code }, fields };
  }
  const item = place.isNew ? undefined : await readItem(place);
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
export async function* rowPlaces(
  { dir, store }: Pick<Target, "dir" | "store">,
  omissions: Omissions,
): AsyncGenerator<RowPlace> {
  const { listItems, readMarks, readInputList, workDirFor } = storageOf(store);
  const [items, marks = [], list] = await Promise.all([listItems(dir), readMarks?.(dir), readInputList(dir)]);
  const stored = new Map(items.map((item) => [item.workDir, item]));
  const repeated = new Map(marks.map((mark) => [mark.workDir, mark]));
  const listed = new Set<string>();
  for await (const entry of list?.entries ?? []) {
    const workDir = workDirFor(dir, entry.id);
    const isRepeat = listed.has(workDir);
    yield { ...entry, workDir, store, isRepeat, isNew: !stored.has(workDir), stamp: stored.get(workDir)?.stamp };
    if (entry.error === undefined) listed.add(workDir);
    if (isRepeat) repeated.delete(workDir);
  }
  const others = [...stored.values()].filter(({ workDir }) => !listed.has(workDir));
  const isUnlisted = list?.extent === "whole";
  omissions.isCutShort = list?.extent === "cut-short";
  if (isUnlisted) omissions.unlisted = others.length;
  // A directory's name is the words of an id and a hash. Without the hash, 2 comes before 10.
  const wordsOf = ({ workDir }: Place) => (store ? workDir : basename(workDir).slice(0, -33));
  const { compare } = new Intl.Collator("en", { numeric: true });
  others.sort((a, b) => compare(wordsOf(a), wordsOf(b)) || (a.workDir < b.workDir ? -1 : 1));
  for (const other of others) yield { ...other, store, isUnlisted };
  for (const repeat of repeated.values()) yield { ...repeat, store, isRepeat: true, isUnlisted };
}

/** The rows of the latest input, in its order. The other stored items follow if `all` is set, or the input was no array. */
export async function* batchRows(batch: Target, all: boolean, omissions: Omissions): AsyncGenerator<Row> {
  const read = (place: RowPlace) => (place.isUnlisted && !all ? undefined : rowAt(place));
  for await (const row of pMapIterable(rowPlaces(batch, omissions), read, { concurrency: READ_AHEAD })) {
    if (row) yield row;
  }
  if (all) omissions.unlisted &&= 0;
}

/** The same rows as the export has, for the status and the report. */
export interface BatchView extends Omissions {
  /** Those that have begun, with the one that changed longest ago first. */
  items: ItemView[];
  /** The ids of the others. */
  notReached: string[];
  /** Of every stored item, as the cost cap counts it. */
  usage: UsageTotal;
}

export async function viewBatch(batch: Target, all: boolean): Promise<BatchView> {
  const view: BatchView = { items: [], notReached: [], usage: NO_USAGE };
  const read = async (place: RowPlace): Promise<void> => {
    const row = await rowAt(place);
    view.usage = totalOf([view.usage, row?.spent ?? NO_USAGE]);
    if (!row || (place.isUnlisted && !all)) return;
    if (row.status === "not-reached") view.notReached.push(row.id);
    else view.items.push(await viewItem(row));
  };
  await pMap(rowPlaces(batch, view), read, { concurrency: READ_AHEAD });
  if (all) view.unlisted &&= 0;
  view.items.sort((a, b) => (a.updatedAt < b.updatedAt || (a.updatedAt === b.updatedAt && a.id < b.id) ? -1 : 1));
  return view;
}
