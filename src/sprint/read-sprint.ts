import { existsSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import type { SprintContract } from "../core/contract.js";
import { HarnessError } from "../core/errors.js";
import type { Answer, Ending, SprintEvent } from "../core/journal/events.js";
import { applyEvent, BLANK_STATE, type SprintState } from "../core/journal/state.js";
import { progressOf, type SprintProgress } from "../core/result.js";
import type { Review } from "../core/roles.js";
import { parseOptions } from "../core/validate.js";
import { readJournal } from "../stores/directory/journal/reader.js";
import { assertNoContent, JOURNAL, SNAPSHOTS } from "../stores/directory/layout.js";
import { ownerOf } from "../stores/directory/lock.js";
import { loadGitWorkspace } from "../workspace/copies/git-snapshots.js";
import { isGitSnapshot, SnapshotStore } from "../workspace/copies/store.js";
import { pathSchema } from "./options.js";

/** No call has ended it: one is `running`, one was killed (`interrupted`), or a person's retry is `ready` for one. */
interface Unfinished {
  status: "running" | "interrupted" | "ready";
  reason?: undefined;
  error?: undefined;
  limit?: undefined;
}

/** A sprint as its journal has it. */
export type SprintRecord<Output = unknown> = (Ending | Unfinished) &
  SprintProgress<Output> & {
    contract?: SprintContract;
    /** The latest review, which need not be the best. */
    lastReview?: Review;
    /** The latest answer from a person. */
    answer?: Answer;
    /** The process that holds the directory. */
    owner?: { host: string; pid: number; since: string };
    startedAt: string;
    updatedAt: string;
    activeMs: number;
    /** If true, only the status, the counts and the times are left. */
    purged: boolean;
  };

export function noSprint(workDir: string): HarnessError {
  return new HarnessError("NOT_FOUND", `There is no sprint in ${workDir}; give the workDir of a runSprint call.`);
}

/** The verified events of a sprint, oldest first, one at a time. It takes no lock. Throws as `readSprint` does. */
export async function* readEvents(workDir: string): AsyncGenerator<SprintEvent> {
  const directory = resolve(parseOptions("readEvents", pathSchema, workDir, "workDir"));
  let isEmpty = true;
  for (let look = 0; isEmpty; look++) {
    for await (const { event } of readJournal(join(directory, JOURNAL))) {
      isEmpty = false;
      yield event;
    }
    if (!isEmpty) return;
    if (!existsSync(directory) || !statSync(directory).isDirectory()) throw noSprint(directory);
    try {
      assertNoContent(directory);
    } catch (error) {
      // A sprint may have started, and written its views, since the first look.
      if (look === 0) continue;
      throw error;
    }
    throw noSprint(directory);
  }
}

export function recordOf<Output>(
  workDir: string,
  state: SprintState,
  owner?: SprintRecord["owner"],
): SprintRecord<Output> {
  const { ending, contract, startedAt, updatedAt, activeMs, purged } = state;
  const unfinished: Unfinished = { status: state.ready ? "ready" : owner ? "running" : "interrupted" };
  const { afterAttempt: _afterAttempt, ...answer } = state.answer ?? {};
  return {
    ...(ending ?? unfinished),
    ...progressOf<Output>(workDir, state),
    contract,
    lastReview: state.last?.review ?? state.earlierReview,
    answer: state.answer && (answer as Answer),
    owner,
    startedAt,
    updatedAt,
    activeMs,
    purged,
  };
}

/**
 * Reads a sprint without its lock, so also while it runs, and changes nothing. Throws `NOT_FOUND` if there is no
 * sprint there, and `STATE_DAMAGED` or `STATE_TOO_NEW` if it cannot be trusted.
 */
export async function readSprint<Output = unknown>(workDir: string): Promise<SprintRecord<Output>> {
  const directory = resolve(parseOptions("readSprint", pathSchema, workDir, "workDir"));
  const hasJournal = existsSync(join(directory, JOURNAL));
  // Looked at before and after, or a call that ends or starts during the read would seem to have been killed.
  const earlierOwner = hasJournal ? ownerOf(directory) : undefined;
  let state = BLANK_STATE;
  for await (const event of readEvents(directory)) state = applyEvent(state, event);
  return recordOf(directory, state, ownerOf(directory) ?? (state.ending ? undefined : earlierOwner));
}

/** One file of an attempt. */
export interface SnapshotFile {
  /** Relative to `outputDir`, with forward slashes. */
  path: string;
  size: number;
  /** SHA-256, in hex. */
  digest: string;
  read: () => Promise<Uint8Array>;
}

/**
 * The regular files of an attempt, by the `snapshot` of its `generation-finished` event, or those of the `baseline`.
 * Only for the default workspace: another's id, like a damaged snapshot, throws `STATE_DAMAGED`.
 */
export async function readSnapshot(workDir: string, snapshot: string): Promise<SnapshotFile[]> {
  const storeDir = resolve(parseOptions("readSnapshot", pathSchema, workDir, "workDir"), SNAPSHOTS);
  if (isGitSnapshot(snapshot)) return (await loadGitWorkspace()).readGitSnapshot(storeDir, snapshot);
  const store = new SnapshotStore(storeDir);
  const files = (await store.manifest(snapshot)).filter((entry) => entry.kind === "file");
  return files.map(({ path, size, digest }) => ({ path, size, digest, read: () => store.read(digest) }));
}
