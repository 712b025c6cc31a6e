import * as z from "zod";
import { messageOf, StepError } from "../../core/errors.js";
import { fingerprintOf, hashOfCode } from "../../core/fingerprint.js";
import type { Model } from "../../core/model.js";
import { NO_DIRECTORY } from "../../core/paths.js";
import type { Generator, Task } from "../../core/roles.js";
import { clip } from "../../core/text.js";
import type { Usage } from "../../core/usage.js";
import { aFunction, wholeNumber } from "../../core/validate.js";
import { hashNamedFiles } from "../../system/process/named-files.js";
import { type ProgramCall, type ProgramOptions, parseProgram, showProgram } from "../../system/process/program.js";
import type { ProcessOutcome } from "../../system/process/run-process.js";
import { type CheckpointedRun, withCheckpointFile } from "../checkpoints.js";
import { inEmptyDirectory } from "../directories.js";
import { asJson, asPrompt } from "../task-prompt.js";
import {
  externalProgramOptions,
  MAX_REPLY_BYTES,
  replyOf,
  runExternal,
  textSourcesOption,
  throwIfFailed,
} from "./external-program.js";

const MAX_LOG_NOTED = 20_000;

/** What the program printed. */
export interface CommandResult {
  stdout: string;
  stderr: string;
  /** Undefined if it was ended by a signal, a timeout or an abort. */
  exitCode: number | undefined;
  /** Whether `stdout` passed `maxOutputBytes`, and lost its middle. */
  truncated: boolean;
}

/** The options of `commandGenerator`. */
export interface CommandGeneratorOptions<Output = string> extends ProgramOptions {
  /** How the task is written to standard input: as a prompt for an agent, or as JSON for a script. Default: "markdown". */
  input?: "markdown" | "json" | ((task: Task<Output>) => string);
  /** Material to work from, by name. It goes into the input and the fingerprint. Default: none. */
  sources?: Record<string, string>;
  /** Makes the output, which evaluators see. A throw is retried. Default: `stdout` without its last line end. */
  output?: (result: CommandResult) => Output | Promise<Output>;
  /** Reads the spend, after a failed run too. A throw after a good run pauses the sprint. Default: none is counted. */
  usage?: (result: CommandResult) => Usage | undefined | Promise<Usage | undefined>;
  /** A program that takes longer is ended, and the step is retried. Default: 3600000 (an hour). */
  timeoutMs?: number;
  /** How much of `stdout` and of `stderr` is kept. Default: 16 MiB. */
  maxOutputBytes?: number;
}

type Hook<T> = (result: CommandResult) => T | Promise<T>;

function optionsSchema<Output>() {
  return z.strictObject({
    ...externalProgramOptions,
    input: z
      .union([z.enum(["markdown", "json"]), aFunction<(task: Task<Output>) => string>()], {
        error: 'use "markdown", "json" or a function',
      })
      .default("markdown"),
    sources: textSourcesOption,
    output: aFunction<Hook<Output>>().optional(),
    usage: aFunction<Hook<Usage | undefined>>().optional(),
    maxOutputBytes: wholeNumber(100).default(MAX_REPLY_BYTES),
  });
}

/**
 * Makes a generator of any program, such as an agent's command line. It runs in `outputDir` with the task on standard
 * input, and can save progress to the file named by `HARNESS_KIT_CHECKPOINT`. A non-zero exit or a timeout is retried
 * and uses no attempt; a program that is not installed pauses the sprint.
 */
export function commandGenerator<Output = string>(
  ...call: ProgramCall<CommandGeneratorOptions<Output>>
): Generator<Output> {
  const program = parseProgram("commandGenerator", optionsSchema<Output>(), call);
  const { input, sources, maxOutputBytes } = program;
  const name = showProgram(program);
  const uncounted: Usage = {};
  const render = typeof input === "function" ? input : { markdown: asPrompt, json: asJson }[input];

  function run({ task, path, env, signal }: CheckpointedRun<Output>): Promise<ProcessOutcome> {
    const { outputDir: cwd, processDir } = task;
    return runExternal(program, { cwd, processDir, env, signal, input: render(task, sources ?? {}, path) });
  }

  async function recordUsage(task: Task<Output>, result: CommandResult): Promise<void> {
    try {
      // An empty report warns of a cap that cannot count this program.
      const usage = program.usage ? await program.usage(result) : uncounted;
      if (usage) task.recordUsage(usage);
    } catch (cause) {
      const message = `The usage hook could not read what ${name} spent: ${messageOf(cause)}\nFix the hook, or leave it out.`;
      // If the sprint went on, its cost cap would miss this spend, and a retry would pay for the same work again.
      if (result.exitCode === 0) throw new StepError(message, { retryable: false, cause });
      task.note(message);
    }
  }

  return {
    // The command line is left out, so that a sprint under way can change to another model.
    fingerprint: sources && fingerprintOf({ sources }),
    version: hashOfCode(program.command, program.args, input, program.output),
    needsDirectory: true,
    generate: async (task) => {
      const outcome = await withCheckpointFile(task, run);
      const { stdout, stderr } = outcome;
      const exitCode = outcome.kind === "exited" ? outcome.exitCode : undefined;
      const result = { stdout, stderr, exitCode, truncated: outcome.truncated.stdout };
      if (stderr.trim()) task.note(clip(stderr.trim(), MAX_LOG_NOTED));
      // A cap that this run's own spend reaches must not throw away its finished output.
      const wasInterrupted = task.signal.aborted;
      await recordUsage(task, result);
      if (wasInterrupted) task.signal.throwIfAborted();
      throwIfFailed(program, outcome);
      if (program.output) return { output: await program.output(result) };
      const fix = "Raise maxOutputBytes, or have it write files and set the output option.";
      return { output: replyOf(outcome, `${name} printed more than ${maxOutputBytes} bytes. ${fix}`) as Output };
    },
  };
}

/** The options of `commandModel`. */
export interface CommandModelOptions extends ProgramOptions {
  /** A program that takes longer is ended, and the step is retried. Default: 3600000 (an hour). */
  timeoutMs?: number;
}

/**
 * Makes a `Model` of a program that reads a prompt on standard input and prints its reply. It runs in an empty
 * directory, away from the generator's plan and notes, and its spend is not counted. A non-zero exit or a timeout is
 * retried; a program that is not installed pauses the sprint.
 */
export function commandModel(...call: ProgramCall<CommandModelOptions>): Model {
  const program = parseProgram("commandModel", z.strictObject(externalProgramOptions), call);

  const model: Model = async ({ prompt: input, signal, processDir }) => {
    const limited = { ...program, maxOutputBytes: MAX_REPLY_BYTES };
    const outcome = await inEmptyDirectory((cwd) => runExternal(limited, { cwd, input, signal, processDir }));
    signal.throwIfAborted();
    throwIfFailed(program, outcome);
    const tooLong = `${showProgram(program)} printed more than 16 MiB. Have it print only its reply.`;
    return { text: replyOf(outcome, tooLong) };
  };
  return Object.assign(model, { id: hashOfCode(program.command, program.args, hashNamedFiles(program, NO_DIRECTORY)) });
}
