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
  const latestOn = new Map<string | undefined, number>();
  const foundBroken = new Set<number | undefined>();
  for (const { number, featureId, broken = [] } of [...sprints, ...checks].sort((a, b) => a.number - b.number)) {
    for (const id of broken) foundBroken.add(latestOn.get(id));
    latestOn.set(featureId, number);
  }
  const described = sprints.map(({ workDir, number, kind, title, attempts, startedAt, endedAt }) => {
    const story = [
      kind === "repair" && "a repair",
      plural(attempts, "attempt"),
      tampering.some(({ time }) => time >= startedAt && (!endedAt || time <= endedAt)) && "tampered with the list",
      foundBroken.has(number) && "found broken later",
    ];
    return [workDir, { number, title, story: story.filter(Boolean).join(", "), isClosed: !!endedAt }] as const;
  });
  return new Map(described);
}
