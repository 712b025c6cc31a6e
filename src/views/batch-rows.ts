import { basename, join } from "node:path";
import { pMapIterable } from "p-map";
import { fingerprintOf } from "../core/fingerprint.js";
import { directoryNamesIn, readRepeatedId, repeatedId, repeatedNamesIn } from "../jobs/batch/item-files.js";
import { readItem } from "../jobs/batch/read-batch.js";
import { type Fields, type InputEntry, readFields, readInputList, SPRINTS, workDirFor } from "../jobs/batch/root.js";
import type { Item } from "./target.js";

const READ_AHEAD = 8;

/** A row of a batch's input, with what became of it. */
export type Row = Omit<Item, "status"> & { status: Item["status"] | "not-reached"; fields?: Fields };

/** What the rows alone do not show. It is filled in once the last has been read. */
export interface Omissions {
  /** Stored items that the latest input does not have. */
  unlisted?: number;
  /** The latest call did not read its iterable to the end. */
  isCutShort?: boolean;
}

type Place = Partial<InputEntry> & { workDir: string; isRepeat?: boolean };

async function rowAt({ workDir, id, hash, fields, error, isRepeat }: Place): Promise<Row | undefined> {
  if (error !== undefined) return { id: "", workDir, status: "errored", error: { message: error } };
  if (isRepeat) {
    const { message, code } = repeatedId(id ?? "");
    return { id: id ?? "", workDir, status: "errored", error: { message, code }, fields };
  }
  const item = await readItem(workDir);
  const kept = item && readFields(workDir);
  // A verdict on what the row held before must not stand beside what it holds now.
  const isOfOtherRow = kept && hash !== undefined && fingerprintOf(kept) !== hash;
  if (!item || (isOfOtherRow && item.status !== "errored"))
    return id === undefined ? undefined : { id, workDir, status: "not-reached", fields };
  const record = isOfOtherRow ? undefined : item.record;
  return { ...item, record, fields: item.record?.purged ? undefined : (fields ?? kept) };
}

async function* placesOf(root: string, all: boolean, omissions: Omissions): AsyncGenerator<Place> {
  const list = await readInputList(root);
  const listed = new Set<string>();
  const repeated = new Set(repeatedNamesIn(root));
  for await (const entry of list?.entries ?? []) {
    const workDir = workDirFor(root, entry.id);
    const isRepeat = listed.has(basename(workDir));
    yield { ...entry, workDir, isRepeat };
    if (entry.error === undefined) listed.add(basename(workDir));
    if (isRepeat) repeated.delete(basename(workDir));
  }
  const others = directoryNamesIn(root).filter((name) => !listed.has(name));
  omissions.isCutShort = list?.extent === "cut-short";
  if (list?.extent === "whole" && !all) {
    omissions.unlisted = others.length;
    return;
  }
  // A name is the words of an id and a hash. Without the hash, 2 comes before 10.
  const { compare } = new Intl.Collator("en", { numeric: true });
  others.sort((a, b) => compare(a.slice(0, -33), b.slice(0, -33)) || (a < b ? -1 : 1));
  for (const name of others) yield { workDir: join(root, SPRINTS, name) };
  for (const name of repeated) {
    const workDir = join(root, SPRINTS, name);
    yield { workDir, id: readRepeatedId(workDir), isRepeat: true };
  }
}

/** The rows of the latest input, in its order. The other stored items follow if `all` is set, or the input was no array. */
export async function* batchRows(root: string, all: boolean, omissions: Omissions = {}): AsyncGenerator<Row> {
  for await (const row of pMapIterable(placesOf(root, all, omissions), rowAt, { concurrency: READ_AHEAD })) {
    if (row) yield row;
  }
}

/** How many rows of the latest input have not begun, and how many of the `stored` items it does not have. */
export async function countAgainstInput(root: string, stored: { id: string }[]) {
  const list = await readInputList(root);
  if (list?.extent !== "whole") return {};
  const [begun, listed] = [new Set(stored.map(({ id }) => id)), new Set<string>()];
  for await (const { id, error } of list.entries) if (error === undefined) listed.add(id);
  const missing = (some: Set<string>, from: Set<string>) => [...some].filter((id) => !from.has(id)).length;
  return { notReached: missing(listed, begun), unlisted: missing(begun, listed) };
}
