import { parseOptions, pathSchema } from "../../core/validate.js";
import type { ProjectRecord } from "../../project/index.js";
import { readSprint, type SprintRecord } from "../../sprint/read-sprint.js";
import { type ItemView, viewItems } from "../item-view.js";
import { spotChecksOf } from "../spot-checks.js";
import { answersTo, faultsOf, readView, takesJson, tallyOf, totalOf } from "../sprint-view.js";
import { readTarget } from "../target.js";
import { countBy, explain, projectMessage, sentence } from "../words.js";
import type { BatchStatus, ProjectStatus, SprintStatus, Status } from "./types.js";

const pick = <T, Key extends keyof T>(from: T, keys: Key[]): Pick<T, Key> =>
  Object.fromEntries(keys.map((key) => [key, from[key]])) as Pick<T, Key>;

async function sprintStatus(record: SprintRecord): Promise<SprintStatus> {
  const { workDir, review, lastReview } = record;
  const view = await readView(workDir);
  const answers = answersTo(record);
  return {
    kind: "sprint",
    dir: workDir,
    ...pick(record, ["status", "reason", "limit", "error", "attempts", "bestAttempt", "usage", "answer", "editedBy"]),
    ...pick(record, ["owner", "outputDir", "restored", "kept", "activeMs", "updatedAt"]),
    ...pick(view, ["step", "limits", "unpricedTokens", "guidance"]),
    message: sentence(explain(record)),
    question: record.reason === "needs-human" ? record.question : undefined,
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

function batchStanding(counts: Record<string, number>): Pick<BatchStatus, "status" | "message"> {
  if (counts.running) return { status: "running", message: "Items are being worked on." };
  if (counts.paused || counts.interrupted || counts.ready) {
    return { status: "paused", message: "Nothing is running, and some items are unfinished." };
  }
  return { status: "idle", message: "Every item that has begun has ended. Items not yet reached are not counted." };
}

/** Open items are listed in this order. Any other standing comes after `errored`. */
const URGENCY: Record<string, number> = { waiting: -2, errored: -1, failed: 1 };

/** `items` are as `viewItems` gives them. */
export function batchStatus(dir: string, items: ItemView[]): BatchStatus {
  const counts = countBy(items, ({ status }) => status);
  const passes = items.flatMap(({ pass }) => pass ?? []);
  return {
    kind: "batch",
    dir,
    ...batchStanding(counts),
    total: items.length,
    counts,
    open: items
      .filter(({ isDone }) => !isDone)
      .sort((a, b) => (URGENCY[a.standing] ?? 0) - (URGENCY[b.standing] ?? 0))
      .map((item) => pick(item, ["id", "status", "reason", "message", "workDir", "answers"])),
    refused: items.filter(({ isRefused }) => isRefused).length,
    spotChecks: passes.some(({ check }) => check) ? spotChecksOf(passes) : undefined,
    usage: totalOf(items.map(({ usage }) => usage)),
    updatedAt: items.at(-1)?.updatedAt || undefined,
  };
}

/**
 * How the sprint, project or batch in `dir` stands. It takes no lock and changes nothing, so it works during a run.
 * Throws `NOT_FOUND` if `dir` is none of those, and `STATE_DAMAGED` or `STATE_TOO_NEW` if it cannot be trusted.
 */
export async function readStatus(dir: string): Promise<Status> {
  const target = await readTarget(parseOptions("readStatus", pathSchema, dir, "dir"));
  if (target.kind === "batch") return batchStatus(target.dir, await viewItems(target.items));
  return target.kind === "sprint" ? sprintStatus(target.record) : projectStatus(target.record);
}
