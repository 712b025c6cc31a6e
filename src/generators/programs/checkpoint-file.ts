import { mkdir, mkdtemp, readFile, rm, stat, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../core/errors.js";
import { sha256 } from "../../core/fingerprint.js";
import { type HandoffState, type HandoffUpdate, handoffUpdateSchema } from "../../core/handoff.js";
import type { Task } from "../../core/roles.js";
import { describeMistakes } from "../../models/reply-mistakes.js";

const POLL_MS = 100;
const MAX_BYTES = 1024 * 1024;

/** A JSON file that holds the handoff. What a child writes to it is passed on to `checkpoint`. */
class CheckpointFile {
  readonly path: string;
  handoff: HandoffState;
  readonly #directory: string;
  readonly #task: Task<unknown>;
  #seen = "";
  #problem: string | undefined;

  private constructor(directory: string, task: Task<unknown>) {
    this.path = join(directory, "checkpoint.json");
    this.handoff = task.handoff;
    this.#directory = directory;
    this.#task = task;
  }

  /** Outside `outputDir`, where an evaluator could read it. */
  static async open(task: Task<unknown>): Promise<CheckpointFile> {
    const directory = task.logDir
      ? join(task.logDir, `checkpoint-${sha256(task.stepId).slice(0, 12)}`)
      : await mkdtemp(join(tmpdir(), "harness-kit-checkpoint-"));
    await mkdir(directory, { recursive: true, mode: 0o700 });
    const file = new CheckpointFile(directory, task);
    // A file is here only if the harness was killed, perhaps before it had read the child's last write.
    await file.#save();
    file.#problem = undefined;
    file.#seen = JSON.stringify(file.handoff, null, 2);
    await writeFile(file.path, file.#seen);
    return file;
  }

  /** Saves each change until `ended` settles, and once more after that. */
  async watchUntil(ended: Promise<unknown>): Promise<void> {
    const over = new AbortController();
    const stop = () => over.abort();
    ended.then(stop, stop);
    while (!over.signal.aborted) {
      await sleep(POLL_MS, undefined, { signal: over.signal }).catch(() => {});
      await this.#save();
    }
    await this.#save();
    if (this.#problem)
      this.#task.note(
        `The last checkpoint was not saved, because of a mistake in the program's file: ${this.#problem}`,
      );
  }

  remove(): Promise<void> {
    return rm(this.#directory, { recursive: true, force: true });
  }

  async #save(): Promise<void> {
    const update = await this.#readChange().catch((error) => {
      // Most likely a write that is half done, so it counts only if it is the last.
      this.#problem = messageOf(error);
    });
    if (!update) return;
    await this.#task.checkpoint(update);
    this.handoff = { ...this.handoff, ...update };
  }

  async #readChange(): Promise<HandoffUpdate | undefined> {
    const stats = await stat(this.path);
    if (!stats.isFile() || stats.size > MAX_BYTES) throw new Error("it is over 1 MiB, or is not a file.");
    const text = new TextDecoder().decode(await readFile(this.path));
    if (text === this.#seen) return undefined;
    this.#seen = text;
    const value: unknown = JSON.parse(text);
    const parsed = handoffUpdateSchema.safeParse(value);
    if (!parsed.success) throw new Error(describeMistakes(parsed.error, value));
    this.#problem = undefined;
    return parsed.data;
  }
}

/**
 * Runs a program while what it writes to its checkpoint file is saved. `run` gets the task with the latest handoff, the
 * variables for the program, and a signal that tells it to end the program.
 */
export async function withCheckpointFile<Output, Result>(
  task: Task<Output>,
  run: (current: Task<Output>, path: string, env: Record<string, string>, signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const file = await CheckpointFile.open(task);
  const unsaved = new AbortController();
  try {
    task.signal.throwIfAborted();
    const env = {
      HARNESS_KIT_CHECKPOINT: file.path,
      HARNESS_KIT_ATTEMPT: String(task.attempt),
      HARNESS_KIT_STEP_ID: task.stepId,
    };
    const running = run(
      { ...task, handoff: file.handoff },
      file.path,
      env,
      AbortSignal.any([task.signal, unsaved.signal]),
    );
    try {
      await file.watchUntil(running);
      await file.remove();
    } catch (error) {
      unsaved.abort(error);
      await running.catch(() => {});
      if (!task.signal.aborted) throw error;
    }
    return await running;
  } finally {
    // In `logDir`, a file whose last write could not be saved waits for the next run of this step.
    if (!task.logDir) await file.remove();
  }
}
