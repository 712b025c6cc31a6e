import { join } from "node:path";
import { HarnessError } from "../core/errors.js";
import { EMPTY_SNAPSHOT } from "../core/journal/events.js";
import type { Session, SessionOptions } from "../core/journal/journal.js";
import { bestAttempt, type SprintState } from "../core/journal/state.js";
import { copyData } from "../core/json.js";
import { runLoop, storedEnding } from "../core/loop/loop.js";
import { assertSameSprint, hasStaleReview, identityOf, withdrawIfStale } from "../core/loop/resume.js";
import type { JobSettings, SprintFiles } from "../core/loop/run.js";
import { NO_DIRECTORY } from "../core/paths.js";
import { progressOf, type SprintResult, type StoredSprintResult } from "../core/result.js";
import { assertCovered } from "../core/verdict.js";
import type { DirectorySession } from "../stores/directory/directory-log.js";
import { setAsideEditedResult } from "../stores/directory/directory-log.js";
import { Evidence } from "../stores/directory/evidence.js";
import { ownOutputDir } from "../stores/directory/layout.js";
import { LOGS, PROCESSES, PROTECTED } from "../system/files/work-dir.js";
import { endRecordedProcesses } from "../system/process/processes.js";
import { OutputDirectory, repositoryOf } from "../workspace/output-directory.js";
import { OutputFiles } from "../workspace/output-files.js";
import { asOwnerOf, lastOwnerOf } from "../workspace/output-owner.js";
import { TESTS_ONLY } from "../workspace/protect/options.js";
import { type Settings, type SprintOptions, type StoredSprintOptions, settingsFrom } from "./options.js";
import { addressOf, type Place } from "./place.js";

const nothing = async (): Promise<void> => {};

const NO_FILES: SprintFiles = {
  outputDir: NO_DIRECTORY,
  abortSnapshotsOn: () => nothing,
  snapshot: async () => EMPTY_SNAPSHOT,
  prepareGeneration: nothing,
  prepareEdit: nothing,
  prepareReview: nothing,
  prepareEnding: nothing,
  repositoryAt: () => undefined,
  undoReview: async () => [],
};

/**
 * Generates, reviews and fixes until every required criterion passes or a limit is reached. The same call starts,
 * resumes and retries: on a finished sprint it returns the stored result and calls nothing.
 *
 * Expected endings are returned. Misuse and damage throw a `HarnessError`.
 */
export function runSprint<Output>(options: StoredSprintOptions<Output>): Promise<StoredSprintResult<Output>>;
export function runSprint<Output>(options: SprintOptions<Output>): Promise<SprintResult<Output>>;
export async function runSprint(options: unknown): Promise<unknown> {
  return runSettings(settingsFrom(options));
}

/** A job that gives the `work` gives no generator. */
export type JobOptions = Omit<SprintOptions<unknown>, "generator"> & Partial<Pick<SprintOptions<unknown>, "generator">>;

export interface Job extends JobSettings {
  /** True if the job itself decides which files a stored verdict is true of, as a project does by its commits. */
  ownsFiles?: boolean;
}

/** `runSprint` for a batch, a fix or a project. */
export async function runInJob(options: JobOptions, job: Job): Promise<SprintResult<unknown>> {
  return runSettings(settingsFrom(options, "runSprint", job));
}

/** Refuses a sprint that these settings did not start, or cannot go on with. */
export function assertCanResume(settings: Settings, state: SprintState, identity = identityOf(settings)): void {
  const { name } = settings.place;
  assertSameSprint(name, state, identity);
  if (state.contract) assertCovered("runSprint", settings.evaluator, state.contract.criteria, settings.otherCriteria);
  if (state.purged) {
    throw new HarnessError("SPRINT_PURGED", `${name} is finished and was purged; readSprint gives its status.`);
  }
}

export function resultOf(place: Place, state: SprintState): SprintResult<unknown> {
  return { ...copyData(state.ending), ...progressOf(state), ...addressOf(place, state) } as SprintResult<unknown>;
}

export async function runSettings(
  settings: Settings,
  onRead?: SessionOptions["onRead"],
): Promise<SprintResult<unknown>> {
  const { place, onEvent, takeOver } = settings;
  const identity = identityOf(settings);
  const repository = await repositoryOf(settings);
  const session: Session = await place.open({
    start: { identity, id: place.id },
    checkState: (state) => assertCanResume(settings, state, identity),
    onRead,
    onEvent,
    takeOver,
  });
  try {
    if (place.workDir) {
      const filesChangedBy = await runInDirectory(settings, session as DirectorySession, repository);
      return { ...resultOf(place, session.state), ...(filesChangedBy && { filesChangedBy }) };
    }
    await withdrawIfStale(settings, session, NO_DIRECTORY);
    if (!storedEnding(session.state, settings)) await runLoop(settings, session, { files: NO_FILES });
    return resultOf(place, session.state);
  } finally {
    await session.close();
  }
}

/**
 * Takes back a stored verdict that is not true of this call's evaluator or files. A caller's files are never put back
 * unasked, so once they are edited they must earn a pass again, and a failure stands.
 */
async function withdrawIfUntrue(
  settings: Settings & Job,
  session: DirectorySession,
  files: OutputFiles,
): Promise<string | undefined> {
  const { state, log } = session;
  const { last, ending } = state;
  const isPass = ending?.status === "passed" || ending?.reason === "files-changed";
  const isInDoubt = isPass || (!last?.review?.passed && hasStaleReview(settings, state, files.outputDir));
  const found = settings.outputDir && !settings.ownsFiles && isInDoubt && (await files.snapshot());
  const isEdited = last && found && found !== (isPass ? last : bestAttempt(state))?.snapshot;
  if (isPass || !isEdited) await withdrawIfStale(settings, session, files.outputDir);
  if (!isPass || !isEdited) return undefined;
  const owner = lastOwnerOf(files.outputDir) ?? log.workDir;
  if (owner !== log.workDir && session.state.ending?.status === "passed") return owner;
  await session.commit({ type: "review-withdrawn", attempt: last.number, snapshot: found });
  return undefined;
}

/** Resolves to the later sprint that has changed the files, if its pass stands for that reason. */
async function runInDirectory(
  settings: Settings,
  session: DirectorySession,
  repository: Awaited<ReturnType<typeof repositoryOf>>,
): Promise<string | undefined> {
  const { workDir } = session.log;
  const outputDir = settings.outputDir ?? ownOutputDir(workDir, session.state.takeovers);
  const files = new OutputFiles(session, new OutputDirectory(session, outputDir, settings, repository));
  const processDir = join(workDir, PROCESSES);
  const endProcesses = () => endRecordedProcesses(processDir);
  await endProcesses();

  const filesChangedBy = await withdrawIfUntrue(settings, session, files);
  if (filesChangedBy) return filesChangedBy;

  const stored = storedEnding(session.state, settings);
  if (stored) {
    // While a sprint waits, an edit to result.json is the person's version, which their answer will use.
    if (stored.reason !== "needs-human") await setAsideEditedResult(session);
    if (!settings.outputDir && !settings.workspace) await files.recheck(stored);
    return undefined;
  }
  const disk = { files, evidence: new Evidence(workDir), logDir: join(workDir, LOGS), processDir, endProcesses };
  const scope = settings.protect ?? (settings.outputDir && repository && !settings.work && TESTS_ONLY);
  // Protection is slow to load, and most sprints have none.
  const protect = scope && (await import("../workspace/protect/roles.js"));
  const guard = protect ? [new protect.Guard({ scope, recordDir: join(workDir, PROTECTED) })] : [];
  const work = () => runLoop({ ...settings, hooks: [...guard, ...(settings.hooks ?? [])] }, session, disk);
  await (settings.outputDir && !settings.workspace ? asOwnerOf(outputDir, workDir, work) : work());
  return undefined;
}
