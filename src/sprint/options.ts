import { mkdirSync, realpathSync } from "node:fs";
import { resolve } from "node:path";
import * as z from "zod";
import { SprintContract } from "../core/contract.js";
import { HarnessError, messageOf } from "../core/errors.js";
import { type HandoffState, type HandoffUpdate, handoffUpdateSchema } from "../core/handoff.js";
import type { SprintEvent } from "../core/journal/events.js";
import { type Limits, limitsSchema, type RetryPolicy, retrySchema } from "../core/limits.js";
import { isInside } from "../core/paths.js";
import type { ContractFunction, Evaluator, Generator, Workspace } from "../core/roles.js";
import { abortSignal, aFunction, implementing, parseOptions } from "../core/validate.js";
import { assertCovered } from "../core/verdict.js";
import { PRIVATE_DIRECTORY } from "../stores/directory/layout.js";

/** The options of `runSprint`. */
export interface SprintOptions<Output> {
  /** Where the journal, the reviews and the output go. It is created if need be. */
  workDir: string;
  /** A function is called once; a restart reads its result from the journal. */
  contract: SprintContract | ContractFunction;
  generator: Generator<Output>;
  evaluator: Evaluator<Output>;
  limits?: Limits;
  retry?: RetryPolicy;
  /** What reaching a limit does: end as `failed`, or pause until `answerSprint`. Default: "fail". */
  onExhausted?: "fail" | "ask";
  /** Pauses the sprint as `aborted`. A step that ignores it is abandoned after half a second. */
  signal?: AbortSignal;
  /** Gets each event as it is written. It is not awaited, and a throw is ignored. */
  onEvent?: (event: SprintEvent) => unknown;
  /** Stands for inputs that the generator and evaluator do not declare. A change is refused with `INPUT_CHANGED`. */
  fingerprint?: string;
  /** Rewrites evidence, fixes, notes, plans and errors before they are written. API keys are always hidden. */
  redact?: (text: string) => string;
  /** What the first attempt inherits, such as an earlier sprint's `handoff`. Read only when the sprint starts. */
  handoff?: HandoffState | HandoffUpdate;
  /** Where the generator writes. Default: output/ in `workDir`. */
  outputDir?: string;
  /** How files are saved and brought back. Default: in `workDir`, through git where `outputDir` is in a repository. */
  workspace?: Workspace;
  /**
   * What becomes of a pass when the check changes the judged files each time it runs, as `--fix` does. The changes are
   * undone either way. "report" names them in the review; "fail" asks the generator to make them. Default: "report".
   */
  onFilesChanged?: "report" | "fail";
  /**
   * Take the directory from an owner on another host or in another container, which cannot be checked from here.
   * An owner that is seen to be alive is never displaced. Default: false.
   */
  takeOver?: boolean;
}

export const pathSchema = z.string({ error: "use the path of a directory" }).regex(/^[^\0]+$/);

function role<T>(method: string): z.ZodType<T> {
  return implementing<T>(method).superRefine((value, context) => {
    const { fingerprint, covers } = value as Evaluator<unknown>;
    if (fingerprint !== undefined && typeof fingerprint !== "string") {
      context.addIssue({ code: "custom", path: ["fingerprint"], message: "use a string" });
    }
    if (covers !== undefined && typeof covers !== "function") {
      context.addIssue({ code: "custom", path: ["covers"], message: "use a function" });
    }
  });
}

export const onFilesChangedSchema = z.enum(["report", "fail"], { error: 'use "report" or "fail"' }).default("report");

const optionsSchema = z.strictObject({
  workDir: pathSchema,
  contract: z.unknown().optional(),
  generator: role<Generator<unknown>>("generate"),
  evaluator: role<Evaluator<unknown>>("evaluate"),
  limits: limitsSchema.default({}),
  retry: retrySchema.default({}),
  onExhausted: z.enum(["fail", "ask"], { error: 'use "fail" or "ask"' }).default("fail"),
  signal: abortSignal.optional(),
  onEvent: aFunction<(event: SprintEvent) => unknown>().optional(),
  fingerprint: z.string({ error: "use a string" }).optional(),
  redact: aFunction<(text: string) => string>().optional(),
  handoff: handoffUpdateSchema.optional(),
  outputDir: pathSchema.optional(),
  workspace: implementing<Workspace>("snapshot", "restore").optional(),
  onFilesChanged: onFilesChangedSchema,
  takeOver: z.boolean({ error: "use true or false" }).optional(),
});

export type Settings = z.output<typeof optionsSchema> & { contract: SprintContract | ContractFunction };

function createdDirectory(name: string, path: string): string {
  try {
    mkdirSync(path, { recursive: true, mode: PRIVATE_DIRECTORY });
    return realpathSync(path);
  } catch (cause) {
    throw new HarnessError("WORKDIR_UNWRITABLE", `Cannot create ${name} ${path}: ${messageOf(cause)}`, { cause });
  }
}

/** The real path, since snapshots follow no symlink. Copies kept inside what they copy would be restored over. */
function callersOutputDir(outputDir: string, workDir: string, hasWorkspace: boolean): string {
  const real = createdDirectory("outputDir", outputDir);
  if (!hasWorkspace && isInside(real, createdDirectory("workDir", workDir))) {
    throw new HarnessError("INVALID_OPTIONS", "runSprint: outputDir holds workDir; keep workDir outside it.");
  }
  return real;
}

export function settingsFrom(options: unknown): Settings {
  const parsed = parseOptions("runSprint", optionsSchema, options);
  const contract =
    typeof parsed.contract === "function"
      ? (parsed.contract as ContractFunction)
      : parseOptions("runSprint", SprintContract, parsed.contract, "contract");
  if (typeof contract !== "function") assertCovered("runSprint", parsed.evaluator, contract.criteria);
  const workDir = resolve(parsed.workDir);
  const outputDir = parsed.outputDir && callersOutputDir(parsed.outputDir, workDir, parsed.workspace !== undefined);
  return { ...parsed, contract, workDir, outputDir };
}
