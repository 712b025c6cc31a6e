import { readdir } from "node:fs/promises";
import { dirname, sep } from "node:path";
import type * as z from "zod";
import { StepError } from "../../core/errors.js";
import { fingerprintOf, hashOfCode } from "../../core/fingerprint.js";
import type { Model } from "../../core/model.js";
import type { Generator, Task } from "../../core/roles.js";
import { clip } from "../../core/text.js";
import { someText, trueOrFalse } from "../../core/validate.js";
import { argsOption, type ProgramOptions } from "../../system/process/program.js";
import { followingCheckpoints, withCheckpointFile } from "../checkpoints.js";
import { inEmptyDirectory } from "../directories.js";
import { asPrompt } from "../task-prompt.js";
import { externalProgramOptions, textSourcesOption } from "./external-program.js";
import { DENIED_NOTE, type Launch, type Preset, type ProgramFailure, type RunState, TOOL_NOTE } from "./preset.js";
import { type Run, runProgram } from "./run-program.js";
import { SavedSession } from "./saved-session.js";

/** The options that `claudeCode`, `codex` and `opencode` share. */
export interface AgentProgramOptions extends Omit<ProgramOptions, "shell"> {
  /** As the program names it. Default: the program's own setting. */
  model?: string;
  /** The program's name or absolute path. Default: `claude`, `codex` or `opencode`. */
  program?: string;
  /** More arguments, after the preset's own. Default: none. */
  args?: string[];
  /** Material to work from, by name. It goes into the prompt and the fingerprint. Default: none. */
  sources?: Record<string, string>;
  /** Whether to wait until a usage limit ends. If false, the sprint pauses. Default: true. */
  wait?: boolean;
  /** A run that takes longer is ended, and the step is retried in the same session. Default: 3600000 (an hour). */
  timeoutMs?: number;
}

/** A generator that runs an agent's own program in `outputDir`. */
export interface AgentProgram extends Generator<string> {
  /** The program as a `Model`, for a judge: each call is a new session, in an empty directory, with no tools. */
  asModel: () => Model;
}

const { shell: _shell, ...launching } = externalProgramOptions;

export const commonOptions = {
  ...launching,
  model: someText.regex(/^[^-\0][^\0]*$/, { error: "use a model's name" }).optional(),
  program: someText.optional(),
  args: argsOption,
  sources: textSourcesOption,
  wait: trueOrFalse.default(true),
};

export type Settings = z.output<z.ZodObject<typeof commonOptions>>;

const MAX_CALL_NOTED = 500;
/** For a limit whose end is not known, the wait doubles from the first of these to the second. */
const SHORTEST_WAIT_MS = 60_000;
const LONGEST_WAIT_MS = 15 * 60_000;
/** This many of the longest waits take half a day. */
const MAX_WAITS = 50;
const ONLY_FILES = "The files are what is judged. Your last message is not, so put all of the work in files.\n";

/** Makes the generator and the judge of one preset. */
export function agentProgram<Event>(settings: Settings, preset: Preset<Event>): AgentProgram {
  const { title } = preset;
  const { sources } = settings;

  function errorFor({ kind, message, resetsAt }: ProgramFailure, waits: number): StepError {
    const untilReset = resetsAt !== undefined && resetsAt > Date.now() ? resetsAt - Date.now() : undefined;
    if (kind === "credentials") {
      const text = `${title} could not use its login or key: ${message}\n${preset.login}`;
      return new StepError(text, { code: kind, retryable: false });
    }
    if (kind === "usage-limit") {
      return new StepError(`${title} reached a usage limit: ${message}`, {
        code: kind,
        retryable: settings.wait && waits < MAX_WAITS,
        retryAfterMs: untilReset ?? Math.min(SHORTEST_WAIT_MS * 2 ** waits, LONGEST_WAIT_MS),
      });
    }
    const policy = kind === "rate-limit" ? { code: kind, retryAfterMs: untilReset } : {};
    return new StepError(`${title} failed: ${message}`, policy);
  }

  /** One run in the step's session, or in a new one if the program no longer has that. */
  async function work(task: Task<string>, saved: SavedSession): Promise<RunState> {
    const { outputDir, processDir } = task;
    const session = saved.current;
    const note = (kind: string) => (call: string) =>
      task.note(kind + clip(call.replaceAll(outputDir + sep, ""), MAX_CALL_NOTED));
    let hasBegun = false;
    const listener: Run["listener"] = {
      session: (id) => {
        hasBegun = true;
        saved.begin(id);
      },
      usage: (usage) => {
        task.recordUsage(usage);
        saved.count(usage);
      },
      tool: note(TOOL_NOTE),
      denied: note(DENIED_NOTE),
    };
    const state = await withCheckpointFile(task, ({ task: current, path, env, signal }) => {
      const input = `${asPrompt(current, sources ?? {}, path)}\n${ONLY_FILES}`;
      const launch: Launch = { writable: [outputDir, dirname(path)], session };
      return runProgram(preset, settings, { ...launch, cwd: outputDir, input, signal, processDir, env, listener });
    });
    const isSessionLost = session !== undefined && !hasBegun && state.failure?.kind === "other";
    if (isSessionLost || state.failure?.kind === "bad-request") saved.forget();
    if (!isSessionLost) return state;
    task.note(`${title} could not resume its session, so a new one begins: ${state.failure?.message}`);
    return work(task, saved);
  }

  async function generate(given: Task<string>): Promise<{ output: string; plan: string }> {
    const saved = new SavedSession(given, preset.program);
    const task = followingCheckpoints(given);
    for (let waits = 0; ; waits++) {
      const { failure, reply, cutShort } = await work(task, saved);
      if (!failure) {
        if (cutShort) task.note(`${title} stopped at its own limit (${cutShort}), so the work is reviewed as it is.`);
        // The reply is the agent's account of how well it did, which a judge gets only if there is nothing else.
        const hasFiles = (await readdir(task.outputDir)).length > 0;
        return { output: hasFiles ? "The work is in the files." : reply, plan: reply };
      }
      const error = errorFor(failure, waits);
      if (failure.kind !== "usage-limit" || !error.retryable || !task.retryRequest) throw error;
      // The wait is made by a request that fails once, so that the wait is journalled and uses none of the step's retries.
      let tries = 0;
      await task.retryRequest(async () => (tries++ === 0 ? Promise.reject(error) : undefined));
      task.resumed = true;
    }
  }

  const model: Model = async ({ prompt, signal, processDir, recordUsage = () => {} }) => {
    const calls: string[] = [];
    const onCall = (call: string) => calls.push(call);
    const listener = { session: () => {}, tool: onCall, denied: onCall, usage: recordUsage };
    const { failure, reply, cutShort } = await inEmptyDirectory((cwd) =>
      runProgram(preset, settings, { cwd, input: prompt, signal, processDir, listener }),
    );
    // A judge gets only the retry policy's few tries, so it begins with the longest wait.
    if (failure) throw errorFor(failure, Math.log2(LONGEST_WAIT_MS / SHORTEST_WAIT_MS));
    // The user's own settings can add tools, and with one it may have read what a judge must not.
    if (calls[0] !== undefined) {
      const fix = "Turn that tool off in its settings.";
      throw new StepError(`${title} called a tool (${clip(calls[0], 200)}), so its reply is not used. ${fix}`);
    }
    if (cutShort) {
      const message = `${title}'s reply was cut off (${cutShort}). Raise that limit, or ask for less at once.`;
      throw new StepError(message, { code: "cut-off", partialText: reply });
    }
    return { text: reply };
  };
  model.id = hashOfCode(preset.program, settings.model, settings.args);

  return {
    fingerprint: sources && fingerprintOf({ sources }),
    version: model.id,
    needsDirectory: true,
    generate,
    asModel: () => model,
  };
}
