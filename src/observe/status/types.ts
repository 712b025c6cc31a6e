import type { Answer, StepFailure, StepName } from "../../core/journal/events.js";
import type { LimitReason, Limits } from "../../core/limits.js";
import type { KeptFiles } from "../../core/result.js";
import type { ReviewItem } from "../../core/roles.js";
import type { UsageTotal } from "../../core/usage.js";
import type { KeptWork, ProjectRecord, Tampering } from "../../project/index.js";
import type { SprintRecord } from "../../sprint/read-sprint.js";
import type { SpotChecks } from "../spot-checks.js";

interface Common {
  dir: string;
  /** How it stands and why, for a person. */
  message: string;
  /** The spend of all calls. */
  usage: UsageTotal;
  /** ISO 8601, in UTC. Missing for a batch with no items. */
  updatedAt?: string;
}

/** How a sprint stands. */
export interface SprintStatus extends Common {
  kind: "sprint";
  status: SprintRecord["status"];
  reason?: SprintRecord["reason"];
  /** What ran out, when it waits for a person. */
  limit?: LimitReason;
  /** Why the generator says that the task cannot be done as stated. */
  question?: string;
  /** The answers that it takes, when it waits for a person. With no attempt, `accept` needs an output and is left out. */
  answers?: Answer["decision"][];
  /** Whether a person's version of the output is JSON rather than text, when it waits for a person. */
  takesJson?: boolean;
  /** The protected paths that were put back. */
  restored?: string[];
  error?: StepFailure;
  objective?: string;
  attempts: number;
  bestAttempt?: number;
  /** How many criteria pass in the best attempt. */
  criteria?: { passing: number; total: number };
  /** The items of the best attempt that are not a pass. */
  faults: (ReviewItem & { description: string; required: boolean })[];
  /** The step that was begun last. */
  step?: { name: StepName; attempt: number };
  usageByStep: Record<StepName, UsageTotal>;
  /** Tokens that came with no price, and so are not in `costUsd`. */
  unpricedTokens: number;
  /** The limits of the latest call. */
  limits: Limits;
  answer?: SprintRecord["answer"];
  /** Who made the output, if a person did. */
  editedBy?: string;
  /** The notes that people sent while it ran, oldest first. */
  guidance?: { note: string; by?: string }[];
  owner?: SprintRecord["owner"];
  outputDir: string;
  /** The files that were set aside, oldest first. */
  kept?: KeptFiles[];
  /** Judged files that the check of the best attempt changed. The changes were undone. */
  undone?: string[];
  /** The earlier attempt that the latest one repeated, so that the evaluator was not asked again. */
  unchangedFrom?: number;
  activeMs: number;
}

/** An item of a batch, or a feature of a project, that did not pass or is under way. */
export interface OpenItem {
  id: string;
  status: string;
  reason?: string;
  message: string;
  workDir?: string;
  /** The answers that an item of a batch takes, when it waits for a person. */
  answers?: Answer["decision"][];
}

/** How a project stands. */
export interface ProjectStatus extends Common {
  kind: "project";
  status: ProjectRecord["status"];
  reason?: ProjectRecord["reason"];
  total: number;
  /** Features by status. */
  counts: Record<string, number>;
  /** Features that are neither passed nor pending. */
  open: OpenItem[];
  /** The sprint that is under way, paused or waiting. */
  current?: SprintStatus;
  /** How many sprints on features there have been. */
  sprints: number;
  /** The directory of the latest sprint of any kind. */
  latestWorkDir?: string;
  tampering: Tampering[];
  kept: KeptWork[];
  owner?: SprintRecord["owner"];
  activeMs: number;
}

/** How the items that have begun stand. A batch does not know how many more there are, so it is never `passed`. */
export interface BatchStatus extends Common {
  kind: "batch";
  /** `idle`: every item that has begun has ended. */
  status: "running" | "paused" | "idle";
  total: number;
  /** Items by status. */
  counts: Record<string, number>;
  /** Items that are neither passed nor accepted, with those that wait for a person first, oldest first. */
  open: OpenItem[];
  /** Items whose latest run had other criteria and was turned away. They keep their status. */
  refused?: number;
  /** Missing until a person has checked a pass. */
  spotChecks?: SpotChecks;
}

/** What `readStatus` gives, as plain JSON. Narrow it on `kind`. */
export type Status = SprintStatus | ProjectStatus | BatchStatus;
