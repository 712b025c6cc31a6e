import { existsSync } from "node:fs";
import { join } from "node:path";
import { errnoOf, HarnessError, messageOf } from "../errors.js";
import type { Ending } from "../journal/events.js";
import { bestAttempt } from "../journal/state.js";
import type { Workspace } from "../roles.js";
import { copyWorkspace, ensureDirectory } from "../snapshots/copy-workspace.js";
import { EMPTY_SNAPSHOT } from "../snapshots/store.js";
import { SET_ASIDE, SNAPSHOTS, twoDigits } from "../workdir/layout.js";
import { type Session, unwritable } from "../workdir/session.js";

/** Changed by a step of this call, so whatever differs from a snapshot is ours to undo. */
const TOUCHED = Symbol("touched");
/** Not yet seen in this call: anyone may have changed them since the last. */
const UNSEEN = Symbol("unseen");

/** After an abort: the half second that a step gets, and a little for the snapshot of what it returned. */
const SNAPSHOT_GRACE_MS = 600;

/** A snapshot took too long after an abort. Snapshots change no files, so the next call just takes it again. */
export class SnapshotAbandoned extends Error {}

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

/** Keeps the right attempt's files in `outputDir`, and never restores over files that it has not saved. */
export class OutputFiles {
  readonly outputDir: string;
  readonly #session: Session;
  readonly #workspace: Workspace;
  readonly #usesCopies: boolean;
  /** The last call ended in good order, so changes found now were made by a person. */
  readonly #wasAtRest: boolean;
  readonly #outOfTime = new AbortController();
  #current: string | typeof TOUCHED | typeof UNSEEN = UNSEEN;

  constructor(session: Session, outputDir: string, workspace: Workspace | undefined) {
    this.outputDir = outputDir;
    this.#session = session;
    this.#workspace = workspace ?? copyWorkspace(join(session.workDir, SNAPSHOTS), this.#outOfTime.signal);
    this.#usesCopies = !workspace;
    const { ending, ready, untidy } = session.state;
    this.#wasAtRest = (ending !== undefined || ready) && !untidy;
  }

  /** Until the returned function is called, snapshots are given up soon after `signal` aborts. Restores never are. */
  obey(signal: AbortSignal | undefined): () => void {
    let timer: NodeJS.Timeout | undefined;
    const onAbort = (): void => {
      timer = setTimeout(() => this.#outOfTime.abort(new SnapshotAbandoned()), SNAPSHOT_GRACE_MS);
    };
    if (signal?.aborted) onAbort();
    signal?.addEventListener("abort", onAbort);
    return () => {
      signal?.removeEventListener("abort", onAbort);
      clearTimeout(timer);
    };
  }

  async snapshot(): Promise<string> {
    const snapshot = await unlessAborted(this.#outOfTime.signal, () =>
      this.#guarded("snapshot", () => this.#workspace.snapshot(this.outputDir)),
    );
    if (typeof snapshot !== "string") {
      throw new HarnessError("WORKSPACE_FAILED", "workspace.snapshot gave no id; resolve to a string.");
    }
    this.#current = snapshot;
    return snapshot;
  }

  /** The last attempt's files, unless this generation has begun or a person has edited them: those are kept. */
  async prepareGeneration(): Promise<void> {
    const { generating, parked, last } = this.#session.state;
    const hasOwnFiles = generating && existsSync(this.outputDir);
    const wanted = parked ?? (hasOwnFiles ? undefined : last?.snapshot);
    if (wanted !== undefined) {
      const isEdited = this.#current === UNSEEN && this.#wasAtRest && this.#isStray(await this.snapshot());
      if (!isEdited) await this.#place(wanted);
    }
    await this.#handOver();
  }

  async prepareReview(snapshot: string): Promise<void> {
    // Even straight after the snapshot: a write that the generator did not wait for may have landed since.
    if (this.#current === snapshot) this.#current = TOUCHED;
    await this.#place(snapshot);
    await this.#handOver();
  }

  /** The best attempt's files, except that a generation which broke or was aborted keeps its own. */
  async prepareEnding({ status, reason }: Ending): Promise<void> {
    const { state } = this.#session;
    const isBreak = status === "paused" && reason !== "needs-human";
    const wanted = bestAttempt(state) ?? state.last;
    if (!wanted || (state.generating && isBreak)) return;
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

  #isStray(snapshot: string): boolean {
    const { last, best, parked } = this.#session.state;
    return ![EMPTY_SNAPSHOT, last?.snapshot, best?.snapshot, parked].includes(snapshot);
  }

  async #place(snapshot: string): Promise<void> {
    if (this.#current === UNSEEN) await this.snapshot();
    if (this.#current === snapshot && existsSync(this.outputDir)) return;
    if (typeof this.#current === "string" && this.#isStray(this.#current)) await this.#setAside(this.#current);
    await this.#guarded("restore", () => this.#workspace.restore(snapshot, this.outputDir));
    this.#current = snapshot;
  }

  async #setAside(snapshot: string): Promise<void> {
    const { workDir } = this.#session;
    let path: string | undefined;
    if (this.#usesCopies) {
      let number = 1;
      while (existsSync(join(workDir, SET_ASIDE, twoDigits(number)))) number++;
      path = `${SET_ASIDE}/${twoDigits(number)}`;
      const copy = join(workDir, path);
      await this.#guarded("copy", () => this.#workspace.restore(snapshot, copy));
    }
    await this.#session.commit({ type: "files-set-aside", snapshot, path });
  }

  async #guarded<T>(verb: string, action: () => Promise<T>): Promise<T> {
    this.#session.assertOwner();
    try {
      return await action();
    } catch (cause) {
      if (cause instanceof HarnessError) throw cause;
      if (["ENOSPC", "EDQUOT", "EFBIG", "EROFS"].includes(errnoOf(cause) ?? ""))
        throw unwritable(this.#session.workDir, cause);
      throw new HarnessError("WORKSPACE_FAILED", `Could not ${verb} ${this.outputDir}: ${messageOf(cause)}`, { cause });
    }
  }
}
