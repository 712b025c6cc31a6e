import type { EventOf, StepFailure, StepName } from "../core/journal/events.js";
import type { GivenAnswer } from "../core/journal/state.js";
import type { KeptFiles } from "../core/result.js";
import { nameSome, plural, shortLine } from "../core/text.js";
import type { UsageTotal } from "../core/usage.js";
import type { ProjectRecord } from "../jobs/project/types.js";
import { type SprintView, totalOf } from "./sprint-view.js";

const wholeNumbers = new Intl.NumberFormat("en-US");
const currency = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" });

export const count = (number: number): string => wholeNumbers.format(number);

/** An amount of money. It never rounds a real cost down to nothing. */
export function dollars(costUsd: number): string {
  if (costUsd > 0 && costUsd < 0.0001) return "<$0.0001";
  return costUsd > 0 && costUsd < 0.01 ? `$${costUsd.toFixed(4)}` : currency.format(costUsd);
}

/** Tokens with no price, and calls that reported nothing, are not free, so neither is shown as $0.00. */
export function spend({ costUsd, inputTokens, outputTokens }: UsageTotal, maxCostUsd?: number): string {
  const tokens = inputTokens + outputTokens;
  if (costUsd === 0) return tokens > 0 ? `${count(tokens)} tokens` : "no spend reported";
  return `${dollars(costUsd)}${maxCostUsd === undefined ? "" : ` of ${dollars(maxCostUsd)}`}`;
}

export function duration(ms: number): string {
  if (ms < 9950) return `${(ms / 1000).toFixed(1)}s`;
  const seconds = Math.round(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  if (minutes === 0) return `${seconds}s`;
  const padded = (number: number) => String(number % 60).padStart(2, "0");
  return minutes < 60 ? `${minutes}m ${padded(seconds)}s` : `${Math.floor(minutes / 60)}h ${padded(minutes)}m`;
}

/** Text from a user or a model as one short line, which can neither drive a terminal nor pass for a line of ours. */
export const oneLine = (text: string, maxLength = 200): string =>
  shortLine(text.trim().replace(/\s+/g, " "), maxLength);

export const outputText = (output: unknown): string =>
  typeof output === "string" ? output : JSON.stringify(output, null, 2);

export const isEmptyOutput = (output: unknown): boolean => output === null || outputText(output).trim() === "";

/** An objective as a title, without the sections that a task.md adds below it. */
export function titleOf(objective: string, maxLength?: number): string {
  return oneLine(objective.trim().split(/\n\n#{1,6} /, 1)[0] as string, maxLength);
}

/** One word of a command that a person will paste into a shell. */
export function shellWord(word: string): string {
  if (/^[\w@%+=:,./-]+$/.test(word)) return word;
  return process.platform === "win32" ? `"${word.replaceAll('"', '""')}"` : `'${word.replaceAll("'", "'\\''")}'`;
}

const REASONS: Record<string, string> = {
  "max-attempts": "it ran out of attempts",
  stalled: "the attempts stopped getting better",
  "max-cost": "it reached its cost limit",
  "max-tokens": "it reached its token limit",
  "max-duration": "it reached its time limit",
  "files-changed": "its files were changed after it had passed, and no longer pass",
  rejected: "a person rejected it",
  "generator-error": "the generator broke",
  "evaluator-error": "the evaluator could not judge the work",
  aborted: "it was told to stop",
  "needs-human": "it is waiting for a person",
};

const STATUSES: Record<string, string> = {
  passed: "every required criterion passed",
  accepted: "a person accepted it, although it had not passed its review",
  running: "it is being worked on",
  interrupted: "its process ended without finishing",
  ready: "its review was withdrawn, and the next run reviews the work again",
};

const ANSWERS = {
  accept: "accepted the work",
  reject: "rejected the work",
  retry: "asked for a retry",
  edit: "edited the work, to have it judged again",
  confirm: "confirmed the pass",
};

export const ROLES: Record<StepName, string> = { contract: "contract", generation: "generator", review: "evaluator" };

interface Standing {
  status: string;
  reason?: string;
  limit?: string;
  question?: string;
  toDecide?: string[];
  needsApproval?: true;
  error?: StepFailure;
  answer?: GivenAnswer;
}

function whyItWaits({ limit, question, toDecide, needsApproval, error }: Standing): string | undefined {
  if (needsApproval) return "it has passed its review and needs approval";
  if (question) return `the agent says that it cannot be done as stated: "${oneLine(question, 1000)}"`;
  if (toDecide) return `the review asks a person to decide on ${oneLine(nameSome(toDecide))}`;
  if (error?.code === "schema-mismatch") return "the output does not fit the generator's schema";
  if (error) return REASONS[error.step === "review" ? "evaluator-error" : "generator-error"];
  return limit && (REASONS[limit] ?? limit);
}

/** Why a sprint stands as it does, as a clause. Empty if the status says it all. */
export function explain(standing: Standing): string {
  const { status, reason, answer } = standing;
  if (status === "ready" && answer?.decision === "edit")
    return "a person's version is not yet judged, and the next run judges it";
  if (status === "ready" && answer) return "a person has answered, and the next run goes on from there";
  if (reason === undefined) return STATUSES[status] ?? "";
  const why = reason === "needs-human" && whyItWaits(standing);
  return `${REASONS[reason] ?? reason}${why ? `, because ${why}` : ""}`;
}

export const projectMessage = ({ status, message }: ProjectRecord): string =>
  message ?? (status === "ready" ? "It is ready to go on." : sentence(explain({ status })));

export const withdrawalInWords = ({ attempt, snapshot }: EventOf<"review-withdrawn">): string =>
  `The ${snapshot ? "files have" : "evaluator has"} changed since attempt ${attempt} was reviewed, so that review is withdrawn.`;

export const unchangedInWords = (attempt: number): string =>
  `Nothing had changed since attempt ${attempt}, so its review stands.`;

/** Who spent what, over all these sprints. Empty if nothing was reported. */
export function spendByRole(sprints: Pick<SprintView, "usage" | "unpricedTokens">[]): string {
  const spentOn = (step: StepName) => totalOf(sprints.map(({ usage }) => usage[step]));
  const unpricedTokens = sprints.reduce((total, sprint) => total + sprint.unpricedTokens, 0);
  const roles = { generator: spentOn("generation"), judge: spentOn("review"), contract: spentOn("contract") };
  const spenders = Object.entries(roles).filter(([, one]) => one.costUsd + one.inputTokens + one.outputTokens > 0);
  const shares = spenders.map(([role, one]) => `${role} ${spend(one)}`);
  return [...shares, ...(unpricedTokens > 0 ? [`${count(unpricedTokens)} tokens with no price`] : [])].join(", ");
}

export const sentence = (clause: string): string => clause && `${clause[0]?.toUpperCase()}${clause.slice(1)}.`;

export function answerInWords(answer: GivenAnswer): string {
  const { by = "A person", decision, attempt, note, marks = {}, overturned } = answer;
  const marked = (["wrong", "right"] as const).flatMap((mark) => {
    const ids = Object.keys(marks).filter((id) => marks[id] === mark);
    return ids.length > 0 ? `${mark} on ${nameSome(ids)}` : [];
  });
  const onVerdicts = marked.length > 0 ? `, and found the evaluator ${marked.join(" and ")}` : "";
  return `${by} ${overturned ? "overturned the pass" : ANSWERS[decision]}${attempt ? ` (attempt ${attempt})` : ""}${onVerdicts}${note ? `: ${note}` : "."}`;
}

export const undoInWords = ({ by = "A person", note }: { by?: string; note?: string }): string =>
  `${by} took back an answer${note ? `: ${note}` : "."}`;

export const NOT_YET_JUDGED =
  "The edited output is not yet judged. The next run judges it, and harness-kit status prints that command.";

export function countBy<T>(list: readonly T[], keyOf: (item: T) => string): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const key of list.map(keyOf)) counts[key] = (counts[key] ?? 0) + 1;
  return counts;
}

/** Counts with the largest first, as in "12 passed, 1 failed". */
export function countsInWords(counts: Record<string, number>): string {
  const sorted = Object.entries(counts).sort(([, a], [, b]) => b - a);
  return sorted.map(([status, number]) => `${count(number)} ${status}`).join(", ");
}

export const refusedInWords = (items: number): string =>
  `The latest run had other criteria, so it left ${plural(items, "item")} unchanged.`;

const WHY_KEPT: Record<KeptFiles["reason"], string> = {
  found: "Uncommitted files, as they were before a generation",
  review: "Written during a review",
  replaced: "Replaced by the best attempt's files",
  edited: "Written outside any attempt",
};

export function keptInWords({ reason = "edited", files }: Partial<KeptFiles>): string {
  return `${WHY_KEPT[reason]}${files ? `: ${nameSome(files)}` : ""}`;
}

export const unlistedInWords = (unlisted: number): string =>
  `Left out: ${plural(unlisted, "stored item")} that the latest input does not have. --all adds them.`;

export const NOT_REACHED = "The batch has not reached this row.";
