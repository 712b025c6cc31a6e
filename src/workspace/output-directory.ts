import { existsSync } from "node:fs";
import { join, sep } from "node:path";
import { errnoOf, HarnessError, isDiskFull, messageOf } from "../core/errors.js";
import { EMPTY_SNAPSHOT, type SetAsideReason } from "../core/journal/events.js";
import { SnapshotAbandoned } from "../core/loop/run.js";
import type { ChangedFile, Reverting, Workspace } from "../core/roles.js";
import { afterGrace, unlessAborted } from "../core/timers.js";
import { type DirectorySession, newSetAside } from "../stores/directory/directory-log.js";
import { unwritable } from "../stores/directory/layout.js";
import { moveAll } from "../system/files/move.js";
import { ensureDirectory, namesIn } from "../system/files/tree.js";
import { PROCESSES, SNAPSHOTS } from "../system/files/work-dir.js";
import { copyWorkspace } from "./copies/copy-workspace.js";
import { isGitSnapshot } from "./copies/store.js";
import { type Location, locate, mayBeInRepository } from "./git/locate.js";
import { GitWorkspace } from "./git-snapshots/git-workspace.js";
import { keepAll } from "./protect/keep.js";
import { noteEnvFiles } from "./secret-files.js";

/** After an abort, a step gets half a second, and the snapshot of what it returned gets a little more. */
const SNAPSHOT_GRACE_MS = 600;
const MAX_RESTORE_TRIES = 5;
const MAX_FILES_NAMED = 100;

/** What this call knows of the files in the directory. */
type Contents =
  /** This call has not looked yet. Anyone may have changed them since the last one. */
  | { kind: "unchecked" }
  /** A generator, an evaluator or a person has had them since the last snapshot or restore. */
  | { kind: "maybe-changed" }
  | { kind: "snapshot"; id: string };

/** What the caller asked for. */
interface Choice {
  outputDir?: string;
  workspace?: Workspace;
}

/** The repository that the caller's `outputDir` is a part of, unless the caller also says how to save it. */
export async function repositoryOf({ outputDir, workspace }: Choice): Promise<Location | undefined> {
  // An empty folder holds nothing of a person's, and copies start sooner.
  if (!outputDir || workspace || namesIn(outputDir).length === 0 || !mayBeInRepository(outputDir)) return undefined;
  return locate(outputDir);
}

/** Saves and restores a sprint's `outputDir`. It never restores over files that it has not saved. */
export class OutputDirectory {
  readonly path: string;
  readonly files: Workspace | GitWorkspace;
  /** True if the caller named the directory and gave no workspace, so the harness must save what a person has there. */
  readonly isCallers: boolean;
  contents: Contents = { kind: "unchecked" };
  /** An evaluator has had the files since the last restore. */
  wasReviewed = false;
  readonly #session: DirectorySession;
  readonly #snapshotAbort = new AbortController();

  constructor(session: DirectorySession, path: string, { outputDir, workspace }: Choice, location?: Location) {
    this.path = path;
    this.#session = session;
    this.isCallers = outputDir !== undefined && !workspace;
    this.files = workspace ?? this.#ownWorkspace(location);
    noteEnvFiles(path);
  }

  /** The same as `files`, where the files are in a repository. */
  get git(): GitWorkspace | undefined {
    return this.files instanceof GitWorkspace ? this.files : undefined;
  }

  /** Restores are never aborted. */
  abortSnapshotsOn(signal: AbortSignal | undefined): () => void {
    const late = afterGrace(signal, SNAPSHOT_GRACE_MS, new SnapshotAbandoned());
    late.signal.addEventListener("abort", () => this.#snapshotAbort.abort(late.signal.reason));
    return late.dispose;
  }

  /** Whether a snapshot has files, and is none of those that the sprint's state refers to. */
  isUnrecorded(snapshot: string): boolean {
    return snapshot !== EMPTY_SNAPSHOT && !this.#recordedSnapshots.includes(snapshot);
  }

  async snapshot(): Promise<string> {
    const id = await unlessAborted(this.#snapshotAbort.signal, () =>
      this.access("snapshot", () => this.files.snapshot(this.path)),
    );
    if (typeof id !== "string") {
      throw new HarnessError("WORKSPACE_FAILED", "workspace.snapshot gave no id; make it resolve to a string.");
    }
    // A generator may have written a .env file, whose values the review's checks can print.
    noteEnvFiles(this.path);
    this.contents = { kind: "snapshot", id };
    return id;
  }

  /** Call it before anyone else gets the files. */
  async handOver(): Promise<void> {
    await this.access("create", async () => ensureDirectory(this.path));
    this.contents = { kind: "maybe-changed" };
  }

  /** Saves what a generator is about to be given, since it may write over a person's only copy. */
  async saveAsFound(): Promise<void> {
    const snapshot = this.#currentSnapshot ?? (await this.snapshot());
    if (!this.isUnrecorded(snapshot) || snapshot === this.#session.state.lastFound) return;
    const copy = await this.#copyUncommitted(snapshot);
    await this.#session.commit({ type: "files-set-aside", reason: "found", snapshot, ...copy });
  }

  /** Makes the files those of `wanted`. Resolves to those that differed, if the workspace can say. */
  async restore(wanted: string): Promise<ChangedFile[]> {
    const { files, isCallers } = this;
    if (this.contents.kind === "unchecked") await this.snapshot();
    if (this.#currentSnapshot === wanted && existsSync(this.path)) return [];
    // A snapshot comes first where there is no `revert`, which keeps what it replaces, as a plain `restore` does not.
    if (this.contents.kind === "maybe-changed" && !files.revert) await this.snapshot();
    const found = this.#currentSnapshot;
    const reason = this.#setAsideReason(wanted, found);
    this.wasReviewed = false;

    let changed: ChangedFile[] = [];
    if (files instanceof GitWorkspace || files.revert) {
      const latest = found ?? this.#session.state.last?.snapshot ?? wanted;
      changed = await this.#revert(wanted, {
        // In a caller's directory, a file in an attempt's snapshot may be a person's edit during that attempt.
        saved: isCallers ? [] : this.#recordedSnapshots,
        setAside: (paths) => this.#setAside(paths, reason, latest),
      });
    } else {
      if (found !== undefined && this.isUnrecorded(found)) {
        await this.#session.commit({ type: "files-set-aside", reason, snapshot: found });
      }
      await this.access("restore", () => files.restore(wanted, this.path));
    }
    this.contents = { kind: "snapshot", id: wanted };
    return changed;
  }

  /** Runs `action` if we still own the sprint, and turns its failure into a `HarnessError`. */
  async access<T>(verb: string, action: () => Promise<T>): Promise<T> {
    this.#session.assertOwner();
    try {
      return await action();
    } catch (cause) {
      if (cause instanceof HarnessError || cause instanceof SnapshotAbandoned) throw cause;
      if (isDiskFull(cause) || errnoOf(cause) === "EROFS") throw unwritable(this.#session.log.workDir, cause);
      const message = `Could not ${verb} ${this.path}: ${messageOf(cause)}. Fix that and run again.`;
      throw new HarnessError("WORKSPACE_FAILED", message, { cause });
    }
  }

  /** A sprint keeps the kind of snapshot that it began with. */
  #ownWorkspace(location: Location | undefined): Workspace | GitWorkspace {
    const { state, log, assertOwner } = this.#session;
    const [storeDir, processDir] = [join(log.workDir, SNAPSHOTS), join(log.workDir, PROCESSES)];
    const { signal } = this.#snapshotAbort;
    const earlier = state.baseline ?? state.last?.snapshot;
    const usesGit = earlier === undefined ? location !== undefined : isGitSnapshot(earlier);
    if (!usesGit) return copyWorkspace(storeDir, { signal, isShared: this.isCallers });
    return new GitWorkspace({ dir: this.path, location, storeDir, processDir, signal, assertOwner });
  }

  get #currentSnapshot(): string | undefined {
    return this.contents.kind === "snapshot" ? this.contents.id : undefined;
  }

  get #recordedSnapshots(): string[] {
    const { last, best, unfinishedSnapshot } = this.#session.state;
    return [...new Set([last?.snapshot, best?.snapshot, unfinishedSnapshot])].filter((id) => id !== undefined);
  }

  /** In a repository, copies to set-aside/ the files that no commit and no earlier snapshot holds. */
  async #copyUncommitted(snapshot: string): Promise<{ path: string; files: string[] } | undefined> {
    const { git } = this;
    if (!git) return undefined;
    const { lastFound } = this.#session.state;
    const earlier = [...this.#recordedSnapshots, ...(lastFound === undefined ? [] : [lastFound])];
    const paths = await this.access("read", () => git.uncommitted(snapshot, earlier));
    if (paths.length === 0) return undefined;
    return this.access("copy", async () => {
      const path = newSetAside(this.#session);
      await git.copyOut(paths, join(this.#session.log.workDir, path));
      return { path, files: paths.slice(0, MAX_FILES_NAMED) };
    });
  }

  /** Where the files that `wanted` replaces came from. `found` is their snapshot, if one was just taken. */
  #setAsideReason(wanted: string, found: string | undefined): SetAsideReason {
    if (this.wasReviewed && wanted === this.#session.state.last?.snapshot) return "review";
    const isFromAttempt = found === undefined ? this.wasReviewed : !this.isUnrecorded(found);
    return isFromAttempt ? "replaced" : "edited";
  }

  #revert(snapshot: string, reverting: Reverting): Promise<ChangedFile[]> {
    return this.access("restore", async () => {
      for (let tries = 1; ; tries++) {
        try {
          return (await this.files.revert?.(snapshot, this.path, reverting)) ?? [];
        } catch (error) {
          // A file was saved again just after it was moved away. No workspace writes over one.
          if (errnoOf(error) !== "EEXIST" || tries === MAX_RESTORE_TRIES) throw error;
        }
      }
    });
  }

  /** The event comes first, so that files which a crash leaves half moved are still reported. */
  async #setAside(paths: readonly string[], reason: SetAsideReason, snapshot: string): Promise<void> {
    const path = newSetAside(this.#session);
    const files = paths.slice(0, MAX_FILES_NAMED);
    await this.#session.commit({ type: "files-set-aside", reason, snapshot, path, files });
    const { workDir } = this.#session.log;
    // A fix or a project keeps its work directory inside the person's repository.
    await (workDir.split(sep).includes(".git") ? keepAll : moveAll)(this.path, paths, join(workDir, path));
  }
}
