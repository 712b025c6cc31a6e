import type { HandoffState } from "../../../core/handoff.js";
import type { FailReason } from "../../../core/journal/events.js";
import { bestAttempt } from "../../../core/journal/state.js";
import { plural, shortLine } from "../../../core/text.js";
import type { ListedFeature } from "../../../tasks/feature-list.js";
import { draftCommit } from "../../../workspace/commits/message.js";
import { progressEntry } from "../notes/files.js";
import type { TaskNotes } from "../notes/task-notes.js";
import { type Build, paused, type StepResult } from "../run.js";
import { closeWithCommit } from "./commit.js";
import { criterionOf, headline, type OpenSprint } from "./sprint.js";

const MAX_DETAILS = 10;

export interface FeatureSprint {
  sprint: OpenSprint;
  feature: ListedFeature;
  notes: TaskNotes;
  /** init.sh failed before the generator had changed anything. */
  foundInitBroken: boolean;
}

function newDecisions({ state }: Build, { decisions }: HandoffState): HandoffState["decisions"] {
  const known = new Set(state.decisions.map(({ decision }) => decision));
  return decisions
    .map(({ decision, reason }) => ({ decision: shortLine(decision), reason: shortLine(reason) }))
    .filter(({ decision }) => !known.has(decision));
}

/** Commits `tree`. Only `passed` sets `passes`, and then `tree` is the one that was judged. */
export async function commitWork(
  run: Build,
  job: FeatureSprint,
  status: "passed" | "accepted",
  tree: string,
): StepResult {
  const { sprint, feature, notes } = job;
  if (run.repository.tree !== tree) await run.worktree.restore(tree);
  const passed = status === "passed";
  const verb = passed ? (sprint.entry.kind === "repair" ? "Fix" : "Build") : "Accept";
  const outcome = passed
    ? `passed after ${plural(sprint.state.attempts, "attempt")}`
    : `was accepted by ${sprint.state.answer?.by ?? "a person"}, with no passing verdict`;
  const decisions = newDecisions(run, sprint.state.handoff);
  const decided = decisions.slice(-MAX_DETAILS).map(({ decision, reason }) => `Decided: ${decision} (${reason})`);
  return closeWithCommit(run, {
    end: { status, ...sprint.totals, decisions, verified: passed ? sprint.entry.keys : [] },
    flip: passed ? [feature] : [],
    message: draftCommit(
      { type: sprint.entry.kind === "repair" ? "fix" : "feat", featureId: feature.id },
      `${verb} feature ${feature.id}: ${feature.title ?? feature.description}`,
      criterionOf(feature).description,
      `It ${outcome}.`,
    ),
    progress: progressEntry(`Feature ${feature.id} ${outcome}: ${headline(feature)}`, decided),
    writeNotes: () => notes.end(outcome, passed),
  });
}

/** Leaves the work on a side ref, and commits nothing but the record of it. Default: the files as they are. */
export async function recordFailure(run: Build, job: FeatureSprint, reason?: FailReason, tree?: string): StepResult {
  const { worktree, repository, settings, app } = run;
  const { sprint, feature, notes } = job;
  const ref = await repository.saveOnRef("failed", `Failed: ${shortLine(headline(feature))}`, tree, [
    sprint.entry.base,
  ]);
  await worktree.restore(repository.baseTree);
  // The fault may lie in the machine, and then every other feature would be paid for and fail in the same way.
  const initFailure = job.foundInitBroken ? app.failure : undefined;
  const outcome = `failed (${reason}) after ${plural(sprint.state.attempts, "attempt")}`;
  const failures = (bestAttempt(sprint.state)?.review.items ?? []).filter(({ status }) => status === "fail");
  const found = failures
    .slice(0, MAX_DETAILS)
    .map((item) => `Check of ${item.criterionId}: ${item.evidence ?? "failed"}`);
  const subject = `Record that feature ${feature.id} failed`;
  const where = `The work is on ${ref}`;
  const refused = await closeWithCommit(run, {
    end: { status: "failed", reason, ...sprint.totals, ref, gaveUpUnder: initFailure ? undefined : settings.limits },
    message: draftCommit({ type: "chore", featureId: feature.id }, subject, `${where}.`),
    progress: progressEntry(`Feature ${feature.id} ${outcome}: ${headline(feature)}`, [...found, where]),
    writeNotes: () => notes.end(`${outcome}; the work is on ${ref}`, false),
  });
  return refused ?? (initFailure ? paused("init-failed", run.redact(initFailure)) : undefined);
}

/** People's notes to the feature's superseded sprints, and then `own`, the notes to this one. */
export function allGuidance({ entry }: OpenSprint, own: string | undefined): string | undefined {
  return [entry.carried?.guidance, own].filter(Boolean).join("\n\n") || undefined;
}

/** Ends a paused sprint whose commit, feature or roles have changed. The feature's next sprint starts from its files and its handoff. */
export function supersede(run: Build, { sprint, feature, notes }: FeatureSprint): StepResult {
  const { entry, state } = sprint;
  const { objective: _objective, constraints: _constraints, ...handoff } = state.handoff;
  const ref = entry.savedWork?.ref;
  const work = state.contract ? entry.savedWork?.tree : undefined;
  const guidance = allGuidance(sprint, state.guidance);
  // A sprint that never began passes on what it was to take over.
  const carried = work ? { key: feature.key, base: entry.base as string, work, handoff, guidance } : entry.carried;
  const subject = `Record that the sprint on feature ${feature.id} was superseded`;
  const outcome = "was superseded, since the project or its roles changed while it was paused";
  return closeWithCommit(run, {
    end: { status: "superseded", ...sprint.totals, ref, carried },
    message: draftCommit({ type: "chore", featureId: feature.id }, subject, ref ? `The work is on ${ref}.` : ""),
    progress: progressEntry(`The sprint on feature ${feature.id} ${outcome}`, ref ? [`The work is on ${ref}`] : []),
    writeNotes: () => notes.end(outcome, false),
  });
}
