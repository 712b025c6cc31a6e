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

/** Keeps the right attempt's files in `outputDir`, and never restores over files that it has not saved. */
export class OutputFiles {
  readonly outputDir: string;
  readonly #session: Session;
  readonly #workspace: Workspace;
  readonly #usesCopies: boolean;
  /** The last call ended in good order, so changes found now were made by a person. */
  readonly #wasAtRest: boolean;
  #current: string | typeof TOUCHED | typeof UNSEEN = UNSEEN;

  constructor(session: Session, outputDir: string, workspace: Workspace | undefined) {
    this.outputDir = outputDir;
    this.#session = session;
    this.#workspace = workspace ?? copyWorkspace(join(session.workDir, SNAPSHOTS));
    this.#usesCopies = !workspace;
    this.#wasAtRest = session.state.ending !== undefined || session.state.ready;
  }

  async snapshot(): Promise<string> {
    const snapshot = await this.#guarded("snapshot", () => this.#workspace.snapshot(this.outputDir));
    if (typeof snapshot !== "string") {
      throw new HarnessError("WORKSPACE_FAILED", "workspace.snapshot gave no id; resolve to a string.");
    }
    this.#current = snapshot;
    return snapshot;
  }

  /** The last attempt's files, unless this generation has begun or a person has edited them: those are kept. */
  async prepareGeneration(): Promise<void> {
    const { generating, parked, last } = this.#session.state;
    const wanted = generating ? parked : last?.snapshot;
    if (wanted !== undefined) {
      const isEdited = this.#current === UNSEEN && this.#wasAtRest && this.#isStray(await this.snapshot());
      if (!isEdited) await this.#place(wanted);
    }
    await this.#handOver();
  }

  async prepareReview(snapshot: string): Promise<void> {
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
      if (["ENOSPC", "EDQUOT", "EROFS"].includes(errnoOf(cause) ?? "")) throw unwritable(this.#session.workDir, cause);
      throw new HarnessError("WORKSPACE_FAILED", `Could not ${verb} ${this.outputDir}: ${messageOf(cause)}`, { cause });
    }
  }
}
