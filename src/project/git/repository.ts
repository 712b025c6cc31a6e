import { cpSync, existsSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { devNull } from "node:os";
import { join } from "node:path";
import { afterGrace } from "../../core/timers.js";
import { namesIn } from "../../files/tree.js";
import type { ProcessOutcome } from "../../process/run-process.js";
import { noteEnvFiles } from "../../workspace/env-files.js";
import { FileIndex } from "../../workspace/git/file-index.js";
import { failureText, type Git, type GitCall, succeeded } from "../../workspace/git/git.js";
import { LineEndings } from "../../workspace/git/line-endings.js";
import { type Head, readStatus, type Status } from "../../workspace/git/status.js";
import { changesBetween } from "../../workspace/git/trees.js";
import { isCredentialFile, secretFilesAmong } from "../../workspace/secret-files.js";
import { isTaskFile, PROGRESS } from "../layout.js";

/** After an abort, a commit that is under way gets this long to finish. */
const COMMIT_GRACE_MS = 1000;
const RECENT_COMMITS = 20;
/** What git leaves in its directory while an operation waits, and the command that began it. */
const UNFINISHED = {
  MERGE_HEAD: "merge",
  CHERRY_PICK_HEAD: "cherry-pick",
  REVERT_HEAD: "revert",
  "rebase-merge": "rebase",
  "rebase-apply": "rebase",
};

/** A commit was refused, as a rule by a hook. The message has git's output. */
export class CommitRefused extends Error {}

/** A commit was still waiting, for a hook or a passphrase, when the project was stopped. */
export class CommitAborted extends CommitRefused {}

export interface RepositoryOptions {
  stateDir: string;
  hooksDir: string;
  /** Ends a commit that waits. */
  signal?: AbortSignal;
  /** The harness made the repository, so some of the ignore rules are its own, and no person knows of them. */
  isCreated: boolean;
  /** Gets the new files that hold a secret, at each `status`. */
  onSecrets: (paths: string[]) => Promise<void>;
}

/** The last good commit, and the commits that the harness adds to it. */
export class Repository {
  readonly git: Git;
  head: Head = {};
  /** The tree of `head.commit`. */
  baseTree = "";
  /** One line for each of the latest commits. */
  recent: string[] = [];
  readonly #index: FileIndex;
  readonly #lineEndings: LineEndings;
  readonly #options: RepositoryOptions;

  constructor(git: Git, options: RepositoryOptions) {
    this.git = git;
    this.#index = new FileIndex(git, join(options.stateDir, "index"));
    this.#lineEndings = new LineEndings(this.#index, join(options.stateDir, "line-endings"));
    this.#options = options;
  }

  async currentHead(): Promise<Head> {
    const [commit, ref] = await Promise.all([
      this.git.ask(["rev-parse", "--quiet", "--verify", "HEAD"]),
      this.git.ask(["symbolic-ref", "--quiet", "HEAD"]),
    ]);
    return { commit, branch: ref?.replace("refs/heads/", "") };
  }

  /** Whether HEAD is not on the last good commit, or is on another branch. */
  hasMoved({ commit, branch }: Head): boolean {
    return commit !== this.head.commit || branch !== this.head.branch;
  }

  /** Takes `head` for the last good commit, and starts the index from it. No file changes. */
  async startFrom(head: Head): Promise<void> {
    this.head = head;
    await this.#index.reset(head.commit);
    if (head.commit) await Promise.all([this.#index.refresh(), this.#readLog(head.commit)]);
    await this.#lineEndings.start();
  }

  /** A new file that holds a secret counts as ignored, so no commit and no review gets it. */
  async status(): Promise<Status> {
    const { dir } = this.git;
    const status = await readStatus(this.git, { index: this.#index.path });
    noteEnvFiles(dir, [...status.ignored, ...status.untracked]);
    // The harness writes the task files itself, with their secrets hidden.
    const secrets = secretFilesAmong(
      dir,
      status.untracked.filter((path) => !isTaskFile(path)),
    );
    const excluded = this.#options.isCreated ? status.ignored.filter((path) => isCredentialFile(dir, path)) : [];
    await this.#options.onSecrets([...secrets, ...excluded]);
    const untracked = status.untracked.filter((path) => !secrets.includes(path));
    return { ...status, untracked, ignored: [...status.ignored, ...secrets] };
  }

  async stage(paths: readonly string[], deleted: readonly string[] = []): Promise<void> {
    await this.#index.stage(paths, deleted);
    await this.#lineEndings.noteStaged(paths);
  }

  writeTree(): Promise<string> {
    return this.#index.run(["write-tree"]);
  }

  /** Makes the index, and every file in it, those of `tree`. */
  async checkOut(tree: string): Promise<void> {
    const changes = this.#lineEndings.isActive ? await changesBetween(this.git, await this.writeTree(), tree) : [];
    await this.#index.run(["read-tree", "--reset", "-u", tree]);
    await this.#lineEndings.putBack(changes.map(({ path }) => path));
  }

  /** Makes one path, in the index and on disk, that of the last good commit. */
  async checkOutPath(path: string): Promise<void> {
    await this.#index.run(["checkout", "--quiet", "--no-overlay", this.baseTree, "--", `:(literal)${path}`]);
    await this.#lineEndings.putBack([path]);
  }

  /** Whether any commit after the last good one, up to `tip`, changes `path`, or `tip` has another version of it. */
  async touches(tip: string, path: string): Promise<boolean> {
    const range = `${this.head.commit}...${tip}`;
    return (await this.git.run(["rev-list", "-1", "--full-history", range, "--", `:(literal)${path}`])) !== "";
  }

  /** Puts a tree on a new side ref, and resolves to the ref's name. */
  async saveOnRef(name: string, tree: string, message: string, parents: readonly string[]): Promise<string> {
    const flags = parents.flatMap((parent) => ["-p", parent]);
    const commit = await this.git.run(["commit-tree", "--no-gpg-sign", ...flags, tree], { input: message });
    const ref = `refs/harness-kit/${name}-${commit.slice(0, 8)}`;
    await this.git.run(["update-ref", ref, commit]);
    return ref;
  }

  /** Points HEAD and the branch at the last good commit again. No file changes. */
  async returnHead(): Promise<void> {
    const { commit, branch } = this.head;
    if (branch) await this.git.run(["symbolic-ref", "HEAD", `refs/heads/${branch}`]);
    const name = branch ? ["HEAD"] : ["--no-deref", "HEAD"];
    await this.git.run(["update-ref", "-m", "harness-kit: back to the last good commit", ...name, commit as string]);
  }

  unfinishedOperations(): string[] {
    return Object.entries(UNFINISHED).flatMap(([name, verb]) => (existsSync(join(this.git.gitDir, name)) ? verb : []));
  }

  /** Work made on commit `from`, as it would be on the last good commit. Undefined if both changed the same file. */
  async rebaseWork(work: string, from: string): Promise<string | undefined> {
    const index = `${this.#index.path}-merge`;
    rmSync(index, { force: true });
    const merged = await this.git.ask(["read-tree", "-i", "-m", "--aggressive", from, this.baseTree, work], { index });
    if (merged === undefined) return undefined;
    // Generators often add to the progress file, and the harness always has by now.
    await this.git.run(["reset", "--quiet", this.baseTree, "--", PROGRESS], { index });
    return this.git.ask(["write-tree"], { index });
  }

  async addedPaths(from: string, to: string): Promise<string[]> {
    return (await changesBetween(this.git, from, to)).filter(({ before }) => !before).map(({ path }) => path);
  }

  async isSparse(): Promise<boolean> {
    const isSetUp = existsSync(join(this.git.gitDir, "info", "sparse-checkout"));
    return isSetUp && /^S /m.test(await this.git.run(["ls-files", "-t"]));
  }

  async submodules(): Promise<string[]> {
    return existsSync(join(this.git.dir, ".gitmodules")) ? this.#index.submodules() : [];
  }

  /** Submodules that are not checked out and yet hold files, of which git's status says nothing. */
  async filledSubmodules(): Promise<string[]> {
    return (await this.submodules()).filter((path) => {
      const dir = join(this.git.dir, path);
      return existsSync(dir) && !existsSync(join(dir, ".git")) && namesIn(dir).length > 0;
    });
  }

  hasHooks(): boolean {
    return this.#hooks().some((name) => !name.endsWith(".sample"));
  }

  /** Asks the commit-msg hook alone, since the hooks before it may take minutes. Throws `CommitAborted`. */
  async acceptsMessage(message: string): Promise<boolean> {
    if (!this.#hooks().includes("commit-msg")) return true;
    // Where git itself puts it: some hooks look there, and not at their argument.
    const path = join(this.git.gitDir, "COMMIT_EDITMSG");
    writeFileSync(path, message);
    return succeeded(await this.#asPerson(["hook", "run", "--ignore-missing", "commit-msg", "--", path]));
  }

  /** Commits the index, which becomes the last good commit. Throws `CommitRefused`. */
  async commit(message: string, { hooks = true, amend = false } = {}): Promise<void> {
    const flags = ["--quiet", "--allow-empty", "--cleanup=whitespace", "--file=-", ...(amend ? ["--amend"] : [])];
    const input = message.replaceAll("\0", "");
    // A split index would leave its other half where no copy of it looks.
    const settings = ["core.splitIndex=false", ...(hooks ? [] : [`core.hooksPath=${devNull}`])];
    // Hooks inherit the path of any other index, and one that works in a second repository would write to it.
    const usesShared = hooks && this.hasHooks();
    const before = `${this.#index.path}-before`;
    if (usesShared) {
      this.#copyIndex(this.#sharedIndex, before);
      this.shareIndex();
    }
    try {
      const index = usesShared ? undefined : this.#index.path;
      const outcome = await this.#asPerson(["commit", ...flags], { input, settings, index });
      if (!succeeded(outcome)) throw new CommitRefused(failureText("commit", outcome));
    } catch (error) {
      // It may have been the post-commit hook that waited, and then the commit stands.
      if (!(error instanceof CommitAborted) || (await this.currentHead()).commit === this.head.commit) {
        if (usesShared && error instanceof CommitRefused) this.#copyIndex(before, this.#sharedIndex);
        throw error;
      }
    }
    if (usesShared) this.#copyIndex(this.#sharedIndex, this.#index.path);
    else this.shareIndex();
    await this.#readLog("HEAD");
  }

  /** Makes the repository's index a copy of ours. */
  shareIndex(): void {
    this.#copyIndex(this.#index.path, this.#sharedIndex);
  }

  get #sharedIndex(): string {
    return join(this.git.gitDir, "index");
  }

  /** Its time is kept, since git judges by that which files to reread. A repository with no commit may have none. */
  #copyIndex(from: string, to: string): void {
    const copy = `${this.#index.path}-copy`;
    if (existsSync(from)) {
      cpSync(from, copy, { preserveTimestamps: true });
      renameSync(copy, to);
    } else rmSync(to, { force: true });
  }

  #hooks(): string[] {
    const { hooksDir } = this.#options;
    return statSync(hooksDir, { throwIfNoEntry: false })?.isDirectory() ? namesIn(hooksDir) : [];
  }

  async #asPerson(args: string[], call: GitCall = {}): Promise<ProcessOutcome> {
    const outOfTime = afterGrace(this.#options.signal, COMMIT_GRACE_MS, new CommitAborted());
    try {
      return await this.git.attempt(args, { ...call, asPerson: true, signal: outOfTime.signal });
    } finally {
      outOfTime.dispose();
      this.#index.removeStaleLock();
    }
  }

  async #readLog(revision: string): Promise<void> {
    const log = await this.git.run(["log", `-${RECENT_COMMITS}`, "--format=%H %T %s", revision, "--"]);
    const rows = log.split("\n").map((line) => line.split(" ") as [string, string, ...string[]]);
    const [commit, tree] = rows[0] as [string, string];
    this.head = { ...this.head, commit };
    this.baseTree = tree;
    this.recent = rows.map(([id, , ...subject]) => `${id.slice(0, 8)} ${subject.join(" ").slice(0, 200)}`);
  }
}
