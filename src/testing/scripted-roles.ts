import * as z from "zod";
import type { Criterion } from "../core/contract.js";
import { StepError } from "../core/errors.js";
import { type HandoffUpdate, handoffUpdateSchema } from "../core/handoff.js";
import type { Model, ModelRequest, ModelTool } from "../core/model.js";
import type { Evaluator, Generator, ReviewItem, Submission, Task } from "../core/roles.js";
import { parseOptions } from "../core/validate.js";
import { type Files, filesSchema, writeFiles } from "../measure/run-evaluator.js";
import { acceptsOption } from "../models/ask.js";
import { type Effects, effectsShape, Player, type Script, type Scripted, stringAs } from "./script.js";

interface Generation<Output> extends Effects {
  /** Written into `outputDir`. */
  files?: Files;
  note?: string;
  checkpoint?: HandoffUpdate;
  /** Default: null, as for a generator that only writes files. */
  output?: Output;
  plan?: string;
}

/** One generation. A string is short for `{ output }`. */
export type GeneratorStep<Output> = Generation<Output> | (Output & string);

const generatorStep = z.strictObject(
  {
    files: filesSchema.optional(),
    note: z.string().optional(),
    checkpoint: z.optional(handoffUpdateSchema),
    ...effectsShape,
    output: z.unknown().optional(),
    plan: z.string().optional(),
  },
  { error: "use a string, { output }, an Error or a function" },
);

/**
 * A generator that plays one step for each call. Past the end it throws a `StepError` with the code
 * `script-exhausted`, which is not retried. A malformed step throws `INVALID_OPTIONS` at once.
 */
export function scriptedGenerator(script: Script<Task<string>, string>): Generator<string> & Scripted<Task<string>>;
export function scriptedGenerator<Output = string>(
  script: Script<Task<Output>, GeneratorStep<Output>>,
): Generator<Output> & Scripted<Task<Output>>;
export function scriptedGenerator<Output>(script: unknown): Generator<Output> & Scripted<Task<Output>> {
  const rules = { schema: generatorStep, expand: stringAs("output") };
  const player = new Player<Task<Output>, z.output<typeof generatorStep>>("scriptedGenerator", script, rules);
  return player.attachTo<Generator<Output>>({
    generate: async (task) => {
      const { files, note, checkpoint, usage, throws, output = null, plan } = await player.next(task);
      await writeFiles(task.outputDir, files);
      if (note !== undefined) task.note(note);
      if (checkpoint) await task.checkpoint(checkpoint);
      if (usage) task.recordUsage(usage);
      if (throws) throw throws;
      return { output: output as Output, ...(plan !== undefined && { plan }) };
    },
  });
}

type Status = ReviewItem["status"];

/** One status for every criterion, a verdict for each id (one left out gets none), or items to return as they are. */
type Verdicts = Status | Record<string, Status | Omit<ReviewItem, "criterionId">> | ReviewItem[];

interface Evaluation extends Effects {
  /** Written into `outputDir`, as an evaluator that changes the work would. */
  files?: Files;
  /** Written into `evidenceDir`, for `attachments` to name. */
  evidenceFiles?: Files;
  verdicts?: Verdicts;
}

/** One review. Anything without the key `verdicts` or `throws` is short for `{ verdicts }`. */
export type EvaluatorStep = Verdicts | Evaluation;

const status = z.enum(["pass", "fail", "error", "skipped"]);
const evaluatorStep = z.strictObject({
  files: filesSchema.optional(),
  evidenceFiles: filesSchema.optional(),
  ...effectsShape,
  verdicts: z
    .union([status, z.array(z.unknown()), z.record(z.string(), z.union([status, z.looseObject({ status })]))], {
      error: 'use "pass", "fail", "error" or "skipped", one of those for each criterion id, or a list of items',
    })
    .nullable()
    .refine((verdicts) => verdicts !== null, { error: "give the verdicts" })
    .optional(),
});

function asEvaluation(step: unknown): unknown {
  const isInFull = typeof step === "object" && step !== null && ("verdicts" in step || "throws" in step);
  return isInFull ? step : { verdicts: step ?? null };
}

function itemsOf(verdicts: Verdicts, criteria: Criterion[]): ReviewItem[] {
  if (Array.isArray(verdicts)) return verdicts;
  if (typeof verdicts === "string") return criteria.map(({ id }) => ({ criterionId: id, status: verdicts }));
  return Object.entries(verdicts).map(([criterionId, verdict]) => ({
    criterionId,
    ...(typeof verdict === "string" ? { status: verdict } : verdict),
  }));
}

/**
 * An evaluator that plays one step for each call. Past the end it throws a `StepError` with the code
 * `script-exhausted`, which is not retried. A malformed step throws `INVALID_OPTIONS` at once.
 */
export function scriptedEvaluator<Output = unknown>(
  script: Script<Submission<Output>, EvaluatorStep>,
): Evaluator<Output> & Scripted<Submission<Output>> {
  const rules = { schema: evaluatorStep as z.ZodType<Evaluation>, expand: asEvaluation };
  const player = new Player<Submission<Output>, Evaluation>("scriptedEvaluator", script, rules);
  let last: Evaluation | undefined;
  return player.attachTo<Evaluator<Output>>({
    evaluate: async (submission) => {
      // A second check is part of the same review, so it repeats that step and costs nothing.
      last = submission.isSecondCheck && last ? { ...last, usage: undefined } : await player.next(submission);
      const { files, evidenceFiles, usage, throws, verdicts = [] } = last;
      await writeFiles(submission.outputDir, files);
      await writeFiles(submission.evidenceDir, evidenceFiles);
      if (usage) submission.recordUsage(usage);
      if (throws) throw throws;
      return itemsOf(verdicts, submission.criteria);
    },
  });
}

interface Reply extends Effects {
  /** Calls to the request's tools, made in order before it replies. */
  toolCalls?: { name: string; input?: unknown }[];
  text?: string;
  /** Sent as text, in place of `text`. */
  json?: unknown;
}

/** One reply. A string is short for `{ text }`. */
export type ModelStep = string | Reply;

/** A request, and what the tools that its step called gave back. */
export interface ModelCall extends ModelRequest {
  toolResults: Awaited<ReturnType<ModelTool["call"]>>[];
}

const modelStep = z.strictObject(
  {
    toolCalls: z.array(z.strictObject({ name: z.string(), input: z.unknown().optional() })).optional(),
    ...effectsShape,
    text: z.string().optional(),
    json: z.unknown().optional(),
  },
  { error: "use a string, { text }, { json }, an Error or a function" },
);
const optionsSchema = z.strictObject({ accepts: acceptsOption.optional(), id: z.string().default("scripted") });

function toolNamed(name: string, { tools = [] }: ModelRequest): ModelTool {
  const found = tools.find((tool) => tool.name === name);
  if (found) return found;
  const offered = tools.map((tool) => tool.name).join(", ") || 'none; pass { accepts: ["tools"] }';
  throw new StepError(`scriptedModel: the script calls the tool ${name}, and the request offers ${offered}.`, {
    retryable: false,
    code: "invalid-script",
  });
}

/**
 * A `Model` that plays one step for each call, and by default `accepts` text alone. Past the end it throws a
 * `StepError` with the code `script-exhausted`, which is not retried. A malformed step throws `INVALID_OPTIONS` at once.
 * Every script counts as the same model, unless you give it an `id`.
 */
export function scriptedModel(
  script: Script<ModelCall, ModelStep>,
  options: Pick<Model, "accepts" | "id"> = {},
): Model & Scripted<ModelCall> {
  const { accepts, id } = parseOptions("scriptedModel", optionsSchema, options);
  const player = new Player<ModelCall, Reply>("scriptedModel", script, { schema: modelStep, expand: stringAs("text") });
  const model: Model = async (request) => {
    const call: ModelCall = { ...request, toolResults: [] };
    const { toolCalls = [], usage, throws, text = "", json } = await player.next(call);
    for (const { name, input = {} } of toolCalls) call.toolResults.push(await toolNamed(name, request).call(input));
    if (throws) {
      if (usage) request.recordUsage?.(usage);
      throw throws;
    }
    return { text: json === undefined ? text : JSON.stringify(json), ...(usage && { usage }) };
  };
  return player.attachTo(Object.assign(model, { id }, accepts && { accepts }));
}
