import type { ChildProcess } from "node:child_process";
import { randomUUID } from "node:crypto";
import { realpathSync } from "node:fs";
import { constants } from "node:os";
import crossSpawn from "cross-spawn";
import { onExit } from "signal-exit";
import { errnoOf, StepError } from "../../core/errors.js";
import { LONGEST_TIMER_MS } from "../../core/timers.js";
import { cleanEnvironment, rewritten } from "./environment.js";
import { BoundedOutput, splitLines } from "./output.js";
import { identify } from "./process-identity.js";
import { endTree, killTree, type ProcessTree, send, TOKEN_VARIABLE } from "./process-tree.js";
import { recordProcess } from "./processes.js";

const DEFAULT_MAX_OUTPUT_BYTES = 1024 * 1024;
const PIPE_WAIT_MS = 200;
const CANNOT_RUN = ["ENOENT", "EACCES", "ENOTDIR", "ENOEXEC"];
const isWindows = process.platform === "win32";

export interface ProcessOptions {
  command: string;
  args?: readonly string[];
  cwd: string;
  /** Joins the command and its arguments, unquoted, into a line for the system's shell or this one. Default: false. */
  shell?: boolean | string;
  /** Added to a clean environment. Undefined removes a variable. */
  env?: Readonly<Record<string, string | undefined>>;
  /** Default: no standard input. */
  input?: string | Uint8Array;
  /** Default: none. */
  timeoutMs?: number;
  signal?: AbortSignal;
  /** Where to record the tree, so that a resume can end it. */
  processDir?: string;
  /** For each of `stdout`, `stderr` and `output`. `Infinity` keeps everything. Default: 1 MiB. */
  maxOutputBytes?: number;
  /**
   * Whether to search the process table after an ordinary exit too, for descendants that left the process group.
   * Default: only with a `processDir`. A timeout, an abort and `stop()` always search.
   */
  findStrays?: boolean;
  /** Gets each line that is not empty, as it is printed, whatever `maxOutputBytes` is. It must not throw. */
  onLine?: (line: string, stream: "stdout" | "stderr") => void;
}

type Ending =
  | { kind: "exited"; exitCode: number }
  | { kind: "timed-out"; timeoutMs: number }
  /** Not found, or not executable. Under a shell this is exit code 127 or 126 instead. */
  | { kind: "not-installed"; code: string }
  | { kind: "killed"; signal: string };

export type ProcessOutcome = Ending & {
  readonly stdout: string;
  /** For output that need not be UTF-8. */
  readonly stdoutBytes: Buffer;
  readonly stderr: string;
  /** Both, in the order they arrived. */
  readonly output: string;
  /** Which of the two lost its middle. */
  readonly truncated: { stdout: boolean; stderr: boolean };
};

export interface RunningProcess {
  pid: number | undefined;
  /** Standard output and error so far. */
  log: () => string;
  /** Settles once the whole tree is gone. Rejects with the signal's reason on an abort. Safe to leave unawaited. */
  exited: Promise<ProcessOutcome>;
  /** Ends the whole tree, and resolves once it is gone and its ports are free. Safe to call again. */
  stop: () => Promise<void>;
}

function realDirectory(cwd: string): string {
  try {
    return realpathSync.native(`${cwd}/.`);
  } catch (cause) {
    // The spawn would report a missing directory as a missing program.
    const message = `Cannot run a program in ${cwd}: there is no such directory. Create it, or correct the path.`;
    throw new StepError(message, { retryable: false, cause });
  }
}

function settlesWithin(promise: Promise<unknown>, ms: number): Promise<boolean> {
  return new Promise((resolve) => {
    // The immediate lets a busy event loop read what is already in the pipes.
    const timer = setTimeout(() => setImmediate(resolve, false), ms);
    void promise.then(() => {
      clearTimeout(timer);
      resolve(true);
    });
  });
}

/** The kernel drops a signal that process 1 has no handler for, so in a container the harness would run on after it. */
function exitIfProcessOne(signal: NodeJS.Signals): void {
  // The exit waits a tick, since the other children have yet to be ended.
  if (process.pid === 1) process.nextTick(() => process.exit(128 + constants.signals[signal]));
}

/** Starts a program. Its tree ends when it exits, times out, is aborted or stopped, or when the harness exits. */
export function startProcess(options: ProcessOptions): RunningProcess {
  const { signal, timeoutMs, processDir, onLine, maxOutputBytes = DEFAULT_MAX_OUTPUT_BYTES } = options;
  signal?.throwIfAborted();
  const tree: ProcessTree = { token: randomUUID(), cwd: realDirectory(options.cwd) };
  const tokens = [process.env[TOKEN_VARIABLE], tree.token].filter(Boolean).join(",");
  const record = processDir === undefined ? undefined : recordProcess(processDir, tree);
  let wasKilledAtExit = false;
  const removeExitHook = onExit((_code, exitSignal) => {
    wasKilledAtExit = true;
    killTree(tree);
    if (exitSignal) exitIfProcessOne(exitSignal);
  });
  const release = () => {
    removeExitHook();
    record?.remove();
  };

  let child: ChildProcess | undefined;
  let startError: Promise<unknown>;
  try {
    const started = crossSpawn(options.command, options.args ?? [], {
      cwd: options.cwd,
      shell: options.shell ?? false,
      env: rewritten({ ...cleanEnvironment(), ...options.env, [TOKEN_VARIABLE]: tokens }),
      stdio: [options.input === undefined ? "ignore" : "pipe", "pipe", "pipe"],
      detached: !isWindows,
      windowsHide: true,
    });
    child = started;
    startError = new Promise((resolve) => started.on("error", resolve));
  } catch (error) {
    // Node throws some of the system's refusals, and emits the others.
    if ((error as NodeJS.ErrnoException).syscall === undefined) {
      release();
      throw error;
    }
    startError = Promise.resolve(error);
  }
  const pid = child?.pid;
  const stdout = new BoundedOutput(maxOutputBytes);
  const stderr = new BoundedOutput(maxOutputBytes);
  const output = new BoundedOutput(maxOutputBytes);

  let interrupt: (reason: Ending | "stop") => void = () => {};
  const interrupted = new Promise<Ending | "stop">((resolve) => {
    interrupt = resolve;
  });

  async function failedStart(): Promise<Ending> {
    const cause = await startError;
    const code = errnoOf(cause) ?? "";
    if (CANNOT_RUN.includes(code)) return { kind: "not-installed", code };
    throw new StepError(`Could not start ${options.command} (${code}).`, { cause });
  }

  async function supervise(child: ChildProcess, pid: number): Promise<Ending> {
    Object.assign(tree, { pid, isOurChild: true });
    const splitters = (["stdout", "stderr"] as const).map((name) => {
      const split = onLine && splitLines((line) => onLine(line, name));
      child[name]?.on("data", (chunk: Buffer) => {
        (name === "stdout" ? stdout : stderr).add(chunk);
        output.add(chunk);
        split?.(chunk);
      });
      return split;
    });
    // A child is free not to read its input.
    child.stdin?.on("error", () => {}).end(options.input);
    const closed = new Promise((resolve) => child.once("close", resolve));
    const exit = new Promise<Ending>((resolve) => {
      // On Windows a name that is not found goes to cmd.exe, whose exit cross-spawn turns into this error.
      child.on("error", (error) => errnoOf(error) === "ENOENT" && resolve({ kind: "not-installed", code: "ENOENT" }));
      child.once("exit", (exitCode, signal) => {
        if (isWindows) tree.isOurChild = false;
        resolve(exitCode === null ? { kind: "killed", signal: String(signal) } : { kind: "exited", exitCode });
      });
    });
    const stop = () => interrupt("stop");
    signal?.addEventListener("abort", stop);
    const timer =
      timeoutMs === undefined || timeoutMs > LONGEST_TIMER_MS
        ? undefined
        : setTimeout(interrupt, timeoutMs, { kind: "timed-out", timeoutMs });
    try {
      if (record) {
        tree.startedAt = identify(pid).startedAt;
        record.addChild(tree);
      }
      const reason = await Promise.race([exit.then(() => undefined), interrupted]);
      const groupExists = () => !isWindows && send(-pid, 0);
      const search = reason !== undefined || (options.findStrays ?? record !== undefined) || groupExists();
      if (search || !(await settlesWithin(closed, PIPE_WAIT_MS))) await endTree(tree);
      // A descendant that left the group and cleared its environment can still hold the pipes.
      await settlesWithin(closed, PIPE_WAIT_MS);
      return typeof reason === "object" ? reason : await exit;
    } catch (error) {
      killTree(tree);
      throw error;
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", stop);
      for (const stream of [child.stdin, child.stdout, child.stderr]) stream?.destroy();
      for (const split of splitters) split?.();
    }
  }

  const ended = (child && pid !== undefined ? supervise(child, pid) : failedStart()).finally(release);
  const exited = ended.then((ending): ProcessOutcome => {
    signal?.throwIfAborted();
    // How it ended then says nothing about the program, and must not become a verdict.
    if (wasKilledAtExit) throw new StepError(`${options.command} was ended because the harness was told to exit.`);
    return {
      ...ending,
      get stdout() {
        return stdout.text();
      },
      get stdoutBytes() {
        return stdout.bytes();
      },
      stderr: stderr.text(),
      get output() {
        return output.text();
      },
      truncated: { stdout: stdout.truncated, stderr: stderr.truncated },
    };
  });
  exited.catch(() => {});
  return {
    pid,
    log: () => output.text(),
    exited,
    stop: async () => {
      interrupt("stop");
      await ended;
    },
  };
}

/** Runs a program to its end, and ends whatever it left running. Rejects with the signal's reason on an abort. */
export async function runProcess(options: ProcessOptions): Promise<ProcessOutcome> {
  return startProcess(options).exited;
}

/** The ending as the rest of a sentence that begins with the command. */
export function describeOutcome(outcome: ProcessOutcome): string {
  switch (outcome.kind) {
    case "exited":
      return `exited with code ${outcome.exitCode}`;
    case "timed-out":
      return `did not finish within ${outcome.timeoutMs} ms, and was stopped`;
    case "killed":
      return `was ended by ${outcome.signal}`;
    case "not-installed":
      return outcome.code === "ENOENT" ? "was not found" : `cannot be run (${outcome.code})`;
  }
}
