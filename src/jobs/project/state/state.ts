import { HarnessError } from "../../../core/errors.js";
import type { HandoffState } from "../../../core/handoff.js";
import type { Limits } from "../../../core/limits.js";
import { addUsage, NO_USAGE, type UsageTotal } from "../../../core/usage.js";
import type { Head } from "../../../workspace/git/status.js";
import type { KeptWork, PlannedFeature, ProjectEnding, Tampering } from "../types.js";
import type { Carried, JournalEvent, SprintEnd, SprintStart } from "./events.js";

const MAX_DECISIONS = 30;

export interface SprintEntry extends SprintStart {
  startedAt: string;
  /** Its files, while the project is paused and `dir` has those of the last good commit. */
  savedWork?: { tree: string; ref?: string };
  /** Set just before its commit is made. */
  closing?: { mark: string; end: SprintEnd };
  end?: SprintEnd & { time: string };
}

export const buildsFeature = ({ kind }: SprintStart): boolean => kind === "feature" || kind === "repair";

/** The fold of a project's journal. It is changed in place, so an event costs the same however many came before. */
export class ProjectState {
  seq = 0;
  startedAt = "";
  updatedAt = "";
  created = false;
  /** A call has started and not ended. Seen by the next owner, it means a crash. */
  isRunning = false;
  ending: ProjectEnding | undefined;
  /** A step of the last call ignored its signal, and may have gone on writing. */
  abandoned = false;
  /** The last good commit. */
  head: Head = {};
  listPath: string | undefined;
  /** Ignored paths that are a person's. */
  personalIgnored: string[] = [];
  /** Ignored paths that appeared during a call. */
  madeIgnored: string[] = [];
  taskPage: string | undefined;
  roles: string | undefined;
  version: string | undefined;
  /** A hash of the brief that was planned from last. */
  briefDigest: string | undefined;
  plan: { brief: string; features: PlannedFeature[]; done: boolean; initScript?: string } | undefined;

  readonly sprints: SprintEntry[] = [];
  open: SprintEntry | undefined;
  /** These three count ended sprints only. */
  usage: UsageTotal = NO_USAGE;
  activeMs = 0;
  featureSprints = 0;
  decisions: HandoffState["decisions"] = [];
  readonly tampering: Tampering[] = [];
  readonly kept: KeptWork[] = [];

  // The rest is by feature key.
  /** The number of the sprint in which each last passed. */
  readonly lastPassed = new Map<string, number>();
  /** Passed in the final check of the last good commit. */
  readonly passedFinalCheck = new Set<string>();
  /** The features that were checked for regressions on the last good commit, once that check has run. */
  regressionSample: string[] | undefined;
  /** What a check found, until it is fixed. */
  readonly broken = new Map<string, string>();
  /** How often each was fixed after a regression. */
  readonly fixCounts = new Map<string, number>();
  readonly gaveUp = new Map<string, { reason: SprintEnd["reason"]; limits: Limits }>();
  readonly accepted = new Set<string>();
  /** What a superseded sprint left, until the next on that feature starts. Others may come between. */
  readonly carried = new Map<string, Carried>();

  apply(event: JournalEvent): this {
    this.seq = event.seq;
    const { time } = event;
    this.updatedAt = time;
    const open = this.open as SprintEntry;
    switch (event.type) {
      case "project-started":
        this.startedAt = time;
        this.created = event.created;
        break;
      case "run-started":
        if (event.roles !== this.roles || event.version !== (this.version ?? event.version)) this.#forgetResults();
        this.isRunning = true;
        this.ending = undefined;
        this.roles = event.roles;
        this.version = event.version;
        this.listPath = event.listPath;
        this.personalIgnored = event.personalIgnored;
        break;
      case "commit-adopted":
        if (event.commit !== this.head.commit) this.#forgetResults();
        this.head = { commit: event.commit, branch: event.branch };
        this.plan = undefined;
        break;
      case "planning-started":
        this.briefDigest = event.brief;
        this.plan = { brief: event.brief, features: [], done: false };
        break;
      case "sprint-started":
        this.open = { ...event, startedAt: time };
        this.sprints.push(this.open);
        if (event.carried) this.carried.delete(event.carried.key);
        break;
      case "sprint-parked":
        open.savedWork = { tree: event.tree, ref: event.ref };
        break;
      case "sprint-resumed":
        open.savedWork = undefined;
        open.closing = undefined;
        break;
      case "sprint-closing":
        open.closing = { mark: event.mark, end: event.end };
        break;
      case "sprint-ended":
        this.#endSprint(open, { ...event.end, time });
        break;
      case "tampering-undone":
        this.tampering.push({ time, featureId: event.featureId, message: event.message, ref: event.ref });
        break;
      case "work-kept":
        this.kept.push({ time, message: event.message, ref: event.ref });
        break;
      case "run-ended":
        this.isRunning = false;
        this.ending = event.ending;
        this.madeIgnored = event.madeIgnored;
        this.abandoned = event.abandoned;
        this.taskPage = event.taskPage;
        break;
      default: {
        const type = JSON.stringify((event as JournalEvent).type);
        throw new HarnessError("STATE_TOO_NEW", `The project has an event of type ${type}; upgrade harness-kit.`);
      }
    }
    return this;
  }

  /** Someone changed the project or its roles: what failed is tried again, and what passed is checked again. */
  #forgetResults(): void {
    this.gaveUp.clear();
    this.fixCounts.clear();
    this.#forgetChecks();
  }

  #forgetChecks(): void {
    this.passedFinalCheck.clear();
    this.regressionSample = undefined;
  }

  #endSprint(sprint: SprintEntry, end: SprintEnd & { time: string }): void {
    Object.assign(sprint, { end, closing: undefined });
    this.open = undefined;
    this.usage = addUsage(this.usage, end.usage);
    this.activeMs += end.activeMs;
    for (const key of end.verified ?? []) this.lastPassed.set(key, sprint.number);

    if (buildsFeature(sprint)) this.#endFeature(sprint, end);
    else if (sprint.kind !== "plan" && end.status !== "superseded") {
      for (const { key, evidence } of end.broken ?? []) this.broken.set(key, evidence);
      if (sprint.kind === "sample") this.regressionSample = sprint.keys;
      else for (const key of end.verified ?? []) this.passedFinalCheck.add(key);
    } else if (this.plan && end.batch) {
      this.plan.features.push(...end.batch.features);
      this.plan.done = end.batch.done;
      this.plan.initScript = end.batch.initScript ?? this.plan.initScript;
    }
    if (end.commit === undefined) return;
    this.head = { ...this.head, commit: end.commit };
    this.#forgetChecks();
  }

  #endFeature({ keys: [key = ""], kind }: SprintEntry, end: SprintEnd): void {
    this.featureSprints++;
    if (end.carried) this.carried.set(end.carried.key, end.carried);
    this.decisions = [...this.decisions, ...(end.decisions ?? [])].slice(-MAX_DECISIONS);
    if (end.gaveUpUnder) this.gaveUp.set(key, { reason: end.reason, limits: end.gaveUpUnder });
    if (end.status === "accepted") this.accepted.add(key);
    if (end.status !== "passed") return;
    if (kind === "repair") this.fixCounts.set(key, (this.fixCounts.get(key) ?? 0) + 1);
    for (const marks of [this.broken, this.gaveUp, this.accepted]) marks.delete(key);
  }
}
