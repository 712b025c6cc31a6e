import * as z from "zod";
import type { Answer, StepFailure, StepName } from "../core/journal/events.js";
import type { LimitReason, Limits } from "../core/limits.js";
import type { KeptFiles } from "../core/result.js";
import type { ReviewItem } from "../core/roles.js";
import type { UsageTotal } from "../core/usage.js";
import { parseOptions } from "../core/validate.js";
import type { KeptWork, ProjectRecord, Tampering } from "../jobs/project/types.js";
import type { Address } from "../sprint/place.js";
import { readSprint, type SprintRecord } from "../sprint/read-sprint.js";
import { type BatchView, viewBatch } from "./item-view.js";
import { type SpotChecks, spotChecksOf } from "./spot-checks.js";
import { answersTo, faultsOf, readView, takesJson, tallyOf } from "./sprint-view.js";
import { readTarget, type ViewOptions, viewOptionsShape, type Where } from "./target.js";
import { countBy, explain, projectMessage, sentence } from "./words.js";

interface Common {
  /** Its directory, or its name in a store. */
  dir: string;
  inStore?: true;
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
  /** The ids of the criteria that the review left to a person. */
  toDecide?: string[];
  /** The answers that it takes while it waits for a person. `accept` is listed only if there is an attempt. */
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
  /** It is missing in a store that keeps no files. */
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

/** How the items of the latest input stand, once they have begun. `usage` is of every stored item.
 * A batch can be given more, so it is never `passed`. */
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
  /** Items of the latest input that have not begun. It and `unlisted` are missing unless that input was an array. */
  notReached?: number;
  /** Stored items that the latest input does not have. They are left out, unless `all` is set. */
  unlisted?: number;
  /** Missing until a person has checked a pass. */
  spotChecks?: SpotChecks;
}

/** What `readStatus` gives, as plain JSON. Narrow it on `kind`. */
export type Status = SprintStatus | ProjectStatus | BatchStatus;

const pick = <T, Key extends keyof T>(from: T, keys: readonly Key[]): Pick<T, Key> =>
  Object.fromEntries(keys.map((key) => [key, from[key]])) as Pick<T, Key>;

async function sprintStatus(record: SprintRecord, address: Address = record): Promise<SprintStatus> {
  const { review, lastReview } = record;
  const view = await readView(address);
  const answers = answersTo(record);
  return {
    kind: "sprint",
    dir: address.workDir,
    ...pick(record, ["status", "reason", "limit", "error", "attempts", "bestAttempt", "usage", "answer", "editedBy"]),
    ...pick(record, ["owner", "outputDir", "restored", "kept", "activeMs", "updatedAt"]),
    ...pick(view, ["step", "limits", "unpricedTokens", "guidance"]),
    message: sentence(explain(record)),
    question: record.reason === "needs-human" ? record.question : undefined,
    toDecide: record.reason === "needs-human" ? record.toDecide : undefined,
    answers,
    takesJson: answers && takesJson(record, view),
    objective: record.contract?.objective,
    criteria: review && pick(tallyOf(review), ["passing", "total"]),
    faults: faultsOf(record),
    usageByStep: view.usage,
    undone: review?.undone,
    unchangedFrom: lastReview?.unchangedFrom,
  };
}

async function projectStatus(record: ProjectRecord): Promise<ProjectStatus> {
  const { features, sprints, checks } = record;
  const latest = new Map(sprints.map((sprint) => [sprint.featureId, sprint]));
  const open = features
    .filter((feature) => feature.status !== "passed" && feature.status !== "pending" && feature.status !== "skipped")
    .map(({ id, status: standing, description }) => {
      const { reason: why, workDir } = latest.get(id) ?? {};
      return { id, status: standing, reason: why, message: description, workDir };
    });
  const unfinished =
    record.waiting ?? [...sprints, ...checks].find((one) => ["running", "paused", "interrupted"].includes(one.status));
  // A sprint that has only just begun has no journal yet, and a damaged one must not hide the project.
  const current =
    unfinished &&
    (await readSprint(unfinished.workDir)
      .then(sprintStatus)
      .catch(() => undefined));
  return {
    kind: "project",
    ...pick(record, ["dir", "status", "reason", "usage", "tampering", "kept", "owner", "activeMs", "updatedAt"]),
    message: projectMessage(record),
    total: features.length,
    counts: countBy(features, ({ status }) => status),
    open,
    current,
    sprints: sprints.length,
    latestWorkDir: [...sprints, ...checks].sort((a, b) => b.number - a.number)[0]?.workDir,
  };
}

function batchStanding(counts: Record<string, number>, notReached?: number): Pick<BatchStatus, "status" | "message"> {
  if (counts.running) return { status: "running", message: "Items are being worked on." };
  if (counts.paused || counts.interrupted || counts.ready || notReached) {
    return { status: "paused", message: "Nothing is running, and some items are unfinished." };
  }
  if (notReached === 0) return { status: "idle", message: "Every item has ended." };
  return { status: "idle", message: "Every item that has begun has ended. Items not yet reached are not counted." };
}

/** Open items are listed in this order. Any other standing comes after `errored`. */
const URGENCY: Record<string, number> = { waiting: -2, errored: -1, failed: 1 };

export function batchStatus(dir: string, view: BatchView): BatchStatus {
  const { items, unlisted, usage } = view;
  const notReached = unlisted === undefined ? undefined : view.notReached.length;
  const counts = countBy(items, ({ status }) => status);
  const passes = items.flatMap(({ pass }) => pass ?? []);
  return {
    kind: "batch",
    dir,
    ...batchStanding(counts, notReached),
    total: items.length,
    counts,
    open: items
      .filter(({ isDone }) => !isDone)
      .sort((a, b) => (URGENCY[a.standing] ?? 0) - (URGENCY[b.standing] ?? 0))
      .map((item) => pick(item, ["id", "status", "reason", "message", "workDir", "answers"])),
    refused: items.filter(({ isRefused }) => isRefused).length,
    spotChecks: passes.some(({ check }) => check) ? spotChecksOf(passes) : undefined,
    ...(unlisted !== undefined && { notReached, unlisted }),
    usage,
    updatedAt: items.at(-1)?.updatedAt || undefined,
  };
}

const optionsSchema = z.strictObject(viewOptionsShape);

/**
 * How the sprint, project or batch in `dir` stands. It takes no lock and changes nothing, so it works during a run.
 * Throws `NOT_FOUND` if `dir` is none of those, and `STATE_DAMAGED` or `STATE_TOO_NEW` if it cannot be trusted.
 */
export async function readStatus(dir: Where, options: ViewOptions = {}): Promise<Status> {
  const target = await readTarget("readStatus", dir, parseOptions("readStatus", optionsSchema, options));
  if (target.kind === "project") return projectStatus(target.record);
  const { dir: workDir, store } = target;
  const status =
    target.kind === "batch"
      ? batchStatus(workDir, await viewBatch(target))
      : await sprintStatus(target.record, { workDir, store });
  return { ...status, ...(store && { inStore: true }) };
}
