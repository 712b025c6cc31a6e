import { mkdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../core/errors.js";
import { sha256 } from "../core/fingerprint.js";
import { type HandoffUpdate, handoffUpdateSchema } from "../core/handoff.js";
import type { Task } from "../core/roles.js";
import { describeMistakes } from "../models/reply.js";
import { PRIVATE_DIRECTORY } from "../system/files/work-dir.js";
import { inLogDir } from "./directories.js";

const POLL_MS = 100;
const MAX_BYTES = 1024 * 1024;

/** A copy of a task whose `handoff` takes in each checkpoint, so that whatever runs next starts from the latest. */
export function followingCheckpoints<Output>(given: Task<Output>): Task<Output> {
  const task: Task<Output> = {
    ...given,
    checkpoint: async (update) => {
      await given.checkpoint(update);
      task.handoff = { ...task.handoff, ...handoffUpdateSchema.parse(update) };
    },
  };
  return task;
}

/** What a program needs in order to work on a task and save its progress. */
export interface CheckpointedRun<Output> {
  /** The task, with the latest handoff. */
  task: Task<Output>;
  /** The checkpoint file. */
  path: string;
  env: Record<string, string>;
  /** Aborts when the program must be ended. */
  signal: AbortSignal;
}

/** Runs a program, and passes what it writes to its checkpoint file on to `checkpoint` until it has ended. */
export function withCheckpointFile<Output, Result>(
  given: Task<Output>,
  run: (current: CheckpointedRun<Output>) => Promise<Result>,
): Promise<Result> {
  const task = followingCheckpoints(given);
  let seen = "";
  let problem: string | undefined;

  async function readChange(path: string): Promise<HandoffUpdate | undefined> {
    const stats = await stat(path);
    if (!stats.isFile() || stats.size > MAX_BYTES) throw new Error("it is over 1 MiB, or is not a file.");
    const text = new TextDecoder().decode(await readFile(path));
    if (text === seen) return undefined;
    seen = text;
    const value: unknown = JSON.parse(text);
    const parsed = handoffUpdateSchema.safeParse(value);
    if (!parsed.success) throw new Error(describeMistakes(parsed.error, value));
    problem = undefined;
    return parsed.data;
  }

  async function save(path: string): Promise<void> {
    const update = await readChange(path).catch((error) => {
      // The program is most likely in the middle of a write, so a problem is reported only if it lasts to the end.
      problem = messageOf(error);
    });
    if (update) await task.checkpoint(update);
  }

  async function saveUntil(ended: Promise<unknown>, path: string): Promise<void> {
    const over = new AbortController();
    void Promise.allSettled([ended]).then(() => over.abort());
    while (!over.signal.aborted) {
      await sleep(POLL_MS, undefined, { signal: over.signal }).catch(() => {});
      await save(path);
    }
    await save(path);
    if (problem) task.note(`The last checkpoint was not saved, because of a mistake in the program's file: ${problem}`);
  }

  // The file is kept outside `outputDir`, where an evaluator could read it.
  return inLogDir(task, async (logDir) => {
    const directory = join(logDir, `checkpoint-${sha256(task.stepId).slice(0, 12)}`);
    const path = join(directory, "checkpoint.json");
    await mkdir(directory, { recursive: true, mode: PRIVATE_DIRECTORY });
    // A file is here only if the harness was killed, perhaps before it had read the program's last write.
    await save(path);
    problem = undefined;
    seen = JSON.stringify(task.handoff, null, 2);
    await writeFile(path, seen);
    task.signal.throwIfAborted();
    const env = {
      HARNESS_KIT_CHECKPOINT: path,
      HARNESS_KIT_ATTEMPT: String(task.attempt),
      HARNESS_KIT_STEP_ID: task.stepId,
    };
    const unsaved = new AbortController();
    const running = run({ task, path, env, signal: AbortSignal.any([task.signal, unsaved.signal]) });
    try {
      await saveUntil(running, path);
      await rm(directory, { recursive: true, force: true });
    } catch (error) {
      // A file whose last write could not be saved waits for the next run of this step.
      unsaved.abort(error);
      await running.catch(() => {});
      if (!task.signal.aborted) throw error;
    }
    return running;
  });
}
