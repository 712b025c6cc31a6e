import { basename } from "node:path";
import { type BatchItem, readItem } from "../batch/read-batch.js";
import { projectJournal, type Target } from "../observe/target.js";

/** An item of a batch, a project's sprint on a feature, or a sprint by itself. */
export type Item = Omit<BatchItem, "status"> & { status: BatchItem["status"] | "superseded" };

/** Where an item is, and what only its project knows of it. */
export interface Place {
  workDir: string;
  id?: string;
  isSuperseded?: boolean;
  /** The commit that it started from. */
  start?: string;
}

/** Of a sprint or a project. */
export async function placesIn(target: Target): Promise<Place[]> {
  if (target.kind === "batch") return [];
  if (target.kind === "sprint") return [{ workDir: target.record.workDir, id: basename(target.record.workDir) }];
  const journal = await projectJournal(target.record);
  return target.record.sprints.map(({ workDir, number, featureId, status }) => ({
    workDir,
    id: `Sprint ${number}, feature ${featureId}`,
    isSuperseded: status === "superseded",
    start: journal?.sprints[number - 1]?.base,
  }));
}

/** Undefined if it has not begun. */
export async function itemAt({ workDir, id, isSuperseded }: Place): Promise<Item | undefined> {
  const item = await readItem(workDir);
  return item && { ...item, id: id ?? item.id, status: isSuperseded ? "superseded" : item.status };
}

export async function* itemsOf(target: Target): AsyncGenerator<Item> {
  if (target.kind === "batch") return yield* target.items;
  for (const place of await placesIn(target)) {
    const item = await itemAt(place);
    if (item) yield item;
  }
}
