import { existsSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { HarnessError } from "../core/errors.js";
import { parseOptions, pathSchema } from "../core/validate.js";
import { type BatchItem, readBatch, readItem } from "../jobs/batch/read-batch.js";
import { isBatch } from "../jobs/batch/root.js";
import type { ProjectState } from "../jobs/project/state/state.js";
import type { ProjectRecord } from "../jobs/project/types.js";
import { readSprint, type SprintRecord } from "../sprint/read-sprint.js";

/** What a directory holds. */
export type Target = { dir: string } & (
  | { kind: "sprint"; record: SprintRecord }
  | { kind: "project"; record: ProjectRecord }
  | { kind: "batch"; items: AsyncIterable<BatchItem> }
);

/** Reads a sprint, a batch or a project, with no lock and no change. `caller` is named if `path` is no path. */
export async function readTarget(path: string, caller = "readStatus"): Promise<Target> {
  const dir = resolve(parseOptions(caller, pathSchema, path, "dir"));
  if (!existsSync(dir)) throw new HarnessError("NOT_FOUND", `There is no directory ${dir}. Check the path.`);
  const readers: (() => Promise<Target | undefined>)[] = [
    async () => ({ kind: "sprint", dir, record: await readSprint(dir) }),
    async () => (isBatch(dir) ? { kind: "batch", dir, items: readBatch(dir) } : undefined),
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
export type Item = Omit<BatchItem, "status"> & { status: BatchItem["status"] | "superseded" };

/** Where an item is, and what only its project knows of it. */
export interface Place {
  workDir: string;
  id?: string;
  isSuperseded?: boolean;
  /** The commit that it started from. */
  start?: string;
}

/** The places of a sprint or a project. A batch lists its own. */
export async function placesIn(target: Target): Promise<Place[]> {
  if (target.kind === "batch") return [];
  if (target.kind === "sprint") return [{ workDir: target.dir, id: basename(target.dir) }];
  const journal = await projectJournal(target.record);
  return target.record.sprints.map(({ workDir, number, featureId, status }) => ({
    workDir,
    id: `Sprint ${number}, feature ${featureId}`,
    isSuperseded: status === "superseded",
    start: journal?.sprints[number - 1]?.base,
  }));
}

/** Reads an item. Undefined if it has not begun. */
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
