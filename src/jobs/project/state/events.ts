import type { HandoffState, HandoffUpdate } from "../../../core/handoff.js";
import type { FailReason, Stamped } from "../../../core/journal/events.js";
import type { Limits } from "../../../core/limits.js";
import type { UsageTotal } from "../../../core/usage.js";
import type { PlanBatch, ProjectEnding, ProjectSprint } from "../types.js";

export const PROJECT_FORMAT_VERSION = 2;

/** What a sprint takes over from one that was superseded. */
export interface Carried {
  key: string;
  /** The commit that `work`, a tree, was made on. */
  base: string;
  work: string;
  ref?: string;
  handoff: HandoffUpdate;
  guidance?: string;
}

export interface SprintStart {
  number: number;
  /** Of its work directory, its side refs and its history files. */
  name: string;
  /** `repair` fixes a regression, and `sample` checks a sample of the passing features for one. */
  kind: ProjectSprint["kind"];
  title: string;
  featureId?: string;
  /** The keys of the features that it judges. The one being built comes first. */
  keys: string[];
  /** The commit that it starts from. */
  base?: string;
  carried?: Carried;
}

export interface SprintEnd {
  status: "passed" | "failed" | "accepted" | "superseded";
  reason?: FailReason;
  attempts: number;
  usage: UsageTotal;
  activeMs: number;
  commit?: string;
  ref?: string;
  /** The keys of the features that passed. */
  verified?: string[];
  broken?: { key: string; id: string; evidence: string }[];
  /** For a feature that is not to be tried again until something changes: the limits that it failed under. */
  gaveUpUnder?: Limits;
  /** Those that were new. */
  decisions?: HandoffState["decisions"];
  batch?: PlanBatch;
  carried?: Carried;
}

/** A line of the project's journal. It is a stored format, so a change needs a step in `migrated`. */
export type JournalBody =
  /** `created`: the harness made the repository, so the files that it found there go in the first commit. */
  | { type: "project-started"; formatVersion: number; created: boolean }
  | {
      type: "run-started";
      listPath: string;
      /** Ignored paths that are a person's. */
      personalIgnored: string[];
      /** A hash of the generator's and the evaluator's fingerprints. */
      roles: string;
      /** A hash of the evaluator's version. */
      version?: string;
    }
  /** A commit that no sprint made: the first one, or a person's. */
  | { type: "commit-adopted"; commit: string; branch?: string }
  | { type: "planning-started"; brief: string }
  | ({ type: "sprint-started" } & SprintStart)
  /** The open sprint's files are in `tree`, and are about to be replaced by those of the last good commit. */
  | { type: "sprint-parked"; tree: string; ref?: string }
  | { type: "sprint-resumed" }
  /** A commit with `mark` in its message is about to be made. If it is found after a crash, `end` holds. */
  | { type: "sprint-closing"; mark: string; end: SprintEnd }
  | { type: "sprint-ended"; end: SprintEnd }
  | { type: "tampering-undone"; featureId?: string; message: string; ref: string }
  | { type: "work-kept"; message: string; ref: string }
  | {
      type: "run-ended";
      /** Missing if the call threw. */
      ending?: ProjectEnding;
      madeIgnored: string[];
      /** A step ignored its signal, and may have gone on writing. */
      abandoned: boolean;
      /** A hash of tasks/current-task.md as it was left. */
      taskPage?: string;
    };

export type JournalEvent = Stamped<JournalBody>;

const KINDS_IN_FORMAT_1: Record<string, SprintStart["kind"]> = { mend: "repair", ground: "sample" };

/** An event as this release writes it. A journal that began in format 1 can hold events of both formats. */
export function migrated(event: JournalEvent & { untouchable?: string[] }): JournalEvent {
  if (event.type === "sprint-started") return { ...event, kind: KINDS_IN_FORMAT_1[event.kind] ?? event.kind };
  return event.type === "run-started" && event.untouchable ? { ...event, personalIgnored: event.untouchable } : event;
}
