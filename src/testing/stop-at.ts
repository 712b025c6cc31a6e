import { rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { HarnessError } from "../core/errors.js";
import type { SprintEvent } from "../core/journal/events.js";
import { abortSignal, aFunction, parseOptions } from "../core/validate.js";
import type { SprintOptions } from "../sprint/options.js";
import { readSprint, type SprintRecord } from "../sprint/read-sprint.js";
import { runSprint } from "../sprint/run-sprint.js";
import { LOCK } from "../stores/directory/lock.js";

/** The events that `runSprint` itself writes. */
type RunEventType = Exclude<SprintEvent["type"], "attempt-chosen" | `answer${string}` | "purged">;

/** The first event of this type, or the first for which the function returns true. */
type EventChoice = RunEventType | ((event: SprintEvent) => boolean);

// A record, so that the compiler notices a type that is missing.
const TYPES = Object.keys({
  "sprint-started": true,
  "format-raised": true,
  guided: true,
  "run-started": true,
  "taken-over": true,
  "contract-message": true,
  "contract-set": true,
  "generation-started": true,
  checkpoint: true,
  "context-reset": true,
  note: true,
  usage: true,
  "generation-held": true,
  "generation-finished": true,
  "review-started": true,
  "review-incomplete": true,
  "review-finished": true,
  "review-withdrawn": true,
  "step-failed": true,
  "step-interrupted": true,
  "files-parked": true,
  "files-set-aside": true,
  "sprint-ended": true,
} satisfies Record<RunEventType, true>);
const choiceSchema = z.union([z.enum(TYPES), aFunction<(event: SprintEvent) => boolean>()], {
  error: `use a function, or one of ${TYPES.join(", ")}`,
});
// This checks the two options that are wrapped here, and runSprint checks the rest.
const wrappedSchema = z.looseObject({ signal: abortSignal.optional(), onEvent: aFunction().optional() });

function matcherFor(functionName: string, choice: EventChoice): (event: SprintEvent) => boolean {
  const valid = parseOptions(functionName, choiceSchema, choice, "event");
  return typeof valid === "function" ? valid : ({ type }) => type === valid;
}

/**
 * Options that abort a sprint at an event, as Ctrl-C would: `runSprint({ ...options, ...stopAt("checkpoint") })`.
 * A step that is under way may still finish. `signal.aborted` tells whether the event came.
 */
export function stopAt(event: EventChoice): { signal: AbortSignal; onEvent: (event: SprintEvent) => void } {
  const matches = matcherFor("stopAt", event);
  const controller = new AbortController();
  return {
    signal: controller.signal,
    onEvent: (written) => {
      if (matches(written)) controller.abort(new Error(`Stopped at ${written.type}.`));
    },
  };
}

/**
 * Runs a sprint and cuts it off at an event, as a kill would: that event is the last in the journal, and nothing is
 * tidied. Resolves to what `readSprint` then says. Rejects if the sprint ends without the event.
 */
export async function crashAt<Output>(
  event: EventChoice,
  options: SprintOptions<Output>,
): Promise<SprintRecord<Output>> {
  const matches = matcherFor("crashAt", event);
  parseOptions("crashAt", wrappedSchema, options);
  const crash = new AbortController();
  try {
    const { status } = await runSprint({
      ...options,
      signal: options.signal ? AbortSignal.any([options.signal, crash.signal]) : crash.signal,
      onEvent: (written) => {
        if (matches(written)) {
          // An owner that has lost its lock writes nothing more.
          rmSync(join(options.workDir, LOCK), { recursive: true });
          crash.abort(new Error(`Crashed at ${written.type}.`));
        }
        return options.onEvent?.(written);
      },
    });
    if (!crash.signal.aborted) throw new Error(`crashAt: the sprint ended as ${status} without the chosen event.`);
  } catch (error) {
    if (!(crash.signal.aborted && error instanceof HarnessError && error.code === "WORKDIR_LOCKED")) throw error;
  }
  return readSprint(options.workDir);
}
