import * as z from "zod";
import { SprintContract } from "../../core/contract.js";
import { HarnessError, messageOf } from "../../core/errors.js";
import { fingerprintOf, sha256 } from "../../core/fingerprint.js";
import { throughJson } from "../../core/json.js";
import { abortSignal, parseOptions, score, show, wholeNumber } from "../../core/validate.js";
import { sourcesOption } from "../../models/material.js";
import { filesSchema } from "../run-evaluator.js";

export const filePath = z.string({ error: "use the path of a file" }).regex(/^[^\0]+$/);

const caseSchema = z.strictObject(
  {
    output: z.custom((output) => output !== undefined, { error: "give the output, or null if there are only files" }),
    expected: z
      .record(z.string(), z.enum(["pass", "fail"], { error: 'use "pass" or "fail"' }), {
        error: 'use { criterionId: "pass" or "fail" }',
      })
      .refine((labels) => Object.keys(labels).length > 0, { error: "label at least one criterion" }),
    id: z.string().optional(),
    files: filesSchema.optional(),
    sources: sourcesOption.optional(),
    note: z.string().optional(),
  },
  { error: "use { output, expected }" },
);

const optionsSchema = z.strictObject(
  {
    criteria: z.unknown().optional(),
    cases: z.array(caseSchema, { error: "use a list of { output, expected }" }).min(1, { error: "add at least one" }),
    repeats: wholeNumber(1).max(1000, { error: "the limit is 1000" }).default(1),
    concurrency: wholeNumber(1).default(1),
    baseline: filePath.optional(),
    tolerance: score.optional(),
    maxFalsePass: score.optional(),
    signal: abortSignal.optional(),
  },
  { error: "use { criteria, cases }" },
);

const invalid = (message: string) => new HarnessError("INVALID_OPTIONS", `calibrate: ${message}`);

/** Checks every case, so that the last one cannot spoil the call when the others have been paid for. */
export function settingsFrom(options: unknown) {
  const parsed = parseOptions("calibrate", optionsSchema, options);
  const contract = { objective: "Calibrate.", criteria: parsed.criteria };
  const { criteria } = parseOptions("calibrate", SprintContract, contract);
  // Otherwise a path read from an unset variable would turn the check off without a word.
  if (parsed.baseline === undefined && (parsed.tolerance !== undefined || "baseline" in parsed)) {
    throw invalid("baseline is missing; give the file's path, or leave out both baseline and tolerance.");
  }
  const ids = new Set(criteria.map(({ id }) => id));
  const digests = parsed.cases.map(({ output, expected, files = {}, sources }, index) => {
    const unknown = Object.keys(expected).find((id) => !ids.has(id));
    if (unknown !== undefined) {
      throw invalid(`cases[${index}].expected labels ${show(unknown)}; add that criterion, or remove the label.`);
    }
    const hashes = Object.fromEntries(Object.entries(files).map(([path, content]) => [path, sha256(content)]));
    try {
      return fingerprintOf({ output: throughJson("output", output), expected, files: hashes, sources });
    } catch (error) {
      throw invalid(`in cases[${index}], ${messageOf(error)}`);
    }
  });
  return { ...parsed, criteria, casesDigest: fingerprintOf(digests.sort()) };
}
