import { isAbsolute, relative } from "node:path";
import type { BatchStop } from "../index.js";
import type { Status } from "../observe/index.js";
import type { Invocation } from "./invocation.js";
import { commandLine, ownCommand } from "./output.js";

export interface NextStep {
  why: string;
  /** Missing where the work was started from code, or the step is not a command. */
  command?: string;
}

/** For one try only: a takeover must be meant each time, and planning is done. */
const NOT_REPEATED = ["--take-over", "--plan-only"];

export function shortPath(path: string): string {
  const below = relative(process.cwd(), path) || ".";
  return /^(\.\.|-)/.test(below) || isAbsolute(below) ? path : below;
}

/** The flag that lifts the limit which was reached, with room to go on. */
function raisedLimit(status: Status): [flag: string, value: string, option: string] | undefined {
  const doubled = (amount: number, unit = 1) => String(Math.max(1, Math.ceil((amount * 2) / unit)) / (1 / unit));
  if (status.kind === "batch") return ["--max-cost", doubled(status.usage.costUsd, 0.01), "maxCostUsd"];
  const { usage, activeMs } = status;
  const reached = status.kind === "sprint" ? (status.limit ?? status.reason) : status.reason;
  if (reached === "max-cost") return ["--max-cost", doubled(usage.costUsd, 0.01), "maxCostUsd"];
  if (reached === "max-tokens") return ["--max-tokens", doubled(usage.inputTokens + usage.outputTokens), "maxTokens"];
  if (reached === "max-duration") return ["--max-minutes", doubled(activeMs / 60_000), "maxDurationMs"];
  if (status.kind === "project") {
    return reached === "max-sprints" ? ["--max-sprints", doubled(status.sprints), "maxSprints"] : undefined;
  }
  if (reached === "stalled") return ["--stall-after", String((status.limits.stallAfter ?? 0) + 2), "stallAfter"];
  return reached === "max-attempts" ? ["--max-attempts", String(status.attempts + 2), "maxAttempts"] : undefined;
}

function withFlag(args: string[], flag: string, value: string): string[] {
  const others = args.filter((arg, index) => arg !== flag && args[index - 1] !== flag && !arg.startsWith(`${flag}=`));
  return [...others, flag, value];
}

function goOn(status: Status, invocation: Invocation | undefined, why: string, raise = false): NextStep {
  const limit = raise ? raisedLimit(status) : undefined;
  if (!invocation) {
    const call = { sprint: "runSprint", project: "runProject", batch: "runBatch" }[status.kind];
    return {
      why: `${why}, run again the command or program that called ${call}${limit ? `, and raise ${limit[2]}` : ""}.`,
    };
  }
  let args = invocation.args.filter((arg) => !NOT_REPEATED.includes(arg));
  if (limit) args = withFlag(args, limit[0], limit[1]);
  // Stalling may have hidden that the attempts are used up too.
  if (
    limit?.[0] === "--stall-after" &&
    status.kind === "sprint" &&
    status.attempts >= (status.limits.maxAttempts ?? 3)
  ) {
    args = withFlag(args, "--max-attempts", String(status.attempts + 2));
  }
  const move = invocation.cwd === process.cwd() ? "" : `${commandLine(["cd", invocation.cwd])} && `;
  return { why: `${why}:`, command: move + ownCommand(...args) };
}

function answers(dir: string, canAccept: boolean, canEdit: boolean, ...item: string[]): NextStep[] {
  const answer = (...words: string[]) => ownCommand("answer", shortPath(dir), ...words, ...item);
  return [
    ...(canAccept ? [{ why: "To take the best attempt as it is:", command: answer("accept") }] : []),
    ...(canEdit ? [{ why: "To have your own version judged:", command: answer("edit", "--output", "FILE") }] : []),
    { why: "To give it up:", command: answer("reject") },
    { why: "To grant one more attempt:", command: answer("retry", "--note", "what to change") },
  ];
}

interface Circumstances {
  /** Why a batch has just ended early. */
  stopped?: BatchStop["reason"];
  /** The same command would be refused again. */
  wasRefused?: boolean;
  /** The work is files, so there is no output to edit. */
  isFiles?: boolean;
}

/** What a person can do now, most useful first. */
export function nextSteps(
  status: Status,
  invocation: Invocation | undefined,
  { stopped, wasRefused, isFiles }: Circumstances = {},
): NextStep[] {
  const report = {
    why: "To see the evidence:",
    command: ownCommand("report", shortPath(status.dir), "--out", "report.html"),
  };
  const review = { why: "To review in a browser:", command: ownCommand("review", shortPath(status.dir)) };
  const resume = (why: string, raise?: boolean) => goOn(status, invocation, why, raise);
  if (status.kind === "batch") {
    const [first] = status.open;
    // An id that a terminal would not show as it is cannot be pasted back. Its directory can.
    const answersTo = ({ id, workDir }: (typeof status.open)[number]) =>
      workDir && /\p{C}/u.test(id) ? answers(workDir, true, true) : answers(status.dir, true, true, `--item=${id}`);
    const isUnfinished =
      stopped !== undefined || status.open.some((item) => item.status !== "failed" && item.reason !== "needs-human");
    return [
      ...(first?.reason === "needs-human" ? answersTo(first) : []),
      ...(isUnfinished && !wasRefused && status.status !== "running"
        ? [resume("To finish the rest", stopped === "max-cost")]
        : []),
      review,
      { why: "To get a spreadsheet:", command: `${ownCommand("export", shortPath(status.dir))} > results.csv` },
      report,
    ];
  }
  if (status.reason === "needs-human") {
    const waiting = status.kind === "sprint" ? status : status.current;
    const hasWork = waiting?.bestAttempt !== undefined;
    return [...answers(status.dir, hasWork, hasWork && status.kind === "sprint" && !isFiles), review, report];
  }
  if (status.status === "failed")
    return [...(raisedLimit(status) ? [resume("To go on with a higher limit", true)] : []), report];
  if (status.reason?.match(/-(error|failed)$/)) return [resume("To go on, once that is fixed"), report];
  if (status.status === "ready" && status.kind === "sprint") {
    // A retry goes past the attempts, but not past a cap.
    const { maxCostUsd = Infinity, maxTokens = Infinity, maxDurationMs = Infinity } = status.limits;
    const { costUsd, inputTokens, outputTokens } = status.usage;
    const caps = {
      "max-cost": costUsd >= maxCostUsd,
      "max-tokens": inputTokens + outputTokens >= maxTokens,
      "max-duration": status.activeMs >= maxDurationMs,
    };
    const limit = (Object.keys(caps) as (keyof typeof caps)[]).find((cap) => caps[cap]);
    if (limit) return [goOn({ ...status, limit }, invocation, "To go on with a higher limit", true), report];
  }
  return ["paused", "interrupted", "ready"].includes(status.status) ? [resume("To go on"), report] : [report];
}

export function formatSteps(steps: NextStep[]): string {
  return steps.map(({ why, command }) => (command ? `${why}\n  ${command}` : why)).join("\n");
}
