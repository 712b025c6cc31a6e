import { isDeepStrictEqual } from "node:util";
import type { Ending } from "../journal/events.js";
import type { Session } from "../journal/journal.js";
import type { SprintState } from "../journal/state.js";
import { redactor, secretScrubber } from "../secrets.js";
import { settleContract } from "./contract-step.js";
import { generate, takeGuidance } from "./generation-step.js";
import { nextStep, type Policy } from "./next-step.js";
import { review } from "./review-step.js";
import { type Disk, type LoopSettings, type Run, SnapshotAbandoned } from "./run.js";

const STEPS = { contract: settleContract, generation: generate, review };
const ABORTED: Ending = { status: "paused", reason: "aborted" };

/** Takes one step after another, from wherever the journal stands, until the sprint has an ending. */
export async function runLoop(settings: LoopSettings, session: Session, disk: Disk): Promise<void> {
  const scrub = secretScrubber();
  const run: Run = { ...disk, settings, session, scrub, redact: redactor(scrub, settings.redact) };
  session.startClock();
  const { limits, outputDir, generator } = settings;
  const isKnown = isDeepStrictEqual(generator?.outputShape?.json, session.state.outputSchema);
  session.append({
    type: "run-started",
    limits,
    outputDir,
    ...(!isKnown && { outputSchema: generator?.outputShape?.json }),
  });

  let ending: Ending | undefined;
  const stopWatchingSignal = run.files.abortSnapshotsOn(settings.signal);
  try {
    while (!ending) {
      const next = nextStep(session.state, settings);
      if (typeof next !== "string") ending = next;
      else if (settings.signal?.aborted) ending = ABORTED;
      else ending = await STEPS[next](run);
    }
    session.stopClock();
    await run.files.prepareEnding(ending);
  } catch (error) {
    if (!(error instanceof SnapshotAbandoned)) throw error;
    ending = ABORTED;
  } finally {
    stopWatchingSignal();
  }
  run.evidence?.removeIfEmpty();
  // A note that came too late for any attempt is still journalled.
  await takeGuidance(session);
  await session.commit({ type: "sprint-ended", ...ending });
}

/** The last call's ending, if this one would only arrive at it again. */
export function storedEnding(state: SprintState, policy: Policy): Ending | undefined {
  const { ending } = state;
  if (!ending || (ending.status === "paused" && ending.reason !== "needs-human")) return undefined;
  const next = nextStep(state, policy);
  const isSame = typeof next !== "string" && next.status === ending.status && next.reason === ending.reason;
  return isSame ? ending : undefined;
}
