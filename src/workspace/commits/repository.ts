import { cpSync, existsSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { devNull } from "node:os";
import { join, resolve, sep } from "node:path";
import { afterGrace } from "../../core/timers.js";
import { entriesIn } from "../../system/files/tree.js";
import type { ProcessOutcome } from "../../system/process/run-process.js";
import { FileIndex, withScratchIndex } from "../git/file-index.js";
import { failureText, type Git, type GitCall, type GitOptions, missingIdentity, succeeded } from "../git/git.js";
import { type Head, readStatus, type Status } from "../git/status.js";
import { changesBetween, commitTree } from "../git/trees.js";
import { isTaskFile, PROGRESS } from "../project-notes.js";
import { describeSecretFiles, isCredentialFile, noteEnvFiles, secretFilesAmong } from "../secret-files.js";
import { LineEndings } from "./line-endings.js";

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
  /** Ends a commit that waits. */
  signal?: AbortSignal;
  /** True if the harness made the repository. Some ignore rules are then its own, so what they hide is reported too. */
  isCreated: boolean;
  /** Called for everything that is undone, moved or left out. `ref` is the side ref or the path that holds it. */
  report: (type: "tampering-undone" | "work-kept", message: string, ref: string) => Promise<void>;
}

/** The last good commit, the commits that the harness adds to it, and the side refs that hold other work. */
export class Repository {
  readonly git: Git;
  head: Head = {};
  /** The tree of `head.commit`. */
  baseTree = "";
  /** The tree in the index, which is that of the files until someone else changes them. */
  tree = "";
  /** Goes into the names of side refs. */
  refLabel = "start";
  /** One line for each of the latest commits. */
  recent: string[] = [];
  readonly report: RepositoryOptions["report"];
  readonly #treesOnRefs = new Set<string>();
  readonly #index: FileIndex;
  readonly #lineEndings: LineEndings;
  readonly #options: RepositoryOptions;
  readonly #hooksDir: string;

  private constructor(git: Git, hooksDir: string, options: RepositoryOptions) {
    this.#hooksDir = hooksDir;
    this.git = git;
    this.report = options.report;
    this.#index = new FileIndex(git, join(options.stateDir, "index"));
    this.#lineEndings = new LineEndings(this.#index, join(options.stateDir, "line-endings"));
    this.#options = options;
  }

  static async open(found: Git, options: RepositoryOptions & GitOptions): Promise<Repository> {
    // The caller chose this repository and has us run its init.sh, so it is trusted even if it is another user's.
    const trust = `safe.directory=${found.dir.replaceAll(sep, "/")}`;
    const [hooks, identity] = await Promise.all([
      found.run(["rev-parse", "--git-path", "hooks"], { withUserSetup: true, settings: [trust] }),
      missingIdentity(found),
    ]);
    const git = found.with({ ...options, settings: [trust, ...identity] });
    return new Repository(git, resolve(git.dir, hooks), options);
  }

  async currentHead(): Promise<Head> {
    const [commit, ref] = await Promise.all([
      this.git.resolve("HEAD"),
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
    const work = status.untracked.filter((path) => !isTaskFile(path));
    const secrets = secretFilesAmong(dir, work);
    const excluded = this.#options.isCreated ? status.ignored.filter((path) => isCredentialFile(dir, path)) : [];
    for (const path of [...secrets, ...excluded])
      await this.report("work-kept", describeSecretFiles([path]), join(dir, path));
    const untracked = status.untracked.filter((path) => !secrets.includes(path));
    return { ...status, untracked, ignored: [...status.ignored, ...secrets] };
  }

  async stage(paths: readonly string[], deleted: readonly string[] = []): Promise<void> {
    await this.#index.stage(paths, deleted);
    await this.#lineEndings.noteStaged(paths);
  }

  /** Brings `tree` up to date with what has been staged. */
  async writeTree(): Promise<string> {
    this.tree = await this.#index.run(["write-tree"]);
    return this.tree;
  }

  /** Makes the index, and every file in it, those of `tree`. */
  async checkOut(tree: string): Promise<void> {
    const changes = this.#lineEndings.isActive ? await changesBetween(this.git, await this.writeTree(), tree) : [];
    await this.#index.run(["read-tree", "--reset", "-u", tree]);
    this.tree = tree;
    await this.#lineEndings.putBack(changes.map(({ path }) => path));
  }

  /** Makes one path, in the index and on disk, that of the last good commit. */
  async checkOutPath(path: string): Promise<void> {
    await this.#index.run(["checkout", "--quiet", "--no-overlay", this.baseTree, "--", `:(literal)${path}`]);
    await this.#lineEndings.putBack([path]);
    await this.writeTree();
  }

  /** Whether any commit after the last good one, up to `tip`, changes `path`, or `tip` has another version of it. */
  async touches(tip: string, path: string): Promise<boolean> {
    const range = `${this.head.commit}...${tip}`;
    return (await this.git.run(["rev-list", "-1", "--full-history", range, "--", `:(literal)${path}`])) !== "";
  }

  /** Whether `commit` comes after the last good commit, on the same line of history. */
  async leadsTo(commit: string): Promise<boolean> {
    return (await this.git.ask(["merge-base", "--is-ancestor", this.head.commit as string, commit])) !== undefined;
  }

  /** The latest commit after `from`, up to `to`, whose message holds `mark`. */
  findMarked(mark: string, from: Head, to: Head): Promise<string | undefined> {
    return this.git.ask(["rev-list", "-1", "--fixed-strings", `--grep=${mark}`, `${from.commit}..${to.commit}`]);
  }

  /** The files that a commit of everything would hold. */
  async committablePaths(): Promise<string[]> {
    return [...new Set([...(await this.git.list(["ls-files", "-z"])), ...(await this.status()).untracked])];
  }

  /** The tips of the commits made since the last good one. A generator may have committed and then switched branch. */
  async newTips(found: Head): Promise<string[]> {
    const { commit, branch } = this.head;
    const branchTip = branch && (await this.git.resolve(`refs/heads/${branch}`));
    return [...new Set([found.commit, branchTip])].filter((tip): tip is string => !!tip && tip !== commit);
  }

  /** Puts a tree on a new side ref, and resolves to the ref's name. Default: `tree`, on the last good commit. */
  async saveOnRef(kind: string, message: string, tree = this.tree, parents = [this.head.commit]): Promise<string> {
    const commit = await commitTree(this.git, tree, parents as string[], message);
    const ref = `refs/harness-kit/${kind}/${this.refLabel}-${commit.slice(0, 8)}`;
    await this.git.run(["update-ref", ref, commit]);
    this.#treesOnRefs.add(tree);
    return ref;
  }

  /** Puts `tree` on a side ref unless it is on one, since git may prune a tree that no ref leads to. */
  async ensureOnRef(kind: string): Promise<void> {
    if (this.tree !== this.baseTree && !this.#treesOnRefs.has(this.tree)) await this.saveOnRef(kind, this.refLabel);
  }

  /** Saves `tree` and the commits up to `tips` on a side ref, and reports it. What is `undone` counts as tampering. */
  async keep(kind: string, message: string, tips: readonly string[] = []): Promise<void> {
    const ref = await this.saveOnRef(kind, message, this.tree, [this.head.commit, ...tips]);
    await this.report(kind === "undone" ? "tampering-undone" : "work-kept", message, ref);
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
  rebaseWork(work: string, from: string): Promise<string | undefined> {
    return withScratchIndex(this.git, async ({ path: index }) => {
      const trees = [from, this.baseTree, work];
      if ((await this.git.ask(["read-tree", "-i", "-m", "--aggressive", ...trees], { index })) === undefined) return;
      // Both sides have usually added to the progress file, and that is no conflict.
      await this.git.run(["reset", "--quiet", this.baseTree, "--", PROGRESS], { index });
      return this.git.ask(["write-tree"], { index });
    });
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
      const names = entriesIn(this.git.dir, path);
      return names.length > 0 && !names.includes(".git");
    });
  }

  hasHooks(): boolean {
    return entriesIn(this.#hooksDir).some((name) => !name.endsWith(".sample"));
  }

  /** Asks the commit-msg hook alone, since the hooks before it may take minutes. Throws `CommitAborted`. */
  async acceptsMessage(message: string): Promise<boolean> {
    if (!entriesIn(this.#hooksDir).includes("commit-msg")) return true;
    // Git itself uses this path, and some hooks read it in place of their argument.
    const path = join(this.git.gitDir, "COMMIT_EDITMSG");
    writeFileSync(path, message);
    return succeeded(await this.#runWithHooks(["hook", "run", "--ignore-missing", "commit-msg", "--", path]));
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
      const outcome = await this.#runWithHooks(["commit", ...flags], { input, settings, index });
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

  /** The copy keeps the index's time, by which git decides which files to reread. Before the first commit there may be no index. */
  #copyIndex(from: string, to: string): void {
    const copy = `${this.#index.path}-copy`;
    if (existsSync(from)) {
      cpSync(from, copy, { preserveTimestamps: true });
      renameSync(copy, to);
    } else rmSync(to, { force: true });
  }

  async #runWithHooks(args: string[], call: GitCall = {}): Promise<ProcessOutcome> {
    const outOfTime = afterGrace(this.#options.signal, COMMIT_GRACE_MS, new CommitAborted());
    try {
      return await this.git.attempt(args, { ...call, withUserSetup: true, signal: outOfTime.signal });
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
    this.tree = tree;
    this.recent = rows.map(([id, , ...subject]) => `${id.slice(0, 8)} ${subject.join(" ").slice(0, 200)}`);
  }
}
