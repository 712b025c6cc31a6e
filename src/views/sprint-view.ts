import { isRequired } from "../core/contract.js";
import type { Answer, EventOf, SprintEvent, StepName } from "../core/journal/events.js";
import { needsApproval } from "../core/journal/state.js";
import type { Limits } from "../core/limits.js";
import type { Review } from "../core/roles.js";
import { restoreSources, type Sources } from "../core/sources.js";
import { addUsage, isUnpriced, NO_USAGE, type UsageTotal } from "../core/usage.js";
import { type Address, sprintAt } from "../sprint/place.js";
import { readEvents, type SprintRecord } from "../sprint/read-sprint.js";
import { isProjectSprint } from "../stores/directory/layout.js";
import type { SprintStatus } from "./status.js";

const MAX_LOGGED_OF_A_TYPE = 100;

/** Usage by the step that spent it. */
export type UsageByStep = Record<StepName, UsageTotal>;

/** A review as numbers. */
export interface Tally {
  passed: boolean;
  passing: number;
  total: number;
  scores: number[];
  /** The ids of the criteria that failed. */
  failed: string[];
}

export interface AttemptView {
  number: number;
  usage: UsageByStep;
  activeMs: number;
  /** The tally of its latest review. A withdrawn review has none. */
  tally?: Tally & { time: string };
  /** The files that were reviewed, which are the generation's unless they were changed after a pass. */
  snapshot?: string;
  /** The criteria that fail here, and that passed when they were last decided. */
  regressed: string[];
  /** The generation and the review are there only if `detail` keeps this attempt. */
  generation?: EventOf<"generation-finished">;
  review?: Review;
}

/** An event for the log. `overturned` is true for an answer that rejected a pass. */
export type LoggedEvent = SprintEvent & { overturned?: boolean };

/** The large parts of a journal that a view is to keep. Without it, a view is small enough to hold for thousands. */
interface Detail {
  keepsAttempt: (attempt: number) => boolean;
  keepsEvent: (event: SprintEvent) => boolean;
}

const noUsage = (): UsageByStep => ({ contract: NO_USAGE, generation: NO_USAGE, review: NO_USAGE });

export const totalOf = (usages: UsageTotal[]): UsageTotal => usages.reduce<UsageTotal>(addUsage, NO_USAGE);

export function tallyOf({ items, passed }: Review): Tally {
  return {
    passed,
    passing: items.filter(({ status }) => status === "pass").length,
    total: items.length,
    scores: items.flatMap(({ status, score }) => (score !== undefined && status !== "error" ? score : [])),
    failed: items.flatMap(({ status, criterionId }) => (status === "fail" ? criterionId : [])),
  };
}

const outputKindOf = ({ type }: Record<string, unknown>): SprintView["outputKind"] =>
  typeof type !== "string" ? "either" : type === "string" ? "text" : "data";

/**
 * How a sprint got to where it is: the one fold of its events that every view reads. Where it stands now is in its
 * record, which the core folds. A view can begin at any event, since a listener joins a resumed sprint midway.
 */
export class SprintView {
  /** By position, so the attempts from before its first event are holes. */
  readonly attempts: AttemptView[] = [];
  readonly usage: UsageByStep = noUsage();
  readonly guidance: { note: string; by?: string }[] = [];
  /** Tokens that came with no price, and so are not in `costUsd`. */
  unpricedTokens = 0;
  /** The limits of the latest call. */
  limits: Limits = {};
  /** The step that was begun last. */
  step?: { name: StepName; attempt: number };
  /** Whether it has ever waited for a person. */
  asked = false;
  /** When the evaluator last passed it. */
  passedAt?: string;
  /** What the generator's schema asks for, if it has one. `either` is for a schema that names no single type. */
  outputKind?: "text" | "data" | "either";
  /** That schema, and the sprint's sources. They are there only with `detail`. */
  outputSchema?: Record<string, unknown>;
  sources?: Sources;
  /** How many events `log` has dropped. */
  unlogged = 0;
  readonly #detail: Detail | undefined;
  readonly #logged = new Map<string, LoggedEvent[]>();
  readonly #passedLast = new Set<string>();
  #activeMs = 0;
  #hasPassed = false;

  /** `earlierReview` is the latest from before the first event, against which the next one may regress. */
  constructor({ detail, earlierReview }: { detail?: Detail; earlierReview?: Review } = {}) {
    this.#detail = detail;
    if (earlierReview) this.#regressionsIn(earlierReview);
  }

  get totalUsage(): UsageTotal {
    return totalOf(Object.values(this.usage));
  }

  /** The attempts that have a review. */
  get reviewed(): (AttemptView & Required<Pick<AttemptView, "tally">>)[] {
    return this.attempts.flatMap(({ tally, ...attempt }) => (tally ? { ...attempt, tally } : []));
  }

  /** The latest events of each type that `detail` keeps, so that notes cannot crowd out a decision. */
  get log(): LoggedEvent[] {
    return [...this.#logged.values()].flat().sort((a, b) => a.seq - b.seq);
  }

  add(event: SprintEvent): void {
    if ("attempt" in event && event.attempt) this.#addToAttempt(event, event.attempt);
    this.#activeMs = event.activeMs;
    if (this.#detail?.keepsEvent(event)) this.#addToLog(event);
    switch (event.type) {
      case "run-started":
        this.limits = event.limits;
        if (event.outputSchema) this.outputKind = outputKindOf(event.outputSchema);
        if (event.outputSchema && this.#detail) this.outputSchema = event.outputSchema;
        break;
      case "contract-set":
        if (this.#detail) this.sources = restoreSources(event.sources);
        break;
      case "generation-started":
      case "review-started":
        this.step = { name: event.type === "review-started" ? "review" : "generation", attempt: event.attempt };
        break;
      case "usage":
        this.usage[event.step] = addUsage(this.usage[event.step] ?? NO_USAGE, event.usage);
        if (isUnpriced(event.usage))
          this.unpricedTokens += (event.usage.inputTokens ?? 0) + (event.usage.outputTokens ?? 0);
        break;
      case "guided":
        this.guidance.push({ note: event.note, by: event.by });
        break;
      case "sprint-ended":
        this.asked ||= event.reason === "needs-human";
        this.#hasPassed = event.status === "passed" || needsApproval(event);
        if (this.#hasPassed) this.passedAt = event.time;
        break;
      case "purged":
        this.asked = event.ending.status === "accepted" || event.ending.reason === "rejected";
    }
  }

  #addToAttempt(event: SprintEvent, number: number): void {
    const attempt = this.attempts[number - 1] ?? { number, usage: noUsage(), activeMs: 0, regressed: [] };
    this.attempts[number - 1] = attempt;
    const isKept = this.#detail?.keepsAttempt(number);
    attempt.activeMs += event.activeMs - this.#activeMs;
    if (event.type === "usage") {
      attempt.usage[event.step] = addUsage(attempt.usage[event.step], event.usage);
    } else if (event.type === "generation-finished") {
      attempt.snapshot = event.snapshot;
      if (isKept) attempt.generation = event;
    } else if (event.type === "review-withdrawn") {
      attempt.snapshot = event.snapshot ?? attempt.snapshot;
      attempt.tally = attempt.review = undefined;
      attempt.regressed = [];
    } else if ("review" in event) {
      attempt.tally = { ...tallyOf(event.review), time: event.time };
      attempt.regressed.push(...this.#regressionsIn(event.review));
      if (isKept) attempt.review = event.review;
    }
  }

  /** Also remembers the verdicts, for the next review. */
  #regressionsIn({ items }: Review): string[] {
    const regressed: string[] = [];
    for (const { criterionId, status } of items) {
      if (status === "pass") this.#passedLast.add(criterionId);
      else if (status === "fail" && this.#passedLast.delete(criterionId)) regressed.push(criterionId);
    }
    return regressed;
  }

  #addToLog(event: SprintEvent): void {
    const kept = this.#logged.get(event.type) ?? [];
    this.#logged.set(event.type, kept);
    const overturned = event.type === "answered" && event.decision === "reject" && this.#hasPassed;
    if (kept.push({ ...event, overturned }) <= MAX_LOGGED_OF_A_TYPE) return;
    kept.shift();
    this.unlogged++;
  }
}

export async function readView(address: Address, detail?: Detail): Promise<SprintView> {
  const view = new SprintView({ detail });
  for await (const event of readEvents(sprintAt(address))) view.add(event);
  return view;
}

/** The items of the best attempt that are not a pass, with the required ones first. */
export function faultsOf({ review, contract, notYetJudged }: SprintRecord): SprintStatus["faults"] {
  if (notYetJudged) return [];
  const faults = (review?.items ?? []).flatMap((item, index) => {
    const criterion = contract?.criteria[index];
    if (item.status === "pass" || !criterion) return [];
    return { ...item, description: criterion.description, required: isRequired(criterion) };
  });
  const rank = ({ required, status }: (typeof faults)[number]) => (required ? 0 : 2) + Number(status === "skipped");
  return faults.sort((a, b) => rank(a) - rank(b));
}

/** The answers that a sprint takes as it stands, if it waits for a person. Every view offers these. */
export function answersTo(record: SprintRecord): Answer["decision"][] | undefined {
  const { reason, bestAttempt, contract, workDir } = record;
  if (reason !== "needs-human") return undefined;
  if (needsApproval(record)) return ["confirm", "edit", "reject", "retry"];
  // A project's work is its files, which a person changes in a commit.
  const takesEdit = contract !== undefined && !(workDir && isProjectSprint(workDir));
  return [
    ...(bestAttempt === undefined ? [] : ["accept" as const]),
    ...(takesEdit ? ["edit" as const] : []),
    "reject",
    "retry",
  ];
}

/** Whether an answer can be about another attempt than the best. */
export const takesChoice = (record: SprintRecord): boolean => record.reason === "needs-human" && !needsApproval(record);

/** Whether a person's version of the output is JSON rather than text. The schema decides, or else the output shown. */
export function takesJson({ output }: SprintRecord, { outputKind }: SprintView): boolean {
  if (outputKind === "text" || outputKind === "data") return outputKind === "data";
  return output === undefined ? outputKind === "either" : typeof output !== "string";
}
