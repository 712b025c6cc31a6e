import { join } from "node:path";
import { plural } from "../core/text.js";
import type { ProjectState } from "../jobs/project/state/state.js";
import type { ProjectRecord } from "../jobs/project/types.js";

/** What a project knows of one of its sprints, and the sprint's own journal does not. */
export interface InProject {
  number: number;
  /** The name of its feature. */
  title: string;
  /** Whether it is a repair, how many attempts it took, and what went wrong around it. */
  story: string;
  /** The project has acted on its ending. */
  isClosed: boolean;
  isSuperseded: boolean;
  /** The commit that it started from. */
  start?: string;
}

/** What a project's record leaves out: the commit that each sprint started from, and what it verified. */
export async function projectJournal({ sprints, checks }: ProjectRecord): Promise<ProjectState | undefined> {
  const sprint = sprints[0] ?? checks[0];
  const { loadProject } = await import("../jobs/project/state/journal.js");
  return sprint && loadProject(join(sprint.workDir, "../.."));
}

/** The sprints on features, each with the name that it has in a list. */
export async function featureSprints(
  record: ProjectRecord,
): Promise<{ workDir: string; name: string; inProject: InProject }[]> {
  const { sprints, checks, tampering } = record;
  const journal = await projectJournal(record);
  const latestOn = new Map<string | undefined, number>();
  const foundBroken = new Set<number | undefined>();
  for (const { number, featureId, broken = [] } of [...sprints, ...checks].sort((a, b) => a.number - b.number)) {
    for (const id of broken) foundBroken.add(latestOn.get(id));
    latestOn.set(featureId, number);
  }
  return sprints.map(({ workDir, number, featureId, status, kind, title, attempts, startedAt, endedAt }) => {
    const story = [
      kind === "repair" && "a repair",
      plural(attempts, "attempt"),
      tampering.some(({ time }) => time >= startedAt && (!endedAt || time <= endedAt)) && "tampered with the list",
      foundBroken.has(number) && "found broken later",
    ]
      .filter(Boolean)
      .join(", ");
    const start = journal?.sprints[number - 1]?.base;
    const inProject = { number, title, story, isClosed: !!endedAt, isSuperseded: status === "superseded", start };
    return { workDir, name: `Sprint ${number}, feature ${featureId}`, inProject };
  });
}
