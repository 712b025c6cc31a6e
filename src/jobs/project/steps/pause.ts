// Leaves a project paused and clean, both at the end of a call and after a crash.

import { join } from "node:path";
import { hasAbandonedStep } from "../../../core/loop/step-stopper.js";
import { PROCESSES } from "../../../system/files/work-dir.js";
import { endRecordedProcesses } from "../../../system/process/processes.js";
import { FeatureList } from "../../../tasks/feature-list.js";
import type { Head } from "../../../workspace/git/status.js";
import { textIn } from "../../../workspace/git/trees.js";
import { CURRENT_TASK } from "../../../workspace/project-notes.js";
import { hashOfNote, writeNote } from "../notes/files.js";
import type { Run } from "../run.js";
import { loadSprint, workDirOf } from "../state/journal.js";
import { buildsFeature, type SprintEntry } from "../state/state.js";
import type { ProjectEnding } from "../types.js";
import { endSprint } from "./sprint.js";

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
      tree === repository.baseTree ? undefined : await repository.saveOnRef("paused", `Unfinished: ${open.name}`);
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

/** After a crash, brings the project to where a pause would have left it. */
export async function recover(run: Run): Promise<void> {
  const { state, stateDir, repository, worktree } = run;
  const sprint = state.open;
  if (sprint) await endRecordedProcesses(join(workDirOf(stateDir, sprint.name), PROCESSES));
  await worktree.unhide();
  // The last call ended cleanly, or was not in a sprint that changes files.
  if (!state.isRunning || !sprint || sprint.kind === "plan") return;

  const head = await repository.currentHead();
  const { closing } = sprint;
  const commit = closing && head.commit && (await repository.findMarked(closing.mark, state.head, head));
  if (!closing || !commit) return pauseCrashedSprint(run, sprint, head);
  // The crash came after the sprint's commit, and before the journal recorded that.
  if (commit === head.commit) {
    await repository.startFrom(head);
    repository.shareIndex();
  }
  await endSprint(run, { ...closing.end, commit });
}

/**
 * Uncommitted changes may be a generator's or a person's, so they go to a side ref. The feature list is put back, except
 * for features that were added while no generator ran.
 */
async function pauseCrashedSprint(run: Run, sprint: SprintEntry, head: Head): Promise<void> {
  const { state, stateDir, repository, worktree, settings } = run;
  // If no generator was running, changes to HEAD and to the feature list can only be a person's.
  const wasGenerating = !sprint.savedWork && (await loadSprint(stateDir, sprint)).generating;
  repository.refLabel = sprint.name;
  worktree.listPath = state.listPath as string;
  worktree.personalIgnored = new Set(state.personalIgnored);
  repository.head = state.head;
  const keepsHead = head.commit && (!wasGenerating || (await mayBePersons(run, head)));
  await repository.startFrom(keepsHead ? head : state.head);

  const saveAsFound = async (tree: string): Promise<void> => {
    const message = "After a crash, the files were saved as found. They may hold a person's changes too.";
    if (tree !== repository.baseTree) await repository.keep("crash", message);
  };
  const extendedList = wasGenerating ? undefined : await listIfOnlyExtended(run);
  if (sprint.closing || extendedList) {
    // The harness or a person changed the list, so it is put back here, before a snapshot would report tampering.
    await repository.stage([worktree.listPath]);
    await saveAsFound(await repository.writeTree());
    await repository.checkOutPath(worktree.listPath);
  }
  await saveAsFound(await worktree.snapshot());
  await saveUnfinished(run);
  if (extendedList) writeNote(settings.dir, worktree.listPath, extendedList);
  await recordRunEnded(run);
}

/** Whether the new commits follow the last good one on the same branch, and leave the feature list alone. */
async function mayBePersons({ repository, worktree }: Run, { commit = "", branch }: Head): Promise<boolean> {
  if (branch !== repository.head.branch) return false;
  return (await repository.leadsTo(commit)) && !(await repository.touches(commit, worktree.listPath));
}

/** The list's text, if its only change is new, unfinished features. Those cannot cause a false pass. */
async function listIfOnlyExtended({ repository, worktree, settings }: Run): Promise<string | undefined> {
  const path = join(settings.dir, worktree.listPath);
  const committed = await textIn(repository.git, repository.baseTree, worktree.listPath);
  try {
    const earlier = await FeatureList.parse(path, committed ?? "");
    const before = new Map(earlier.features.map((feature) => [feature.key, feature]));
    const { features, text } = await FeatureList.read(path);
    const added = features.filter(({ key }) => !before.has(key)).length;
    const keepsAll = features.length - added === before.size;
    const keepsStatuses = features.every(
      ({ key, passes, skipped }) =>
        passes === (before.get(key)?.passes ?? false) && skipped === before.get(key)?.skipped,
    );
    return added > 0 && keepsAll && keepsStatuses ? text : undefined;
  } catch {
    // A list that cannot be read is put back like any other change.
    return undefined;
  }
}
