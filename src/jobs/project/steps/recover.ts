import { join } from "node:path";
import { PROCESSES } from "../../../system/files/work-dir.js";
import { endRecordedProcesses } from "../../../system/process/processes.js";
import { FeatureList } from "../../../tasks/feature-list.js";
import type { Head } from "../../../workspace/git/status.js";
import { textIn } from "../../../workspace/git/trees.js";
import { workDirOf } from "../layout.js";
import { writeNote } from "../notes/files.js";
import type { Run } from "../run.js";
import type { SprintEnd } from "../state/events.js";
import { loadSprint } from "../state/journal.js";
import type { SprintEntry } from "../state/state.js";
import { recordRunEnded, saveUnfinished } from "./pause.js";
import { endSprint } from "./sprint.js";

/** At what point the last call was killed. `head` is where HEAD is now. */
type Crash =
  /** It ended cleanly, or was not in a sprint that changes files. */
  | { kind: "none" }
  /** After a sprint's commit, and before the journal recorded that. */
  | { kind: "after-commit"; head: Head; end: SprintEnd }
  | MidSprint;

interface MidSprint {
  kind: "mid-sprint";
  head: Head;
  sprint: SprintEntry;
  /** If not, changes to HEAD and to the feature list cannot be a generator's. */
  wasGenerating: boolean;
}

/** After a crash, brings the project to where a pause would have left it. */
export async function recover(run: Run): Promise<void> {
  const { state, store, repository } = run;
  if (state.open) await endRecordedProcesses(join(workDirOf(store.log.workDir, state.open.name), PROCESSES));
  await run.worktree.unhide();

  const crash = await findCrash(run);
  switch (crash.kind) {
    case "none":
      return;
    case "after-commit":
      if (crash.end.commit === crash.head.commit) {
        await repository.startFrom(crash.head);
        repository.shareIndex();
      }
      return endSprint(run, crash.end);
    case "mid-sprint":
      return pauseCrashedSprint(run, crash);
  }
}

async function findCrash(run: Run): Promise<Crash> {
  const { state, store, repository } = run;
  const sprint = state.open;
  if (!state.isRunning || !sprint || sprint.kind === "plan") return { kind: "none" };

  const head = await repository.currentHead();
  if (sprint.closing && head.commit) {
    const { mark, end } = sprint.closing;
    const commit = await repository.findMarked(mark, state.head, head);
    if (commit) return { kind: "after-commit", head, end: { ...end, commit } };
  }
  const wasGenerating = !sprint.savedWork && (await loadSprint(store.log.workDir, state.open)).generating;
  return { kind: "mid-sprint", head, sprint, wasGenerating };
}

/**
 * Uncommitted changes may be a generator's or a person's, so they go to a side ref. The feature list is put back, except
 * for features that were added while no generator ran.
 */
async function pauseCrashedSprint(run: Run, crash: MidSprint): Promise<void> {
  const { state, repository, worktree, settings } = run;
  worktree.refLabel = crash.sprint.name;
  worktree.listPath = state.listPath as string;
  worktree.personalIgnored = new Set(state.personalIgnored);
  repository.head = state.head;
  await repository.startFrom((await keepsNewCommits(run, crash)) ? crash.head : state.head);
  worktree.tree = repository.baseTree;

  const extendedList = crash.wasGenerating ? undefined : await listIfOnlyExtended(run);
  if (crash.sprint.closing || extendedList) {
    // The harness or a person changed the list, so it is put back here, before a snapshot would report tampering.
    await repository.stage([worktree.listPath]);
    await saveAsFound(run, await repository.writeTree());
    await repository.checkOutPath(worktree.listPath);
  }
  await saveAsFound(run, await worktree.snapshot());
  await saveUnfinished(run);
  if (extendedList) writeNote(settings.dir, worktree.listPath, extendedList);
  await recordRunEnded(run);
}

async function saveAsFound({ repository, worktree }: Run, tree: string): Promise<void> {
  if (tree === repository.baseTree) return;
  const message = "After a crash, the files were saved as found. They may hold a person's changes too.";
  await worktree.report({ type: "work-kept", message, ref: await worktree.saveOnRef("crash", message, tree) });
}

/**
 * Commits that may be a person's stay on the branch. If a generator was running, they must follow the last good commit
 * on the same branch, and leave the feature list alone.
 */
async function keepsNewCommits({ repository, worktree }: Run, { head, wasGenerating }: MidSprint): Promise<boolean> {
  const lastGood = repository.head;
  if (!head.commit) return false;
  if (!wasGenerating) return true;
  if (head.branch !== lastGood.branch) return false;
  return (await repository.leadsTo(head.commit)) && !(await repository.touches(head.commit, worktree.listPath));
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
