import { get } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import getPort from "get-port";
import which from "which";
import { StepError } from "../../core/errors.js";
import { clip } from "../../core/text.js";
import type { ToolContext } from "../../core/tool.js";
import { realPathInside } from "../../system/files/paths.js";
import { describeOutcome, type ProcessOutcome, startProcess } from "../../system/process/run-process.js";
import type { StartCommand } from "../options.js";

/** The app under review, answering at `url`. */
export interface App {
  url: string;
  /** What a started app has printed. */
  log?: () => string;
  close: () => Promise<void>;
}

/** The work is wrong, as opposed to a check that could not be made. */
export class AppFault extends Error {
  readonly fix: string;

  constructor(message: string, fix: string) {
    super(message);
    this.fix = fix;
  }
}

const POLL_MS = 40;
const MAX_LOG_LENGTH = 4000;
const STILL_STARTING = [502, 503];
const SHELL_NOT_FOUND = 127;

export function describeLog(log: string): string {
  return log.trim() === "" ? "The app printed nothing." : `The app's log:\n${clip(log.trim(), MAX_LOG_LENGTH)}`;
}

function statusOf(url: string, signal: AbortSignal): Promise<number | undefined> {
  return new Promise((resolve) => {
    get(url, { signal, agent: false }, (response) => {
      resolve(response.statusCode);
      response.destroy();
    }).on("error", () => resolve(undefined));
  });
}

/** A server told to listen on "localhost" may take either address. */
async function firstAnswer(port: number, signal: AbortSignal): Promise<string | undefined> {
  while (!signal.aborted) {
    for (const url of [`http://127.0.0.1:${port}/`, `http://[::1]:${port}/`]) {
      const status = await statusOf(url, signal);
      if (status !== undefined && !STILL_STARTING.includes(status)) return url;
    }
    await sleep(POLL_MS);
  }
  return undefined;
}

/** Whether this machine lacks the program. One given by a relative path is the work's to supply. */
async function isNotInstalled({ command, shell }: StartCommand, outcome: ProcessOutcome): Promise<boolean> {
  if (!shell) return outcome.kind === "not-installed" && !/^(\.|[\w-]+[\\/])/.test(command);
  const program = /^\s*(?!cd |exec |export |source )(\w[\w.-]*)(\s|$)/.exec(command)?.[1];
  if (program === undefined || outcome.kind !== "exited" || outcome.exitCode !== SHELL_NOT_FOUND) return false;
  return (await which(program, { nothrow: true })) === null;
}

/** Starts the app on a free port, and resolves once it answers there. */
export async function startApp(start: StartCommand, timeoutMs: number, context: ToolContext): Promise<App> {
  const { signal, processDir } = context;
  const cwd = await realPathInside(context.outputDir, start.cwd ?? ".").catch(() => undefined);
  if (cwd === undefined) {
    throw new AppFault(`The output has no folder "${start.cwd ?? "."}" to start the app in.`, "Put the app there.");
  }
  const port = await getPort();
  const withPort = (text: string) => text.replaceAll("{port}", String(port));
  const child = startProcess({
    command: withPort(start.command),
    args: start.args?.map(withPort),
    shell: start.shell,
    // BROWSER keeps development servers from opening a window.
    env: { HOST: "127.0.0.1", BROWSER: "none", NO_COLOR: "1", ...start.env, PORT: String(port) },
    cwd,
    signal,
    processDir,
  });
  const waiting = new AbortController();
  const timer = setTimeout(() => waiting.abort(), timeoutMs);
  try {
    const first = await Promise.race([firstAnswer(port, waiting.signal), child.exited]);
    if (typeof first === "string") return { url: first, log: child.log, close: child.stop };
    const line = [start.command, ...(start.args ?? [])].join(" ");
    if (first && (await isNotInstalled(start, first))) {
      throw new StepError(`Cannot start the app: the program in \`${line}\` was not found. Install it.`, {
        retryable: false,
      });
    }
    const ending = first ? describeOutcome(first) : `did not answer on its port within ${timeoutMs} ms`;
    throw new AppFault(
      `The app did not start: \`${line}\` ${ending}. ${describeLog(child.log())}`,
      `Make \`${line}\` keep running and serve HTTP on the port in the PORT environment variable.`,
    );
  } catch (error) {
    await child.stop();
    throw error;
  } finally {
    clearTimeout(timer);
    waiting.abort();
  }
}
