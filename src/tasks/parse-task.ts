import { readFile, stat } from "node:fs/promises";
import { stripVTControlCharacters } from "node:util";
import { SprintContract } from "../core/contract.js";
import { errnoOf, HarnessError, messageOf, tryRead } from "../core/errors.js";
import { fingerprintOf } from "../core/fingerprint.js";
import type { TaskFile } from "./contract.js";
import { readFreeForm } from "./formats/free-form.js";
import { readPlan } from "./formats/plan.js";
import { readSpec } from "./formats/spec.js";
import { MAX_TASK_BYTES, NOT_UTF8, refusal, sourceOf, TOO_LARGE } from "./source.js";

const RESUMED =
  "This work began under an earlier reading of the same file, so it keeps its stored contract, with the criteria " +
  "that it had then. To have the file read anew, use a new work directory.";

const isSame = (a: SprintContract, b: SprintContract): boolean => fingerprintOf(a) === fingerprintOf(b);

function readAnyFormat(text: string): TaskFile {
  // Text that was copied from a terminal may have colour codes before its bullets.
  const source = sourceOf(stripVTControlCharacters(text));
  const task = readSpec(source) ?? readPlan(source) ?? readFreeForm(source);
  const [problem] = SprintContract.safeParse(task.contract).error?.issues ?? [];
  if (problem) throw refusal(`The ${String(problem.path[0])} cannot be used: ${problem.message}.`);
  return task;
}

/** Reads the text of a task file. `stored` is kept if an earlier release made it from this same text. */
export function parseTask(text: string, stored?: SprintContract): TaskFile {
  const earlier = stored && tryRead(() => readFreeForm(sourceOf(text)));
  if (!earlier || !isSame(earlier.contract, stored)) return readAnyFormat(text);
  const task = tryRead(() => readAnyFormat(text));
  return task && isSame(task.contract, stored) ? task : { contract: stored, notices: [RESUMED] };
}

export async function readTaskFile(path: string, stored: SprintContract | undefined): Promise<TaskFile> {
  try {
    if ((await stat(path)).size > MAX_TASK_BYTES) throw new Error(TOO_LARGE);
    const text = new TextDecoder().decode(await readFile(path));
    if (/[\0\ufffd]/.test(text)) throw new Error(NOT_UTF8);
    return parseTask(text, stored);
  } catch (cause) {
    if (errnoOf(cause) === "ENOENT") throw new HarnessError("NOT_FOUND", `There is no file ${path}; check the path.`);
    throw new HarnessError("INVALID_FILE", `${path}: ${messageOf(cause)}`, { cause });
  }
}
