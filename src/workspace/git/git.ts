import { devNull } from "node:os";
import { HarnessError } from "../../core/errors.js";
import { clip } from "../../core/text.js";
import { bytesOf, textOf } from "../../files/paths.js";
import { describeOutcome, type ProcessOutcome, runProcess } from "../../process/run-process.js";
import { gitEnvironment } from "./environment.js";

const MAX_MESSAGE_LENGTH = 4000;
const TIMEOUT_MS = 30 * 60_000;

/** For every call: what is written is durable, and nothing is left running. */
const SETTINGS = ["core.fsmonitor=false", "core.fsync=committed,reference", "gc.auto=0", "maintenance.auto=false"];

/** For the harness's own bookkeeping, whatever the repository's settings say: no hook, and nothing that hides a change. */
const OWN_SETTINGS = [
  `core.hooksPath=${devNull}`,
  "core.ignoreStat=false",
  "core.sparseCheckout=false",
  "core.splitIndex=false",
  "core.untrackedCache=false",
  "core.safecrlf=false",
  "log.showSignature=false",
  "submodule.recurse=false",
];

export interface GitCall {
  input?: string;
  /** In place of the repository's own index. */
  index?: string;
  /** As name=value. */
  settings?: readonly string[];
  signal?: AbortSignal;
  /**
   * Run it as a person would: git finds the repository itself, and runs its hooks. Told where the repository is, git
   * hands GIT_DIR on to hooks, and one that changes directory then takes that directory for the whole tree.
   */
  asPerson?: boolean;
}

export interface GitOptions {
  /** Where calls are recorded, so that a resume ends any that outlived a kill. */
  processDir?: string;
  /** Called before each call, so that an owner who was displaced changes nothing more. */
  assertOwner?: () => void;
  /** As name=value. */
  settings?: readonly string[];
  env?: Record<string, string | undefined>;
  /** Secret variables that hooks and signing may have. */
  passEnv?: readonly string[];
}

export const succeeded = (outcome: ProcessOutcome): boolean => outcome.kind === "exited" && outcome.exitCode === 0;

export function failureText(verb: string, outcome: ProcessOutcome): string {
  return `git ${verb} ${describeOutcome(outcome)}:\n${clip(outcome.output.trim(), MAX_MESSAGE_LENGTH)}`;
}

/** For `-z --stdin`. */
export const nulJoined = (records: readonly string[]): string => records.map((record) => `${record}\0`).join("");
/** Of output under `-z`. */
export const nulSplit = (output: string): string[] => output.split("\0").filter(Boolean);

const textIn = (bytes: Buffer): string => textOf(bytes).replace(/\n$/, "");

/** One repository and its files. Paths go in and come out in the form of `textOf`, so any name is safe. */
export class Git {
  readonly dir: string;
  readonly gitDir: string;
  readonly #options: GitOptions;
  readonly environment: Record<string, string | undefined>;

  constructor(dir: string, gitDir: string, options: GitOptions = {}) {
    this.dir = dir;
    this.gitDir = gitDir;
    this.#options = options;
    this.environment = { ...gitEnvironment(options.passEnv ?? []), ...options.env };
  }

  /** The same repository, with these options in place of its own. */
  with(options: GitOptions): Git {
    return new Git(this.dir, this.gitDir, { ...this.#options, ...options });
  }

  /** Throws `MISSING_DEPENDENCY` if git is not installed. */
  async attempt(args: string[], call: GitCall = {}): Promise<ProcessOutcome> {
    const { assertOwner, processDir, settings: given = [] } = this.#options;
    assertOwner?.();
    const settings = [...SETTINGS, ...(call.asPerson ? [] : OWN_SETTINGS), ...given, ...(call.settings ?? [])];
    const place = call.asPerson ? [] : [`--git-dir=${this.gitDir}`, `--work-tree=${this.dir}`];
    const outcome = await runProcess({
      command: "git",
      args: [...place, ...settings.flatMap((setting) => ["-c", setting]), ...args],
      cwd: this.dir,
      env: { ...this.environment, GIT_INDEX_FILE: call.index },
      input: call.input === undefined ? undefined : bytesOf(call.input),
      signal: call.signal,
      processDir,
      findStrays: false,
      timeoutMs: TIMEOUT_MS,
      maxOutputBytes: Infinity,
    });
    if (outcome.kind !== "not-installed") return outcome;
    throw new HarnessError("MISSING_DEPENDENCY", `This needs git, which ${describeOutcome(outcome)}; install it.`);
  }

  /** Its output, as bytes. Throws `GIT_FAILED` if it fails. */
  async read(args: string[], call?: GitCall): Promise<Buffer> {
    const outcome = await this.attempt(args, call);
    if (succeeded(outcome)) return outcome.stdoutBytes;
    const verb = args.find((arg) => !arg.startsWith("-")) ?? "";
    throw new HarnessError("GIT_FAILED", `In ${this.dir}, ${failureText(verb, outcome)}`);
  }

  /** Its output. Throws `GIT_FAILED` if it fails. */
  async run(args: string[], call?: GitCall): Promise<string> {
    return textIn(await this.read(args, call));
  }

  /** Its output, or undefined if it fails: for questions to which no is an answer. */
  async ask(args: string[], call?: GitCall): Promise<string | undefined> {
    const outcome = await this.attempt(args, call);
    return succeeded(outcome) ? textIn(outcome.stdoutBytes) : undefined;
  }
}
