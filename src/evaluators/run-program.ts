import { realpath, stat } from "node:fs/promises";
import { isAbsolute, normalize, sep } from "node:path";
import { stripVTControlCharacters } from "node:util";
import * as z from "zod";
import { fingerprintOf, hashOfCode } from "../core/fingerprint.js";
import type { Evaluator, Submission } from "../core/roles.js";
import { secretScrubber } from "../core/secrets.js";
import { clip } from "../core/text.js";
import { someText, wholeNumber } from "../core/validate.js";
import { realPathInside } from "../system/files/paths.js";
import { hashNamedFiles } from "../system/process/named-files.js";
import { BoundedOutput } from "../system/process/output.js";
import {
  launchOptions,
  missingProgram,
  type Program,
  type ProgramOptions,
  programOptions,
  showProgram,
  timeLimit,
} from "../system/process/program.js";
import { offerRerun } from "../system/process/reruns.js";
import {
  describeOutcome,
  type ProcessOptions,
  type ProcessOutcome,
  runProcess,
} from "../system/process/run-process.js";
import { openSandbox } from "../system/process/sandbox.js";
import { namesInLine, quoted } from "../system/process/shell.js";
import { TestLog } from "./test-runs/log.js";
import type { TestResults } from "./test-runs/results.js";
import { attach, cannotJudge, singleCheck, type Verdict } from "./verdict.js";

const MAX_LOG_SHOWN = 4000;
const MAX_LOG_KEPT = 1024 * 1024;
/** A line that names tests, and does more than read their files. */
const RUNS_TESTS = /^(?!(grep|rg|test|diff|cmp|wc) ).*(test|spec)/is;

/** How `command` and `junit` run their program. */
export interface RunOptions extends ProgramOptions {
  /** A directory in `outputDir` to run it in. Default: `outputDir` itself. */
  cwd?: string;
  /** A program that takes longer is ended, with all that it started, and fails. Default: 300000 (5 minutes). */
  timeoutMs?: number;
  /** How much of its log is kept, half from the start and half from the end. Default: 1 MiB. */
  maxOutputBytes?: number;
  /**
   * Runs it in the OS sandbox, where it can write only in `outputDir` and reach only `allowedDomains`. This needs
   * the package @anthropic-ai/sandbox-runtime. Default: false.
   */
  sandbox?: boolean | { allowedDomains?: string[] };
}

export const pathInOutput = someText.refine(
  (path) => !isAbsolute(path) && normalize(path).split(sep)[0] !== ".." && !path.includes("\0"),
  { error: "use a relative path that stays inside outputDir" },
);

export const runOptions = {
  ...programOptions,
  cwd: pathInOutput.default("."),
  timeoutMs: timeLimit.default(300_000),
  maxOutputBytes: wholeNumber(100).optional(),
  sandbox: z
    .union([z.boolean(), z.strictObject({ allowedDomains: z.array(someText).optional() })], {
      error: "use true, false or { allowedDomains }",
    })
    .optional(),
} satisfies Record<keyof RunOptions, z.ZodType>;

export interface ProgramRun {
  succeeded: boolean;
  timedOut: boolean;
  tests: TestLog;
  /** How it ended, as a sentence. */
  ending: string;
  /** Adds the log to a verdict: its head and tail as evidence, and all of a long one as an attachment. */
  withLog: (verdict: Verdict) => Promise<Verdict>;
}

/** The real path of a directory in `outputDir`, if there is one. */
export async function directoryIn(outputDir: string, path: string): Promise<string | undefined> {
  const real = await realPathInside(outputDir, path).catch(() => undefined);
  return real && (await stat(real)).isDirectory() ? real : undefined;
}

async function runSandboxed(
  options: ProcessOptions,
  outputDir: string,
  allowedDomains?: string[],
): Promise<ProcessOutcome> {
  const { command, args = [], shell, cwd, env, signal, processDir } = options;
  const words = [command, ...args];
  const program = shell ? [shell === true ? "/bin/sh" : shell, "-c", words.join(" ")] : words;
  const sandbox = await openSandbox(
    { outputDir: await realpath(outputDir), allowedDomains },
    { env, signal, processDir },
  );
  try {
    const { shell: _shell, ...rest } = options;
    return (await sandbox.run(`cd ${quoted(cwd)} && ${program.map(quoted).join(" ")}`, rest)).outcome;
  } finally {
    await sandbox.close();
  }
}

/** Resolves to a verdict instead if the program could not be run at all. With `results`, the log omits what passed. */
export async function runProgram(
  program: Program & RunOptions,
  submission: Submission<unknown>,
  input?: string,
  results?: TestResults,
): Promise<ProgramRun | Verdict> {
  const { outputDir, signal, processDir } = submission;
  const { timeoutMs, maxOutputBytes, sandbox, cwd: where = "." } = program;
  const cwd = await directoryIn(outputDir, where);
  if (!cwd) return { status: "fail", evidence: `There is no directory ${where} to run in.`, fix: `Create ${where}.` };
  const tests = new TestLog([program.command, ...program.args].join(" "));
  const shown = new BoundedOutput(MAX_LOG_KEPT);
  const onLine = (line: string): void => {
    tests.add(line);
    if (results && !results.add(line)) shown.add(Buffer.from(`${line}\n`));
  };
  const options = { ...launchOptions(program), cwd, input, timeoutMs, maxOutputBytes, signal, processDir, onLine };
  const domains = typeof sandbox === "object" ? sandbox.allowedDomains : undefined;
  const outcome = await (sandbox ? runSandboxed(options, outputDir, domains) : runProcess(options));

  // The sandbox starts every program through a shell.
  const missing = missingProgram(sandbox ? { ...program, shell: true } : program, outcome);
  // A relative path names a file that the generator was to make.
  if (missing && !isAbsolute(missing) && /[/\\]/.test(missing)) {
    const fix = `Create ${missing}, make it executable, and start a script with a #! line that works.`;
    return { status: "fail", evidence: `${missing} is missing or cannot be run.`, fix };
  }
  if (missing) return cannotJudge(`${missing} is not installed or cannot be run. Install it, then run again.`);

  const succeeded = outcome.kind === "exited" && outcome.exitCode === 0;
  if (succeeded && (tests.ran !== undefined || RUNS_TESTS.test([program.command, ...program.args].join(" ")))) {
    offerRerun(async () => {
      const again = await runProgram(program, submission, input);
      return "status" in again ? again.evidence : again.succeeded ? undefined : (await failedRun(again)).evidence;
    });
  }
  return {
    succeeded,
    timedOut: outcome.kind === "timed-out",
    tests,
    ending: `${showProgram(program)} ${describeOutcome(outcome)}.`,
    withLog: async (verdict) => {
      // Secrets are hidden before the log is clipped, since half of a key would no longer be recognised.
      const log = secretScrubber(program.env)(stripVTControlCharacters(results ? shown.text() : outcome.output).trim());
      const evidence = `${verdict.evidence}\n${log ? clip(log, MAX_LOG_SHOWN) : "It printed nothing."}`;
      if (log.length <= MAX_LOG_SHOWN) return { ...verdict, evidence };
      return { ...verdict, evidence, attachments: [await attach(submission, "log", log)] };
    },
  };
}

export function failedRun({ ending, timedOut, withLog }: ProgramRun): Promise<Verdict> {
  const fix = timedOut
    ? "Make it finish in time: look for an endless loop, a wait for input, or a server left open."
    : "Fix what the log reports, so that the command exits with code 0.";
  return withLog({ status: "fail", evidence: ending, fix });
}

/** The verdict on a run that exited with code 0 before its tests had finished. */
export function cutShortRun(run: ProgramRun, evidence: string): Promise<Verdict> {
  const fix = "Make every test run. Look for an exit, such as process.exit, in the code under test or what it imports.";
  return run.withLog({ status: "fail", evidence, fix });
}

export const NO_SUMMARY = "But the test runner stopped before its summary.";

export function wordsOf({ command, args, shell }: Program): string[] {
  return [command, ...args].flatMap((part) => (shell ? namesInLine(part) : part));
}

/** A `singleCheck` that runs `program` in `outputDir`. The fingerprint is made of `settings`. */
export function programCheck<Output>(
  program: Program & RunOptions,
  settings: object,
  judge: (submission: Submission<Output>) => Promise<Verdict>,
): Evaluator<Output> {
  const version: Evaluator<Output>["version"] = ({ outputDir }) =>
    hashOfCode(program, hashNamedFiles(program, outputDir));
  return singleCheck({ fingerprint: fingerprintOf(settings), version, needsDirectory: true }, judge);
}
