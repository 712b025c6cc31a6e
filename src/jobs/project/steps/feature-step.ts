import type { HandoffUpdate } from "../../../core/handoff.js";
import { bestAttempt, type SprintState } from "../../../core/journal/state.js";
import type { JobSettings } from "../../../core/loop/run.js";
import type { SprintResult } from "../../../core/result.js";
import { nameSome, shortLine } from "../../../core/text.js";
import type { ListedFeature } from "../../../tasks/feature-list.js";
import { changesBetween } from "../../../workspace/git/trees.js";
import { isTaskFile, PROGRESS } from "../../../workspace/project-notes.js";
import { TaskNotes } from "../notes/task-notes.js";
import { type Build, emit, paused, type StepResult } from "../run.js";
import type { Carried } from "../state/events.js";
import { loadSprint } from "../state/journal.js";
import type { SprintEntry } from "../state/state.js";
import type { ProjectEnding } from "../types.js";
import { projectCapThatStopped, reachedProjectCap, withinCaps } from "./caps.js";
import { commitWork, type FeatureSprint, recordFailure, supersede } from "./feature-endings.js";
import { featureContract, featureHooks } from "./feature-roles.js";
import { saveUnfinished } from "./pause.js";
import { openGuard } from "./protect.js";
import { onFeatures } from "./review.js";
import { criterionOf, type OpenSprint, pauseFor } from "./sprint.js";

/**
 * Runs the open sprint on a feature to its commit, or to an ending of this call. `features` are those that it judges,
 * and are undefined if the project has changed since it began.
 */
export async function buildFeature(run: Build, sprint: OpenSprint, features: ListedFeature[] | undefined): StepResult {
  const { entry } = sprint;
  const feature = run.list.features.find(({ key }) => key === entry.keys[0]) ?? removedFeature(entry);
  const notes = new TaskNotes(run, sprint, feature);
  sprint.onEvent = (event) => notes.follow(event);

  const ending = await runToEnd(run, { sprint, feature, notes, foundInitBroken: false }, features);
  if (ending && run.state.open) {
    await saveUnfinished(run);
    const where = entry.savedWork?.ref ? `; the work so far is on ${entry.savedWork.ref}` : "";
    notes.show(`${ending.status} (${ending.reason})${where}`);
  }
  return ending;
}

/** Stands for a feature that a person has taken off the list since its sprint began. */
function removedFeature({ featureId = "", title }: SprintEntry): ListedFeature {
  return { key: "", id: featureId, description: title, steps: [], dependsOn: [], passes: false };
}

/** The work that a person accepted, on top of whatever they have committed since. Undefined if the two conflict. */
async function acceptedTree(run: Build, { sprint, feature }: FeatureSprint): Promise<string | undefined> {
  const { entry, state } = sprint;
  const isWanted = run.list.features.includes(feature) && !feature.passes;
  if (state.ending?.status !== "accepted" || !isWanted || !entry.savedWork) return undefined;
  return run.repository.rebaseWork(bestAttempt(state)?.snapshot ?? entry.savedWork.tree, entry.base as string);
}

async function runToEnd(run: Build, job: FeatureSprint, features: ListedFeature[] | undefined): StepResult {
  const { sprint } = job;
  // A person's answer holds even if the project has changed since.
  const earlier = sprint.state.ending?.reason;
  if (earlier === "rejected") return recordFailure(run, job, earlier, sprint.entry.savedWork?.tree);
  const accepted = await acceptedTree(run, job);
  if (accepted) return commitWork(run, job, "accepted", accepted);
  if (!features) return supersede(run, job);
  const stopBefore = earlier === "needs-human" ? waitForAnswer(job) : reachedProjectCap(run);
  if (stopBefore) return stopBefore;

  const result = await runFeatureSprint(run, job, features);
  if (!result) {
    await saveUnfinished(run);
    return supersede(run, job);
  }
  if (result.status === "paused") return result.reason === "needs-human" ? waitForAnswer(job) : pauseFor(result);
  const projectCap = projectCapThatStopped(run, run.settings.limits, result.reason);
  if (projectCap) return projectCap;

  const tree = bestAttempt(sprint.state)?.snapshot ?? (await run.worktree.snapshot());
  if (result.status === "failed") return recordFailure(run, job, result.reason, tree);
  return commitWork(run, job, result.status, tree);
}

function whyItWaits({ last, ending }: SprintState): string {
  if (last?.cannotDo) return `cannot be built as stated, the generator says: ${shortLine(last.cannotDo, 1000)}`;
  if (ending?.error) return `cannot go on: ${shortLine(ending.error.message, 1000)}`;
  const toDecide = ending?.reason === "needs-human" && ending.toDecide;
  return toDecide ? `needs a person to decide on ${shortLine(nameSome(toDecide))}.` : "reached its limit.";
}

function waitForAnswer({ feature, sprint }: FeatureSprint): ProjectEnding {
  const why = whyItWaits(sprint.state);
  return paused("needs-human", `Feature ${feature.id} ${why} Answer the sprint in ${sprint.workDir}, and run again.`);
}

/**
 * A raised limit starts a new sprint, in which unchanged work must not get another chance. Only the record of the
 * failure has been committed since, so the work is told by what it changes.
 */
async function failuresSoFar({ state, stateDir, repository }: Build, entry: SprintEntry): Promise<JobSettings> {
  const earlierFailures: SprintState["failures"] = [];
  let { base } = entry;
  for (const earlier of state.sprints.filter(({ end }) => end?.commit !== undefined).reverse()) {
    if (earlier.end?.commit !== base || earlier.end?.status !== "failed") break;
    base = earlier.base;
    // A sprint that init.sh stopped has not given up, and says nothing of the work.
    if (!earlier.end.gaveUpUnder || earlier.keys[0] !== entry.keys[0]) continue;
    earlierFailures.push(...(await loadSprint(stateDir, earlier)).failures);
  }
  const deliveredOf = async (tree: string) => {
    const changes = await changesBetween(repository.git, entry.base as string, tree);
    return changes.filter(({ path }) => path !== PROGRESS && !isTaskFile(path));
  };
  return { earlierFailures, deliveredOf };
}

/** Undefined if the roles are not those that the sprint began with. */
async function runFeatureSprint(
  run: Build,
  job: FeatureSprint,
  features: ListedFeature[],
): Promise<SprintResult<unknown> | undefined> {
  const { settings, worktree } = run;
  const { sprint } = job;
  // The tests that earlier features have added bind this one.
  if (!run.guard || (await run.guard.isOutdatedIn(settings.dir)))
    run.guard = await openGuard(run, sprint.hasBegun || !!run.guard);
  const handoff = await restoreUnfinished(run, sprint);
  reportKeptContract(run, job);
  const options = {
    contract: sprint.state.contract ?? featureContract(run, features),
    generator: settings.generator,
    evaluator: settings.evaluator,
    handoff,
    limits: withinCaps(run, settings.limits),
    outputDir: settings.dir,
    workspace: worktree,
    onFilesChanged: settings.onFilesChanged,
  };
  const added = {
    ...onFeatures(run, featureHooks(run, job)),
    ...(await failuresSoFar(run, sprint.entry)),
    asksWhenStuck: settings.onExhausted === "ask",
  };
  const result = await sprint.run(options, added);

  // `onExhausted` is passed only now, since a sprint that the project's cap stopped has no question for a person.
  const reachedOwnLimit =
    result?.status === "failed" &&
    result.reason !== "rejected" &&
    !projectCapThatStopped(run, settings.limits, result.reason);
  if (!reachedOwnLimit || settings.onExhausted !== "ask") return result;
  return sprint.run({ ...options, contract: sprint.state.contract ?? options.contract, onExhausted: "ask" }, added);
}

/** Brings back what the sprint had made, or what it takes over from one that was superseded. Resolves to the handoff. */
async function restoreUnfinished(run: Build, { entry, hasBegun }: OpenSprint): Promise<HandoffUpdate> {
  const { carried, savedWork } = entry;
  const inherited = carried && !hasBegun ? await inheritedTree(run, carried) : undefined;
  const tree = inherited ?? savedWork?.tree;
  if (tree) await run.worktree.restore(tree);
  if (savedWork) await run.store.commit({ type: "sprint-resumed" });
  if (carried && inherited) return carried.handoff;
  // Without the old files, only the decisions of the old handoff are still true.
  return { decisions: carried?.handoff.decisions ?? run.state.decisions };
}

/** Undefined if the work conflicts with later commits or with a person's ignored files. It is still on its side ref. */
async function inheritedTree({ repository, worktree }: Build, { work, base }: Carried): Promise<string | undefined> {
  const tree = await repository.rebaseWork(work, base);
  if (!tree) return undefined;
  return (await worktree.personalFilesIn(tree)).length === 0 ? tree : undefined;
}

function reportKeptContract({ settings }: Build, { sprint, feature }: FeatureSprint): void {
  const stored = sprint.state.contract?.criteria.find(({ id }) => id === feature.id);
  if (!stored || stored.description === criterionOf(feature).description) return;
  const message =
    `Feature ${feature.id} began under an earlier reading of the list, so it keeps its stored contract. The final ` +
    "check uses the new reading.";
  emit(settings, { type: "contract-kept", message });
}
