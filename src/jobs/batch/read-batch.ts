import { basename, join, resolve } from "node:path";
import { pMapIterable, pMapSkip } from "p-map";
import { failureOf, HarnessError } from "../../core/errors.js";
import { parseOptions, pathSchema } from "../../core/validate.js";
import { readSprint, type SprintRecord } from "../../sprint/read-sprint.js";
import {
  directoryNamesIn,
  type ItemError,
  readError,
  readId,
  readRepeatedId,
  repeatedId,
  repeatedNamesIn,
} from "./item-files.js";
import { isBatch, SPRINTS } from "./root.js";

const READ_AHEAD = 8;

/** One item of a batch, as the disk has it. */
export type BatchItem<Output = unknown> = {
  id: string;
  workDir: string;
} /** `refused`: its latest run had other criteria and was turned away, which changed nothing. */ & (
  | { status: SprintRecord["status"]; record: SprintRecord<Output>; error?: undefined; refused?: ItemError }
  /** Its latest run threw, it cannot be read, or it repeats an id. `record` is what earlier runs left, if anything. */
  | { status: "errored"; record?: SprintRecord<Output>; error: ItemError; refused?: undefined }
);

/** Undefined for an item that has not begun. It never rejects. */
export async function readItem<Output>(workDir: string): Promise<BatchItem<Output> | undefined> {
  let id = basename(workDir);
  try {
    const record = await readSprint<Output>(workDir).catch((thrown) => {
      id = readId(workDir) ?? id;
      if (failureOf(thrown).code !== "NOT_FOUND") throw thrown;
      return undefined;
    });
    id = readId(workDir) ?? id;
    const stored = readError(workDir);
    if (!stored) return record && { id, workDir, status: record.status, record };
    const { keepsStatus, ...error } = stored;
    if (keepsStatus && record) return { id, workDir, status: record.status, record, refused: error };
    return { id, workDir, status: "errored", error, ...(record && { record }) };
  } catch (thrown) {
    const { message, code } = failureOf(thrown);
    return { id, workDir, status: "errored", error: { message, code } };
  }
}

/**
 * Every item that has begun or errored under `root`, a few at a time, in the order of their directories' names. It
 * takes no lock and changes nothing, so it works while the batch runs. An item that cannot be read is `errored`.
 * Last comes one more `errored` entry for each repeated id, with the `workDir` of the item that was run.
 * The first step of the iteration throws `NOT_FOUND` if `root` is no batch, or `STATE_DAMAGED` or `STATE_TOO_NEW`.
 */
export async function* readBatch<Output = unknown>(root: string): AsyncGenerator<BatchItem<Output>> {
  const directory = resolve(parseOptions("readBatch", pathSchema, root, "root"));
  if (!isBatch(directory)) {
    throw new HarnessError("NOT_FOUND", `There is no batch in ${directory}; give the root of a runBatch call.`);
  }
  const read = async (name: string) => (await readItem<Output>(join(directory, SPRINTS, name))) ?? pMapSkip;
  yield* pMapIterable(directoryNamesIn(directory).sort(), read, { concurrency: READ_AHEAD });
  for (const name of repeatedNamesIn(directory).sort()) {
    const workDir = join(directory, SPRINTS, name);
    const id = readRepeatedId(workDir);
    if (id === undefined) continue;
    const { message, code } = repeatedId(id);
    yield { id, workDir, status: "errored", error: { message, code } };
  }
}
