import type { EventOf, SprintEvent } from "../../core/journal/events.js";
import { DEFAULT_MAX_ATTEMPTS } from "../../core/limits.js";
import { describeUndone } from "../../core/loop/changed-files.js";
import { plural } from "../../core/text.js";
import { addUsage, NO_USAGE } from "../../core/usage.js";
import { DENIED_NOTE, TOOL_NOTE } from "../../generators/programs/preset.js";
import type { SprintRecord } from "../../sprint/read-sprint.js";
import { SprintView, type Tally, tallyOf } from "../sprint-view.js";
import {
  duration,
  explain,
  keptInWords,
  oneLine,
  ROLES,
  spend,
  titleOf,
  unchangedInWords,
  withdrawalInWords,
} from "../words.js";
import { type Line, toneOfEnding } from "./screen.js";

const MAX_ITEMS_SHOWN = 5;

const passingInWords = ({ passing, total }: Tally): string => `${passing}/${total} criteria passing`;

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

/** What is known of a resumed sprint before its first event. */
type Earlier = Pick<SprintRecord, "usage" | "attempts" | "lastReview">;

/** Follows one sprint's events, and says what they mean. */
export class Tracker {
  readonly #view: SprintView;
  readonly #from: Earlier | undefined;
  #tally: Tally | undefined;
  #isNew = false;
  #doing = "starting";
  /** When a wait for a limit ends, in milliseconds since 1970. */
  #waitsUntil = 0;
  #clockOrigin = performance.now();

  constructor(from?: Earlier) {
    this.#view = new SprintView({ earlierReview: from?.lastReview });
    this.#from = from;
    this.#tally = from?.lastReview && tallyOf(from.lastReview);
  }

  get #attempt(): number {
    return this.#view.step?.attempt ?? this.#from?.attempts ?? 0;
  }

  /** How it stands now, on one line. */
  status(): string {
    const waitMs = this.#waitsUntil - Date.now();
    const doing = waitMs > 0 ? `waiting for a limit to end, ${countdown(waitMs)} left` : this.#doing;
    const step = this.#attempt > 0 ? `${this.#attemptName()} ${doing}` : doing;
    const time = duration(performance.now() - this.#clockOrigin);
    return [step, this.#tally && passingInWords(this.#tally), this.#spend(), time].filter(Boolean).join(" · ");
  }

  /** Takes in an event, and gives the lines worth keeping. Where a live line shows the step, its start is not one. */
  linesFor(event: SprintEvent, isLive: boolean): Line[] {
    this.#view.add(event);
    this.#clockOrigin = performance.now() - event.activeMs;
    switch (event.type) {
      case "sprint-started":
        this.#isNew = true;
        return [];
      case "run-started":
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
        this.#doing = event.type === "review-started" ? "reviewing" : "generating";
        return isLive ? [] : [{ text: `${this.#attemptName()} ${this.#doing}` }];
      case "guided":
        return [{ text: `  guidance from ${oneLine(event.by ?? "a person", 60)}: ${oneLine(event.note)}` }];
      case "note":
        if (event.text.startsWith(DENIED_NOTE)) return [{ text: `  ${oneLine(event.text)}`, tone: "warning" }];
        if (!event.text.startsWith(TOOL_NOTE)) return [];
        return [{ text: `  > ${oneLine(event.text.slice(TOOL_NOTE.length), 100)}`, tone: "quiet" }];
      case "context-reset":
        return [{ text: `  context reset: ${oneLine(event.reason)}`, tone: "quiet" }];
      case "step-failed":
        // A failure that is not retried is told once, with the ending.
        return event.willRetry ? [{ text: `  ${this.#retrying(event)}`, tone: "warning" }] : [];
      case "files-set-aside":
        return event.path ? [{ text: `  ${oneLine(keptInWords(event))} (kept in ${event.path})`, tone: "quiet" }] : [];
      case "generation-finished":
        return event.restored
          ? [{ text: `  protected paths put back: ${oneLine(event.restored.join(", "), 500)}`, tone: "warning" }]
          : [];
      case "review-withdrawn":
        this.#tally = undefined;
        return [{ text: withdrawalInWords(event), tone: "warning" }];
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
    return `Attempt ${this.#attempt}/${Math.max(this.#attempt, this.#view.limits.maxAttempts ?? DEFAULT_MAX_ATTEMPTS)}:`;
  }

  #spend(): string {
    const { totalUsage, usage, limits, attempts } = this.#view;
    if (!this.#isNew && !this.#from) return `${spend(totalUsage)} since resuming`;
    const spent = addUsage(this.#from?.usage ?? NO_USAGE, totalUsage);
    const isGeneratorSilent = usage.generation === NO_USAGE && attempts.some(({ snapshot }) => snapshot !== undefined);
    const isPartial = limits.maxCostUsd !== undefined && spent.costUsd > 0 && isGeneratorSilent;
    return `${spend(spent, limits.maxCostUsd)}${isPartial ? " (the generator reported none)" : ""}`;
  }

  #retrying({ step, error: { message, code, retryAfterMs } }: EventOf<"step-failed">): string {
    if (code !== "usage-limit" || !retryAfterMs) return `${ROLES[step]} error, retrying: ${oneLine(message)}`;
    this.#waitsUntil = Date.now() + retryAfterMs;
    return `Waiting ${duration(retryAfterMs)}, which uses no attempt. ${oneLine(message, 300)}`;
  }

  #reviewLines({ attempt, review, activeMs }: EventOf<"review-finished">): Line[] {
    this.#tally = tallyOf(review);
    const headline = `${this.#attemptName()} ${passingInWords(this.#tally)} · ${this.#spend()} · ${duration(activeMs)}`;
    const lines: Line[] = [{ text: headline, tone: review.passed ? "good" : "bad" }];
    if (review.unchangedFrom !== undefined)
      lines.push({ text: `  ${unchangedInWords(review.unchangedFrom)}`, tone: "warning" });
    const faults = review.items.filter(({ status }) => status !== "pass" && status !== "skipped");
    for (const { criterionId, status, evidence } of faults.slice(0, MAX_ITEMS_SHOWN)) {
      const regressed = this.#view.attempts[attempt - 1]?.regressed.includes(criterionId) ? " (regressed)" : "";
      const found = evidence ? `: ${oneLine(gistOf(evidence))}` : "";
      lines.push({ text: `  ${status} ${oneLine(criterionId, 60)}${regressed}${found}` });
    }
    if (faults.length > MAX_ITEMS_SHOWN) lines.push({ text: `  and ${faults.length - MAX_ITEMS_SHOWN} more` });
    if (review.undone) lines.push({ text: `  ${oneLine(describeUndone(review.undone), 500)}`, tone: "warning" });
    return lines;
  }

  #endingLines(event: EventOf<"sprint-ended">): Line[] {
    const { status, error, activeMs } = event;
    const word = `${status[0]?.toUpperCase()}${status.slice(1)}`;
    return [
      { text: `${word}: ${explain(event)} · ${this.#spend()} · ${duration(activeMs)}`, tone: toneOfEnding(status) },
      ...(error ? [{ text: `  ${oneLine(error.message, 500)}` }] : []),
    ];
  }
}
