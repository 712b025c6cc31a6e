import type { BatchItem } from "../../batch/read-batch.js";
import { isRequired } from "../../core/contract.js";
import type { SprintEvent } from "../../core/journal/events.js";
import { addUsage, NO_USAGE } from "../../core/usage.js";
import { parseOptions, pathSchema } from "../../core/validate.js";
import type { ProjectRecord } from "../../project/index.js";
import { readSprint, type SprintRecord } from "../../sprint/read-sprint.js";
import { oneLine } from "../format.js";
import { readHistory } from "../history.js";
import { type Pass, passOf, spotChecksOf } from "../spot-checks.js";
import { countBy, readTarget } from "../target.js";
import { explain, sentence } from "../wording.js";
import type { BatchStatus, OpenItem, ProjectStatus, SprintStatus, Status } from "./types.js";

function faultsOf({ review, contract }: SprintRecord): SprintStatus["faults"] {
  const faults = (review?.items ?? []).flatMap((item, index) => {
    const criterion = contract?.criteria[index];
    if (item.status === "pass" || !criterion) return [];
    return { ...item, description: criterion.description, required: isRequired(criterion) };
  });
  const rank = ({ required, status }: (typeof faults)[number]) => (required ? 0 : 2) + Number(status === "skipped");
  return faults.sort((a, b) => rank(a) - rank(b));
}

async function sprintStatus(record: SprintRecord): Promise<SprintStatus> {
  const { workDir, status, reason, limit, error, attempts, bestAttempt, review, usage, answer, owner } = record;
  const guidance: NonNullable<SprintStatus["guidance"]> = [];
  const onEvent = (event: SprintEvent) => event.type === "guided" && guidance.push({ note: event.note, by: event.by });
  const { step, limits, unpricedTokens, usage: usageByStep } = await readHistory(workDir, { onEvent });
  const faults = faultsOf(record);
  return {
    kind: "sprint",
    dir: workDir,
    status,
    reason,
    limit,
    question: record.reason === "needs-human" ? record.question : undefined,
    restored: record.restored,
    message: sentence(explain(record)),
    error,
    objective: record.contract?.objective,
    attempts,
    bestAttempt,
    criteria: review && { passing: review.items.length - faults.length, total: review.items.length },
    faults,
    step,
    usage,
    usageByStep,
    unpricedTokens,
    limits,
    answer,
    editedBy: record.editedBy,
    guidance,
    owner,
    outputDir: record.outputDir,
    kept: record.kept,
    undone: review?.undone,
    activeMs: record.activeMs,
    updatedAt: record.updatedAt,
  };
}

export function projectMessage({ status, message }: ProjectRecord): string {
  if (message !== undefined) return message;
  return status === "ready" ? "It is ready to go on." : sentence(explain({ status }));
}

async function projectStatus(record: ProjectRecord): Promise<ProjectStatus> {
  const { dir, status, reason, features, sprints, checks, usage, tampering, kept, owner, activeMs, updatedAt } = record;
  const latest = new Map(sprints.map((sprint) => [sprint.featureId, sprint]));
  const open = features
    .filter((feature) => feature.status !== "passed" && feature.status !== "pending" && feature.status !== "skipped")
    .map(({ id, status: standing, description }) => {
      const { reason: why, workDir } = latest.get(id) ?? {};
      return { id, status: standing, reason: why, message: description, workDir };
    });
  const unfinished =
    record.waiting ?? [...sprints, ...checks].find((one) => ["running", "paused", "interrupted"].includes(one.status));
  // One that has only just begun has no journal yet, and a damaged one must not hide the project.
  const current =
    unfinished &&
    (await readSprint(unfinished.workDir)
      .then(sprintStatus)
      .catch(() => undefined));
  const counts = countBy(features, (feature) => feature.status);
  const [message, total] = [projectMessage(record), features.length];
  return {
    kind: "project",
    dir,
    status,
    reason,
    message,
    total,
    counts,
    open,
    current,
    sprints: sprints.length,
    latestWorkDir: [...sprints, ...checks].sort((a, b) => b.number - a.number)[0]?.workDir,
    usage,
    tampering,
    kept,
    owner,
    activeMs,
    updatedAt,
  };
}

/** The first thing that a person would want to know of an item. */
export function troubleWith({ error, record }: Pick<BatchItem, "error" | "record">): string {
  const [fault] = record ? faultsOf(record) : [];
  const found = fault && `${fault.criterionId}: ${fault.evidence ?? fault.description}`;
  return oneLine(error?.message ?? record?.error?.message ?? found ?? (record ? explain(record) : ""), 300);
}

export function batchStanding(counts: Record<string, number>): Pick<BatchStatus, "status" | "message"> {
  if (counts.running) return { status: "running", message: "Items are being worked on." };
  if (counts.paused || counts.interrupted || counts.ready) {
    return { status: "paused", message: "Nothing is running, and some items are unfinished." };
  }
  return { status: "idle", message: "Every item that has begun has ended. Items not yet reached are not counted." };
}

async function batchStatus(dir: string, items: AsyncIterable<BatchItem>): Promise<BatchStatus> {
  const statuses: string[] = [];
  const open: { item: OpenItem; order: string }[] = [];
  let usage = NO_USAGE;
  let refused = 0;
  const passes: Pass[] = [];
  let updatedAt: string | undefined;
  for await (const item of items) {
    const { id, status, workDir, record } = item;
    statuses.push(status);
    if (item.refused) refused++;
    const pass = await passOf(item);
    if (pass) passes.push(pass);
    usage = addUsage(usage, record?.usage ?? {});
    if (record && record.updatedAt > (updatedAt ?? "")) updatedAt = record.updatedAt;
    if (status === "passed" || status === "accepted") continue;
    const reason = item.error ? item.error.code : record?.reason;
    const rank = reason === "needs-human" ? 0 : status === "errored" ? 1 : status === "failed" ? 3 : 2;
    open.push({
      item: { id, status, reason, message: troubleWith(item), workDir },
      order: `${rank}${record?.updatedAt}`,
    });
  }
  const counts = countBy(statuses, (status) => status);
  const sorted = open.sort((a, b) => (a.order < b.order ? -1 : 1)).map(({ item }) => item);
  return {
    kind: "batch",
    dir,
    ...batchStanding(counts),
    total: statuses.length,
    counts,
    open: sorted,
    refused,
    spotChecks: passes.some(({ check }) => check) ? spotChecksOf(passes) : undefined,
    usage,
    updatedAt,
  };
}

/**
 * How the sprint, project or batch in `dir` stands. It takes no lock and changes nothing, so it works during a run.
 * Throws `NOT_FOUND` if `dir` is none of those, and `STATE_DAMAGED` or `STATE_TOO_NEW` if it cannot be trusted.
 */
export async function readStatus(dir: string): Promise<Status> {
  const target = await readTarget(parseOptions("readStatus", pathSchema, dir, "dir"));
  if (target.kind === "batch") return batchStatus(target.dir, target.items);
  return target.kind === "sprint" ? sprintStatus(target.record) : projectStatus(target.record);
}
