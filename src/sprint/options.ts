import { mkdirSync, realpathSync } from "node:fs";
import * as z from "zod";
import { SprintContract } from "../core/contract.js";
import { HarnessError, messageOf } from "../core/errors.js";
import { fingerprintOf } from "../core/fingerprint.js";
import { type HandoffState, type HandoffUpdate, handoffUpdateSchema } from "../core/handoff.js";
import type { SprintEvent } from "../core/journal/events.js";
import { type Limits, limitsSchema, type RetryPolicy, retrySchema } from "../core/limits.js";
import type { JobSettings, PartialText } from "../core/loop/run.js";
import { DIRECTORY_ADVICE, isInside } from "../core/paths.js";
import type { ContractFunction, Evaluator, Generator, Workspace } from "../core/roles.js";
import { type Sources, withoutLayout } from "../core/sources.js";
import type { InStore } from "../core/store.js";
import { abortSignal, aFunction, implementing, parseOptions, pathSchema, trueOrFalse } from "../core/validate.js";
import { assertCovered } from "../core/verdict.js";
import { isAttachment, MAX_MATERIAL_BYTES, materialOf, sourcesOption } from "../models/material.js";
import { PRIVATE_DIRECTORY } from "../system/files/work-dir.js";
import { type Protect, protectSchema } from "../workspace/protect/options.js";
import { inStoreSchema, type Place, placeOf } from "./place.js";

/** The options of `runSprint`. */
export interface SprintOptions<Output> {
  /** Where the journal, the reviews and the output go. It is created if need be. */
  workDir: string;
  /** A function is called once; a restart reads its result from the journal. */
  contract: SprintContract | ContractFunction;
  generator: Generator<Output>;
  evaluator: Evaluator<Output>;
  /**
   * What the work is made from and checked against, by name. Both roles get them, and they are stored with the sprint.
   * A change is refused with `INPUT_CHANGED`. Default: none.
   */
  sources?: Sources;
  /** A pass waits as `needs-human` until a person confirms it, edits it or sends it back. Default: false. */
  approval?: boolean;
  limits?: Limits;
  retry?: RetryPolicy;
  /** "ask" pauses until `answerSprint` at a limit, and where the work makes a step break for good. Default: "fail". */
  onExhausted?: "fail" | "ask";
  /** Pauses the sprint as `aborted`. A step that ignores it is abandoned after half a second. */
  signal?: AbortSignal;
  /** Gets each event as it is written. It is not awaited, and a throw is ignored. */
  onEvent?: (event: SprintEvent) => unknown;
  /** Gets the draft piece by piece, from a generator that streams. It is not awaited, and a throw is ignored. */
  onText?: (piece: PartialText) => unknown;
  /** Stands for inputs that the generator and evaluator do not declare. A change is refused with `INPUT_CHANGED`. */
  fingerprint?: string;
  /** Rewrites evidence, fixes, notes, plans and errors before they are written. Secrets are always hidden. */
  redact?: (text: string) => string;
  /** What the first attempt inherits, such as an earlier sprint's `handoff`. Read only when the sprint starts. */
  handoff?: HandoffState | HandoffUpdate;
  /** Where the generator writes. Default: output/ in `workDir`. */
  outputDir?: string;
  /** How files are saved and brought back. Default: in `workDir`, through git where `outputDir` is in a repository. */
  workspace?: Workspace;
  /**
   * What becomes of a pass when the check changes the judged files each time it runs, as `--fix` does. The changes are
   * undone either way. "fail" asks the generator to make them; "report" only names them in the review. Default: "fail".
   */
  onFilesChanged?: "report" | "fail";
  /** Lets a null or blank output with no files pass, for work that is done elsewhere. Default: false. */
  allowEmpty?: boolean;
  /**
   * Keeps the tests that were there at the start from being weakened, and puts back the settings that run them, installed
   * packages, and any globs that you list. The generator is told. Default: the tests alone, in a git repository.
   */
  protect?: Protect;
  /**
   * Take the directory from an owner on another host or in another container, which cannot be checked from here.
   * An owner that is seen to be alive is never displaced. Default: false.
   */
  takeOver?: boolean;
}

/** The options of `runSprint` for a sprint in a store. Only `directoryStore` takes those that are about files. */
export interface StoredSprintOptions<Output> extends Omit<SprintOptions<Output>, "workDir">, Omit<InStore, "root"> {
  workDir?: undefined;
}

function role<T>(method: string): z.ZodType<T> {
  return implementing<T>(method).check(
    z.superRefine((value, context) => {
      const { fingerprint, covers } = value as Evaluator<unknown>;
      if (fingerprint !== undefined && typeof fingerprint !== "string") {
        context.addIssue({ code: "custom", path: ["fingerprint"], message: "use a string" });
      }
      if (covers !== undefined && typeof covers !== "function") {
        context.addIssue({ code: "custom", path: ["covers"], message: "use a function" });
      }
    }),
  );
}

export const onFilesChangedSchema = z.enum(["report", "fail"], { error: 'use "report" or "fail"' }).default("fail");

/** A copy, as it will be read back from the journal. No sources at all are the same as an empty object. */
function storable(given: Sources, context: z.RefinementCtx): Sources | undefined {
  const refuse = (path: string[], message: string): void => context.addIssue({ code: "custom", path, message });
  let size = 0;
  const entries = Object.entries(given).map(([name, source]) => {
    const material = source instanceof Uint8Array ? materialOf(name, source) : undefined;
    if (material && isAttachment(material)) {
      size += material.data.length;
      return [name, Uint8Array.from(material.data)];
    }
    if (source instanceof Uint8Array && !material) refuse([name], "give its text, which readDocument can get");
    const json = JSON.stringify(material?.text ?? withoutLayout(source));
    size += json.length;
    return [name, JSON.parse(json)];
  });
  if (size > MAX_MATERIAL_BYTES) refuse([], "the limit is 20 MiB in all, so split the work into several sprints");
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

const sprintSourcesSchema = sourcesOption.transform(storable);

const optionsSchema = z.strictObject({
  workDir: pathSchema.optional(),
  ...inStoreSchema.partial().shape,
  contract: z.unknown().optional(),
  generator: role<Generator<unknown>>("generate"),
  evaluator: role<Evaluator<unknown>>("evaluate"),
  sources: sprintSourcesSchema.optional(),
  approval: trueOrFalse.optional(),
  limits: limitsSchema.default({}),
  retry: retrySchema.default({}),
  onExhausted: z.enum(["fail", "ask"], { error: 'use "fail" or "ask"' }).default("fail"),
  signal: abortSignal.optional(),
  onEvent: aFunction<(event: SprintEvent) => unknown>().optional(),
  onText: aFunction<(piece: PartialText) => unknown>().optional(),
  fingerprint: z.string({ error: "use a string" }).optional(),
  redact: aFunction<(text: string) => string>().optional(),
  handoff: handoffUpdateSchema.optional(),
  outputDir: pathSchema.optional(),
  workspace: implementing<Workspace>("snapshot", "restore").optional(),
  onFilesChanged: onFilesChangedSchema,
  allowEmpty: trueOrFalse.optional(),
  protect: protectSchema,
  takeOver: trueOrFalse.optional(),
});

const reviewSchema = optionsSchema.partial({ generator: true });

type Parsed = z.output<typeof reviewSchema>;
export type Settings = Parsed & JobSettings & { contract: SprintContract | ContractFunction; place: Place };

function createdDirectory(name: string, path: string): string {
  try {
    mkdirSync(path, { recursive: true, mode: PRIVATE_DIRECTORY });
    return realpathSync(path);
  } catch (cause) {
    throw new HarnessError(
      "WORKDIR_UNWRITABLE",
      `Cannot create ${name} ${path}: ${messageOf(cause)}. Fix that, or use another path.`,
      { cause },
    );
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

function placeFrom(functionName: string, { workDir, store, id }: Parsed): Place {
  if (store === undefined && id === undefined) return placeOf(functionName, workDir);
  if (workDir === undefined) return placeOf(functionName, { store, id });
  throw new HarnessError("INVALID_OPTIONS", `${functionName}: give either workDir, or store and id, but not both.`);
}

function assertNoFiles(functionName: string, { outputDir, workspace, protect, generator, evaluator }: Parsed): void {
  const user = [
    outputDir && "outputDir is set",
    workspace && "workspace is set",
    protect && "protect is set",
    generator?.needsDirectory && "the generator works on files",
    evaluator.needsDirectory && "the evaluator reads files or runs a program",
  ].find(Boolean);
  if (!user) return;
  const problem = `${user}, and this store keeps only text and JSON`;
  throw new HarnessError("INVALID_OPTIONS", `${functionName}: ${problem}. ${DIRECTORY_ADVICE}`);
}

export function settingsFrom(options: unknown, functionName = "runSprint", job: JobSettings = {}): Settings {
  const parsed = parseOptions(functionName, job.work ? reviewSchema : optionsSchema, options);
  const place = placeFrom(functionName, parsed);
  const contract =
    typeof parsed.contract === "function"
      ? (parsed.contract as ContractFunction)
      : parseOptions(functionName, SprintContract, parsed.contract, "contract");
  if (typeof contract !== "function")
    assertCovered(functionName, parsed.evaluator, contract.criteria, job.otherCriteria);
  const { workDir } = place;
  if (workDir === undefined) assertNoFiles(functionName, parsed);
  const hasWorkspace = parsed.workspace !== undefined;
  const outputDir = workDir && parsed.outputDir && callersOutputDir(parsed.outputDir, workDir, hasWorkspace);
  // A pass that was given without protection must not stand for one with it.
  const fingerprint = parsed.protect ? fingerprintOf([parsed.fingerprint, parsed.protect]) : parsed.fingerprint;
  const limits = job.work ? { maxAttempts: 1 } : parsed.limits;
  return { ...parsed, limits, fingerprint, contract, place, workDir, outputDir, ...job };
}
