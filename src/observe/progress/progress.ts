import { z } from "zod";
import type { SprintEvent } from "../../core/journal/events.js";
import type { SprintRecord } from "../../core/read-sprint.js";
import { implementing, parseOptions } from "../../core/validate.js";
import { type ProgressStream, Screen } from "./screen.js";
import { Tracker } from "./tracker.js";

export interface ProgressOptions {
  /** Default: `process.stderr`. */
  stream?: ProgressStream;
  /** Redraw one line with the attempt, criteria passing, spend and time. Default: true on a terminal. */
  live?: boolean;
  /** What `readSprint` gave before a resume, so that earlier spend counts. Default: spend since resuming. */
  from?: SprintRecord;
}

/** An `onEvent` listener. */
export interface ProgressListener {
  (event: SprintEvent): void;
  /** Takes the live line away. A sprint's ending does this itself; call it if `runSprint` throws. */
  close: () => void;
}

const optionsSchema = z.strictObject({
  stream: implementing<ProgressStream>("write").optional(),
  live: z.boolean({ error: "use true or false" }).optional(),
  from: z
    .custom<SprintRecord>((value) => typeof (value as SprintRecord)?.usage?.costUsd === "number", {
      error: "use what readSprint gives",
    })
    .optional(),
});

/** Shows a run as it goes: live on a terminal, and as plain lines in a pipe. Pass it as `onEvent`. */
export function progress(options: ProgressOptions = {}): ProgressListener {
  const { stream = process.stderr, live, from } = parseOptions("progress", optionsSchema, options);
  const screen = new Screen(stream, live);
  let tracker = new Tracker(from);

  function listen(event: SprintEvent): void {
    if (event.type === "sprint-started") tracker = new Tracker();
    const lines = tracker.linesFor(event, screen.isLive);
    if (event.type === "sprint-ended") screen.hide();
    screen.print(lines);
    if (event.type === "run-started") screen.show(() => tracker.status());
  }

  return Object.assign(listen, { close: () => screen.hide() });
}
