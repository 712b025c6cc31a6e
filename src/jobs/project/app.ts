import { existsSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import which from "which";
import { HarnessError, StepError } from "../../core/errors.js";
import { clip } from "../../core/text.js";
import { PROCESSES } from "../../system/files/work-dir.js";
import { processTable } from "../../system/process/process-table.js";
import { describeOutcome, type RunningProcess, startProcess } from "../../system/process/run-process.js";
import type { InitSettings } from "./options.js";

export const INIT_SCRIPT = "init.sh";

const POLL_MS = 15;
const PROBE_TIMEOUT_MS = 2000;
const MAX_LOG_SHOWN = 3000;
// The shell outlives the script, or a server that the script put in the background would be ended with it.
const WRAPPER = 'code=$1; shift; "$@"; echo $? > "$code"; exec sleep 2147483647';

async function answers(url: string): Promise<boolean> {
  try {
    const response = await fetch(url, { redirect: "manual", signal: AbortSignal.timeout(PROBE_TIMEOUT_MS) });
    await response.body?.cancel();
    return true;
  } catch {
    return false;
  }
}

function leftProcesses({ pid }: RunningProcess): boolean {
  return process.platform !== "win32" && processTable().some((row) => row.group === pid && row.pid !== pid);
}

/** Runs init.sh, and keeps whatever it starts running until the files are about to change. */
export class App {
  /** Why the last run of the script failed, if it did. */
  failure: string | undefined;
  readonly #dir: string;
  readonly #stateDir: string;
  readonly #settings: InitSettings | null;
  #running: RunningProcess | undefined;

  constructor(dir: string, stateDir: string, settings: InitSettings | null) {
    this.#dir = dir;
    this.#stateDir = stateDir;
    this.#settings = settings;
  }

  /** Throws `MISSING_DEPENDENCY` if there is a script, or `willExist`, and nothing here to run it with. */
  assertRunnable(willExist = false): void {
    const launcher = this.#launcher();
    if (!this.#settings || !(launcher || willExist)) return;
    const path = this.#settings.env?.PATH ?? process.env.PATH;
    const missing = ["sh", ...(launcher ?? [])].find((name) => !which.sync(name, { nothrow: true, path }));
    if (!missing) return;
    throw new HarnessError(
      "MISSING_DEPENDENCY",
      `${INIT_SCRIPT} needs ${missing}, which is not on the PATH. Install it (Git for Windows has one in its bin ` +
        "folder), or pass init: false.",
    );
  }

  /** Runs the script, unless it has run on these very files. Resolves to why it failed, if it did. */
  async ensure(signal: AbortSignal): Promise<string | undefined> {
    if (this.#running && !this.#exitCode()) return undefined;
    await this.stop();
    this.failure = undefined;
    const launcher = this.#launcher();
    if (!this.#settings || !launcher) return undefined;
    // A generator may have written the first one. A missing shell must not count against its work.
    this.assertRunnable();
    const { url, env } = this.#settings;
    if (url && (await answers(url))) {
      const message =
        `${url} answers before ${INIT_SCRIPT} has run, so a review would judge another program. ` +
        "Stop the program that is listening there, and run again.";
      throw new StepError(message, { retryable: false });
    }

    signal.throwIfAborted();
    rmSync(this.#codePath, { force: true });
    const running = startProcess({
      command: "sh",
      args: ["-c", WRAPPER, "sh", this.#codePath, ...launcher, `./${INIT_SCRIPT}`],
      cwd: this.#dir,
      env,
      processDir: join(this.#stateDir, PROCESSES),
      maxOutputBytes: 64 * 1024,
    });
    this.#running = running;
    let problem: string | undefined = "was interrupted";
    try {
      problem = await this.#untilReady(running, this.#settings, signal);
    } finally {
      if (problem) await this.stop();
    }
    this.failure = problem && `${INIT_SCRIPT} ${problem}.\n${clip(running.log().trim(), MAX_LOG_SHOWN)}`.trim();
    return this.failure;
  }

  stop = async (): Promise<void> => {
    const running = this.#running;
    await running?.stop();
    if (this.#running === running) this.#running = undefined;
  };

  /** What runs the script, which is nothing if it is executable. Undefined if there is no script. */
  #launcher(): string[] | undefined {
    const stats = statSync(join(this.#dir, INIT_SCRIPT), { throwIfNoEntry: false });
    if (!stats?.isFile()) return undefined;
    return stats.mode & 0o100 ? [] : ["bash"];
  }

  get #codePath(): string {
    return join(this.#stateDir, "init-exit-code");
  }

  #exitCode(): number | undefined {
    const text = existsSync(this.#codePath) ? readFileSync(this.#codePath, "utf8") : "";
    return text === "" ? undefined : Number(text);
  }

  async #untilReady(running: RunningProcess, settings: InitSettings, signal: AbortSignal): Promise<string | undefined> {
    const { url, quietMs, timeoutMs } = settings;
    const began = performance.now();
    let lastOutput = { log: "", at: began };
    let ended: string | undefined;
    running.exited.then(
      (outcome) => {
        ended = outcome.kind === "not-installed" ? "needs sh, which was not found" : describeOutcome(outcome);
      },
      () => {},
    );
    while (performance.now() - began < timeoutMs) {
      const code = this.#exitCode();
      // After the look at the code, so that the script's last output is in the log.
      await sleep(POLL_MS, null, { signal });
      if (code) return `exited with code ${code}`;
      if (ended) return ended;
      if (running.log() !== lastOutput.log) lastOutput = { log: running.log(), at: performance.now() };
      const isQuiet = performance.now() - lastOutput.at >= quietMs;
      if (url ? await answers(url) : isQuiet || (code === 0 && !leftProcesses(running))) return undefined;
    }
    return `was not ready within ${timeoutMs} ms${url ? `: ${url} did not answer` : ""}`;
  }
}
