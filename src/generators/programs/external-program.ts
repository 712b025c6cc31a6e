// What commandGenerator, commandModel and the presets for agent programs share.

import { stripVTControlCharacters } from "node:util";
import * as z from "zod";
import { StepError } from "../../core/errors.js";
import { clip } from "../../core/text.js";
import {
  launchOptions,
  missingProgram,
  type Program,
  programOptions,
  showProgram,
  timeLimit,
} from "../../system/process/program.js";
import {
  describeOutcome,
  type ProcessOptions,
  type ProcessOutcome,
  startProcess,
} from "../../system/process/run-process.js";

const MAX_LOG_SHOWN = 2000;

export const MAX_REPLY_BYTES = 16 * 1024 * 1024;

/** The options of every program that stands in for an agent or a model. */
export const externalProgramOptions = { ...programOptions, timeoutMs: timeLimit.default(3_600_000) };

export const textSourcesOption = z
  .record(z.string(), z.string({ error: "use a string" }), { error: "use an object of texts" })
  .optional();

export interface ExternalRun extends Pick<ProcessOptions, "cwd" | "input" | "processDir" | "env" | "onLine"> {
  signal: AbortSignal;
}

/**
 * The one way to run a program that stands in for an agent or a model. An abort ends the program and still resolves,
 * so that the caller can read its spend from what it printed. Throws if the program is not installed.
 */
export async function runExternal(
  program: Program & Pick<ProcessOptions, "timeoutMs" | "maxOutputBytes">,
  { signal, env, ...run }: ExternalRun,
): Promise<ProcessOutcome> {
  signal.throwIfAborted();
  const { timeoutMs, maxOutputBytes } = program;
  const launch = launchOptions(program);
  const child = startProcess({ ...launch, ...run, env: { ...launch.env, ...env }, timeoutMs, maxOutputBytes });
  const stop = (): void => void child.stop().catch(() => {});
  signal.addEventListener("abort", stop);
  const outcome = await child.exited.finally(() => signal.removeEventListener("abort", stop));
  const missing = missingProgram(program, outcome);
  if (!missing) return outcome;
  const message = `${missing} is not installed or cannot be run. Install it, then run again.`;
  throw new StepError(message, { retryable: false, code: "unavailable" });
}

export function throwIfFailed(program: Program, outcome: ProcessOutcome): void {
  // Some programs exit with 0 after this notice, and every attempt would then be spent on reviewing no work.
  const notice = usageLimitNotice(outcome.stdout.trim() || outcome.stderr);
  if (notice) {
    const message = `${showProgram(program)} reached a usage limit: ${notice}`;
    throw new StepError(message, { retryable: false, code: "usage-limit" });
  }
  if (outcome.kind === "exited" && outcome.exitCode === 0) return;
  const log = clip(outcome.output.trim(), MAX_LOG_SHOWN);
  throw new StepError(`${showProgram(program)} ${describeOutcome(outcome)}.\n${log}`.trim());
}

/** Standard output without its last line end. Throws `tooLong`, which is not retried, if it was truncated. */
export function replyOf({ stdout, truncated }: ProcessOutcome, tooLong: string): string {
  if (truncated.stdout) throw new StepError(tooLong, { retryable: false });
  return stdout.replace(/\r?\n$/, "");
}

const NOTICE = new RegExp(
  `^(?:API )?(?:Error: )?(?:${[
    "You(?:['’]ve| have)? (?:hit|reached|exceeded|exhausted) (?:your|the) [\\w .-]*(?:(?<!rate )limit|quota|capacity)",
    "You['’]re out of [\\w ]*(?:usage|credits)",
    "(?:(?:Claude|Codex|AI|API|Your|The|session|usage|daily|weekly|monthly|\\d+-hour) )*(?:limit|quota) " +
      "(?:has been )?(?:reached|exceeded|exhausted)(?= ?[^\\w ]| for |$)",
    "[\\w -]*limit reached [·∙]",
  ].join("|")})`,
  "i",
);
/** Words about a limit are a notice only if they say when it ends, or that it is one on usage. */
const WHEN = /\b(?:resets?|try again|usage|quota)\b|\|\d{10}$/i;
const ADVICE = /\b(?:limits?|resets?|try again|upgrade|usage|quota|credits)\b/i;
const TIME =
  /\b(?:resets?|try again)(?: at)? (?:([a-z]{3})\w* (\d\d?)\w*,? (?:\d{4},? )?(?:at )?)?(\d\d?)(?::(\d\d))?\s?([ap])m\b/i;
const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const MAX_NOTICE_LENGTH = 500;
const MINUTE_MS = 60_000;

/** The notice of a usage limit, if a program printed that and nothing else. Work that only quotes one is not that. */
export function usageLimitNotice(printed: string): string | undefined {
  if (printed.length > MAX_NOTICE_LENGTH) return undefined;
  const text = stripVTControlCharacters(printed).replace(/^[^\p{L}\p{N}"'`{[<#]+|\s+$/gu, "");
  const [first = "", ...advice] = text.split(/\s*\n\s*/);
  return NOTICE.test(first) && WHEN.test(text) && advice.every((line) => ADVICE.test(line)) ? text : undefined;
}

/** When a notice says that the limit ends. The programs print local time, and leave out the seconds. */
export function resetTimeIn(notice: string, now: Date = new Date()): number | undefined {
  const [, month, day, hour, minute = "0", half = ""] = TIME.exec(notice) ?? [];
  if (hour === undefined) return undefined;
  const reset = new Date(now);
  if (month) reset.setMonth(MONTHS.indexOf(month.toLowerCase()), Number(day));
  reset.setHours((Number(hour) % 12) + (half.toLowerCase() === "p" ? 12 : 0), Number(minute) + 1, 0, 0);
  // A time that has only just passed is not tomorrow's.
  if (reset.getTime() < now.getTime() - 15 * MINUTE_MS) {
    if (month) reset.setFullYear(reset.getFullYear() + 1);
    else reset.setDate(reset.getDate() + 1);
  }
  const waitMs = reset.getTime() - now.getTime();
  return waitMs > 0 && waitMs < 32 * 24 * 60 * MINUTE_MS ? reset.getTime() : undefined;
}
