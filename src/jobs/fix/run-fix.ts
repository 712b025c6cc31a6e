import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { HarnessError } from "../../core/errors.js";
import { fingerprintOf, versionOf } from "../../core/fingerprint.js";
import { EMPTY_SNAPSHOT } from "../../core/journal/events.js";
import { bestAttempt } from "../../core/journal/state.js";
import type { SprintResult } from "../../core/result.js";
import { redactor, secretScrubber } from "../../core/secrets.js";
import { nameSome } from "../../core/text.js";
import { parseOptions } from "../../core/validate.js";
import { takeUpAnswer } from "../../sprint/answers.js";
import { placeOf } from "../../sprint/place.js";
import { readSprint, readState } from "../../sprint/read-sprint.js";
import { runInJob } from "../../sprint/run-sprint.js";
import { acquireLock } from "../../stores/directory/lock.js";
import { namesIn, removeTree } from "../../system/files/tree.js";
import { JOURNAL, PRIVATE_DIRECTORY, PROCESSES, SNAPSHOTS } from "../../system/files/work-dir.js";
import { endRecordedProcesses } from "../../system/process/processes.js";
import { putOnBranch, summaryOf } from "../../workspace/checkout/branch.js";
import { Checkout, newCheckoutPath } from "../../workspace/checkout/checkout.js";
import { environmentFor } from "../../workspace/checkout/environment.js";
import { baseOf, readSource, type Source } from "../../workspace/checkout/source.js";
import { locate } from "../../workspace/git/locate.js";
import { GitWorkspace } from "../../workspace/git-snapshots/git-workspace.js";
import { exportSnapshot, treeOf } from "../../workspace/git-snapshots/snapshot-repository.js";
import { Protection, recordFiles } from "../../workspace/protect/protection.js";
import { describeSecretFiles } from "../../workspace/secret-files.js";
import { takeBaseline, unnamedNotices } from "./baseline.js";
import { Checks, type Tested } from "./checks.js";
import { HiddenFiles } from "./hidden.js";
import { type FixOptions, type FixResult, type FixSettings, fixSchema } from "./options.js";
import {
  defaultWorkDir,
  type Fix,
  type FixRecord,
  messageFor,
  nameOf,
  readRecord,
  stateDirOf,
  wasSentBack,
  writeRecord,
} from "./record.js";
import { criteriaOf } from "./review.js";
import { evaluatorOf, hooksOf, protectionOf, versionOfChecks } from "./roles.js";

const DEFAULT_STALL_AFTER = 2;
const IGNORE_ALL = "*\n";

/**
 * Has a generator change a copy of your repository until the checks pass, and leaves the change on a new branch. Your
 * files, index and branch are never touched. The same call starts and resumes.
 *
 * Expected endings are returned. Misuse, damage and a check that cannot run throw a `HarnessError`.
 */
export async function runFix<Output = string>(options: FixOptions<Output>): Promise<FixResult<Output>> {
  const settings = parseOptions("runFix", fixSchema, options);
  const { dir } = settings;
  const hidden = settings.hidden === undefined ? undefined : new HiddenFiles(dir, settings.hidden);
  const source = await readSource(settings);
  if (!source)
    throw new HarnessError(
      "INVALID_OPTIONS",
      `${dir} is not in a git repository, or git ignores it. Run the fix in a repository, or make one with git init.`,
    );
  const job = jobOf(settings, source, hidden);
  const workDir = settings.workDir ?? (await defaultWorkDir(source, settings, job));

  const stateDir = stateDirOf(workDir);
  const isNew = namesIn(workDir).length === 0;
  mkdirSync(stateDir, { recursive: true, mode: PRIVATE_DIRECTORY });
  // Otherwise the next fix would commit this one's journal as the person's uncommitted edits.
  if (isNew) writeFileSync(join(workDir, ".gitignore"), IGNORE_ALL);
  const lock = acquireLock(stateDir, { beforeTakeOver: settings.takeOver ? () => {} : undefined });
  try {
    for (const owner of [stateDir, workDir]) await endRecordedProcesses(join(owner, PROCESSES));
    const record = readRecord(workDir) ?? (await begin(source, settings, workDir, job));
    if (record.job !== job) throw inUse(workDir, "a fix with another task or other checks");
    const save = async (change: Partial<FixRecord>): Promise<void> => {
      lock.assertHeld();
      await writeRecord(workDir, Object.assign(record, change));
    };
    const worktree = new Checkout(source, record, stateDir);
    const fix = { settings, source, hidden, workDir, stateDir, record, save, worktree };
    await settings.onWorkDir?.(workDir);
    if (source.secrets.length > 0) settings.onNotice?.(describeSecretFiles(source.secrets));
    return (await resultOf(fix, await run(fix))) as FixResult<Output>;
  } finally {
    lock.release();
  }
}

const inUse = (workDir: string, what: string): HarnessError =>
  new HarnessError("INPUT_CHANGED", `${workDir} holds ${what}; use a new workDir.`);

/** A hash of what is asked and how it is checked. It is stored, so a new option is left out unless it is given. */
function jobOf(settings: FixSettings, { prefix }: Source, hidden: HiddenFiles | undefined): string {
  const { objective, criteria, constraints, checks, junit, protect, allow, copy, judge, setup } = settings;
  const checking = [checks, junit, protect, allow, copy, hidden?.fingerprint, !!judge, judge?.fingerprint];
  return fingerprintOf([prefix, objective, criteria, constraints, setup ? [...checking, setup] : checking]);
}

async function begin(source: Source, settings: FixSettings, workDir: string, job: string): Promise<FixRecord> {
  if (existsSync(join(workDir, JOURNAL))) throw inUse(workDir, "a sprint that is not a fix");
  const { tree, isDirty: hasCarriedEdits, installs } = source;
  if (hasCarriedEdits) settings.onNotice?.("Your uncommitted edits are carried in, as a commit of their own.");
  const checkout = { base: await baseOf(source), dir: newCheckoutPath(source.git.dir), installs, isReady: false };
  return writeRecord(workDir, {
    job,
    fingerprint: settings.fingerprint,
    tree,
    hasCarriedEdits,
    ...checkout,
    commits: [],
  });
}

async function resultOf(fix: Fix, result: SprintResult<unknown>): Promise<FixResult<unknown>> {
  const { settings, source, record, worktree } = fix;
  const isTaken = result.status === "passed" || result.status === "accepted";
  const { provedBy = [], stillFailing = [] } = (isTaken && record.proofs?.[record.delivered ?? ""]) || {};
  return {
    ...result,
    top: source.git.dir,
    branch: record.branch,
    base: record.base,
    hasCarriedEdits: record.hasCarriedEdits,
    changes: await summaryOf(source.git, record),
    proved: provedBy.length > 0,
    provedBy,
    stillFailing,
    greenAtStart: settings.checks.filter((_, index) => record.baselines?.[index]?.isGreen),
    leftOut: [...new Set([...source.secrets, ...worktree.setAside.all])],
  };
}

async function hasSameChecks({ settings, workDir, record }: Fix): Promise<boolean> {
  const stored = (await readState(placeOf("runFix", workDir))).last?.version;
  const evaluator = { version: versionOfChecks(settings), evaluate: async () => [] };
  return stored === undefined || stored === versionOf([evaluator], { outputDir: record.dir });
}

async function run(fix: Fix): Promise<SprintResult<unknown>> {
  const { settings, source, workDir, record, worktree, save } = fix;
  const isDelivered = record.ending === "accepted" || (record.ending === "passed" && (await hasSameChecks(fix)));
  if (isDelivered && !(await wasSentBack(workDir))) {
    await cleanUp(fix);
    const { contract: _contract, lastReview: _lastReview, ...stored } = await readSprint(workDir);
    return stored as SprintResult<unknown>;
  }
  await takeUpAnswer(workDir);
  if (record.tree !== source.tree) settings.onNotice?.("This fix goes on from your files as they were when it began.");
  const result = await work(fix).catch(async (error) => {
    if (!existsSync(join(workDir, JOURNAL))) await discard(fix);
    throw error;
  });
  // Keep the worktree, which holds the only copy of an unfinished attempt.
  if (result.status === "paused" && result.reason !== "needs-human") return result;

  // The worktree also stays when a cap cut the first attempt short.
  if (result.bestAttempt === undefined && (await worktree.tree())) return result;

  // An attempt that was cut short still has its ignored files.
  const { names, keptIn } = await worktree.dropIgnored(record.built);
  if (names.length > 0) settings.onNotice?.(`${nameSome(names)} cannot go on the branch, and went to ${keptIn}.`);

  // After a crash from here on, the next call makes the worktree again from the best attempt's snapshot.
  await save({ isReady: false });
  await cleanUp(fix, async () => {
    const tree = await worktree.tree();
    const [message, slug] = [messageFor(settings, result, record.proofs?.[tree ?? ""]), nameOf(settings.objective)];
    if (tree) await putOnBranch(source.git, { tree, message, slug }, fix);
    await save({ ending: result.status, delivered: tree });
  });
  return result;
}

async function work(fix: Fix): Promise<SprintResult<unknown>> {
  const { settings, source, hidden, workDir, record, worktree } = fix;
  const { objective, constraints, limits, retry, onExhausted, signal, onEvent, redact, takeOver } = settings;
  const [rewrite, isRemade] = await Promise.all([environmentFor(source, worktree.dir), prepareWorktree(fix)]);
  const checks = new Checks(settings, source.prefix, hidden, rewrite);
  const parts = { ...fix, checks, isRemade, baselines: record.baselines ?? (await runBaseline(fix, checks)) };
  return runInJob(
    {
      workDir,
      outputDir: worktree.dir,
      contract: { objective, criteria: criteriaOf(settings), constraints },
      generator: settings.generator,
      protect: false,
      evaluator: evaluatorOf(parts),
      limits: { ...limits, stallAfter: limits.stallAfter ?? DEFAULT_STALL_AFTER },
      onEvent: (event) => {
        if (event.type === "sprint-started") adoptSnapshots(workDir);
        return onEvent?.(event);
      },
      ...{ retry, onExhausted, signal, redact, takeOver },
    },
    // A branch holds the tree alone, with no empty directory.
    { hooks: await hooksOf(parts), isWorkInFiles: true, deliveredOf: treeOf },
  );
}

/** The files that the sprint last left in the worktree. It throws if there is no sprint yet. */
async function lastSnapshot(workDir: string): Promise<string | undefined> {
  const state = await readState(placeOf("runFix", workDir));
  const snapshot = (bestAttempt(state) ?? state.last)?.snapshot;
  return snapshot === EMPTY_SNAPSHOT ? undefined : snapshot;
}

const earlySnapshots = (workDir: string): string => join(stateDirOf(workDir), "snapshots");

/** The sprint's first snapshot reads every file. One that is taken while the packages are copied saves it that time. */
async function prepareSnapshots({ workDir, worktree: { dir, installs } }: Fix): Promise<void> {
  if (installs.length === 0) return;
  await removeTree(earlySnapshots(workDir));
  await new GitWorkspace({ dir, location: await locate(dir), storeDir: earlySnapshots(workDir) }).snapshot();
}

/** Called once the journal exists, since a sprint refuses a directory that holds snapshots and no journal. */
function adoptSnapshots(workDir: string): void {
  const [from, to] = [earlySnapshots(workDir), join(workDir, SNAPSHOTS)];
  if (existsSync(from) && !existsSync(to)) renameSync(from, to);
}

/** Resolves to true if it had to be made again from a snapshot. */
async function prepareWorktree(fix: Fix): Promise<boolean> {
  const { workDir, record, worktree, save } = fix;
  if (record.isReady && existsSync(worktree.dir)) {
    await worktree.repair();
    // The checks were stopped before they had finished.
    if (!record.baselines) await worktree.reset();
    return false;
  }
  if (record.isReady) await save({ isReady: false });
  if (record.hasCarriedEdits) await worktree.holdBase();
  const snapshot = await lastSnapshot(workDir).catch(() => undefined);
  await worktree.create(async () => {
    if (snapshot) await exportSnapshot(join(workDir, SNAPSHOTS), snapshot, worktree.dir);
    else await recordFiles(worktree.dir, protectionOf(fix)).then(() => prepareSnapshots(fix));
  });
  await Protection.forget(protectionOf(fix).recordDir, "packages");
  await save({ isReady: true, ending: undefined });
  return snapshot !== undefined;
}

/** Resolves to an empty list if it is aborted, and the sprint then pauses before its first step. */
async function runBaseline({ settings, source, stateDir, worktree, save }: Fix, checks: Checks): Promise<Tested[]> {
  const { onNotice, signal = new AbortController().signal } = settings;
  const [evidenceDir, processDir] = [join(stateDir, "start"), join(stateDir, PROCESSES)];
  onNotice?.("Running the checks before any change.");
  const found = await worktree
    .withBuildsOf("checks", () =>
      takeBaseline(source, checks, { outputDir: worktree.dir, evidenceDir, processDir, signal }),
    )
    .catch((error) => (signal.aborted ? undefined : Promise.reject(error)));
  await removeTree(evidenceDir);
  if (!found) return [];
  const { untracked: checkOutput, ignored } = await worktree.reset();
  const redact = redactor(secretScrubber(), settings.redact);
  const baselines = found.map((one) => ({ ...one, evidence: redact(one.evidence) }));
  await save({ baselines, checkOutput, built: settings.setup ? [...ignored, ...checkOutput] : undefined });
  await worktree.ignore(checkOutput);
  const needsTest = settings.proof && baselines.every(({ isGreen }) => isGreen);
  const needed = needsTest ? " The fix must add a test that fails without it." : "";
  for (const [index, line] of settings.checks.entries()) {
    if (baselines[index]?.isGreen) onNotice?.(`${line} already passes, so it proves only that nothing broke.${needed}`);
  }
  for (const notice of unnamedNotices(settings.checks, baselines)) onNotice?.(notice);
  return baselines;
}

async function cleanUp({ record, worktree }: Fix, lastly?: () => Promise<void>): Promise<void> {
  await worktree.remove(lastly);
  if (record.hasCarriedEdits) await worktree.releaseBase();
}

/** Removes a fix that was refused before it began, so that the next call starts from the files as they then are. */
async function discard(fix: Fix): Promise<void> {
  await cleanUp(fix);
  await removeTree(fix.stateDir);
  // The work directory stays if it holds files of the caller's.
  const isOurs = (name: string) =>
    name === ".gitignore" && readFileSync(join(fix.workDir, name), "utf8") === IGNORE_ALL;
  if (namesIn(fix.workDir).every(isOurs)) await removeTree(fix.workDir);
}
