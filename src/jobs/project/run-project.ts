import { mkdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { HarnessError, messageOf } from "../../core/errors.js";
import { redactor, secretScrubber } from "../../core/secrets.js";
import { plural } from "../../core/text.js";
import { parseOptions } from "../../core/validate.js";
import { unwritable } from "../../stores/directory/layout.js";
import { namesIn } from "../../system/files/tree.js";
import { PROCESSES } from "../../system/files/work-dir.js";
import { endRecordedProcesses } from "../../system/process/processes.js";
import { assertNotTracked, initRepository, plannedRepository } from "../../workspace/commits/new-repository.js";
import { Repository, type RepositoryOptions } from "../../workspace/commits/repository.js";
import { Worktree } from "../../workspace/commits/worktree.js";
import type { Git } from "../../workspace/git/git.js";
import { findRepository } from "../../workspace/git/locate.js";
import { App } from "./app.js";
import { optionsSchema, type Settings } from "./options.js";
import { progressOf } from "./progress.js";
import { type Build, emit, paused, type Run, type StepResult } from "./run.js";
import { PROJECT_FORMAT_VERSION } from "./state/events.js";
import { openProject, type ProjectJournal, stateDirOf } from "./state/journal.js";
import { build } from "./steps/build.js";
import { recordRunEnded, recover, saveUnfinished } from "./steps/pause.js";
import { dropOpenSprint, plan } from "./steps/plan-step.js";
import { closeGuard } from "./steps/protect.js";
import { commitStartingPoint, findListPath, readListIfAny, startRun } from "./steps/start.js";
import type { ProjectEnding, ProjectOptions, ProjectResult } from "./types.js";

/**
 * Plans a project if it has no feature list, then builds one verified feature at a time, until all of them pass on
 * the final commit. The same call starts and resumes: on a finished project it calls nothing.
 *
 * Expected endings are returned. Misuse, damage and uncommitted changes throw a `HarnessError`.
 */
export async function runProject<Output = string>(options: ProjectOptions<Output>): Promise<ProjectResult> {
  const given = parseOptions("runProject", optionsSchema, options);
  const git = await repositoryFor(given);
  const settings = { ...given, dir: git.dir };
  const stateDir = stateDirOf(git.gitDir);
  const store = await openProject(stateDir, settings.takeOver);
  try {
    const { state } = store;
    if (state.startedAt === "") {
      const created = namesIn(git.gitDir).every((name) => join(git.gitDir, name) === stateDir);
      await store.commit({ type: "project-started", formatVersion: PROJECT_FORMAT_VERSION, created });
    }
    // Under the lock, since of two first calls only one may make it.
    if (state.created && state.listPath === undefined) await initRepository(git);
    const run = await runFor(settings, store, git);
    await recover(run);
    await startRun(run);
    const ending = await work(run);
    emit(settings, { type: "project-ended", ...ending });
    return { ...ending, ...(await progressOf(git, state, run.list?.features ?? [])) };
  } catch (cause) {
    if (cause instanceof HarnessError || !(cause instanceof Error && "errno" in cause)) throw cause;
    const message = `Could not work in ${git.dir}: ${messageOf(cause)}. Fix that and run again.`;
    throw new HarnessError("WORKSPACE_FAILED", message, { cause });
  } finally {
    await store.close();
  }
}

/** Gets the list into a commit, planning it first if need be. Resolves to an ending if there is to be no building. */
async function prepare(run: Run): StepResult {
  const { state, settings, worktree } = run;
  const unplanned = run.list ? undefined : await plan(run);
  if (unplanned) return unplanned;
  if (state.open?.kind === "plan") await dropOpenSprint(run);
  run.list ??= await readListIfAny(settings, worktree.listPath);
  const refused = await commitStartingPoint(run as Build);
  if (refused || !settings.planOnly) return refused;
  const features = plural((run as Build).list.features.length, "feature");
  return paused("planned", `${worktree.listPath} has ${features}. Edit it if you like, then run the build.`);
}

async function work(run: Run): Promise<ProjectEnding> {
  // Until the building starts, what is uncommitted is a person's, and stays where it is.
  let isBuilding = false;
  const endRun = async (ending?: ProjectEnding): Promise<void> => {
    if (isBuilding && !(ending && run.state.open?.savedWork)) await saveUnfinished(run);
    await recordRunEnded(run, ending);
    await closeGuard(run);
  };
  let ending: ProjectEnding | undefined;
  try {
    ending = await prepare(run);
    isBuilding = !ending;
    ending ??= await build(run as Build);
  } catch (error) {
    // The next call takes it for a crash if this fails too, or if a commit may have been made.
    if (!run.state.open?.closing) await endRun().catch(() => {});
    throw error;
  } finally {
    await run.app.stop();
  }
  await endRun(ending);
  return ending;
}

async function repositoryFor(settings: Settings): Promise<Git> {
  const git = await findRepository(settings.dir);
  if (git) return git;
  // First, so that a call which is refused leaves nothing behind.
  await assertNotTracked(settings.dir, findListPath(settings));
  await readListIfAny(settings, findListPath(settings));
  try {
    mkdirSync(settings.dir, { recursive: true });
  } catch (error) {
    throw unwritable(settings.dir, error);
  }
  return plannedRepository(realpathSync(settings.dir));
}

async function runFor(settings: Settings, store: ProjectJournal, git: Git): Promise<Run> {
  const { state, assertOwner } = store;
  const stateDir = stateDirOf(git.gitDir);
  const processDir = join(stateDir, PROCESSES);
  await endRecordedProcesses(processDir);
  const report: RepositoryOptions["report"] = async (type, message, ref) => {
    // A file that holds a secret is found again each time git's status is read.
    if (state.kept.some((kept) => kept.message === message && kept.ref === ref)) return;
    const event = { type, message, ref, ...(type === "tampering-undone" && { featureId: state.open?.featureId }) };
    await store.commit(event);
    emit(settings, event);
  };
  const [{ signal }, { passEnv }] = [settings, settings.commit];
  const options = { stateDir, processDir, assertOwner, signal, passEnv, isCreated: state.created, report };
  const repository = await Repository.open(git, options);
  const app = new App(git.dir, stateDir, settings.init);
  const worktree = new Worktree(repository, stateDir, app.stop);
  const redact = redactor(secretScrubber(), settings.redact);
  return { settings, stateDir, store, state, repository, worktree, app, redact };
}
