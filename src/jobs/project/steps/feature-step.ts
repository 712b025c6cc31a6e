import type { HandoffUpdate } from "../../../core/handoff.js";
import { bestAttempt, type SprintState } from "../../../core/journal/state.js";
import type { JobSettings } from "../../../core/loop/run.js";
import type { SprintResult } from "../../../core/result.js";
import { nameSome, shortLine } from "../../../core/text.js";
import type { ListedFeature } from "../../../tasks/feature-list.js";
import { changesBetween } from "../../../workspace/git/trees.js";
import { isTaskFile, PROGRESS } from "../../../workspace/project-notes.js";
import { TaskNotes } from "../notes/task-notes.js";
import { type Build, emit, paused } from "../run.js";
import type { Carried, SprintEnd } from "../state/events.js";
import { loadSprint } from "../state/journal.js";
import type { SprintEntry } from "../state/state.js";
import type { ProjectEnding } from "../types.js";
import { projectCapThatStopped, reachedProjectCap, withinCaps } from "./caps.js";
import { commitWork, type FeatureSprint, recordFailure, supersede } from "./feature-endings.js";
import { featureContract, featureHooks } from "./feature-roles.js";
import { saveUnfinished } from "./pause.js";
import { openGuard } from "./protect.js";
import { criterionOf, type OpenSprint, onFeatures, pauseFor } from "./sprint.js";

/** What becomes of a sprint on a feature. */
type Outcome =
  /** `tree` is committed. */
  | { kind: "passed" | "accepted"; tree: string }
  /** `tree` goes to a side ref. Default: the files as they are. */
  | { kind: "failed"; reason: SprintEnd["reason"]; tree?: string }
  /** The commit, the feature or the roles have changed since it began, so a new sprint takes over. */
  | { kind: "superseded" }
  /** It stays open, and this call ends. */
  | { kind: "stopped"; ending: ProjectEnding };

/**
 * Runs the open sprint on a feature to its commit, or to an ending of this call. `features` are those that it judges,
 * and are undefined if the project has changed since it began.
 */
export async function buildFeature(
  run: Build,
  sprint: OpenSprint,
  features: ListedFeature[] | undefined,
): Promise<ProjectEnding | undefined> {
  const { entry } = sprint;
  const listed = run.list.features.find(({ key }) => key === entry.keys[0]);
  const feature = listed ?? removedFeature(entry);
  const notes = new TaskNotes(run, entry, feature, sprint.state);
  const job: FeatureSprint = { sprint, feature, notes, foundInitBroken: false };
  sprint.onEvent = (event) => notes.follow(event, sprint.state);

  const outcome = (await answeredOutcome(run, sprint, listed)) ?? (await runToOutcome(run, job, features));
  const ending = await close(run, job, outcome);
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

/** A person's `accept` or `reject` holds whatever they have committed since, unless accepted work conflicts with that. */
async function answeredOutcome(
  run: Build,
  { entry, state }: OpenSprint,
  listed: ListedFeature | undefined,
): Promise<Outcome | undefined> {
  const work = entry.savedWork?.tree;
  if (state.ending?.reason === "rejected") return { kind: "failed", reason: "rejected", tree: work };
  if (state.ending?.status !== "accepted" || !listed || listed.passes || !work) return undefined;
  const tree = await run.repository.rebaseWork(bestAttempt(state)?.snapshot ?? work, entry.base as string);
  return tree ? { kind: "accepted", tree } : undefined;
}

async function runToOutcome(run: Build, job: FeatureSprint, features: ListedFeature[] | undefined): Promise<Outcome> {
  const { sprint } = job;
  if (!features) return { kind: "superseded" };
  const stopBefore = sprint.state.ending?.reason === "needs-human" ? waitForAnswer(job) : reachedProjectCap(run);
  if (stopBefore) return { kind: "stopped", ending: stopBefore };

  const result = await runFeatureSprint(run, job, features);
  if (!result) {
    await saveUnfinished(run);
    return { kind: "superseded" };
  }
  if (result.status === "paused") {
    return { kind: "stopped", ending: result.reason === "needs-human" ? waitForAnswer(job) : pauseFor(result) };
  }
  const projectCap = projectCapThatStopped(run, run.settings.limits, result.reason);
  if (projectCap) return { kind: "stopped", ending: projectCap };

  const tree = bestAttempt(sprint.state)?.snapshot ?? (await run.worktree.snapshot());
  return result.status === "failed" ? { kind: "failed", reason: result.reason, tree } : { kind: result.status, tree };
}

async function close(run: Build, job: FeatureSprint, outcome: Outcome): Promise<ProjectEnding | undefined> {
  switch (outcome.kind) {
    case "passed":
    case "accepted":
      return commitWork(run, job, outcome.kind, outcome.tree);
    case "failed":
      return recordFailure(run, job, outcome.reason, outcome.tree);
    case "superseded":
      return supersede(run, job);
    case "stopped":
      return outcome.ending;
  }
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
async function failuresSoFar({ state, store, repository }: Build, entry: SprintEntry): Promise<JobSettings> {
  const earlierFailures: SprintState["failures"] = [];
  let { base } = entry;
  for (const earlier of state.sprints.filter(({ end }) => end?.commit !== undefined).reverse()) {
    if (earlier.end?.commit !== base || earlier.end?.status !== "failed") break;
    base = earlier.base;
    // A sprint that init.sh stopped has not given up, and says nothing of the work.
    if (!earlier.end.gaveUpUnder || earlier.keys[0] !== entry.keys[0]) continue;
    earlierFailures.push(...(await loadSprint(store.log.workDir, earlier)).failures);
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
