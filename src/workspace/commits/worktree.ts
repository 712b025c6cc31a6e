import { join } from "node:path";
import { HarnessError } from "../../core/errors.js";
import type { ChangedFile, RepositoryView, Workspace } from "../../core/roles.js";
import { nameSome } from "../../core/text.js";
import { isFileOrLink, isReadable, reach } from "../../system/files/entry.js";
import { isUnder } from "../../system/files/paths.js";
import { isThere } from "../../system/files/tree.js";
import { ignoredIn } from "../git/locate.js";
import { patchesOf } from "../git/patches.js";
import { changedPaths, type Status } from "../git/status.js";
import { addedBetween, type Change, changesBetween } from "../git/trees.js";
import { CURRENT_TASK, isTaskFile, leadsToNotes, ralphProgressOf } from "../project-notes.js";
import { secretFilesAmong } from "../secret-files.js";
import { isHiding, setAside, unhide } from "./hidden-files.js";
import type { Repository } from "./repository.js";

const MAX_RESTORE_ROUNDS = 10;

/**
 * The project's files as a sprint's workspace, in which a snapshot is a git tree. Each snapshot and restore puts HEAD
 * and the feature list back first, and nothing is overwritten before it is on a side ref.
 */
export class Worktree implements Workspace {
  listPath = "";
  /** Ignored paths that are a person's. They are never committed or removed, even if .gitignore changes. */
  personalIgnored: ReadonlySet<string> = new Set();
  /** Git's status at the last snapshot or restore. */
  lastStatus: Status | undefined;
  readonly #repository: Repository;
  readonly #stateDir: string;
  readonly #stopApp: () => Promise<void>;
  #queue: Promise<unknown> = Promise.resolve();

  /** `stopApp` ends whatever is running on the files, before they change. */
  constructor(repository: Repository, stateDir: string, stopApp: () => Promise<void>) {
    this.#repository = repository;
    this.#stateDir = stateDir;
    this.#stopApp = stopApp;
  }

  snapshot = (): Promise<string> =>
    this.#enqueue(async () => {
      await this.#stopApp();
      await this.#stageWork(await this.#readStatus());
      return this.#repository.tree;
    });

  restore = async (wanted: string): Promise<void> => {
    await this.revert(wanted);
  };

  revert = (wanted: string): Promise<ChangedFile[]> =>
    this.#enqueue(async () => {
      let changed: ChangedFile[] | undefined;
      // It takes more than one round when a .gitignore is removed, and the files that it ignored show up.
      for (let round = 0; round < MAX_RESTORE_ROUNDS; round++) {
        const status = await this.#readStatus();
        const paths = this.#changedWork(status);
        const untracked = new Set(status.untracked);
        changed ??= paths.map((path) => ({ path, isNew: untracked.has(path) }));
        if (paths.length === 0 && this.#repository.tree === wanted && !this.#repository.hasMoved(status))
          return changed;
        await this.#stopApp();
        await this.#saveBeforeCheckout(status, wanted);
        await this.#repository.checkOut(wanted);
      }
      const message = `The files in ${this.#dir} keep changing; stop whatever writes there, and run again.`;
      throw new HarnessError("WORKSPACE_FAILED", message);
    });

  /** Goes back to `tree` after a commit that was staged and then refused. */
  async undoRefusedCommit(tree: string): Promise<void> {
    await this.#repository.writeTree();
    // A hook may have changed files too, and so may a person while it ran.
    await this.snapshot();
    await this.#repository.ensureOnRef("refused");
    await this.#repository.checkOut(tree);
  }

  changedTaskFiles(): string[] {
    return (this.lastStatus ? changedPaths(this.lastStatus) : []).filter(isTaskFile);
  }

  /** Ignored paths that appeared while the harness ran. */
  madeIgnored(): string[] {
    return (this.lastStatus?.ignored ?? []).filter((path) => !this.#isPersonal(path));
  }

  /** A person's ignored files, and any in `others`, at paths that `tree` adds. A checkout would silently overwrite them. */
  async personalFilesIn(tree: string, others: readonly string[] = []): Promise<string[]> {
    const ignored = new Set([...this.personalIgnored, ...others]);
    if (ignored.size === 0 || tree === this.#repository.tree) return [];
    const added = await addedBetween(this.#repository.git, this.#repository.tree, tree);
    return added.filter((path) => isUnder(ignored, path) && isThere(join(this.#dir, path)));
  }

  /** For an evaluator: the work since the last good commit, without the generator's notes. */
  view(firstCommit: string | undefined): RepositoryView {
    const [repository, listPath] = [this.#repository, this.listPath];
    const { git, baseTree, tree } = repository;
    const isWork = ({ path }: Change) => !leadsToNotes(path) && path !== listPath && path !== ralphProgressOf(listPath);
    const ignoredInSubmodule = async (path: string): Promise<string[]> => {
      const names = isThere(join(git.dir, path, ".git")) ? await ignoredIn(join(git.dir, path)) : [];
      return names.map((name) => `${path}/${name}`);
    };
    return {
      changes: async () => patchesOf(git, (await changesBetween(git, baseTree, tree)).filter(isWork)),
      // Git is asked each time, since init.sh or an earlier check may have made more ignored files.
      ignored: async () => {
        const [status, submodules] = await Promise.all([repository.status(), repository.submodules()]);
        const nested = await Promise.all(submodules.map(ignoredInSubmodule));
        return [...new Set([...status.ignored, ...this.personalIgnored, ...nested.flat()])];
      },
      earlierWork: async () => {
        // A person may have rewritten the history since the first commit.
        const changes = await changesBetween(git, firstCommit ?? baseTree, baseTree).catch(() => []);
        return changes.filter((change) => change.after && isWork(change)).map(({ path }) => path);
      },
    };
  }

  get #dir(): string {
    return this.#repository.git.dir;
  }

  #isPersonal(path: string): boolean {
    return isUnder(this.personalIgnored, path);
  }

  /** Snapshots and restores run one at a time, since a snapshot goes on after an aborted sprint has stopped waiting for it. */
  #enqueue<T>(work: () => Promise<T>): Promise<T> {
    const done = this.#queue.then(work);
    this.#queue = done.catch(() => {});
    return done;
  }

  /** Saves all that checking out `wanted` would overwrite: the last snapshot, later changes and ignored files. */
  async #saveBeforeCheckout(status: Status, wanted: string): Promise<void> {
    const repository = this.#repository;
    await repository.ensureOnRef("attempts");

    const before = repository.tree;
    const paths = nameSome(this.#changedWork(status));
    await this.#stageWork(status);
    if (repository.tree !== before && repository.tree !== wanted) {
      await repository.keep("stray", `Changes to ${paths} belong to no attempt, so they were saved and then undone.`);
    }

    for (const path of await this.personalFilesIn(wanted, status.ignored)) {
      await this.#setAside(path, `The ignored file ${path} was moved, since the sprint has a file at the same path.`);
    }
  }

  async #setAside(path: string, message: string): Promise<void> {
    await this.#repository.report("work-kept", message, setAside(this.#stateDir, join(this.#dir, path)));
  }

  /** Puts back the ignored files that a review did not see. What was written in their place is set aside. */
  async unhide(): Promise<void> {
    if (!isHiding(this.#stateDir)) return;
    await this.#stopApp();
    await unhide(this.#stateDir, this.#dir, (path) =>
      this.#setAside(path, `What was written to the ignored path ${path} during a review was moved.`),
    );
  }

  /** Git's status, once hidden files are back and the repository is in a state that can be committed. */
  async #readStatus(): Promise<Status> {
    await this.unhide();
    for (const verb of this.#repository.unfinishedOperations()) await this.#repository.git.ask([verb, "--quit"]);
    for (;;) {
      const status = await this.#repository.status();
      if (await this.#unstageSecrets(status)) continue;
      this.lastStatus = status;
      // Git would commit a pointer to a nested repository, and none of the files that were judged.
      const nested = status.untracked.filter((path) => path.endsWith("/") && !this.#isPersonal(path));
      if (nested.length === 0) return status;
      for (const path of nested) {
        await this.#setAside(join(path, ".git"), `${path} was a repository of its own, and is now plain files.`);
      }
    }
  }

  /** A file that an earlier attempt added may have been given a secret since. Resolves to whether any was taken out. */
  async #unstageSecrets({ changed }: Status): Promise<boolean> {
    const secrets = secretFilesAmong(this.#dir, changed);
    if (secrets.length === 0) return false;
    const added = await addedBetween(this.#repository.git, this.#repository.baseTree, this.#repository.tree);
    const paths = secrets.filter((path) => added.includes(path) && !isTaskFile(path));
    if (paths.length === 0) return false;
    await this.#repository.ensureOnRef("attempts");
    await this.#repository.stage([], paths);
    await this.#repository.writeTree();
    return true;
  }

  /** The changed paths that a snapshot holds. Task files change as a sprint runs, so only the commit adds them. */
  #changedWork(status: Status): string[] {
    const taskFiles = new Set([CURRENT_TASK, ...status.untracked.filter(isTaskFile)]);
    const isWork = (path: string): boolean => path === this.listPath || !this.#isPersonal(path);
    return changedPaths(status).filter((path) => !taskFiles.has(path) && isWork(path));
  }

  /** Brings the index up to date with the files, and then undoes any commit and any edit of the feature list. */
  async #stageWork(status: Status): Promise<void> {
    const paths = this.#changedWork(status);
    if (paths.length > 0) await this.#stage(paths);
    const isListEdited = paths.includes(this.listPath);
    if (isListEdited || this.#repository.hasMoved(status)) await this.#undoTampering(status, isListEdited);
  }

  async #stage(paths: readonly string[]): Promise<void> {
    const [present, deleted, unreadable]: [string[], string[], string[]] = [[], [], []];
    for (const path of paths) {
      // A locked file stays unlocked, since no commit holds a file that its owner cannot read.
      const stats = reach(this.#dir, path);
      if (!stats || !isFileOrLink(stats)) deleted.push(path);
      else if (isReadable(this.#dir, { path, stats })) present.push(path);
      else unreadable.push(path);
    }
    // Another user's files can be neither committed nor saved, so they are left alone from now on.
    if (unreadable.length > 0) this.personalIgnored = new Set([...this.personalIgnored, ...unreadable]);
    await this.#repository.stage(present, deleted);
    await this.#repository.writeTree();
  }

  async #undoTampering(status: Status, isListEdited: boolean): Promise<void> {
    const repository = this.#repository;
    const tips = await repository.newTips(status);
    let isListChanged = isListEdited;
    for (const tip of tips) isListChanged ||= await repository.touches(tip, this.listPath);
    if (isListChanged) {
      const message = `${this.listPath} was changed during a sprint, and was put back: only a review can pass a feature.`;
      await repository.keep("undone", message, tips);
    } else if (tips.length > 0) {
      const message = "Commits made during a sprint were taken off the branch. Their files count as the sprint's work.";
      await repository.keep("commits", message, tips);
    }

    if (repository.hasMoved(status)) await repository.returnHead();
    if (isListEdited) await repository.checkOutPath(this.listPath);
    repository.shareIndex();
  }
}
