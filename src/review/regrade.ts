import { join } from "node:path";
import * as z from "zod";
import type { Criterion } from "../core/contract.js";
import { HarnessError } from "../core/errors.js";
import { bestAttempt } from "../core/journal/state.js";
import type { Evaluator } from "../core/roles.js";
import type { InStore } from "../core/store.js";
import { implementing, parseOptions } from "../core/validate.js";
import { SNAPSHOTS } from "../files/work-dir.js";
import { type Evaluation, type ReviewOptions, reviewOnce, reviewOptionsShape } from "../sprint/evaluate.js";
import { placeOf } from "../sprint/place.js";
import { readState } from "../sprint/read-sprint.js";
import { copyWorkspace } from "../workspace/copies/copy-workspace.js";
import { isOwnSnapshot } from "../workspace/snapshots.js";

/** The options of `regrade`. */
export interface RegradeOptions<Output> extends ReviewOptions {
  evaluator: Evaluator<Output>;
  /** Default: the contract's. */
  criteria?: Criterion[];
  /** Whether the evaluator gets a copy of the attempt's files. Default: true. */
  files?: boolean;
}

const optionsSchema = z.strictObject({
  ...reviewOptionsShape,
  evaluator: implementing<Evaluator<unknown>>("evaluate"),
  files: z.boolean({ error: "use true or false" }).default(true),
});

/**
 * A new review of the output that a sprint's result holds, on a temporary copy of its files. It generates nothing,
 * takes no lock and changes nothing that is stored. Throws `WRONG_STATUS` if there is no output yet.
 */
export async function regrade<Output = unknown>(
  sprint: string | InStore,
  options: RegradeOptions<Output>,
): Promise<Evaluation> {
  const { evaluator, files, criteria, ...rest } = parseOptions("regrade", optionsSchema, options);
  const place = placeOf("regrade", sprint);
  const { name, workDir } = place;
  const state = await readState(place);
  if (state.purged) throw new HarnessError("SPRINT_PURGED", `${name} was purged, so it has no output to regrade.`);
  const attempt = bestAttempt(state) ?? state.last;
  if (!attempt) throw new HarnessError("WRONG_STATUS", `${name} has no output to regrade yet; run it first.`);

  const { output, snapshot, number } = attempt;
  const hasFiles = files && workDir !== undefined;
  if (hasFiles && !isOwnSnapshot(workDir, snapshot)) {
    throw new HarnessError(
      "STATE_DAMAGED",
      `The files of ${name} are missing, or were kept by a project or a workspace of its own; ` +
        "pass files: false to regrade the output alone.",
    );
  }
  const evaluation = await reviewOnce("regrade", evaluator, {
    ...rest,
    criteria: criteria ?? state.contract?.criteria,
    output,
    allowEmpty: attempt.review?.passed,
    ...(hasFiles && { writeFiles: (dir: string) => copyWorkspace(join(workDir, SNAPSHOTS)).restore(snapshot, dir) }),
  });
  return { ...evaluation, attempt: number };
}
