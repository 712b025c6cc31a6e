import { isUtf8 } from "node:buffer";
import * as z from "zod";
import { isRequired } from "../../core/contract.js";
import { HarnessError } from "../../core/errors.js";
import { applyEvent, BLANK_STATE, bestAttempt } from "../../core/journal/state.js";
import { parseOptions } from "../../core/validate.js";
import { pathSchema } from "../../sprint/options.js";
import { readEvents, readSnapshot } from "../../sprint/read-sprint.js";
import type { Files } from "../files.js";
import type { CalibrationCase } from "./types.js";

/** A rejected output. Some required criterion fails, but the answer does not say which. */
export interface UnlabelledCase<Output = unknown> {
  /** Add `expected` to make it a case. */
  case: Omit<CalibrationCase<Output>, "expected">;
  /** The required criteria that the judge failed: its own opinion, and so no label. */
  judgeFailed: string[];
}

const directoriesSchema = z.array(pathSchema, { error: "use a list of work directories" });
const optionsSchema = z.strictObject({ files: z.boolean({ error: "use true or false" }).default(true) });

async function filesOf(workDir: string, snapshot: string): Promise<Files> {
  const files: [string, string | Uint8Array][] = [];
  try {
    for (const { path, read } of await readSnapshot(workDir, snapshot)) {
      const bytes = await read();
      files.push([path, isUtf8(bytes) ? Buffer.from(bytes).toString() : bytes]);
    }
  } catch (cause) {
    throw new HarnessError(
      "STATE_DAMAGED",
      `The files that were judged in ${workDir} are damaged, or were kept by a workspace of its own; ` +
        "pass { files: false } to export the outputs alone.",
      { cause },
    );
  }
  return Object.fromEntries(files);
}

/**
 * Turns people's answers to paused sprints into cases, each with its work directory as `id`. An `accept` labels every
 * required criterion "pass". A `reject` labels "fail" only where the contract has just one, and is otherwise
 * `unlabelled`. Sprints with neither answer, and purged ones, are passed over. Throws as `readSprint` does.
 */
export async function casesFromAnswers<Output = unknown>(
  workDirs: readonly string[],
  options: { /** Whether cases hold the files that were judged. Default: true. */ files?: boolean } = {},
): Promise<{ cases: CalibrationCase<Output>[]; unlabelled: UnlabelledCase<Output>[] }> {
  const directories = parseOptions("casesFromAnswers", directoriesSchema, workDirs, "workDirs");
  const settings = parseOptions("casesFromAnswers", optionsSchema, options);
  const cases: CalibrationCase<Output>[] = [];
  const unlabelled: UnlabelledCase<Output>[] = [];
  for (const workDir of new Set(directories)) {
    let state = BLANK_STATE;
    for await (const event of readEvents(workDir)) state = applyEvent(state, event);
    const { answer, contract } = state;
    // The person was shown the best attempt, which need not be the last.
    const shown = bestAttempt(state);
    if (!answer || answer.decision === "retry" || !contract || !shown) continue;

    const files = settings.files ? await filesOf(workDir, shown.snapshot) : {};
    const { decision, by, note } = answer;
    const exported = {
      id: workDir,
      output: shown.output as Output,
      ...(Object.keys(files).length > 0 && { files }),
      note: `${decision === "accept" ? "Accepted" : "Rejected"}${by ? ` by ${by}` : ""}${note ? `: ${note}` : ""}`,
    };
    const required = new Set(contract.criteria.filter(isRequired).map(({ id }) => id));
    if (decision === "accept" || required.size === 1) {
      const label = decision === "accept" ? "pass" : "fail";
      cases.push({ ...exported, expected: Object.fromEntries([...required].map((id) => [id, label])) });
    } else {
      const failed = shown.review.items.filter((item) => item.status === "fail" && required.has(item.criterionId));
      unlabelled.push({ case: exported, judgeFailed: failed.map(({ criterionId }) => criterionId) });
    }
  }
  return { cases, unlabelled };
}
