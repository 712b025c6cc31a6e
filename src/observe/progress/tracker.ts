import type { EventOf, SprintEvent } from "../../core/journal/events.js";
import { DEFAULT_MAX_ATTEMPTS, type Limits } from "../../core/limits.js";
import { describeUndone } from "../../core/loop/changed-files.js";
import type { Review, ReviewItem } from "../../core/roles.js";
import { plural } from "../../core/text.js";
import { addUsage, NO_USAGE, type UsageTotal } from "../../core/usage.js";
import { DENIED_NOTE, TOOL_NOTE } from "../../generators/programs/preset.js";
import type { SprintRecord } from "../../sprint/read-sprint.js";
import { duration, oneLine, spend, titleOf } from "../format.js";
import { explain, keptInWords, ROLES } from "../wording.js";
import type { Line } from "./screen.js";

const MAX_ITEMS_SHOWN = 5;

const passing = ({ items }: Review): string =>
  `${items.filter(({ status }) => status === "pass").length}/${items.length} criteria passing`;

function countdown(ms: number): string {
  const seconds = Math.ceil(ms / 1000);
  const rest = [Math.floor(seconds / 60) % 60, seconds % 60].map((part) => String(part).padStart(2, "0"));
  return [Math.floor(seconds / 3600), ...rest].join(":");
}

/** A test run's log starts with banners and passes, so a long one is shown from its first failure. */
function gistOf(evidence: string): string {
  const [first, ...log] = evidence.split("\n");
  const failure = log.findIndex((line) => /^\s*(not ok|[✖✕×●]|(--- )?FAIL|E {2}|\w*Error\b|error\b)/.test(line));
  return failure > 0 ? [first, "…", ...log.slice(failure)].join("\n") : evidence;
}

/** Follows one sprint's events, and says what they mean. */
export class Tracker {
  #usage: UsageTotal;
  /** False for a resumed sprint whose earlier spend was not given. */
  #knowsAllSpend: boolean;
  #review: Review | undefined;
  #limits: Limits = {};
  #attempt: number;
  #doing = "starting";
  /** When a wait for a limit ends, in milliseconds since 1970. */
  #waitsUntil = 0;
  /** Whether the generator has reported spend. Undefined until it has run. */
  #countsGenerator: boolean | undefined;
  #isNew = false;
  #clockOrigin = performance.now();

  constructor(from?: Pick<SprintRecord, "usage" | "attempts" | "lastReview">) {
    this.#usage = from?.usage ?? NO_USAGE;
    this.#knowsAllSpend = from !== undefined;
    this.#review = from?.lastReview;
    this.#attempt = from?.attempts ?? 0;
  }

  /** How it stands now, on one line. */
  status(): string {
    const waitMs = this.#waitsUntil - Date.now();
    const doing = waitMs > 0 ? `waiting for a limit to end, ${countdown(waitMs)} left` : this.#doing;
    const step = this.#attempt > 0 ? `${this.#attemptName()} ${doing}` : doing;
    const time = duration(performance.now() - this.#clockOrigin);
    return [step, this.#review && passing(this.#review), this.#spend(), time].filter(Boolean).join(" · ");
  }

  /** Takes in an event, and gives the lines worth keeping. Where a live line shows the step, its start is not one. */
  linesFor(event: SprintEvent, isLive: boolean): Line[] {
    this.#clockOrigin = performance.now() - event.activeMs;
    switch (event.type) {
      case "sprint-started":
        this.#isNew = this.#knowsAllSpend = true;
        return [];
      case "run-started":
        this.#limits = event.limits;
        return this.#isNew ? [] : [{ text: "Resuming where it left off", tone: "quiet" }];
      case "contract-message":
        this.#doing = "agreeing the contract";
        return [];
      case "contract-set": {
        const { objective, criteria } = event.contract;
        return [{ text: `${titleOf(objective, 100)} (${plural(criteria.length, "criterion", "criteria")})` }];
      }
      case "generation-started":
      case "review-started":
        this.#attempt = event.attempt;
        this.#doing = event.type === "review-started" ? "reviewing" : "generating";
        return isLive ? [] : [{ text: `${this.#attemptName()} ${this.#doing}` }];
      case "usage":
        this.#usage = addUsage(this.#usage, event.usage);
        if (event.step === "generation") this.#countsGenerator = true;
        return [];
      case "guided":
        return [{ text: `  guidance from ${oneLine(event.by ?? "a person", 60)}: ${oneLine(event.note)}` }];
      case "note":
        if (event.text.startsWith(DENIED_NOTE)) return [{ text: `  ${oneLine(event.text)}`, tone: "warning" }];
        if (!event.text.startsWith(TOOL_NOTE)) return [];
        return [{ text: `  > ${oneLine(event.text.slice(TOOL_NOTE.length), 100)}`, tone: "quiet" }];
      case "context-reset":
        return [{ text: `  context reset: ${oneLine(event.reason)}`, tone: "quiet" }];
      case "step-failed":
        // One that is not retried is told once, with the ending.
        return event.willRetry ? [{ text: `  ${this.#retrying(event)}`, tone: "warning" }] : [];
      case "files-set-aside":
        return event.path ? [{ text: `  ${oneLine(keptInWords(event))} (kept in ${event.path})`, tone: "quiet" }] : [];
      case "generation-finished":
        this.#countsGenerator ??= false;
        return event.restored
          ? [{ text: `  protected paths put back: ${oneLine(event.restored.join(", "), 500)}`, tone: "warning" }]
          : [];
      case "review-finished":
        return this.#reviewLines(event);
      case "sprint-ended":
        return this.#endingLines(event);
      default:
        return [];
    }
  }

  #attemptName(): string {
    // A person's retry goes past the limit.
    return `Attempt ${this.#attempt}/${Math.max(this.#attempt, this.#limits.maxAttempts ?? DEFAULT_MAX_ATTEMPTS)}:`;
  }

  #spend(): string {
    if (!this.#knowsAllSpend) return `${spend(this.#usage)} since resuming`;
    const { maxCostUsd } = this.#limits;
    const isPartial = maxCostUsd !== undefined && this.#usage.costUsd > 0 && this.#countsGenerator === false;
    return `${spend(this.#usage, maxCostUsd)}${isPartial ? " (the generator reported none)" : ""}`;
  }

  #retrying({ step, error: { message, code, retryAfterMs } }: EventOf<"step-failed">): string {
    if (code !== "usage-limit" || !retryAfterMs) return `${ROLES[step]} error, retrying: ${oneLine(message)}`;
    this.#waitsUntil = Date.now() + retryAfterMs;
    return `Waiting ${duration(retryAfterMs)}, which uses no attempt. ${oneLine(message, 300)}`;
  }

  #reviewLines({ review, activeMs }: EventOf<"review-finished">): Line[] {
    const before = this.#review?.items;
    this.#review = review;
    const describe = ({ criterionId, status, evidence }: ReviewItem, index: number): Line[] => {
      if (status === "pass" || status === "skipped") return [];
      const regressed = status === "fail" && before?.[index]?.status === "pass" ? " (regressed)" : "";
      return [
        {
          text: `  ${status} ${oneLine(criterionId, 60)}${regressed}${evidence ? `: ${oneLine(gistOf(evidence))}` : ""}`,
        },
      ];
    };
    const faults = review.items.flatMap(describe);
    const more = faults.length - MAX_ITEMS_SHOWN;
    return [
      {
        text: `${this.#attemptName()} ${passing(review)} · ${this.#spend()} · ${duration(activeMs)}`,
        tone: review.passed ? "good" : "bad",
      },
      ...faults.slice(0, MAX_ITEMS_SHOWN),
      ...(more > 0 ? [{ text: `  and ${more} more` }] : []),
      ...(review.undone
        ? [{ text: `  ${oneLine(describeUndone(review.undone), 500)}`, tone: "warning" as const }]
        : []),
    ];
  }

  #endingLines(event: EventOf<"sprint-ended">): Line[] {
    const { status, error, activeMs } = event;
    const tone = status === "failed" ? "bad" : status === "paused" ? "warning" : "good";
    const word = `${status[0]?.toUpperCase()}${status.slice(1)}`;
    return [
      { text: `${word}: ${explain(event)} · ${this.#spend()} · ${duration(activeMs)}`, tone },
      ...(error ? [{ text: `  ${oneLine(error.message, 500)}` }] : []),
    ];
  }
}
