import { join } from "node:path";
import { PROCESSES } from "../../files/work-dir.js";
import { endRecordedProcesses } from "../../process/processes.js";
import type { Head } from "../../workspace/git/status.js";
import { setAside, unhide } from "../git/aside.js";
import { workDirOf } from "../layout.js";
import { FeatureList } from "../list/feature-list.js";
import { writeNote } from "../notes/files.js";
import type { Run } from "../run.js";
import type { SprintEntry } from "../state/state.js";
import { loadOpenSprint } from "../state/store.js";
import { recordRunEnded, saveUnfinished } from "./pause.js";
import { endSprint } from "./sprint.js";

/** Ends the open sprint if its commit was made before the crash, and says whether it was. */
async function finishClosing(run: Run, { closing }: SprintEntry, found: Head): Promise<boolean> {
  if (!closing || !found.commit) return false;
  const range = `${run.state.head.commit}..${found.commit}`;
  const commit = await run.repository.git.ask(["rev-list", "-1", "--fixed-strings", `--grep=${closing.mark}`, range]);
  if (!commit) return false;
  if (commit === found.commit) await run.repository.startFrom(found).then(() => run.repository.shareIndex());
  await endSprint(run, { ...closing.end, commit });
  return true;
}

/**
 * Commits that may be a person's stay on the branch. While a generator ran, that is only those that come straight
 * after the last good one, and leave the feature list alone.
 */
async function mayBeAPersons({ repository, worktree }: Run, found: Head, wasGenerating: boolean): Promise<boolean> {
  const { commit, branch } = repository.head;
  if (!found.commit) return false;
  if (!wasGenerating) return true;
  if (found.branch !== branch) return false;
  const follows = await repository.git.ask(["merge-base", "--is-ancestor", commit as string, found.commit]);
  return follows !== undefined && !(await repository.touches(found.commit, worktree.listPath));
}

/** The list's text, if all that was done to it is to add unfinished features: that cannot bring "passed" any nearer. */
async function extendedList({ repository, worktree, settings }: Run): Promise<string | undefined> {
  const path = join(settings.dir, worktree.listPath);
  const committed = await repository.git.ask(["cat-file", "blob", `${repository.baseTree}:${worktree.listPath}`]);
  try {
    const earlier = await FeatureList.parse(path, committed ?? "");
    const before = new Map(earlier.features.map((feature) => [feature.key, feature]));
    const { features, text } = await FeatureList.read(path);
    const added = features.filter(({ key }) => !before.has(key)).length;
    const isWhole = features.length - added === before.size;
    const keepsStatuses = features.every(
      ({ key, passes, skipped }) =>
        passes === (before.get(key)?.passes ?? false) && skipped === before.get(key)?.skipped,
    );
    return added > 0 && isWhole && keepsStatuses ? text : undefined;
  } catch {
    // A list that cannot be read is put back like any other change.
    return undefined;
  }
}

/**
 * After a crash, brings the project to where a pause would have left it. Whose the uncommitted changes are cannot be
 * known, so they go to a side ref, and none reaches the feature list, save features added while no generator ran.
 */
export async function recover(run: Run): Promise<void> {
  const { state, store, repository, worktree, settings } = run;
  const { open } = state;
  if (open) await endRecordedProcesses(join(workDirOf(store.stateDir, open.name), PROCESSES));
  unhide(store.stateDir, settings.dir, (path) => setAside(store.stateDir, path));
  if (!state.isRunning || !open || open.kind === "plan") return;

  const found = await repository.currentHead();
  if (await finishClosing(run, open, found)) return;
  const wasGenerating = !open.parked && (await loadOpenSprint(store.stateDir, state)).generating;
  worktree.label = open.name;
  worktree.listPath = state.listPath as string;
  worktree.untouchable = new Set(state.untouchable);
  repository.head = state.head;
  await repository.startFrom((await mayBeAPersons(run, found, wasGenerating)) ? found : state.head);
  worktree.tree = repository.baseTree;

  const saveAsFound = async (tree: string): Promise<void> => {
    if (tree === repository.baseTree) return;
    const message = "After a crash, the files were saved as found. They may hold a person's changes too.";
    await worktree.report({ type: "work-kept", message, ref: await worktree.keep("crash", message, tree) });
  };
  const extended = wasGenerating ? undefined : await extendedList(run);
  if (open.closing || extended) {
    // A changed list is a person's here, or as a rule the harness's own write, and so is not reported as tampering.
    await repository.stage([worktree.listPath]);
    await saveAsFound(await repository.writeTree());
    await repository.checkOutPath(worktree.listPath);
  }
  await saveAsFound(await worktree.snapshot());
  await saveUnfinished(run);
  if (extended) writeNote(settings.dir, worktree.listPath, extended);
  await recordRunEnded(run);
}
