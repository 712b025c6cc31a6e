import { rmdir } from "node:fs/promises";
import { join } from "node:path";
import { throwIfMissing } from "./external-program.js";
import { rewritten } from "../../process/environment.js";
import { launchOptions } from "../../process/program.js";
import { describeOutcome, type ProcessOptions, startProcess } from "../../process/run-process.js";
import type { Settings } from "./options.js";
import { type Launch, type Listener, type Preset, type ProgramFailure, parseLine, type RunState } from "./preset.js";

const POLL_MS = 200;
const MAX_LOG_SHOWN = 2000;
const PROXY = /^(https?|all|no)_proxy$/i;

export interface Run extends Launch, Pick<ProcessOptions, "cwd" | "input" | "processDir" | "env"> {
  signal: AbortSignal;
  listener: Omit<Listener, "stop">;
}

/** Runs the program once, and decodes what it prints as it goes. Unless it finished, the state has a `failure`. */
export async function runProgram<Event>(preset: Preset<Event>, settings: Settings, run: Run): Promise<RunState> {
  const { cwd, input, processDir, signal } = run;
  signal.throwIfAborted();
  const given = rewritten({ ...process.env, ...settings.env });
  const belongsToProgram = preset.variables(given);
  const passEnv = Object.keys(process.env).filter((name) => PROXY.test(name) || belongsToProgram(name));
  const { args, env } = preset.command(run, settings.args, given);
  const program = {
    command: settings.program ?? preset.program,
    args,
    passEnv: [...passEnv, ...(settings.passEnv ?? [])],
    // opencode uses PWD rather than its real working directory.
    env: { ...settings.env, ...run.env, ...env, PWD: cwd },
  };

  let stoppedFor: ProgramFailure | undefined;
  const end = (): void => void child.stop().catch(() => {});
  const stop = (failure: ProgramFailure): void => {
    stoppedFor ??= failure;
    end();
  };
  const decoder = preset.decoder({ ...run.listener, stop }, run, given);
  // Events are decoded in order. If decoding throws, the program is stopped, since its spend would go uncounted.
  let decoding: Promise<unknown> = Promise.resolve();
  const decode = (work: () => unknown): void => {
    decoding = decoding.then(work);
    decoding.catch(end);
  };
  const child = startProcess({
    ...launchOptions(program),
    cwd,
    input,
    processDir,
    timeoutMs: settings.timeoutMs,
    onLine: (line, stream) => {
      if (stream === "stderr") return decode(() => decoder.readLog?.(line));
      const event = parseLine<Event>(line);
      if (event) decode(() => decoder.read(event));
    },
  });
  // Not through the `signal` option, so that what it printed before an abort is still counted.
  signal.addEventListener("abort", end);
  const poller = decoder.poll && setInterval(decode, POLL_MS, decoder.poll);
  const outcome = await child.exited.finally(() => {
    clearInterval(poller);
    signal.removeEventListener("abort", end);
  });
  for (const name of preset.leftovers ?? []) await rmdir(join(cwd, name)).catch(() => {});
  await decoding;
  throwIfMissing(program, outcome);
  await decoder.end?.(outcome.kind === "exited" ? outcome.exitCode : undefined);

  const { state } = decoder;
  // A cap that the last request reached must not throw finished work away.
  if (state.isFinished && !stoppedFor) return { ...state, failure: undefined };
  signal.throwIfAborted();
  const message = `it ${describeOutcome(outcome)} with no result.\n${outcome.stderr.slice(-MAX_LOG_SHOWN)}`.trim();
  return { reply: "", failure: stoppedFor ?? state.failure ?? { kind: "other", message } };
}
