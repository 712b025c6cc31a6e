import { existsSync } from "node:fs";
import { join } from "node:path";
import { errnoOf, HarnessError, isDiskFull, messageOf } from "../core/errors.js";
import type { Ending, SetAsideReason } from "../core/journal/events.js";
import { EMPTY_SNAPSHOT } from "../core/journal/events.js";
import { bestAttempt, startOf } from "../core/journal/state.js";
import { SnapshotAbandoned, type SprintFiles } from "../core/loop/run.js";
import type { ChangedFile, Reverting, Submission } from "../core/roles.js";
import { afterGrace } from "../core/timers.js";
import { moveAll } from "../files/move.js";
import { ensureDirectory, listTree } from "../files/tree.js";
import { unwritable } from "../stores/directory/layout.js";
import type { DirectorySession } from "../stores/directory/session.js";
import { newSetAside, setAsideEditedResult } from "../stores/directory/set-aside.js";
import type { SprintWorkspace, WorkspaceFactory } from "./choose-workspace.js";
import { stampOf } from "./copies/copy-workspace.js";

/** Handed to a step of this call since we last looked. */
const TOUCHED = Symbol("touched");
/** Not yet seen in this call: anyone may have changed them since the last. */
const UNSEEN = Symbol("unseen");

/** After an abort: the half second that a step gets, and a little for the snapshot of what it returned. */
const SNAPSHOT_GRACE_MS = 600;
const MAX_RESTORE_TRIES = 5;
const MAX_FILES_NAMED = 100;

function unlessAborted<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const onAbort = () => reject(signal.reason);
    signal.addEventListener("abort", onAbort);
    work()
      .then(resolve, reject)
      .finally(() => signal.removeEventListener("abort", onAbort));
  });
}

function stampsIn(root: string): Map<string, string> {
  const files = listTree(root).filter(({ stats }) => !stats.isDirectory());
  return new Map(files.map(({ path, stats }) => [path, stampOf(stats)]));
}

/** Keeps the right attempt's files in `outputDir`, and never restores over files that it has not saved. */
export class OutputFiles implements SprintFiles {
  readonly outputDir: string;
  readonly #session: DirectorySession;
  readonly #workspace: SprintWorkspace;
  /** The last call ended in good order, so changes found now were made by a person. */
  readonly #wasAtRest: boolean;
  readonly #outOfTime = new AbortController();
  #current: string | typeof TOUCHED | typeof UNSEEN = UNSEEN;
  #isUnderReview = false;
  /** The files as a review got them, where the workspace cannot say what changed. */
  #stamps: Map<string, string> | undefined;

  constructor(session: DirectorySession, outputDir: string, workspaceFor: WorkspaceFactory) {
    this.outputDir = outputDir;
    this.#session = session;
    this.#workspace = workspaceFor(outputDir, this.#outOfTime.signal);
    const { ending, ready, untidy } = session.state;
    this.#wasAtRest = (ending !== undefined || ready) && !untidy;
  }

  /** Restores are never given up. */
  obey(signal: AbortSignal | undefined): () => void {
    const late = afterGrace(signal, SNAPSHOT_GRACE_MS, new SnapshotAbandoned());
    late.signal.addEventListener("abort", () => this.#outOfTime.abort(late.signal.reason));
    return late.dispose;
  }

  async snapshot(): Promise<string> {
    const snapshot = await unlessAborted(this.#outOfTime.signal, () =>
      this.#guarded("snapshot", () => this.#workspace.files.snapshot(this.outputDir)),
    );
    if (typeof snapshot !== "string") {
      throw new HarnessError("WORKSPACE_FAILED", "workspace.snapshot gave no id; resolve to a string.");
    }
    this.#current = snapshot;
    return snapshot;
  }

  /** The last attempt's files, unless this generation has begun or a person has edited them: those are kept. */
  async prepareGeneration(): Promise<void> {
    const { generating, parked } = this.#session.state;
    const { git, isCallers } = this.#workspace;
    const isFirstLook = this.#current === UNSEEN;
    const hasOwnFiles = generating && existsSync(this.outputDir);
    const wanted = parked ?? (hasOwnFiles ? undefined : startOf(this.#session.state)?.snapshot);
    const isEdited = wanted !== undefined && isFirstLook && this.#wasAtRest && this.#isStray(await this.snapshot());
    if (wanted !== undefined && !isEdited) await this.#place(wanted);
    else if (isFirstLook && isCallers) await this.#saveAsFound();
    if (git && !isFirstLook && !generating) await this.#guarded("read", () => git.noteIgnored());
    await this.#handOver();
  }

  /** The files are the person's as they stand, unless they are gone. */
  async prepareEdit(): Promise<void> {
    const { best } = this.#session.state;
    if (best && !existsSync(this.outputDir)) await this.#place(best.snapshot);
    await this.#handOver();
  }

  async prepareReview(snapshot: string): Promise<void> {
    // Even straight after the snapshot: a write that the generator did not wait for may have landed since.
    if (this.#current === snapshot) this.#current = TOUCHED;
    await this.#place(snapshot);
    await this.#handOver();
    this.#isUnderReview = true;
    if (!this.#workspace.files.revert) this.#stamps = await this.#guarded("read", async () => stampsIn(this.outputDir));
  }

  /** What a repository can tell an evaluator about the attempt's files. */
  repositoryAt(snapshot: string): Submission<unknown>["repository"] {
    const { baseline } = this.#session.state;
    return baseline === undefined ? undefined : this.#workspace.git?.describe(baseline, snapshot);
  }

  async undoReview(snapshot: string): Promise<ChangedFile[]> {
    const before = this.#stamps;
    if (!before) return this.#place(snapshot);
    const now = await this.#guarded("read", async () => stampsIn(this.outputDir));
    await this.#place(snapshot);
    // A file that the restore left alone is none of that workspace's business.
    const restored = await this.#guarded("read", async () => stampsIn(this.outputDir));
    const paths = [...new Set([...before.keys(), ...now.keys()])];
    return paths
      .filter((path) => before.get(path) !== now.get(path) && restored.get(path) !== now.get(path))
      .map((path) => ({ path, isNew: !before.has(path) }));
  }

  /** The best attempt's files, except that a generation which broke or was aborted keeps its own. */
  async prepareEnding({ status, reason }: Ending): Promise<void> {
    await setAsideEditedResult(this.#session);
    const { state } = this.#session;
    // A person's files have yet to be saved.
    if (state.held?.editedBy !== undefined) return;
    const isBreak = status === "paused" && reason !== "needs-human";
    const wanted = bestAttempt(state) ?? state.last;
    if (state.generating && isBreak) {
      // Only this call knows which ignored files the generator has written so far.
      if (this.#workspace.git && this.#current === TOUCHED) await this.snapshot();
      return;
    }
    if (!wanted) return;
    if (state.generating && state.parked === undefined) {
      await this.#session.commit({ type: "files-parked", snapshot: await this.snapshot() });
    }
    await this.#place(wanted.snapshot);
  }

  /** For a stored result: "passed" must still be true of the files, and files that were deleted come back. */
  async recheck({ status }: Ending): Promise<void> {
    const best = bestAttempt(this.#session.state);
    if (best && (status === "passed" || !existsSync(this.outputDir))) await this.#place(best.snapshot);
  }

  async #handOver(): Promise<void> {
    await this.#guarded("create", async () => ensureDirectory(this.outputDir));
    this.#current = TOUCHED;
  }

  /** The snapshots that the journal leads to. */
  get #known(): string[] {
    const { last, best, parked } = this.#session.state;
    return [...new Set([last?.snapshot, best?.snapshot, parked])].filter((snapshot) => snapshot !== undefined);
  }

  #isStray(snapshot: string): boolean {
    return snapshot !== EMPTY_SNAPSHOT && !this.#known.includes(snapshot);
  }

  /** Saves what a generator is about to be given, since it may write over a person's only copy. */
  async #saveAsFound(): Promise<void> {
    const snapshot = typeof this.#current === "string" ? this.#current : await this.snapshot();
    const { lastFound } = this.#session.state;
    if (!this.#isStray(snapshot) || snapshot === lastFound) return;
    const { git } = this.#workspace;
    const earlier = lastFound === undefined ? this.#known : [...this.#known, lastFound];
    const paths = git ? await this.#guarded("read", () => git.uncommitted(snapshot, earlier)) : [];
    let copy: { path: string; files: string[] } | undefined;
    if (git && paths.length > 0) {
      copy = await this.#guarded("copy", async () => {
        const path = this.#newSetAside();
        await git.copyOut(paths, join(this.#session.journal.workDir, path));
        return { path, files: paths.slice(0, MAX_FILES_NAMED) };
      });
    }
    await this.#session.commit({ type: "files-set-aside", reason: "found", snapshot, ...copy });
  }

  /** Why whatever is in the way of `wanted` is there. `found` is the snapshot of the files, where one was just taken. */
  #reasonFor(wanted: string, found: string | undefined): SetAsideReason {
    if (this.#isUnderReview && wanted === this.#session.state.last?.snapshot) return "review";
    const isAnAttempts = found === undefined ? this.#isUnderReview : !this.#isStray(found);
    return isAnAttempts ? "replaced" : "edited";
  }

  async #place(snapshot: string): Promise<ChangedFile[]> {
    const { files, isCallers } = this.#workspace;
    if (this.#current === UNSEEN) await this.snapshot();
    if (this.#current === snapshot && existsSync(this.outputDir)) return [];
    if (this.#current === TOUCHED && !files.revert) await this.snapshot();
    const found = typeof this.#current === "string" ? this.#current : undefined;
    const reason = this.#reasonFor(snapshot, found);
    this.#isUnderReview = false;

    let changed: ChangedFile[] = [];
    if (files.revert) {
      const { last } = this.#session.state;
      changed = await this.#revert(snapshot, {
        // In a caller's directory, what passes for an attempt's file may be a person's edit during that attempt.
        saved: isCallers ? [] : this.#known,
        setAside: (paths) => this.#setAside(paths, reason, found ?? last?.snapshot ?? snapshot),
      });
    } else {
      if (found !== undefined && this.#isStray(found)) {
        await this.#session.commit({ type: "files-set-aside", reason, snapshot: found });
      }
      await this.#guarded("restore", () => files.restore(snapshot, this.outputDir));
    }
    this.#current = snapshot;
    return changed;
  }

  #revert(snapshot: string, reverting: Reverting): Promise<ChangedFile[]> {
    const { files } = this.#workspace;
    return this.#guarded("restore", async () => {
      for (let tries = 1; ; tries++) {
        try {
          return (await files.revert?.(snapshot, this.outputDir, reverting)) ?? [];
        } catch (error) {
          // A file was saved again just after it was moved away. No workspace writes over one.
          if (errnoOf(error) !== "EEXIST" || tries === MAX_RESTORE_TRIES) throw error;
        }
      }
    });
  }

  #newSetAside(): string {
    return newSetAside(this.#session.journal.workDir, this.#session.state.kept.length);
  }

  /** The journal is told first, so that files which a crash leaves half moved are still reported. */
  async #setAside(paths: readonly string[], reason: SetAsideReason, snapshot: string): Promise<void> {
    const path = this.#newSetAside();
    const files = paths.slice(0, MAX_FILES_NAMED);
    await this.#session.commit({ type: "files-set-aside", reason, snapshot, path, files });
    await moveAll(this.outputDir, paths, join(this.#session.journal.workDir, path));
  }

  async #guarded<T>(verb: string, action: () => Promise<T>): Promise<T> {
    this.#session.assertOwner();
    try {
      return await action();
    } catch (cause) {
      if (cause instanceof HarnessError || cause instanceof SnapshotAbandoned) throw cause;
      if (isDiskFull(cause) || errnoOf(cause) === "EROFS") throw unwritable(this.#session.journal.workDir, cause);
      throw new HarnessError("WORKSPACE_FAILED", `Could not ${verb} ${this.outputDir}: ${messageOf(cause)}`, { cause });
    }
  }
}
