import { isDeepStrictEqual } from "node:util";
import type { StandardSchemaV1 } from "@standard-schema/spec";
import * as z from "zod";
import { messageOf, StepError } from "../core/errors.js";
import { fingerprintOf, hashOfCode } from "../core/fingerprint.js";
import type { Model, ModelReply } from "../core/model.js";
import type { Generated, Generator, Task } from "../core/roles.js";
import type { Sources } from "../core/sources.js";
import { clip, plural } from "../core/text.js";
import type { Usage } from "../core/usage.js";
import { parseOptions, wholeNumber } from "../core/validate.js";
import { askModel, modelOption, parseJsonReply, startOfCutReply } from "../models/ask.js";
import { bullets, fence, paragraphs, section } from "../models/fence.js";
import { isAttachment, loadSources, renderMaterials, sourcesOption, withSprintSources } from "../models/material.js";
import { type OutputSchema, outputSchema, type ReplySchema, schemaOption } from "../models/output-schema.js";
import {
  attemptPart,
  chooseRevision,
  closingPart,
  isSameOutput,
  type Revision,
  stablePart,
  withoutDraftTags,
} from "./generator-prompt.js";
import { reviewImages } from "./task-prompt.js";

/** The options of `modelGenerator`. */
export interface ModelGeneratorOptions<Output = string> {
  model: Model;
  /** What to work from, by name: text, JSON values, or the bytes of an image or a PDF. Default: none. */
  sources?: Sources;
  /** A zod schema, a Standard Schema that gives JSON Schema, or a plain JSON Schema. Default: none, and the output is the reply's text. */
  schema?: ReplySchema<Output>;
  /** Added to the generator's own instructions. Default: none. */
  instructions?: string;
  /** How often, within one attempt, a reply that does not fit `schema` goes back to the model. Default: 2. */
  maxRepairs?: number;
  /**
   * What the model is shown after a failed review. "edit": its draft and the findings. "afresh": the findings alone.
   * "auto" edits, and starts afresh when that gains nothing. Default: "auto".
   */
  revise?: "auto" | "edit" | "afresh";
}

/** Infers `Output`: from a zod or Standard Schema, `unknown` unless you name it with a JSON Schema, and `string` with neither. */
export interface GeneratorFactory<Options> {
  <Output>(options: Options & { schema: z.ZodType<Output> }): Generator<Output>;
  <Output>(options: Options & { schema: StandardSchemaV1<unknown, Output> }): Generator<Output>;
  (options: Options & { schema?: undefined }): Generator<string>;
  <Output = unknown>(options: Options & { schema?: ReplySchema<Output> }): Generator<Output>;
}

const MAX_PROBLEMS_LENGTH = 4000;

/** This temperature gives a different reply from the last one, without making the model ramble. */
const TEMPERATURE_AFRESH = 0.7;

/** The options other than `model`, for factories that bring their own. */
export const generatorOptionsShape = {
  sources: sourcesOption.default({}),
  schema: schemaOption.optional(),
  instructions: z.string().optional(),
  maxRepairs: wholeNumber(0).default(2),
  revise: z.enum(["auto", "edit", "afresh"], { error: 'use "auto", "edit" or "afresh"' }).default("auto"),
};
const optionsSchema = z.strictObject({ model: modelOption, ...generatorOptionsShape }, { error: "use { model }" });

async function readOutput(text: string, schema: OutputSchema): Promise<Generated<unknown> | { problems: string[] }> {
  let value: unknown;
  try {
    value = parseJsonReply(text);
  } catch (thrown) {
    return { problems: [`it is not JSON: ${messageOf(thrown)}`] };
  }
  // The value is copied, since a transform may change what it is given.
  const read = await schema.check(structuredClone(value));
  return "output" in read && !isDeepStrictEqual(read.output, value) ? { ...read, draft: value } : read;
}

function makeGenerator(options: unknown): Generator<unknown> {
  const { model, instructions, maxRepairs, revise, ...given } = parseOptions("modelGenerator", optionsSchema, options);
  const sources = loadSources("modelGenerator", given.sources, model);
  const schema = given.schema && outputSchema("modelGenerator", given.schema);

  async function write(task: Task<unknown>, revision: Revision, cutOffs: number): Promise<Generated<unknown>> {
    const images = await reviewImages(task, model);
    const shown = withSprintSources(sources, task.sources, model);
    const attachments = [...shown.filter(isAttachment), ...images];
    const progress = paragraphs(attemptPart(task, revision), renderMaterials("screenshot", images));
    const stable = stablePart(task.contract, { instructions, sources: shown, schema: schema?.json });
    const ask = (feedback: string): Promise<ModelReply> =>
      askModel(model, task, {
        stable,
        changing: paragraphs(progress, feedback, closingPart(cutOffs)),
        attachments,
        onDraft: task.onText,
        ...(task.previous && revision === "afresh" && { temperature: TEMPERATURE_AFRESH }),
        ...(schema && { schema: schema.json }),
      });
    if (!schema) {
      const { text } = await ask("");
      const wasShownDraft = task.previous && revision === "edit";
      const mayWantTags = stable.includes("<draft");
      return { output: wasShownDraft && !mayWantTags ? withoutDraftTags(text) : text };
    }

    for (let repairs = 0, feedback = ""; ; repairs++) {
      const { text } = await ask(feedback);
      const read = await readOutput(text, schema);
      if ("output" in read) return read;
      const problems = clip(bullets(read.problems), MAX_PROBLEMS_LENGTH);
      if (repairs === maxRepairs) {
        const message = `The model's output still did not fit the schema after ${plural(repairs, "repair")}`;
        const fix = "Raise maxRepairs, simplify the schema, or use a stronger model.";
        throw new StepError(`${message}:\n${problems}\n${fix}`, { retryable: false, code: "schema-mismatch" });
      }
      task.note(`A reply did not fit the schema, and went back to the model:\n${problems}`);
      const shownBack = paragraphs(fence("reply", text), fence("problems", problems));
      feedback = section("Your last reply did not fit the schema", shownBack);
    }
  }

  /** An output that was transformed, or that a person wrote in that form, would be transformed again if it were shown. */
  async function canShowDraft({ previous }: Task<unknown>): Promise<boolean> {
    if (!schema || !previous || previous.draft !== undefined) return true;
    const read = await schema.check(previous.output);
    return "output" in read && isSameOutput(read.output, previous.output);
  }

  async function generate(task: Task<unknown>): Promise<Generated<unknown>> {
    const wanted = revise === "auto" ? chooseRevision(task) : revise;
    const revision = (await canShowDraft(task)) ? wanted : "afresh";
    const { cutOffs = 0 } = task;
    if (task.previous && revision === "afresh") task.note?.("The model starts afresh, with the findings and no draft.");
    let wasFree = false;
    const recordUsage = (usage: Usage): void => {
      wasFree = usage.costUsd === 0;
      task.recordUsage?.(usage);
    };
    const watched = { ...task, recordUsage };
    // A free model is asked again at once. A paid one is left to the sprint's limits, or to a person.
    const writeWhole = (revision: Revision) =>
      write(watched, revision, cutOffs).catch((thrown) => {
        if (!wasFree) throw thrown;
        const partialText = startOfCutReply(thrown);
        task.note(paragraphs("A reply was cut off, so the model is asked for a shorter one.", partialText));
        return write(watched, revision, cutOffs + 1);
      });

    const written = await writeWhole(revision);
    const isCopy = revision === "edit" && task.previous && isSameOutput(written.output, task.previous.output);
    if (!isCopy || revise !== "auto" || !wasFree) return written;
    task.note("The model only copied its draft, so it starts afresh.");
    return writeWhole("afresh");
  }

  return {
    fingerprint: fingerprintOf({ sources, schema: schema?.json, instructions }),
    version: hashOfCode(model, revise, maxRepairs),
    outputShape: schema?.shape ?? { json: { type: "string" } },
    generate,
  };
}

/**
 * A generator that asks a model once for each attempt, in a fresh context: the contract, the handoff, and the last
 * attempt's output and review. An empty reply, or one that still does not fit `schema`, throws a `StepError`.
 */
export const modelGenerator = makeGenerator as GeneratorFactory<Omit<ModelGeneratorOptions, "schema">>;
