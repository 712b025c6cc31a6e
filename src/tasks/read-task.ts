import { readFile, stat } from "node:fs/promises";
import * as z from "zod";
import { errnoOf, HarnessError, messageOf } from "../core/errors.js";
import { SprintContract } from "../core/public-schemas.js";
import { parseOptions } from "../core/validate.js";
import type { TaskFile } from "./contract.js";

export const MAX_TASK_BYTES = 200_000;
export const TOO_LARGE = `It is over ${MAX_TASK_BYTES / 1000} KB. Keep source material in files of its own.`;
export const NOT_UTF8 = "It is not UTF-8 text. Save it as UTF-8.";

/** The options of `readTask`. */
export interface ReadTaskOptions {
  /**
   * The contract of the sprint that is to be resumed, from `readSprint`. If an earlier release made it from this same
   * text, it is given back with a notice, so that the sprint can go on. Default: none.
   */
  stored?: SprintContract;
}

const optionsSchema = z.strictObject({ stored: SprintContract.optional() }, { error: "use { stored }" });

/**
 * Reads a contract from a Markdown file: a task or rubric in free form, Kiro's requirements.md, spec-kit's spec.md,
 * or a plan of checkboxes. Throws `NOT_FOUND`, or `INVALID_FILE` with the reason, rather than guess at a criterion.
 */
export async function readTask(path: string, options: ReadTaskOptions = {}): Promise<TaskFile> {
  parseOptions("readTask", z.string({ error: "use the path of a file" }).min(1), path, "path");
  const { stored } = parseOptions("readTask", optionsSchema, options);
  // The Markdown parser is slow to load, so it is imported on first use.
  const { parseTask } = await import("./parse-task.js");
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
