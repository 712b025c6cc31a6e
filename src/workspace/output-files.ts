import { existsSync } from "node:fs";
import type { Ending } from "../core/journal/events.js";
import { bestAttempt, startOf } from "../core/journal/state.js";
import type { SprintFiles } from "../core/loop/run.js";
import type { ChangedFile, Submission } from "../core/roles.js";
import { type DirectorySession, setAsideEditedResult } from "../stores/directory/directory-log.js";
import { listTree, stampOf } from "../system/files/tree.js";
import type { OutputDirectory } from "./output-directory.js";
import { noteOwner } from "./output-owner.js";

/** Decides which attempt's files are in `outputDir` for each step, and at the end. */
export class OutputFiles implements SprintFiles {
  readonly outputDir: string;
  readonly #session: DirectorySession;
  readonly #directory: OutputDirectory;
  /** If the last call ended cleanly, changes that this call finds at its start were made by a person. */
  readonly #lastCallEndedCleanly: boolean;
  /** The stamps of the files as a review got them. They are kept only if the workspace cannot say what changed. */
  #stampsBeforeReview: Map<string, string> | undefined;

  constructor(session: DirectorySession, directory: OutputDirectory) {
    this.outputDir = directory.path;
    this.#session = session;
    this.#directory = directory;
    const { ending, ready, mayBeHalfRestored } = session.state;
    this.#lastCallEndedCleanly = (ending !== undefined || ready) && !mayBeHalfRestored;
  }

  abortSnapshotsOn(signal: AbortSignal | undefined): () => void {
    return this.#directory.abortSnapshotsOn(signal);
  }

  snapshot(): Promise<string> {
    return this.#directory.snapshot();
  }

  /** Restores the last attempt's files, unless this generation has already begun or a person has edited them. */
  async prepareGeneration(): Promise<void> {
    const directory = this.#directory;
    const { git, isCallers } = directory;
    const { generating } = this.#session.state;
    const isFirstUse = directory.contents.kind === "unchecked";
    if (isCallers) noteOwner(this.outputDir, this.#session.log.workDir);
    const wanted = this.#startingSnapshot();
    if (wanted !== undefined && !(await this.#wasEditedBetweenCalls())) await directory.restore(wanted);
    else if (isFirstUse && isCallers) await directory.saveAsFound();
    if (git && !isFirstUse && !generating) await directory.access("read", () => git.noteIgnored());
    await directory.handOver();
  }

  /** A person's edit is of the files as they stand, so they are restored only if they are gone. */
  async prepareEdit(): Promise<void> {
    const { best } = this.#session.state;
    if (best && !existsSync(this.outputDir)) await this.#directory.restore(best.snapshot);
    await this.#directory.handOver();
  }

  async prepareReview(snapshot: string): Promise<void> {
    const directory = this.#directory;
    const { contents } = directory;
    // The files are checked even straight after their snapshot, since a write that the generator did not wait for may have landed.
    if (contents.kind === "snapshot" && contents.id === snapshot) directory.contents = { kind: "maybe-changed" };
    await directory.restore(snapshot);
    await directory.handOver();
    directory.wasReviewed = true;
    if (!directory.files.revert) this.#stampsBeforeReview = await this.#readStamps();
  }

  repositoryAt(snapshot: string): Submission<unknown>["repository"] {
    const { baseline } = this.#session.state;
    return baseline === undefined ? undefined : this.#directory.git?.describe(baseline, snapshot);
  }

  async undoReview(snapshot: string): Promise<ChangedFile[]> {
    const before = this.#stampsBeforeReview;
    if (!before) return this.#directory.restore(snapshot);
    const after = await this.#readStamps();
    await this.#directory.restore(snapshot);
    // A file that the restore left alone is not one that the workspace saves.
    const restored = await this.#readStamps();
    return [...new Set([...before.keys(), ...after.keys()])]
      .filter((path) => before.get(path) !== after.get(path) && restored.get(path) !== after.get(path))
      .map((path) => ({ path, isNew: !before.has(path) }));
  }

  /** Restores the best attempt's files. A generation that failed or was aborted keeps its own files instead. */
  async prepareEnding({ status, reason }: Ending): Promise<void> {
    await setAsideEditedResult(this.#session);
    const directory = this.#directory;
    const { state } = this.#session;
    // A person's files have yet to be saved.
    if (state.unsavedOutput?.editedBy !== undefined) return;
    if (state.generating && status === "paused" && reason !== "needs-human") {
      // Only this call knows which ignored files the generator has written so far.
      if (directory.git && directory.contents.kind === "maybe-changed") await directory.snapshot();
      return;
    }
    const wanted = bestAttempt(state) ?? state.last;
    if (!wanted) return;
    if (state.generating && state.unfinishedSnapshot === undefined) {
      await this.#session.commit({ type: "files-parked", snapshot: await directory.snapshot() });
    }
    await directory.restore(wanted.snapshot);
  }

  /** Makes a stored result true of the files again: a pass gets back the files that passed, and deleted files come back. */
  async recheck({ status }: Ending): Promise<void> {
    const best = bestAttempt(this.#session.state);
    if (best && (status === "passed" || !existsSync(this.outputDir))) await this.#directory.restore(best.snapshot);
  }

  /** Undefined if the generation starts from the files as they are. */
  #startingSnapshot(): string | undefined {
    const { state } = this.#session;
    if (state.unfinishedSnapshot !== undefined) return state.unfinishedSnapshot;
    if (state.generating && existsSync(this.outputDir)) return undefined;
    return startOf(state)?.snapshot;
  }

  async #wasEditedBetweenCalls(): Promise<boolean> {
    const directory = this.#directory;
    if (directory.contents.kind !== "unchecked" || !this.#lastCallEndedCleanly) return false;
    return directory.isUnrecorded(await directory.snapshot());
  }

  #readStamps(): Promise<Map<string, string>> {
    return this.#directory.access("read", async () => {
      const files = listTree(this.outputDir).filter(({ stats }) => !stats.isDirectory());
      return new Map(files.map(({ path, stats }) => [path, stampOf(stats)]));
    });
  }
}
