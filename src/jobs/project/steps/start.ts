import { lstatSync } from "node:fs";
import { join } from "node:path";
import { HarnessError } from "../../../core/errors.js";
import { fingerprintOf, versionOf } from "../../../core/fingerprint.js";
import { nameSome, plural } from "../../../core/text.js";
import { isUnder } from "../../../system/files/paths.js";
import { isThere } from "../../../system/files/tree.js";
import { FeatureList } from "../../../tasks/feature-list.js";
import { draftCommit } from "../../../workspace/commits/message.js";
import { changedPaths, readStatus, type Status } from "../../../workspace/git/status.js";
import { CURRENT_TASK, isTaskFile, PROGRESS } from "../../../workspace/project-notes.js";
import { secretFilesAmong } from "../../../workspace/secret-files.js";
import { INIT_SCRIPT } from "../app.js";
import { hashOfNote } from "../notes/files.js";
import type { Settings } from "../options.js";
import type { Build, Run, StepResult } from "../run.js";
import { buildsFeature } from "../state/state.js";
import { commitIndex, refusedCommit } from "./commit.js";

const LIST_PATHS = ["feature_list.json", "prd.json", "scripts/ralph/prd.json"] as const;
/** A project may have these for other ends, so they count only where there is no brief to plan from. */
const OTHER_LIST_PATHS = [
  ...[".taskmaster/tasks/tasks.json", "tasks/tasks.json", "tasks.json"],
  ...["tasks.md", "fix_plan.md", "@fix_plan.md", ".ralph/fix_plan.md"],
];

export function findListPath({ dir, featureList, brief }: Settings, earlier?: string): string {
  const usual = [earlier ?? [], LIST_PATHS, brief ? [] : OTHER_LIST_PATHS].flat();
  return featureList ?? usual.find((path) => isThere(join(dir, path))) ?? LIST_PATHS[0];
}

/** The list, or undefined where there is none and one can be planned. A broken list is never taken for none. */
export async function readListIfAny(settings: Settings, listPath: string): Promise<FeatureList | undefined> {
  const path = join(settings.dir, listPath);
  if (!isThere(path)) {
    if (settings.brief && settings.planner) return undefined;
    const message = `runProject: there is no ${path}; write one, or give a brief and a planner.`;
    throw new HarnessError("INVALID_OPTIONS", message);
  }
  if (lstatSync(path).isSymbolicLink()) {
    throw new HarnessError("INVALID_FILE", `${path} is a link, so no commit would hold its text; use the file itself.`);
  }
  const list = await FeatureList.read(path);
  list.assertBuildable();
  return list;
}

const isFirstImport = ({ state, repository }: Run): boolean => state.created && !repository.head.commit;
const plannedFiles = ({ state }: Run): string[] => (state.plan?.done ? [INIT_SCRIPT, PROGRESS] : []);

/** Throws unless all that is uncommitted is the harness's own, or a person's edit of the list. */
async function assertClean(run: Run, status: Status): Promise<void> {
  const { state, settings, repository, worktree } = run;
  const refusal = (what: string, fix: string): HarnessError =>
    new HarnessError("UNCOMMITTED_CHANGES", `${settings.dir} has ${what}. Nothing was changed; ${fix}.`);
  const [operation] = repository.unfinishedOperations();
  if (operation) throw refusal(`an unfinished ${operation}`, "finish or abort it");
  if (status.deleted.length > 0 && (await repository.isSparse())) {
    throw refusal("a sparse checkout, so a review would miss files", "run git sparse-checkout disable");
  }
  const editsList = isThere(join(settings.dir, worktree.listPath)) && !state.abandoned;
  const isExpected = (path: string): boolean =>
    (isFirstImport(run) && !path.endsWith("/")) ||
    (path === worktree.listPath && editsList) ||
    (isTaskFile(path) && state.open !== undefined && buildsFeature(state.open)) ||
    plannedFiles(run).includes(path);
  const { staged } = await readStatus(repository.git);
  const paths = [...new Set([...changedPaths(status), ...status.submodules, ...staged])].filter(
    (path) => !isExpected(path),
  );
  if (paths.length > 0) throw refusal(`uncommitted changes: ${nameSome(paths)}`, "commit or stash them");
}

/** The harness is about to write over this page, so a person's uncommitted edits of it go to a side ref. */
async function keepTaskPage({ state, settings, repository }: Run, status: Status): Promise<void> {
  const isUncommitted = isUnder(new Set([...changedPaths(status), ...status.ignored]), CURRENT_TASK);
  const found = isUncommitted ? hashOfNote(settings.dir, CURRENT_TASK) : undefined;
  if (found === undefined || found === state.taskPage || !repository.head.commit) return;
  await repository.stage([CURRENT_TASK]);
  await repository.writeTree();
  await repository.keep("edited", `${CURRENT_TASK} was edited, and was saved before the harness wrote it anew.`);
  await repository.startFrom(repository.head);
}

/** Reads the repository as a person left it, and journals the start of the call. It throws before it changes a file. */
export async function startRun(run: Run): Promise<void> {
  const { state, store, settings, repository, worktree } = run;
  await repository.startFrom(await repository.currentHead());
  worktree.listPath = findListPath(settings, state.listPath);
  const status = await repository.status();
  await assertClean(run, status);
  run.list = await readListIfAny(settings, worktree.listPath);
  await keepTaskPage(run, status);

  const made = new Set(state.madeIgnored);
  const personal = state.isRunning ? state.personalIgnored : status.ignored.filter((path) => !isUnder(made, path));
  worktree.personalIgnored = new Set(personal);
  worktree.lastStatus = status;
  const version = versionOf([settings.evaluator], { outputDir: settings.dir });
  const roles = fingerprintOf([settings.generator.fingerprint, settings.evaluator.fingerprint]);
  await store.commit({ type: "run-started", listPath: worktree.listPath, personalIgnored: personal, roles, version });
}

/** Commits what was planned, found in a new repository, or edited in the list, and records HEAD as the last good commit. */
export async function commitStartingPoint(run: Build): StepResult {
  const { state, store, repository, worktree, list } = run;
  const found = isFirstImport(run) ? (await repository.status()).untracked : [];
  const secrets = secretFilesAmong(run.settings.dir, plannedFiles(run));
  const planned = plannedFiles(run).filter((path) => !secrets.includes(path));
  // The list is staged by name, since git may ignore it.
  await repository.stage([...new Set([worktree.listPath, ...planned, ...found])]);
  if ((await repository.writeTree()) !== repository.baseTree) {
    const features = plural(list.features.length, "feature");
    const isNew = !repository.head.commit || state.plan?.done;
    const subject = isNew ? `Set up the project with ${features}` : `Update ${worktree.listPath}`;
    try {
      await commitIndex(run, draftCommit({ type: "chore" }, subject));
    } catch (error) {
      return refusedCommit(run, error);
    }
  }
  const { commit, branch } = repository.head;
  if (repository.hasMoved(state.head)) await store.commit({ type: "commit-adopted", commit: commit as string, branch });
  return undefined;
}
