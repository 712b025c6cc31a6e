import { hasAbandonedStep } from "../../../core/loop/step-stopper.js";
import { CURRENT_TASK } from "../../../workspace/project-notes.js";
import { hashOfNote } from "../notes/files.js";
import type { Run } from "../run.js";
import { buildsFeature } from "../state/state.js";
import type { ProjectEnding } from "../types.js";

/**
 * Puts an unfinished sprint's files on a side ref, and returns to the last good commit. A paused project is then
 * clean, so whatever the next call finds changed is a person's.
 */
export async function saveUnfinished({ state, store, worktree, repository, app }: Run): Promise<void> {
  await app.stop();
  const { open } = state;
  if (open && buildsFeature(open) && !open.savedWork) {
    const tree = await worktree.snapshot();
    const ref =
      tree === repository.baseTree ? undefined : await worktree.saveOnRef("paused", `Unfinished: ${open.name}`);
    await store.commit({ type: "sprint-parked", tree, ref });
  }
  await worktree.restore(repository.baseTree);
  // A generator may have staged things.
  repository.shareIndex();
}

/** Records that the call is over, so that the next call does not take it for a crash. */
export async function recordRunEnded({ store, worktree, settings }: Run, ending?: ProjectEnding): Promise<void> {
  const abandoned = hasAbandonedStep(settings.dir);
  const taskPage = hashOfNote(settings.dir, CURRENT_TASK);
  await store.commit({ type: "run-ended", ending, madeIgnored: worktree.madeIgnored(), abandoned, taskPage });
}
