import { rmdir } from "node:fs/promises";
import { join } from "node:path";
import { tryParseJson } from "../../models/reply.js";
import { rewritten } from "../../system/process/environment.js";
import { describeOutcome } from "../../system/process/run-process.js";
import type { Settings } from "./agent-program.js";
import { type ExternalRun, resetTimeIn, runExternal, usageLimitNotice } from "./external-program.js";
import type { Launch, Listener, Preset, ProgramFailure, RunState } from "./preset.js";

const POLL_MS = 200;
const MAX_LOG_SHOWN = 2000;
const PROXY = /^(https?|all|no)_proxy$/i;

export interface Run extends Launch, ExternalRun {
  listener: Omit<Listener, "stop">;
}

/** Runs the program once, and decodes what it prints as it goes. Unless it finished, the state has a `failure`. */
export async function runProgram<Event>(preset: Preset<Event>, settings: Settings, run: Run): Promise<RunState> {
  const { cwd, input, processDir, signal } = run;
  const given = rewritten({ ...process.env, ...settings.env });
  const belongsToProgram = preset.variables(given);
  const passEnv = Object.keys(process.env).filter((name) => PROXY.test(name) || belongsToProgram(name));
  const { args, env } = preset.command(run, settings.args, given);
  const program = {
    command: settings.program ?? preset.program,
    args,
    timeoutMs: settings.timeoutMs,
    passEnv: [...passEnv, ...(settings.passEnv ?? [])],
    // opencode uses PWD rather than its real working directory.
    env: { ...settings.env, ...run.env, ...env, PWD: cwd },
  };

  let stoppedFor: ProgramFailure | undefined;
  const stopping = new AbortController();
  const stop = (failure: ProgramFailure): void => {
    stoppedFor ??= failure;
    stopping.abort();
  };
  const decoder = preset.decoder({ ...run.listener, stop }, run, given);
  // Events are decoded in order. If decoding throws, the program is stopped, since its spend would go uncounted.
  let decoding: Promise<unknown> = Promise.resolve();
  const decode = (work: () => unknown): void => {
    decoding = decoding.then(work);
    decoding.catch(() => stopping.abort());
  };
  const onLine: ExternalRun["onLine"] = (line, stream) => {
    if (stream === "stderr") return decode(() => decoder.readLog?.(line));
    const event = tryParseJson<Event>(line);
    if (event) decode(() => decoder.read(event));
  };
  const poller = decoder.poll && setInterval(decode, POLL_MS, decoder.poll);
  const either = AbortSignal.any([signal, stopping.signal]);
  const running = runExternal(program, { cwd, input, processDir, onLine, signal: either });
  const outcome = await running.finally(() => clearInterval(poller));
  for (const name of preset.leftovers ?? []) await rmdir(join(cwd, name)).catch(() => {});
  await decoding;
  await decoder.end?.(outcome.kind === "exited" ? outcome.exitCode : undefined);

  const { state } = decoder;
  // A program may give the notice as its reply, or print it in place of any event, and exit with 0 all the same.
  const notice = usageLimitNotice(state.isFinished ? state.reply : outcome.stdout.trim() || outcome.stderr);
  if (notice && !stoppedFor && (state.isFinished || !state.failure)) {
    return { reply: "", failure: { kind: "usage-limit", message: notice, resetsAt: resetTimeIn(notice) } };
  }
  // A cap that the last request reached must not throw finished work away.
  if (state.isFinished && !stoppedFor) return { ...state, failure: undefined };
  signal.throwIfAborted();
  const message = `it ${describeOutcome(outcome)} with no result.\n${outcome.stderr.slice(-MAX_LOG_SHOWN)}`.trim();
  return { reply: "", failure: stoppedFor ?? state.failure ?? { kind: "other", message } };
}
