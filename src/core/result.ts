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
export interface Progress<Output> extends Partial<Best<Output>> {
  /** The person whose version the best attempt is. If they accepted it, `review` is of the version before their edit. */
  editedBy?: string;
  /** The protected paths that were changed and put back, up to 100 for each attempt. Missing if there were none. */
  restored?: string[];
  /** How many generations have finished. A person's `edit` counts as one. */
  attempts: number;
  handoff: HandoffState;
  /** Over all calls. */
  usage: UsageTotal;
}

/** Where the files of a sprint in a work directory are. */
export interface SprintPaths {
  workDir: string;
  outputDir: string;
  /** The snapshot of your `outputDir` from before the first generation, for `readSnapshot`. */
  baseline?: string;
  /** Oldest first. Missing if nothing was set aside. */
  kept?: KeptFiles[];
  /** The work directory of a later sprint that has changed your `outputDir`. A pass is then of the files before that. */
  filesChangedBy?: string;
}

export interface SprintProgress<Output> extends Progress<Output>, SprintPaths {}

type Ended<Output> =
  | (Extract<Ending, { status: "passed" }> & Best<Output>)
  | (Extract<Ending, { status: "accepted" }> & Best<Output>)
  | Extract<Ending, { status: "failed" | "paused" }>;

/** How a sprint ended. Narrow it on `status`: `passed` and `accepted` always have an `output`. */
export type SprintResult<Output> = SprintProgress<Output> & Ended<Output>;

/** The same for a sprint in a store, which has an `id` and no directories. */
export type StoredSprintResult<Output> = Progress<Output> & { id: string } & Ended<Output>;

export function progressOf<Output>(state: SprintState): Progress<Output> {
  const best = bestAttempt(state);
  return copyData({
    ...(best && { output: best.output as Output, review: best.review, bestAttempt: best.number }),
    ...(best?.editedBy !== undefined && { editedBy: best.editedBy }),
    ...(state.restored && { restored: state.restored }),
    attempts: state.attempts,
    handoff: state.handoff,
    usage: state.usage,
  });
}
