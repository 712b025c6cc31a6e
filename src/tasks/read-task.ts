import * as z from "zod";
import { SprintContract } from "../core/contract.js";
import { parseOptions } from "../core/validate.js";
import type { TaskFile } from "./contract.js";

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
  return (await import("./parse-task.js")).readTaskFile(path, stored);
}
