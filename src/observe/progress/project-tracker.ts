import { plural } from "../../core/text.js";
import { addUsage, NO_USAGE, type UsageTotal } from "../../core/usage.js";
import type { ProjectEvent, ProjectSprint } from "../../project/index.js";
import { duration, oneLine, spend } from "../format.js";
import type { Line } from "./screen.js";
import { Tracker } from "./tracker.js";

const TONES = { passed: "good", accepted: "good", failed: "bad" } as const;

const toneOf = (status: string): Line["tone"] => TONES[status as keyof typeof TONES] ?? "warning";
const isCheck = ({ kind }: Pick<ProjectSprint, "kind">): boolean => kind !== "feature" && kind !== "mend";
const nameOf = ({ kind, featureId }: ProjectSprint): string =>
  `${kind === "mend" ? "Repair of feature" : "Feature"} ${oneLine(featureId ?? "", 40)}`;

/** Follows a project's events, and says what they mean. */
export class ProjectTracker {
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
        return [{ text, tone: toneOf(status) }];
      }
      case "tampering-undone":
      case "work-kept":
      case "init-failed":
      case "contract-kept":
        return [{ text: oneLine(event.message, 500), tone: "warning" }];
      case "project-ended":
        return [{ text: `Project ${event.status}: ${oneLine(event.message, 1000)}`, tone: toneOf(event.status) }];
      default:
        return [];
    }
  }
}
