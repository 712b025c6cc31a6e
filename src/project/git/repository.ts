import { cpSync, existsSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { namesIn } from "../../core/workdir/layout.js";
import { PROGRESS } from "../layout.js";
import { failureText, type Git, succeeded } from "./git.js";
import { type Head, readStatus, type Status } from "./status.js";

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

/**
 * The last good commit, and an index of the harness's own. Nothing that is staged, or flagged assume-unchanged, in
 * the repository's index can hide a change from it.
 */
export class Repository {
  readonly git: Git;
  head: Head = {};
  /** The tree of `head.commit`. */
  baseTree = "";
  /** One line for each of the latest commits. */
  recent: string[] = [];
  readonly #index: string;
  readonly #hooksDir: string;

  constructor(git: Git, stateDir: string, hooksDir: string) {
    this.git = git;
    this.#index = join(stateDir, "index");
    this.#hooksDir = hooksDir;
  }

  async currentHead(): Promise<Head> {
    const [commit, ref] = await Promise.all([
      this.git.ask(["rev-parse", "--quiet", "--verify", "HEAD"]),
      this.git.ask(["symbolic-ref", "--quiet", "HEAD"]),
    ]);
    return { commit, branch: ref?.replace("refs/heads/", "") };
  }

  /** Takes `head` for the last good commit, and starts the index from it. No file changes. */
  async standOn(head: Head): Promise<void> {
    this.head = head;
    for (const path of [this.#index, `${this.#index}.lock`]) rmSync(path, { force: true });
    await this.#run(["read-tree", head.commit ?? "--empty"]);
    if (!head.commit) return;
    // Reads every file once, so that later looks need only their times.
    await Promise.all([this.#run(["update-index", "-q", "--refresh"]), this.#readLog(head.commit)]);
  }

  status(): Promise<Status> {
    return readStatus(this.git, this.#index);
  }

  async stage(paths: readonly string[], deleted: readonly string[] = []): Promise<void> {
    const update = (flags: string[], list: readonly string[]) =>
      list.length > 0 && this.#run(["update-index", ...flags, "-z", "--stdin"], `${list.join("\0")}\0`);
    await update(["--force-remove"], deleted);
    await update(["--add", "--remove", "--replace"], paths);
  }

  writeTree(): Promise<string> {
    return this.#run(["write-tree"]);
  }

  /** Makes the index, and every file in it, those of `tree`. */
  async checkOut(tree: string): Promise<void> {
    await this.#run(["read-tree", "--reset", "-u", tree]);
  }

  /** Makes one path, in the index and on disk, that of the last good commit. */
  async checkOutPath(path: string): Promise<void> {
    await this.#run(["checkout", "--quiet", "--no-overlay", this.baseTree, "--", `:(literal)${path}`]);
  }

  /** Whether any commit after the last good one, up to `tip`, changes `path`, or `tip` has another version of it. */
  async touches(tip: string, path: string): Promise<boolean> {
    const range = `${this.head.commit}...${tip}`;
    return (await this.git.run(["rev-list", "-1", "--full-history", range, "--", `:(literal)${path}`])) !== "";
  }

  /** Puts a tree on a new side ref, and resolves to the ref's name. */
  async keep(name: string, tree: string, message: string, parents: readonly string[]): Promise<string> {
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
  async carryOver(work: string, from: string): Promise<string | undefined> {
    const index = `${this.#index}-merge`;
    rmSync(index, { force: true });
    const merged = await this.git.ask(["read-tree", "-i", "-m", "--aggressive", from, this.baseTree, work], { index });
    if (merged === undefined) return undefined;
    // Generators often add to the progress file, and the harness always has by now.
    await this.git.run(["reset", "--quiet", this.baseTree, "--", PROGRESS], { index });
    return this.git.ask(["write-tree"], { index });
  }

  async addedPaths(from: string, to: string): Promise<string[]> {
    const names = await this.git.run(["diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", from, to]);
    return names.split("\0").filter(Boolean);
  }

  async isSparse(): Promise<boolean> {
    const isSetUp = existsSync(join(this.git.gitDir, "info", "sparse-checkout"));
    return isSetUp && /^S /m.test(await this.git.run(["ls-files", "-t"]));
  }

  /** Submodules that are not checked out and yet hold files, of which git's status says nothing. */
  async filledSubmodules(): Promise<string[]> {
    if (!existsSync(join(this.git.dir, ".gitmodules"))) return [];
    const rows = (await this.#run(["ls-files", "--stage", "-z"])).split("\0");
    const paths = rows.filter((row) => row.startsWith("160000 ")).map((row) => row.slice(row.indexOf("\t") + 1));
    return paths.filter((path) => {
      const dir = join(this.git.dir, path);
      return existsSync(dir) && !existsSync(join(dir, ".git")) && namesIn(dir).length > 0;
    });
  }

  hasHooks(): boolean {
    return existsSync(this.#hooksDir) && namesIn(this.#hooksDir).some((name) => !name.endsWith(".sample"));
  }

  /** Commits the index, which becomes the last good commit. Throws `CommitRefused`. */
  async commit(message: string, { hooks = true, amend = false } = {}): Promise<void> {
    const flags = ["--quiet", "--allow-empty", "--cleanup=whitespace", "--file=-", ...(amend ? ["--amend"] : [])];
    const settings = hooks ? [`core.hooksPath=${this.#hooksDir}`] : [];
    const input = message.replaceAll("\0", "");
    const outcome = await this.git.attempt(["commit", ...flags], { index: this.#index, input, settings });
    if (!succeeded(outcome)) throw new CommitRefused(failureText("commit", outcome));
    this.shareIndex();
    await this.#readLog("HEAD");
  }

  /** Makes the repository's index a copy of ours. Its time is kept, since git judges by that which files to reread. */
  shareIndex(): void {
    const copy = `${this.#index}-copy`;
    cpSync(this.#index, copy, { preserveTimestamps: true });
    renameSync(copy, join(this.git.gitDir, "index"));
  }

  async #readLog(revision: string): Promise<void> {
    const log = await this.git.run(["log", `-${RECENT_COMMITS}`, "--format=%H %T %s", revision, "--"]);
    const rows = log.split("\n").map((line) => line.split(" ") as [string, string, ...string[]]);
    const [commit, tree] = rows[0] as [string, string];
    this.head = { ...this.head, commit };
    this.baseTree = tree;
    this.recent = rows.map(([id, , ...subject]) => `${id.slice(0, 8)} ${subject.join(" ").slice(0, 200)}`);
  }

  #run(args: string[], input?: string): Promise<string> {
    return this.git.run(args, { index: this.#index, input });
  }
}
