import { plural } from "../../core/text.js";
import type { ProjectRecord } from "../../jobs/project/types.js";

/** What a project knows of one of its sprints, and the sprint's own journal does not. */
export interface InProject {
  number: number;
  /** The name of its feature. */
  title: string;
  /** Whether it is a repair, how many attempts it took, and what went wrong around it. */
  story: string;
  /** The project has acted on its ending. */
  isClosed: boolean;
}

/** The sprints on features, by work directory. */
export function sprintsInProject({ sprints, checks, tampering }: ProjectRecord): Map<string, InProject> {
  const described = sprints.map(({ workDir, number, kind, featureId = "", title, attempts, startedAt, endedAt }) => {
    const next = sprints.find((other) => other.number > number && other.featureId === featureId)?.number ?? Infinity;
    const broke = checks.some((one) => one.number > number && one.number < next && one.broken?.includes(featureId));
    const story = [
      kind === "repair" && "a repair",
      plural(attempts, "attempt"),
      tampering.some(({ time }) => time >= startedAt && (!endedAt || time <= endedAt)) && "tampered with the list",
      broke && "found broken later",
    ];
    return [workDir, { number, title, story: story.filter(Boolean).join(", "), isClosed: !!endedAt }] as const;
  });
  return new Map(described);
}
