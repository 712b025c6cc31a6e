import * as z from "zod";
import type { SprintEvent } from "../../core/journal/events.js";
import { implementing, parseOptions } from "../../core/validate.js";
import type { ProjectEvent, ProjectRecord } from "../../project/index.js";
import type { SprintRecord } from "../../sprint/read-sprint.js";
import { ProjectTracker } from "./project-tracker.js";
import { type ProgressStream, Screen } from "./screen.js";
import { Tracker } from "./tracker.js";

/** The options of `progress`. */
export interface ProgressOptions {
  /** Default: `process.stderr`. */
  stream?: ProgressStream;
  /** Redraw one line with the attempt, criteria passing, spend and time. Default: true on a terminal. */
  live?: boolean;
  /** What `readSprint` or `readProject` gave before a resume, so that earlier spend counts. Default: none. */
  from?: SprintRecord | ProjectRecord;
}

/** An `onEvent` listener, for `runSprint` or `runProject`. */
export interface ProgressListener {
  (event: SprintEvent | ProjectEvent): void;
  /** Takes the live line away. An ending does this itself; call it if the run throws. */
  close: () => void;
}

const optionsSchema = z.strictObject({
  stream: implementing<ProgressStream>("write").optional(),
  live: z.boolean({ error: "use true or false" }).optional(),
  from: z
    .custom<SprintRecord | ProjectRecord>((value) => typeof (value as SprintRecord)?.usage?.costUsd === "number", {
      error: "use what readSprint or readProject gives",
    })
    .optional(),
});

/** Shows a run as it goes: live on a terminal, and as plain lines in a pipe. Pass it as `onEvent`. */
export function progress(options: ProgressOptions = {}): ProgressListener {
  const { stream = process.stderr, live, from } = parseOptions("progress", optionsSchema, options);
  const screen = new Screen(stream, live);
  let tracker = new Tracker(from && "attempts" in from ? from : undefined);
  const project = new ProjectTracker(from?.usage);

  function listen(event: SprintEvent | ProjectEvent): void {
    if (!("seq" in event)) {
      if (event.type === "project-ended") screen.hide();
      screen.print(project.linesFor(event, screen.isLive));
      if (event.type === "sprint-started") screen.show(() => project.status());
      return;
    }
    if (event.type === "sprint-started") tracker = new Tracker();
    const lines = tracker.linesFor(event, screen.isLive);
    if (event.type === "sprint-ended") screen.hide();
    screen.print(lines);
    if (event.type === "run-started") screen.show(() => tracker.status());
  }

  return Object.assign(listen, { close: () => screen.hide() });
}
