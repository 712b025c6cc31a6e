import { appendFileSync, lstatSync, mkdirSync } from "node:fs";
import { devNull } from "node:os";
import { join, resolve } from "node:path";
import { HarnessError } from "../../core/errors.js";
import { clip } from "../../core/text.js";
import { describeOutcome, type ProcessOutcome, runProcess } from "../../process/run-process.js";

const MAX_MESSAGE_LENGTH = 4000;
const TIMEOUT_MS = 30 * 60_000;
/** A person's identity, settings and signing keys. Never GIT_DIR and its kin, which name another repository. */
const PASSED_ON = /^(GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL)|GIT_CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)|SSH_AUTH_SOCK|GNUPGHOME)$/;

/** Whatever the repository's settings say: nothing that hides a change, and nothing left running. */
const SETTINGS = [
  `core.hooksPath=${devNull}`,
  "core.fsmonitor=false",
  "core.ignoreStat=false",
  "core.sparseCheckout=false",
  "core.splitIndex=false",
  "core.untrackedCache=false",
  "core.fsync=committed,reference",
  "gc.auto=0",
  "maintenance.auto=false",
  "log.showSignature=false",
  "submodule.recurse=false",
];

export interface GitCall {
  input?: string;
  /** In place of the repository's own index. */
  index?: string;
  /** As name=value. */
  settings?: readonly string[];
}

async function spawnGit(
  cwd: string,
  args: string[],
  { input, index }: GitCall,
  processDir?: string,
): Promise<ProcessOutcome> {
  const passedOn = Object.entries(process.env).filter(([name]) => PASSED_ON.test(name));
  const outcome = await runProcess({
    command: "git",
    args,
    cwd,
    env: { ...Object.fromEntries(passedOn), GIT_INDEX_FILE: index },
    input,
    processDir,
    findStrays: false,
    timeoutMs: TIMEOUT_MS,
    maxOutputBytes: Infinity,
  });
  if (outcome.kind !== "not-installed") return outcome;
  throw new HarnessError("MISSING_DEPENDENCY", `A project needs git, which ${describeOutcome(outcome)}; install it.`);
}

export const succeeded = (outcome: ProcessOutcome): boolean => outcome.kind === "exited" && outcome.exitCode === 0;

export function failureText(verb: string, outcome: ProcessOutcome): string {
  return `git ${verb} ${describeOutcome(outcome)}:\n${clip(outcome.output.trim(), MAX_MESSAGE_LENGTH)}`;
}

function outputOf(verb: string, dir: string, outcome: ProcessOutcome): string {
  if (succeeded(outcome)) return outcome.stdout.replace(/\n$/, "");
  throw new HarnessError("GIT_FAILED", `In ${dir}, ${failureText(verb, outcome)}`);
}

/** One repository. Every call names it, so git never goes looking in the directories above. */
export class Git {
  readonly dir: string;
  readonly gitDir: string;
  /** Once set, calls are recorded there, so that a resume ends any that outlived a kill. */
  processDir: string | undefined;
  /** Called before each call, so that an owner who was displaced changes nothing more. */
  assertOwner: (() => void) | undefined;
  #identity: string[] = [];

  private constructor(dir: string, gitDir: string) {
    this.dir = dir;
    this.gitDir = gitDir;
  }

  /** The repository whose top is `dir`, if there is one. */
  static async find(dir: string): Promise<Git | undefined> {
    const dotGit = join(dir, ".git");
    if (!lstatSync(dir, { throwIfNoEntry: false })?.isDirectory()) return undefined;
    const found = lstatSync(dotGit, { throwIfNoEntry: false });
    if (!found) return undefined;
    if (found.isDirectory()) return new Git(dir, dotGit);
    return new Git(dir, resolve(dir, await new Git(dir, dotGit).run(["rev-parse", "--absolute-git-dir"])));
  }

  /** The repository that `init` will make in `dir`. Throws if git is not installed. */
  static async planned(dir: string): Promise<Git> {
    outputOf("version", dir, await spawnGit(dir, ["version"], {}));
    return new Git(dir, join(dir, ".git"));
  }

  /** Makes the repository, or finishes making it. Installed packages stay out of it even with no .gitignore. */
  async init(): Promise<void> {
    outputOf("init", this.dir, await spawnGit(this.dir, ["init", "--quiet", "."], {}));
    mkdirSync(join(this.gitDir, "info"), { recursive: true });
    appendFileSync(join(this.gitDir, "info", "exclude"), "\nnode_modules/\n.venv/\n");
  }

  /** Stands in for whichever of a name and an address is not set. The repository's settings are left alone. */
  async ensureIdentity(): Promise<void> {
    const set = (await this.ask(["config", "--get-regexp", String.raw`^user\.(name|email)$`, "."])) ?? "";
    const standIns = Object.entries({ "user.name": "harness-kit", "user.email": "harness-kit@localhost" });
    this.#identity = standIns.filter(([name]) => !set.includes(`${name} `)).map((pair) => pair.join("="));
  }

  /** Where the hooks are. Asked without our own settings, which turn them off. */
  async hooksDir(): Promise<string> {
    const outcome = await spawnGit(this.dir, [`--git-dir=${this.gitDir}`, "rev-parse", "--git-path", "hooks"], {});
    return resolve(this.dir, outputOf("rev-parse", this.dir, outcome));
  }

  attempt(args: string[], call: GitCall = {}): Promise<ProcessOutcome> {
    this.assertOwner?.();
    const settings = [...SETTINGS, ...this.#identity, ...(call.settings ?? [])].flatMap((setting) => ["-c", setting]);
    const place = [`--git-dir=${this.gitDir}`, `--work-tree=${this.dir}`];
    return spawnGit(this.dir, [...place, ...settings, ...args], call, this.processDir);
  }

  /** Its output. Throws `GIT_FAILED` if it fails. */
  async run(args: string[], call?: GitCall): Promise<string> {
    return outputOf(args.find((arg) => !arg.startsWith("-")) ?? "", this.dir, await this.attempt(args, call));
  }

  /** Its output, or undefined if it fails: for questions to which no is an answer. */
  async ask(args: string[], call?: GitCall): Promise<string | undefined> {
    const outcome = await this.attempt(args, call);
    return succeeded(outcome) ? outputOf("", this.dir, outcome) : undefined;
  }
}
