import { existsSync } from "node:fs";
import { join } from "node:path";
import { plural, shortLine, slugOf } from "../../../core/text.js";
import { assertCovered } from "../../../core/verdict.js";
import type { ListedFeature } from "../../../tasks/feature-list.js";
import { historyPath } from "../notes/task-notes.js";
import { ABORTED, type Build, paused } from "../run.js";
import { type Job, nextJob } from "../schedule.js";
import { buildsFeature, type SprintEntry } from "../state/state.js";
import type { ProjectEnding } from "../types.js";
import { atLimit, reachedProjectCap } from "./caps.js";
import { checkFeatures } from "./check-step.js";
import { buildFeature } from "./feature-step.js";
import { criterionOf, OpenSprint, sprintName, startSprint } from "./sprint.js";

async function start(run: Build, { kind, features }: Job): Promise<void> {
  const { state, settings } = run;
  const common = { kind, keys: features.map(({ key }) => key), base: state.head.commit };
  if (kind === "sample" || kind === "final") {
    const title = `Check ${plural(features.length, "passing feature")} ${kind === "final" ? "on the final commit" : "before a sprint"}`;
    return startSprint(run, kind, { ...common, title });
  }
  const { id, key, title, description } = features[0] as ListedFeature;
  let slug = slugOf(title ?? description);
  // A clone counts its sprints from 1 again, and has the history files of the original.
  while (existsSync(join(settings.dir, historyPath(sprintName(state.sprints.length + 1, slug))))) slug += "-again";
  const carried = state.carried.get(key);
  await startSprint(run, slug, { ...common, title: shortLine(description), featureId: id, carried });
}

function limitBefore(run: Build, { kind }: Job): ProjectEnding | undefined {
  const isOut = run.state.featureSprints >= (run.settings.projectLimits.maxSprints ?? Infinity);
  return isOut && kind !== "final" ? atLimit("maxSprints", "max-sprints") : reachedProjectCap(run);
}

/** The features that a sprint judges, unless the project has moved on since it began. */
function featuresOf({ list, state }: Build, { base, keys }: SprintEntry): ListedFeature[] | undefined {
  const features = keys.map((key) => list.features.find((feature) => feature.key === key));
  return base === state.head.commit && features.every((feature) => feature !== undefined) ? features : undefined;
}

const UNPRICED =
  "Tokens were reported with no price, so projectLimits.maxCostUsd cannot be kept. Report costUsd with them, " +
  "or use projectLimits.maxTokens instead.";

/** One sprint after another, until every feature has passed on the last commit or something stops the project. */
export async function build(run: Build): Promise<ProjectEnding> {
  const { state, settings } = run;
  assertCovered("runProject", settings.evaluator, run.list.features.map(criterionOf));
  let unpriced: string | undefined;
  for (;;) {
    const job = state.open ? undefined : nextJob(state, run.list.features, settings);
    if (job && "status" in job) return { ...job, message: `${job.message} ${run.list.scope ?? ""}`.trim() };
    if (settings.signal?.aborted) return ABORTED;
    if (unpriced) return paused(unpriced === "review" ? "evaluator-error" : "generator-error", UNPRICED);
    const limit = job && limitBefore(run, job);
    if (limit) return limit;
    run.app.assertRunnable();
    if (job) await start(run, job);

    const sprint = await OpenSprint.load(run);
    const step = buildsFeature(sprint.entry) ? buildFeature : checkFeatures;
    const ending = await step(run, sprint, featuresOf(run, sprint.entry));
    if (ending) return ending;
    if (settings.projectLimits.maxCostUsd !== undefined) unpriced = sprint.state.unpriced;
  }
}
