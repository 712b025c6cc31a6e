import * as z from "zod";
import type { SprintEvent } from "../../core/journal/events.js";
import { plural } from "../../core/text.js";
import { addUsage, NO_USAGE, type UsageTotal } from "../../core/usage.js";
import { parseOptions } from "../../core/validate.js";
import type { ProjectEvent, ProjectRecord, ProjectSprint } from "../../jobs/project/types.js";
import type { SprintRecord } from "../../sprint/read-sprint.js";
import { duration, oneLine, spend } from "../words.js";
import { type Line, Screen, type ScreenOptions, screenOptions, toneOfEnding } from "./screen.js";
import { Tracker } from "./tracker.js";

/** The options of `progress`. */
export interface ProgressOptions extends ScreenOptions {
  /** What `readSprint` or `readProject` gave before a resume, so that earlier spend counts. Default: none. */
  from?: SprintRecord | ProjectRecord;
}

/** An `onEvent` listener, for `runSprint` or `runProject`. */
export interface ProgressListener {
  (event: SprintEvent | ProjectEvent): void;
  /** Takes the live line away. An ending does this itself; call it if the run throws. */
  close: () => void;
}

const isCheck = ({ kind }: Pick<ProjectSprint, "kind">): boolean => kind !== "feature" && kind !== "repair";
const nameOf = ({ kind, featureId }: ProjectSprint): string =>
  `${kind === "repair" ? "Repair of feature" : "Feature"} ${oneLine(featureId ?? "", 40)}`;

/** Follows a project's events, and says what they mean. */
class ProjectTracker {
  #tracker = new Tracker();
  #features = "";
  #check: string | undefined;
  #usage: UsageTotal;
  readonly #spentWhen: string;

  constructor(earlier: UsageTotal | undefined) {
    this.#usage = earlier ?? NO_USAGE;
    this.#spentWhen = earlier ? "in all" : "this run";
  }

  status(): string {
    return `${this.#features}, ${spend(this.#usage)} ${this.#spentWhen} · ${this.#check ?? this.#tracker.status()}`;
  }

  linesFor(event: ProjectEvent, isLive: boolean): Line[] {
    if ("passing" in event) this.#features = `${event.passing}/${event.total} features`;
    switch (event.type) {
      case "features-planned":
        return [{ text: `Planned ${plural(event.count, "feature")}${event.done ? "" : " so far"}` }];
      case "sprint-started": {
        const { sprint } = event;
        this.#tracker = new Tracker(sprint);
        this.#check = isCheck(sprint) ? oneLine(sprint.title, 60) : undefined;
        if (!this.#check) return [{ text: `${nameOf(sprint)}: ${oneLine(sprint.title, 100)}` }];
        return isLive ? [] : [{ text: this.#check }];
      }
      case "sprint-event": {
        const { type } = event.event;
        if (event.event.type === "usage") this.#usage = addUsage(this.#usage, event.event.usage);
        // The project's own events say how a sprint began and ended.
        if (type === "contract-set" || type === "sprint-ended" || (isCheck(event) && type !== "step-failed")) return [];
        return this.#tracker.linesFor(event.event, isLive).map((line) => ({ ...line, text: `  ${line.text}` }));
      }
      case "sprint-ended": {
        const { status, usage, activeMs, broken = [] } = event.sprint;
        if (broken.length > 0) return [{ text: `No longer passing: ${oneLine(broken.join(", "))}`, tone: "bad" }];
        if (isCheck(event.sprint)) return [];
        const text = `${nameOf(event.sprint)} ${status} · ${this.#features} passing · ${spend(usage)} · ${duration(activeMs)}`;
        return [{ text, tone: toneOfEnding(status) }];
      }
      case "tampering-undone":
      case "work-kept":
      case "init-failed":
      case "contract-kept":
        return [{ text: oneLine(event.message, 500), tone: "warning" }];
      case "project-ended":
        return [{ text: `Project ${event.status}: ${oneLine(event.message, 1000)}`, tone: toneOfEnding(event.status) }];
      default:
        return [];
    }
  }
}

const optionsSchema = z.strictObject({
  ...screenOptions,
  from: z
    .custom<SprintRecord | ProjectRecord>((value) => typeof (value as SprintRecord)?.usage?.costUsd === "number", {
      error: "use what readSprint or readProject gives",
    })
    .optional(),
});

/** Shows a run as it goes: live on a terminal, and as plain lines in a pipe. Pass it as `onEvent`. */
export function progress(options: ProgressOptions = {}): ProgressListener {
  const { from, ...shown } = parseOptions("progress", optionsSchema, options);
  const screen = new Screen(shown);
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
