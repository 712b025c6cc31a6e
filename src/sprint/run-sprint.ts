import { join } from "node:path";
import { HarnessError } from "../core/errors.js";
import { type Ending, GIT_FORMAT_VERSION } from "../core/journal/events.js";
import type { SprintState } from "../core/journal/state.js";
import { settleContract } from "../core/loop/contract-step.js";
import { generate } from "../core/loop/generation-step.js";
import { assertSameSprint, identityOf } from "../core/loop/identity.js";
import { nextStep } from "../core/loop/next-step.js";
import { review } from "../core/loop/review-step.js";
import type { Run } from "../core/loop/run.js";
import { resultOf, type SprintResult } from "../core/result.js";
import { redactor, secretScrubber } from "../core/secrets.js";
import { assertCovered } from "../core/verdict.js";
import { endRecordedProcesses } from "../process/processes.js";
import { Evidence } from "../stores/directory/evidence.js";
import { ownOutputDir, PROCESSES } from "../stores/directory/layout.js";
import { Session } from "../stores/directory/session.js";
import { chooseWorkspace, repositoryOf } from "../workspace/choose-workspace.js";
import { OutputFiles, SnapshotAbandoned } from "../workspace/output-files.js";
import { asOwnerOf } from "../workspace/output-owner.js";
import { type Settings, type SprintOptions, settingsFrom } from "./options.js";

const STEPS = { contract: settleContract, generation: generate, review };
const ABORTED: Ending = { status: "paused", reason: "aborted" };

/**
 * Generates, reviews and fixes until every required criterion passes or a limit is reached. The same call starts,
 * resumes and retries: on a finished `workDir` it returns the stored result and calls nothing.
 *
 * Expected endings are returned. Misuse and damage throw a `HarnessError`.
 */
export async function runSprint<Output>(options: SprintOptions<Output>): Promise<SprintResult<Output>> {
  const settings = settingsFrom(options);
  const { workDir, onEvent, takeOver } = settings;
  const identity = identityOf(settings);
  const admit = (state: SprintState): void => {
    assertSameSprint(workDir, state, identity);
    if (state.contract) assertCovered("runSprint", settings.evaluator, state.contract.criteria);
    if (state.purged) {
      throw new HarnessError("SPRINT_PURGED", `${workDir} is finished and was purged; readSprint gives its status.`);
    }
  };

  const repository = await repositoryOf(settings);
  const formatVersion = repository && GIT_FORMAT_VERSION;
  const session = await Session.open(workDir, { identity, formatVersion, admit, onEvent, takeOver });
  try {
    const workspace = await chooseWorkspace(settings, session, repository);
    const outputDir = settings.outputDir ?? ownOutputDir(workDir, session.state.takeovers);
    const run = runFor(settings, session, new OutputFiles(session, outputDir, workspace));
    await endRecordedProcesses(run.processDir);
    const stored = storedEnding(run);
    if (stored) {
      // A caller's own directory may hold a later sprint's work by now.
      if (!settings.outputDir && !settings.workspace) await run.files.recheck(stored);
    } else if (settings.outputDir && !settings.workspace) await asOwnerOf(outputDir, workDir, () => work(run));
    else await work(run);
    return resultOf<Output>(workDir, session.state);
  } finally {
    await session.close();
  }
}

async function work(run: Run): Promise<void> {
  const { session, settings, files } = run;
  session.startClock();
  session.append({ type: "run-started", limits: settings.limits, outputDir: settings.outputDir });

  let ending: Ending | undefined;
  const stopObeying = files.obey(settings.signal);
  try {
    while (!ending) {
      const next = nextStep(session.state, settings);
      if (typeof next !== "string") ending = next;
      else if (settings.signal?.aborted) ending = ABORTED;
      else ending = await STEPS[next](run);
    }
    session.stopClock();
    await files.prepareEnding(ending);
  } catch (error) {
    if (!(error instanceof SnapshotAbandoned)) throw error;
    ending = ABORTED;
  } finally {
    stopObeying();
  }
  run.evidence.tidy();
  await session.commit({ type: "sprint-ended", ...ending });
}

/** The last call's ending, if this one would only arrive at it again. */
function storedEnding({ session: { state }, settings }: Run): Ending | undefined {
  const { ending } = state;
  if (!ending || (ending.status === "paused" && ending.reason !== "needs-human")) return undefined;
  const next = nextStep(state, settings);
  return typeof next !== "string" && next.status === ending.status && next.reason === ending.reason
    ? ending
    : undefined;
}

function runFor(settings: Settings, session: Session, files: OutputFiles): Run {
  const scrub = secretScrubber();
  return {
    settings,
    session,
    files,
    evidence: new Evidence(settings.workDir),
    processDir: join(settings.workDir, PROCESSES),
    scrub,
    redact: redactor(scrub, settings.redact),
  };
}
