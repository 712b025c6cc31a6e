import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { HarnessError } from "../../core/errors.js";
import { fingerprintOf, versionOf } from "../../core/fingerprint.js";
import type { SprintResult } from "../../core/result.js";
import type { Task } from "../../core/roles.js";
import { redactor, secretScrubber } from "../../core/secrets.js";
import { nameSome } from "../../core/text.js";
import { takeUpAnswer } from "../../sprint/answers.js";
import { placeOf } from "../../sprint/place.js";
import { readEvents, readSprint, readState } from "../../sprint/read-sprint.js";
import { runInJob } from "../../sprint/run-sprint.js";
import { acquireLock } from "../../stores/directory/lock.js";
import { type Overlay, withOverlay } from "../../system/files/entry.js";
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
import { Protection, type ProtectionOptions, recordFiles } from "../../workspace/protect/protection.js";
import { Guard } from "../../workspace/protect/roles.js";
import { describeSecretFiles } from "../../workspace/secret-files.js";
import { takeBaseline, unnamedNotices } from "./baseline.js";
import { Checks, type Tested } from "./checks.js";
import { HiddenFiles } from "./hidden.js";
import { type FixOptions, type FixResult, type FixSettings, fixSettingsFrom } from "./options.js";
import { hasRegressed } from "./proof/old-tests.js";
import { isPassed } from "./proof/pairs.js";
import {
  defaultWorkDir,
  type FixRecord,
  messageFor,
  nameOf,
  readRecord,
  stateDirOf,
  wasSentBack,
  writeRecord,
} from "./record.js";
import { ReviewPlan } from "./review.js";
import { evaluatorOf, hooksOf, versionOfChecks } from "./roles.js";

const DEFAULT_STALL_AFTER = 2;
const IGNORE_ALL = "*\n";

/** What the steps of one call share. */
interface Fix {
  settings: FixSettings;
  source: Source;
  hidden: HiddenFiles | undefined;
  workDir: string;
  record: FixRecord;
  save: (change: Partial<FixRecord>) => Promise<void>;
  worktree: Checkout;
}

/**
 * Has a generator change a copy of your repository until the checks pass, and leaves the change on a new branch. Your
 * files, index and branch are never touched. The same call starts and resumes.
 *
 * Expected endings are returned. Misuse, damage and a check that cannot run throw a `HarnessError`.
 */
export async function runFix<Output = string>(options: FixOptions<Output>): Promise<FixResult<Output>> {
  const settings = fixSettingsFrom(options);
  const { dir, objective, criteria, constraints, checks, junit, protect, allow, copy } = settings;
  const hidden = settings.hidden === undefined ? undefined : new HiddenFiles(dir, settings.hidden);
  const source = await readSource(settings);
  if (!source)
    throw new HarnessError(
      "INVALID_OPTIONS",
      `${dir} is not in a git repository, or git ignores it. Run the fix in a repository, or make one with git init.`,
    );
  const checking = [
    checks,
    junit,
    protect,
    allow,
    copy,
    hidden?.fingerprint,
    !!settings.judge,
    settings.judge?.fingerprint,
    ...(settings.setup === undefined ? [] : [settings.setup]),
  ];
  const job = fingerprintOf([source.prefix, objective, criteria, constraints, checking]);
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
    if (record.job !== job) {
      throw new HarnessError(
        "INPUT_CHANGED",
        `${workDir} holds a fix with another task or other checks; use a new workDir.`,
      );
    }
    const save = async (change: Partial<FixRecord>): Promise<void> => {
      lock.assertHeld();
      await writeRecord(workDir, Object.assign(record, change));
    };
    const fix = { settings, source, hidden, workDir, record, save, worktree: new Checkout(source, record, stateDir) };
    await settings.onWorkDir?.(workDir);
    if (source.secrets.length > 0) settings.onNotice?.(describeSecretFiles(source.secrets));
    const result = (await run(fix)) as SprintResult<Output>;
    const { branch, base, hasCarriedEdits, baselines = [] } = record;
    const isTaken = result.status === "passed" || result.status === "accepted";
    const { provedBy = [], stillFailing = [] } = (isTaken && record.proofs?.[record.delivered ?? ""]) || {};
    const greenAtStart = checks.filter((_, index) => baselines[index]?.isGreen);
    return {
      ...result,
      top: source.git.dir,
      branch,
      base,
      hasCarriedEdits,
      changes: await summaryOf(source.git, record),
      proved: provedBy.length > 0,
      provedBy,
      stillFailing,
      greenAtStart,
      leftOut: [...new Set([...source.secrets, ...fix.worktree.setAside.all])],
    };
  } finally {
    lock.release();
  }
}

async function begin(
  source: Source,
  { fingerprint, onNotice }: FixSettings,
  workDir: string,
  job: string,
): Promise<FixRecord> {
  if (existsSync(join(workDir, JOURNAL))) {
    throw new HarnessError("INPUT_CHANGED", `${workDir} holds a sprint that is not a fix; use a new workDir.`);
  }
  const { tree, isDirty, installs } = source;
  if (isDirty) onNotice?.("Your uncommitted edits are carried in, as a commit of their own.");
  const [base, dir] = [await baseOf(source), newCheckoutPath(source.git.dir)];
  return writeRecord(workDir, {
    job,
    fingerprint,
    tree,
    base,
    hasCarriedEdits: isDirty,
    installs,
    dir,
    isReady: false,
    commits: [],
  });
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
  let keptIn = "";
  const moved = await worktree.dropIgnored(
    () => (keptIn ||= mkdtempSync(join(stateDirOf(workDir), "ignored-"))),
    record.built,
  );
  if (moved.length > 0) settings.onNotice?.(`${nameSome(moved)} cannot go on the branch, and went to ${keptIn}.`);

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

function protectionOf({ settings, source, workDir, record }: Fix): ProtectionOptions {
  const { protect: paths, allow, checks: commands } = settings;
  return {
    scope: { paths, allow, commands, defaults: true, cwd: source.prefix, isStrict: true },
    recordDir: join(stateDirOf(workDir), "protected"),
    copiedFrom: { dir: source.git.dir, installs: record.installs },
  };
}

async function work(fix: Fix): Promise<SprintResult<unknown>> {
  const { settings, source, hidden, workDir, record, worktree } = fix;
  const { objective, constraints, limits, retry, onExhausted, signal, onEvent, redact, takeOver } = settings;
  const { prefix } = source;
  const [rewrite, isRemade] = await Promise.all([environmentFor(source, worktree.dir), prepareWorktree(fix)]);
  const checks = new Checks(settings, prefix, hidden, rewrite);
  const baselines = record.baselines ?? (await runBaseline(fix, checks));

  const breaks = async (originals: Overlay, task: Task<unknown>): Promise<boolean> => {
    if (!baselines.some(({ isGreen, results }) => isGreen || results.some(isPassed))) return false;
    const place = { ...task, evidenceDir: join(stateDirOf(workDir), "logs") };
    const runs = await withOverlay(worktree.dir, originals, () => checks.run(place, baselines));
    return runs.some((run, index) => hasRegressed(baselines[index] as Tested, run));
  };
  const guard = new Guard({ ...protectionOf(fix), reviewsTests: { breaks } });
  // The record is opened before the sprint, so that one which is damaged or too new is refused with nothing changed.
  await guard.open(worktree.dir, false);
  const plan = new ReviewPlan(settings, () => worktree.setAside.last);
  const keepDir = stateDirOf(workDir);
  const parts = { ...fix, guard, checks, plan, baselines, rewrite, keepDir, isRemade };
  return runInJob(
    {
      workDir,
      outputDir: worktree.dir,
      contract: { objective, criteria: plan.criteria, constraints },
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
    { hooks: hooksOf(parts), isWorkInFiles: true, deliveredOf: treeOf },
  );
}

/** The files that the sprint last left in the worktree. */
async function lastSnapshot(workDir: string): Promise<string | undefined> {
  if (!existsSync(join(workDir, JOURNAL))) return undefined;
  const snapshots = new Map<number | undefined, string>();
  for await (const event of readEvents(workDir)) {
    if (event.type === "generation-finished") snapshots.set(event.attempt, event.snapshot);
  }
  const { bestAttempt, attempts } = await readSprint(workDir);
  return snapshots.get(bestAttempt ?? attempts);
}

const earlySnapshots = (workDir: string): string => join(stateDirOf(workDir), "snapshots");

/** The sprint's first snapshot reads every file. One that is taken while the packages are copied saves it that time. */
async function prepareSnapshots({ workDir, worktree: { dir } }: Fix): Promise<void> {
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
async function runBaseline({ settings, source, workDir, worktree, save }: Fix, checks: Checks): Promise<Tested[]> {
  const { onNotice, signal = new AbortController().signal } = settings;
  const stateDir = stateDirOf(workDir);
  const place = {
    outputDir: worktree.dir,
    evidenceDir: join(stateDir, "start"),
    processDir: join(stateDir, PROCESSES),
    signal,
  };
  onNotice?.("Running the checks before any change.");
  const found = await worktree
    .withBuildsOf("checks", () => takeBaseline({ source, settings, checks }, place))
    .catch((error) => (signal.aborted ? undefined : Promise.reject(error)));
  await removeTree(place.evidenceDir);
  if (!found) return [];
  const { untracked: checkOutput, ignored } = await worktree.reset();
  const redact = redactor(secretScrubber(), settings.redact);
  const baselines = found.map((one) => ({ ...one, evidence: redact(one.evidence) }));
  await save({ baselines, checkOutput, built: settings.setup ? [...ignored, ...checkOutput] : undefined });
  await worktree.ignore(checkOutput);
  const needed =
    settings.proof && baselines.every(({ isGreen }) => isGreen)
      ? " The fix must add a test that fails without it."
      : "";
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
  await removeTree(stateDirOf(fix.workDir));
  // The work directory stays if it holds files of the caller's.
  const isOurs = (name: string) =>
    name === ".gitignore" && readFileSync(join(fix.workDir, name), "utf8") === IGNORE_ALL;
  if (namesIn(fix.workDir).every(isOurs)) await removeTree(fix.workDir);
}
