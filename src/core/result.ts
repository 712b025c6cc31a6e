import { join } from "node:path";
import { outputDirOf } from "../stores/directory/layout.js";
import type { HandoffState } from "./handoff.js";
import type { Ending, SetAsideReason } from "./journal/events.js";
import { bestAttempt, type SprintState } from "./journal/state.js";
import { copyData } from "./json.js";
import type { Review } from "./roles.js";
import type { UsageTotal } from "./usage.js";

/** The best attempt: most required passes, then scores, then optional passes, then the earliest. */
interface Best<Output> {
  output: Output;
  review: Review;
  bestAttempt: number;
}

/** Files that the harness saved before it, or a generator, could write over them. They may be a person's. */
export interface KeptFiles {
  reason: SetAsideReason;
  /** The directory that holds them, under their own paths. Missing with a `workspace` that has no `revert`. */
  path?: string;
  /** The first hundred, relative to `outputDir`. A directory stands for all that was in it. */
  files?: string[];
  /** The snapshot that holds them, where there is no `path`. */
  snapshot?: string;
}

/** What is known of a sprint, however it stands. The best attempt is missing until one has been reviewed. */
export interface SprintProgress<Output> extends Partial<Best<Output>> {
  /** How many generations have finished. */
  attempts: number;
  handoff: HandoffState;
  /** Over all calls. */
  usage: UsageTotal;
  workDir: string;
  outputDir: string;
  /** The snapshot of your `outputDir` from before the first generation, for `readSnapshot`. */
  baseline?: string;
  /** Oldest first. Missing if nothing was set aside. */
  kept?: KeptFiles[];
}

/** How a sprint ended. Narrow it on `status`: `passed` and `accepted` always have an `output`. */
export type SprintResult<Output> = SprintProgress<Output> &
  (
    | (Extract<Ending, { status: "passed" }> & Best<Output>)
    | (Extract<Ending, { status: "accepted" }> & Best<Output>)
    | Extract<Ending, { status: "failed" | "paused" }>
  );

export function progressOf<Output>(workDir: string, state: SprintState): SprintProgress<Output> {
  const best = bestAttempt(state);
  const kept = state.kept.map(
    ({ reason, snapshot, path, files }): KeptFiles =>
      path === undefined ? { reason, snapshot } : { reason, path: join(workDir, path), ...(files && { files }) },
  );
  return copyData({
    ...(best && { output: best.output as Output, review: best.review, bestAttempt: best.number }),
    attempts: state.attempts,
    handoff: state.handoff,
    usage: state.usage,
    workDir,
    outputDir: outputDirOf(workDir, state),
    ...(state.baseline !== undefined && { baseline: state.baseline }),
    ...(kept.length > 0 && { kept }),
  });
}

export function resultOf<Output>(workDir: string, state: SprintState): SprintResult<Output> {
  return { ...copyData(state.ending), ...progressOf(workDir, state) } as SprintResult<Output>;
}
