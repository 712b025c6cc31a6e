import { copyData } from "../../core/json.js";
import { addUsage } from "../../core/usage.js";
import { type ListedFeature, withoutKey } from "../../tasks/feature-list.js";
import type { Git } from "../../workspace/git/git.js";
import { loadSprint, stateDirOf, workDirOf } from "./state/journal.js";
import { buildsFeature, type ProjectState, type SprintEntry } from "./state/state.js";
import type { ProjectFeature, ProjectProgress, ProjectSprint } from "./types.js";

/** A sprint as users see it. `live` gives the totals of one that has not ended. */
export function describeSprint(
  stateDir: string,
  entry: SprintEntry,
  live?: Pick<ProjectSprint, "status" | "attempts" | "usage" | "activeMs">,
): ProjectSprint {
  const { number, kind, featureId, title, startedAt, end } = entry;
  const { status, attempts, usage, activeMs } = end ?? (live as NonNullable<typeof live>);
  const sprint: ProjectSprint = {
    number,
    kind,
    featureId,
    title,
    workDir: workDirOf(stateDir, entry.name),
    status,
    reason: end?.reason,
    attempts,
    usage,
    activeMs,
    startedAt,
    endedAt: end?.time,
    commit: end?.commit,
    ref: end ? end.ref : entry.savedWork?.ref,
    broken: end?.broken?.map(({ id }) => id),
  };
  return Object.fromEntries(Object.entries(sprint).filter(([, value]) => value !== undefined)) as typeof sprint;
}

function describeFeatures(state: ProjectState, all: readonly ListedFeature[], isWaiting: boolean): ProjectFeature[] {
  const building = state.open && buildsFeature(state.open) ? state.open.keys[0] : undefined;
  const isOver = state.ending?.reason === "features-failed";
  const unfinished = new Set(all.filter(({ passes, key }) => !passes && !state.accepted.has(key)).map(({ id }) => id));
  const statusOf = ({ key, passes, skipped, dependsOn }: ListedFeature): ProjectFeature["status"] => {
    if (passes) return "passed";
    if (key === building) return isWaiting ? "waiting" : "building";
    if (state.accepted.has(key)) return "accepted";
    if (skipped) return "skipped";
    // A feature that is left at the end, with no unfinished dependency, has reached `maxMends`.
    return state.gaveUp.has(key) || (isOver && !dependsOn.some((id) => unfinished.has(id))) ? "failed" : "pending";
  };
  const features = all.map((feature) => ({ ...withoutKey(feature), status: statusOf(feature) }));

  const dependents = new Map<string, ProjectFeature[]>(features.map(({ id }) => [id, []]));
  for (const feature of features) for (const id of feature.dependsOn) dependents.get(id)?.push(feature);
  const stuck = features.filter(({ status }) => status === "failed" || status === "skipped");
  for (const { id } of stuck) {
    for (const dependent of dependents.get(id) ?? []) {
      if (dependent.status !== "pending") continue;
      dependent.status = "blocked";
      stuck.push(dependent);
    }
  }
  return features;
}

export async function progressOf(
  { dir, gitDir }: Git,
  state: ProjectState,
  features: readonly ListedFeature[],
  { isOwned = false } = {},
): Promise<ProjectProgress> {
  const stateDir = stateDirOf(gitDir);
  const sprint = await loadSprint(stateDir, state.open);
  const isWaiting = sprint.ending?.reason === "needs-human";
  const unfinished = state.isRunning ? (isOwned ? "running" : "interrupted") : "paused";
  const live = { ...sprint, status: isWaiting ? "waiting" : unfinished } as const;
  const described = (entries: SprintEntry[]) => entries.map((entry) => describeSprint(stateDir, entry, live));
  return copyData({
    dir,
    commit: state.head.commit,
    ...(state.briefDigest && { briefDigest: state.briefDigest }),
    features: describeFeatures(state, features, isWaiting),
    sprints: described(state.sprints.filter(buildsFeature)),
    checks: described(state.sprints.filter((entry) => !buildsFeature(entry))),
    ...(isWaiting && state.open && { waiting: describeSprint(stateDir, state.open, live) }),
    tampering: state.tampering,
    kept: state.kept,
    usage: addUsage(state.usage, sprint.usage),
    activeMs: state.activeMs + sprint.activeMs,
    startedAt: state.startedAt,
    updatedAt: [sprint.updatedAt, state.updatedAt].sort()[1] as string,
  });
}
