import { rmSync, type Stats } from "node:fs";
import { join, relative } from "node:path";
import { HarnessError, StepError } from "../../core/errors.js";
import type { ChangedFile, Workspace } from "../../core/roles.js";
import { nameSome } from "../../core/text.js";
import { osPath } from "../../files/bytes.js";
import { Access, isThere, type TreeEntry } from "../../files/tree.js";
import { canBeStaged, Disk } from "../../workspace/git/disk.js";
import { changedPaths, isUnder, type Status } from "../../workspace/git/status.js";
import { CURRENT_TASK, isTaskFile, ralphProgressOf } from "../layout.js";
import { hide, isHiding, isOtherFile, setAside, unhide } from "./aside.js";
import type { Repository } from "./repository.js";

const MAX_ROUNDS = 10;

export interface WorktreeOptions {
  repository: Repository;
  stateDir: string;
  keepIgnored: readonly string[];
  /** Ends whatever is running on the files, before they change. */
  stopApp: () => Promise<void>;
  /** Hears of everything that is taken out of the way. `ref` holds it. */
  report: (finding: { type: "tampering-undone" | "work-kept"; message: string; ref: string }) => Promise<void>;
}

/**
 * The project's files as a sprint's workspace, in which a snapshot is a git tree. Each look first puts back HEAD and
 * the feature list, and nothing is overwritten before it is on a side ref.
 */
export class Worktree implements Workspace {
  /** The tree in the index, which is that of the files until someone else changes them. */
  tree = "";
  listPath = "";
  /** Names the side refs. */
  label = "start";
  /** Ignored paths that are a person's. They are never committed or removed, even if .gitignore changes. */
  untouchable: ReadonlySet<string> = new Set();
  /** As of the last look. */
  lastStatus: Status | undefined;
  readonly #options: WorktreeOptions;
  readonly #repository: Repository;
  readonly #saved = new Set<string>();
  #queue: Promise<unknown> = Promise.resolve();

  constructor(options: WorktreeOptions) {
    this.#options = options;
    this.#repository = options.repository;
  }

  snapshot = (): Promise<string> =>
    this.#inTurn(async () => {
      await this.#options.stopApp();
      await this.#takeIn(await this.#look());
      return this.tree;
    });

  restore = async (wanted: string): Promise<void> => {
    await this.revert(wanted);
  };

  revert = (wanted: string): Promise<ChangedFile[]> => this.#inTurn(() => this.#restore(wanted));

  /** Puts a tree, made on commit `base`, on a new side ref. Default: the current one, on the last good commit. */
  async keep(kind: string, message: string, tree: string = this.tree, base?: string): Promise<string> {
    this.#saved.add(tree);
    return this.#repository.keep(`${kind}/${this.label}`, tree, message, [base ?? this.#base]);
  }

  /** Keeps the current tree unless a ref leads to it already: git may prune one that none does. */
  async save(kind: string): Promise<void> {
    if (this.tree !== this.#repository.baseTree && !this.#saved.has(this.tree)) await this.keep(kind, this.label);
  }

  /** Goes back to `tree` after a commit that was staged and then refused. */
  async undoClosing(tree: string): Promise<void> {
    this.tree = await this.#repository.writeTree();
    // A hook may have changed files too, and so may a person while it ran.
    await this.snapshot();
    await this.save("refused");
    await this.#repository.checkOut(tree);
    this.tree = tree;
  }

  /** As of the last look. */
  changedTaskFiles(): string[] {
    return (this.lastStatus ? changedPaths(this.lastStatus) : []).filter(isTaskFile);
  }

  get report(): WorktreeOptions["report"] {
    return this.#options.report;
  }

  /** Ignored paths that appeared while the harness ran. */
  madeIgnored(): string[] {
    return (this.lastStatus?.ignored ?? []).filter((path) => !isUnder(this.untouchable, path));
  }

  /** A person's ignored files that stand where `tree` has one. Git would write over them without a word. */
  async inTheWayOf(tree: string): Promise<string[]> {
    if (this.untouchable.size === 0 || tree === this.tree) return [];
    const added = await this.#repository.addedPaths(this.tree, tree);
    return added.filter((path) => isUnder(this.untouchable, path) && isThere(join(this.#dir, path)));
  }

  /** The ignored paths that a review does not see. */
  withheld(): string[] {
    const isAllowed = (path: string) => path.split("/").some((name) => this.#options.keepIgnored.includes(name));
    return this.madeIgnored().filter((path) => !isAllowed(path) && !isTaskFile(path));
  }

  /**
   * Until the next look, takes away what a commit would not hold, so that no verdict can rest on it. Ralph's notes go
   * too: by its name alone, a judge's tools could not tell that file from a part of the work.
   */
  async showOnlyCommittable(): Promise<void> {
    const submodules = [...(this.lastStatus?.submodules ?? []), ...(await this.#repository.filledSubmodules())];
    if (submodules.length > 0) {
      const message = `The submodule ${nameSome(submodules)} has changes, which no commit here can hold; undo them.`;
      throw new StepError(message, { retryable: false });
    }
    const paths = this.withheld();
    const notes = ralphProgressOf(this.listPath);
    if (notes && isThere(join(this.#dir, notes)) && !isUnder(new Set(paths), notes)) paths.push(notes);
    if (paths.length === 0) return;
    await this.#options.stopApp();
    const names = paths.map((path) => path.replace(/\/$/, ""));
    hide(this.#options.stateDir, this.#dir, names);
  }

  get #base(): string {
    return this.#repository.head.commit as string;
  }

  get #dir(): string {
    return this.#repository.git.dir;
  }

  // An aborted sprint stops waiting for a snapshot, which then runs on.
  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const done = this.#queue.then(work);
    this.#queue = done.catch(() => {});
    return done;
  }

  async #restore(wanted: string): Promise<ChangedFile[]> {
    let changed: ChangedFile[] | undefined;
    // More than one round when a .gitignore goes, and what it hid comes to light.
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const status = await this.#look();
      const strays = this.#workIn(status);
      const untracked = new Set(status.untracked);
      changed ??= strays.map((path) => ({ path, isNew: untracked.has(path) }));
      if (strays.length === 0 && this.tree === wanted && !this.#hasMoved(status)) return changed;
      await this.#options.stopApp();
      await this.save("attempts");
      const before = this.tree;
      await this.#takeIn(status);
      if (this.tree !== before && this.tree !== wanted) {
        const message = `Changes to ${nameSome(strays)} belong to no attempt, and were taken out of the way.`;
        await this.#options.report({ type: "work-kept", message, ref: await this.keep("stray", message) });
      }
      for (const path of await this.inTheWayOf(wanted)) {
        const message = `The ignored file ${path} stood where the sprint has its own, and was moved.`;
        const ref = setAside(this.#options.stateDir, join(this.#dir, path));
        await this.#options.report({ type: "work-kept", message, ref });
      }
      await this.#repository.checkOut(wanted);
      this.tree = wanted;
    }
    throw new HarnessError("WORKSPACE_FAILED", `The files in ${this.#dir} keep changing; stop whatever writes there.`);
  }

  async #look(): Promise<Status> {
    const { stateDir, stopApp, report } = this.#options;
    if (isHiding(stateDir)) {
      await stopApp();
      const kept: { path: string; ref: string }[] = [];
      unhide(stateDir, this.#dir, (path, hidden) => {
        // A directory is what init.sh builds for every review. A single file may be one that a person saved.
        if (isOtherFile(path, hidden)) kept.push({ path, ref: setAside(stateDir, path) });
        else rmSync(osPath(path), { recursive: true });
      });
      for (const { path, ref } of kept) {
        const message = `The ignored file ${relative(this.#dir, path)} was written during a review, and was moved.`;
        await report({ type: "work-kept", message, ref });
      }
    }
    for (const verb of this.#repository.unfinishedOperations()) await this.#repository.git.ask([verb, "--quit"]);
    for (;;) {
      const status = await this.#repository.status();
      // Git would commit a pointer to a nested repository, and none of the files that were judged.
      const nested = status.untracked.filter((path) => path.endsWith("/") && !isUnder(this.untouchable, path));
      this.lastStatus = status;
      if (nested.length === 0) return status;
      for (const path of nested) {
        const ref = setAside(stateDir, join(this.#dir, path, ".git"));
        await report({
          type: "work-kept",
          message: `${path} was a repository of its own, and is now plain files.`,
          ref,
        });
      }
    }
  }

  /** The changed paths that a snapshot holds. The task files change as a sprint runs, so they join at the commit. */
  #workIn(status: Status): string[] {
    const ours = new Set([CURRENT_TASK, ...status.untracked.filter(isTaskFile)]);
    const isTheirs = (path: string) => path !== this.listPath && isUnder(this.untouchable, path);
    return changedPaths(status).filter((path) => !ours.has(path) && !isTheirs(path));
  }

  #hasMoved({ commit, branch }: Status): boolean {
    return commit !== this.#repository.head.commit || branch !== this.#repository.head.branch;
  }

  async #takeIn(status: Status): Promise<void> {
    const paths = this.#workIn(status);
    // The rights are not taken back: no commit holds a file that its owner cannot read.
    const disk = new Disk(this.#dir, new Access("write"));
    const found = paths.map((path) => ({ path, stats: disk.reach(path) }));
    const isFile = (entry: { stats?: Stats }): entry is TreeEntry => canBeStaged(entry.stats);
    const foreign = new Set(found.filter((entry) => isFile(entry) && !disk.isReadable(entry)).map(({ path }) => path));
    if (foreign.size > 0) this.untouchable = new Set([...this.untouchable, ...foreign]);
    if (paths.length > 0) {
      await this.#repository.stage(
        found.filter((entry) => isFile(entry) && !foreign.has(entry.path)).map(({ path }) => path),
        found.filter((entry) => !isFile(entry)).map(({ path }) => path),
      );
      this.tree = await this.#repository.writeTree();
    }
    const isListChanged = paths.includes(this.listPath);
    if (isListChanged || this.#hasMoved(status)) await this.#undo(status, isListChanged);
  }

  async #undo(status: Status, isListChanged: boolean): Promise<void> {
    const repository = this.#repository;
    const { commit, branch } = repository.head;
    const branchTip =
      branch && (await repository.git.ask(["rev-parse", "--quiet", "--verify", `refs/heads/${branch}`]));
    const tips = [...new Set([status.commit, branchTip])].filter((tip): tip is string => !!tip && tip !== commit);
    let isTampering = isListChanged;
    for (const tip of tips) isTampering ||= await repository.touches(tip, this.listPath);

    if (isTampering || tips.length > 0) {
      const message = isTampering
        ? `${this.listPath} was changed during a sprint, and was put back: only a verdict sets passes.`
        : "Commits made during a sprint were taken off the branch. Their files count as the sprint's work.";
      const ref = await repository.keep(`${isTampering ? "undone" : "commits"}/${this.label}`, this.tree, message, [
        this.#base,
        ...tips,
      ]);
      await this.#options.report({ type: isTampering ? "tampering-undone" : "work-kept", message, ref });
    }
    if (this.#hasMoved(status)) await repository.returnHead();
    if (isListChanged) {
      await repository.checkOutPath(this.listPath);
      this.tree = await repository.writeTree();
    }
    repository.shareIndex();
  }
}
