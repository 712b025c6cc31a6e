import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Answer, type BatchStop, hideSecrets } from "../entries/index.js";
import type { BatchStatus, Status } from "../entries/observe.js";
import { commandLine, ownCommand, shortPath } from "./output.js";

/** How a run was started, so that `status` can give the very command that goes on. */
interface Invocation {
  cwd: string;
  args: string[];
}

// It is kept in logs/, which no evaluator is given and a purge deletes.
const pathIn = (workDir: string): string => join(workDir, "logs", "command.json");

export const thisInvocation = (): Invocation => ({ cwd: process.cwd(), args: process.argv.slice(2) });

/** Call it only while the sprint is ours and has a journal. A command that seems to hold a key is not kept. */
export function saveInvocation(workDir: string): void {
  const line = process.argv.slice(2).join(" ");
  if (hideSecrets(line) !== line) {
    rmSync(pathIn(workDir), { force: true });
    return;
  }
  mkdirSync(dirname(pathIn(workDir)), { recursive: true, mode: 0o700 });
  writeFileSync(pathIn(workDir), JSON.stringify(thisInvocation()), { mode: 0o600 });
}

/** Reads how the work was started. Undefined for work that a program of the user's own started. */
export const savedInvocation = (status: Status): Invocation | undefined =>
  status.inStore ? undefined : invocationIn(status.kind === "project" ? status.latestWorkDir : status.dir);

export function invocationIn(workDir: string | undefined): Invocation | undefined {
  try {
    const { cwd, args } = JSON.parse(readFileSync(pathIn(workDir as string), "utf8"));
    return [cwd, ...args].every((word) => typeof word === "string") ? { cwd, args } : undefined;
  } catch {
    return undefined;
  }
}

/** What a command calls it. A name in a store is no path, so it is never shortened. */
export const nameIn = ({ dir, inStore }: Pick<Status, "dir" | "inStore">): string => (inStore ? dir : shortPath(dir));

export interface NextStep {
  why: string;
  /** Missing where the work was started from code, or the step is not a command. */
  command?: string;
}

/** These flags are for one run only: a takeover must be meant each time, and planning is done once. */
const NOT_REPEATED = ["--take-over", "--plan-only"];

/** What may keep a sprint or project from going on. After a retry, a sprint is past its attempts but not past a cap. */
function limitReached(status: Exclude<Status, BatchStatus>): string | undefined {
  if (status.status === "failed") return status.reason;
  if (status.kind === "project" || status.status !== "ready") return undefined;
  const { usage, activeMs, limits } = status;
  if (usage.costUsd >= (limits.maxCostUsd ?? Infinity)) return "max-cost";
  if (usage.inputTokens + usage.outputTokens >= (limits.maxTokens ?? Infinity)) return "max-tokens";
  return activeMs >= (limits.maxDurationMs ?? Infinity) ? "max-duration" : undefined;
}

type Raise = [flag: string, value: string, option: string];

/** The flags that lift the limit which was reached, with room to go on. */
function raisesFor(status: Status, reached: string | undefined): Raise[] {
  const doubled = (amount: number, unit = 1) => String(Math.max(1, Math.ceil((amount * 2) / unit)) / (1 / unit));
  const { costUsd, inputTokens, outputTokens } = status.usage;
  if (reached === "max-cost") return [["--max-cost", doubled(costUsd, 0.01), "maxCostUsd"]];
  if (status.kind === "batch") return [];
  if (reached === "max-tokens") return [["--max-tokens", doubled(inputTokens + outputTokens), "maxTokens"]];
  if (reached === "max-duration") return [["--max-minutes", doubled(status.activeMs / 60_000), "maxDurationMs"]];
  if (status.kind === "project")
    return reached === "max-sprints" ? [["--max-sprints", doubled(status.sprints), "maxSprints"]] : [];
  const attempts: Raise = ["--max-attempts", String(status.attempts + 2), "maxAttempts"];
  if (reached !== "stalled") return reached === "max-attempts" ? [attempts] : [];
  const { stallAfter = 0, maxAttempts = 3 } = status.limits;
  // Stalling may have hidden that the attempts are used up too.
  return [
    ["--stall-after", String(stallAfter + 2), "stallAfter"],
    ...(status.attempts >= maxAttempts ? [attempts] : []),
  ];
}

function withFlag(args: string[], [flag, value]: Raise): string[] {
  const others = args.filter((arg, index) => arg !== flag && args[index - 1] !== flag && !arg.startsWith(`${flag}=`));
  return [...others, flag, value];
}

/** The command that runs the work again. */
export function commandOf({ cwd, args }: Invocation, raises: Raise[] = []): string {
  const repeated = args.filter((arg) => !NOT_REPEATED.includes(arg));
  const move = cwd === process.cwd() ? "" : `${commandLine(["cd", cwd])} && `;
  return move + ownCommand(...raises.reduce(withFlag, repeated));
}

function resumeStep(status: Status, invocation: Invocation | undefined, why: string, raises: Raise[]): NextStep {
  if (!invocation) {
    const call = { sprint: "runSprint", project: "runProject", batch: "runBatch" }[status.kind];
    const raise = raises.length > 0 ? `, and raise ${raises.map(([, , option]) => option).join(" and ")}` : "";
    return { why: `${why}, rerun the command that started it, or the program that called ${call}${raise}.` };
  }
  return { why: `${why}:`, command: commandOf(invocation, raises) };
}

function answerSteps(
  where: Pick<Status, "dir" | "inStore">,
  answers: Answer["decision"][] = [],
  ...item: string[]
): NextStep[] {
  const step = (why: string, ...words: string[]) => ({
    why,
    command: ownCommand("answer", nameIn(where), ...words, ...item),
  });
  const [canAccept, canEdit] = [answers.includes("accept"), answers.includes("edit")];
  return [
    answers.includes("confirm") && step("To approve the pass:", "confirm"),
    canAccept && step("To take the best attempt as it is:", "accept"),
    canEdit && step("To have your own version judged:", "edit", "--output", "FILE"),
    canEdit && !canAccept && step("To take your own version, with no review:", "accept", "--output", "FILE"),
    step("To give it up:", "reject"),
    step("To grant one more attempt:", "retry", "--note", "what to change"),
  ].filter((one) => one !== false);
}

export interface Circumstances {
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
    command: ownCommand("report", nameIn(status), "--out", "report.html"),
  };
  const review = { why: "To review in a browser:", command: ownCommand("review", nameIn(status)) };
  const resume = (why: string, raises: Raise[] = []) => resumeStep(status, invocation, why, raises);
  if (status.kind === "batch") {
    const [first] = status.open;
    // An id that a terminal would not show as it is cannot be pasted back. Its directory can.
    const answersTo = ({ id, workDir, answers }: BatchStatus["open"][number]) =>
      workDir && /\p{C}/u.test(id)
        ? answerSteps({ ...status, dir: workDir }, answers)
        : answerSteps(status, answers, `--item=${id}`);
    const isUnfinished =
      stopped !== undefined ||
      !!status.notReached ||
      status.open.some((item) => item.status !== "failed" && !item.answers);
    const canResume = isUnfinished && !wasRefused && status.status !== "running";
    return [
      ...(first?.answers ? answersTo(first) : []),
      ...(canResume ? [resume("To finish the rest", raisesFor(status, stopped))] : []),
      review,
      { why: "To get a spreadsheet:", command: `${ownCommand("export", nameIn(status))} > results.csv` },
      report,
    ];
  }
  if (status.reason === "needs-human") {
    const { answers = [] } = (status.kind === "sprint" ? status : status.current) ?? {};
    return [...answerSteps(status, isFiles ? answers.filter((one) => one !== "edit") : answers), review, report];
  }
  const raises = raisesFor(status, limitReached(status));
  if (raises.length > 0) return [resume("To go on with a higher limit", raises), report];
  if (status.reason === "files-changed")
    return [resume("To have the files reviewed again, once you have corrected them"), report];
  if (!["paused", "interrupted", "ready"].includes(status.status)) return [report];
  return [resume(status.reason?.match(/-(error|failed)$/) ? "To go on, once that is fixed" : "To go on"), report];
}

export function formatSteps(steps: NextStep[]): string {
  return steps.map(({ why, command }) => (command ? `${why}\n  ${command}` : why)).join("\n");
}
