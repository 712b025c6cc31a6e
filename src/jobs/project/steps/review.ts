import { join } from "node:path";
import { StepError } from "../../../core/errors.js";
import type { Hooks, JobSettings } from "../../../core/loop/run.js";
import type { ReviewItem, Submission } from "../../../core/roles.js";
import { nameSome } from "../../../core/text.js";
import { isUnder, withoutSlash } from "../../../system/files/paths.js";
import { isThere } from "../../../system/files/tree.js";
import { hide } from "../../../workspace/commits/hidden-files.js";
import { isTaskFile, ralphProgressOf } from "../../../workspace/project-notes.js";
import { type Build, emit, type Run } from "../run.js";
import { criterionOf } from "./sprint.js";

/** The commit that the project's first sprint began from. */
export const firstCommitOf = ({ state }: Run): string | undefined =>
  state.sprints.find(({ base }) => base !== undefined)?.base;

/** The ignored paths that a review does not see. */
export function hiddenFromReview({ worktree, settings }: Run): string[] {
  const isAllowed = (path: string): boolean => path.split("/").some((name) => settings.keepIgnored.includes(name));
  return worktree.madeIgnored().filter((path) => !isAllowed(path) && !isTaskFile(path));
}

async function assertNoSubmoduleChanged({ worktree, repository }: Run): Promise<void> {
  const submodules = [...(worktree.lastStatus?.submodules ?? []), ...(await repository.filledSubmodules())];
  if (submodules.length === 0) return;
  const message =
    `The submodule ${nameSome(submodules)} has changes, which a commit in this repository cannot hold, so the work ` +
    "was not reviewed. Undo them, and run again.";
  throw new StepError(message, { retryable: false });
}

/**
 * Hides what a commit would not hold, so that no verdict depends on it. The next snapshot or restore puts it back.
 * Ralph's notes are hidden too, since a judge's tools could not tell by its name that the file is not work.
 */
async function hideUncommittable(run: Run): Promise<void> {
  const { worktree, settings, stateDir, app } = run;
  await assertNoSubmoduleChanged(run);
  const paths = hiddenFromReview(run);
  const notes = ralphProgressOf(worktree.listPath);
  if (notes && isThere(join(settings.dir, notes)) && !isUnder(new Set(paths), notes)) paths.push(notes);
  if (paths.length === 0) return;
  await app.stop();
  hide(stateDir, settings.dir, paths.map(withoutSlash));
}

/** Runs init.sh if it has not run on these files. Resolves to why it failed, if it did. */
export async function startApp(run: Run, signal: AbortSignal): Promise<string | undefined> {
  const failure = await run.app.ensure(signal);
  if (failure) emit(run.settings, { type: "init-failed", message: run.redact(failure) });
  return failure;
}

/** Gives the evaluator just the files that a commit would hold, with the app started from those. */
export function reviewHook(
  run: Run,
  ifInitFails: (failure: string, submission: Submission<unknown>) => ReviewItem[],
): Hooks["review"] {
  return async (submission, next) => {
    await hideUncommittable(run);
    const failure = await startApp(run, submission.signal);
    if (failure) return ifInitFails(failure, submission);
    return next({ ...submission, repository: run.worktree.view(firstCommitOf(run)) });
  };
}

/** What a sprint that judges features adds to its options. */
export function onFeatures({ guard, list }: Build, hooks: Hooks): JobSettings {
  return { hooks: [hooks, guard ?? {}], isWorkInFiles: true, otherCriteria: list.features.map(criterionOf) };
}
