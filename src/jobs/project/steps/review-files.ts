import { join } from "node:path";
import { StepError } from "../../../core/errors.js";
import type { RepositoryView } from "../../../core/roles.js";
import { nameSome } from "../../../core/text.js";
import { isUnder, withoutSlash } from "../../../system/files/paths.js";
import { isThere } from "../../../system/files/tree.js";
import { hide } from "../../../workspace/commits/hidden-files.js";
import { isTaskFile, ralphProgressOf } from "../../../workspace/project-notes.js";
import type { Run } from "../run.js";

/** The commit that the project's first sprint began from. */
export const firstCommitOf = ({ state }: Run): string | undefined =>
  state.sprints.find(({ base }) => base !== undefined)?.base;

export const repositoryView = (run: Run): RepositoryView => run.worktree.view(firstCommitOf(run));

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
export async function hideUncommittable(run: Run): Promise<void> {
  const { worktree, settings, store, app } = run;
  await assertNoSubmoduleChanged(run);
  const paths = hiddenFromReview(run);
  const notes = ralphProgressOf(worktree.listPath);
  if (notes && isThere(join(settings.dir, notes)) && !isUnder(new Set(paths), notes)) paths.push(notes);
  if (paths.length === 0) return;
  await app.stop();
  hide(store.log.workDir, settings.dir, paths.map(withoutSlash));
}
