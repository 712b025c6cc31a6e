import { devNull } from "node:os";
import { HarnessError } from "../../core/errors.js";
import { isSecret } from "../../core/secrets.js";
import { clip } from "../../core/text.js";
import { bytesOf, textOf } from "../../system/files/paths.js";
import { describeOutcome, type ProcessOutcome, runProcess } from "../../system/process/run-process.js";

/** These name another repository, or change how paths are read. A harness that runs inside a git hook has them set. */
export const REPOSITORY_VARIABLE = new RegExp(
  `^GIT_(${[
    "DIR|WORK_TREE|IMPLICIT_WORK_TREE|COMMON_DIR|INDEX_FILE|PREFIX|INTERNAL_SUPER_PREFIX|NAMESPACE|CONFIG",
    "OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|QUARANTINE_PATH|GRAFT_FILE|SHALLOW_FILE|[A-Z]+_PATHSPECS",
  ].join("|")})$`,
);
/** These are passed on even if they look like secrets, since git refuses to run if one of the numbered set is missing. */
const SETTING_VARIABLE = /^GIT_CONFIG_(COUNT|KEY_\d+|VALUE_\d+)$/;

/** The user's environment, which hooks, filters and signing need, without the secrets that `passEnv` does not name. */
export function gitEnvironment(passEnv: readonly string[]): Record<string, string | undefined> {
  const isPassed = ([name, value = ""]: [string, string | undefined]): boolean =>
    !REPOSITORY_VARIABLE.test(name) &&
    (SETTING_VARIABLE.test(name) || passEnv.includes(name) || !isSecret(name, value));
  return Object.fromEntries(Object.entries(process.env).filter(isPassed));
}

const MAX_MESSAGE_LENGTH = 4000;
const TIMEOUT_MS = 30 * 60_000;

/** With these settings, git syncs what it writes and leaves nothing running. */
const SETTINGS = ["core.fsmonitor=false", "core.fsync=committed,reference", "gc.auto=0", "maintenance.auto=false"];

/** These override the repository's settings for the harness's bookkeeping, so that no hook runs and no change is hidden. */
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
  /** The path of an index to use in place of the repository's own. */
  index?: string;
  /** As name=value. */
  settings?: readonly string[];
  signal?: AbortSignal;
  /**
   * Runs git as the user would: it finds the repository itself, and runs its hooks. Told where the repository is, git
   * hands GIT_DIR on to hooks, and one that changes directory then takes that directory for the whole tree.
   */
  withUserSetup?: boolean;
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

/** Makes the input of a command that has `-z --stdin`. */
export const nulJoined = (records: readonly string[]): string => records.map((record) => `${record}\0`).join("");
/** Splits the output of a command that has `-z`. */
export const nulSplit = (output: string): string[] => output.split("\0").filter(Boolean);

const textIn = (bytes: Buffer): string => textOf(bytes).replace(/\n$/, "");

/** One repository and its files. Paths go in and come out in the form of `textOf`, so any name is safe. */
export class Git {
  readonly dir: string;
  /** Empty if git is to find the repository around `dir`. */
  readonly gitDir: string;
  readonly #options: GitOptions;
  readonly #environment: Record<string, string | undefined>;

  constructor(dir: string, gitDir: string, options: GitOptions = {}) {
    this.dir = dir;
    this.gitDir = gitDir;
    this.#options = options;
    this.#environment = { ...gitEnvironment(options.passEnv ?? []), ...options.env };
  }

  /** The same repository, with these options in place of its own. */
  with(options: GitOptions): Git {
    return new Git(this.dir, this.gitDir, { ...this.#options, ...options });
  }

  /** Throws `MISSING_DEPENDENCY` if git is not installed. */
  async attempt(args: string[], call: GitCall = {}): Promise<ProcessOutcome> {
    const { assertOwner, processDir, settings: given = [] } = this.#options;
    assertOwner?.();
    const settings = [...SETTINGS, ...(call.withUserSetup ? [] : OWN_SETTINGS), ...given, ...(call.settings ?? [])];
    const place = call.withUserSetup || !this.gitDir ? [] : [`--git-dir=${this.gitDir}`, `--work-tree=${this.dir}`];
    const outcome = await runProcess({
      command: "git",
      args: [...place, ...settings.flatMap((setting) => ["-c", setting]), ...args],
      cwd: this.dir,
      env: { ...this.#environment, GIT_INDEX_FILE: call.index },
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

  /** The records that a command with `-z` prints. Throws `GIT_FAILED` if it fails. */
  async list(args: string[], call?: GitCall): Promise<string[]> {
    return nulSplit(await this.run(args, call));
  }

  /** The id of the object that a revision names, or undefined if there is none. */
  resolve(revision: string): Promise<string | undefined> {
    return this.ask(["rev-parse", "--quiet", "--verify", revision]);
  }

  /** Its output, or undefined if it fails. Use it for questions to which no is an answer. */
  async ask(args: string[], call?: GitCall): Promise<string | undefined> {
    const outcome = await this.attempt(args, call);
    return succeeded(outcome) ? textIn(outcome.stdoutBytes) : undefined;
  }
}

/** Settings for user.name and user.email, where the user has set none. The repository's settings are not changed. */
export async function missingIdentity(git: Git): Promise<string[]> {
  const set = (await git.ask(["config", "--get-regexp", String.raw`^user\.(name|email)$`, "."])) ?? "";
  const fallbacks = Object.entries({
    "user.name": "harness-kit",
    "user.email": process.env.EMAIL || "harness-kit@localhost",
  });
  return fallbacks.filter(([name]) => !set.includes(`${name} `)).map((pair) => pair.join("="));
}
