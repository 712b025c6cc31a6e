import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { type BatchItem, readBatch } from "../batch/read-batch.js";
import { isBatch } from "../batch/root.js";
import { HarnessError } from "../core/errors.js";
import type { ProjectRecord } from "../project/index.js";
import type { ProjectState } from "../project/state/state.js";
import { readSprint, type SprintRecord } from "../sprint/read-sprint.js";

/** What a directory holds. */
export type Target =
  | { kind: "sprint"; record: SprintRecord }
  | { kind: "project"; record: ProjectRecord }
  | { kind: "batch"; dir: string; items: AsyncIterable<BatchItem> };

/** Reads a sprint, a batch or a project, with no lock and no change. */
export async function readTarget(path: string): Promise<Target> {
  const dir = resolve(path);
  if (!existsSync(dir)) throw new HarnessError("NOT_FOUND", `There is no directory ${dir}. Check the path.`);
  const readers: (() => Promise<Target | undefined>)[] = [
    async () => ({ kind: "sprint", record: await readSprint(dir) }),
    async () => (isBatch(dir) ? { kind: "batch", dir, items: readBatch(dir) } : undefined),
    async () => ({ kind: "project", record: await (await import("../project/index.js")).readProject(dir) }),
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
  const { loadProject } = await import("../project/state/store.js");
  return sprint && loadProject(join(sprint.workDir, "../.."));
}

export function countBy<T>(list: readonly T[], keyOf: (item: T) => string): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const key of list.map(keyOf)) counts[key] = (counts[key] ?? 0) + 1;
  return counts;
}
