import { z } from "zod";
import { score } from "../core/contract.js";
import { HarnessError, messageOf, StepError } from "../core/errors.js";
import { fingerprintOf } from "../core/fingerprint.js";
import type { Model } from "../core/model.js";
import type { Evaluator, ReviewItem, Submission } from "../core/roles.js";
import type { Tool, Toolset } from "../core/tool.js";
import { parseOptions, wholeNumber } from "../core/validate.js";
import { askModel, modelOption } from "../models/ask.js";
import { asText } from "../models/fence.js";
import {
  dataOption,
  isAttachment,
  loadSources,
  MAX_MATERIAL_BYTES,
  type Material,
  readMaterial,
  type Sources,
  sourcesOption,
  whyUnseen,
} from "../models/material.js";
import { bindTool, describeTools, toolsOption, withPaging, withTools } from "../models/toolbox.js";
import { fileTools } from "./judge/file-tools.js";
import { Observations } from "./judge/observations.js";
import { type JudgeExample, reviewPrompt, standingPrompt } from "./judge/prompt.js";
import type { Quotable } from "./judge/quotes.js";
import { checkVerdicts, verdictSchema } from "./judge/verdicts.js";
import { outputPathsOption, type VisibleFile, visibleFiles } from "./judge/visible-files.js";

/** The options of `modelJudge`. */
export interface ModelJudgeOptions {
  model: Model;
  /** What the work must be true to, by name: text, JSON values, or the bytes of an image or a PDF. Default: none. */
  sources?: Sources;
  /** Verdicts on other work, to show where you draw the line. Default: none. */
  examples?: readonly JudgeExample[];
  /** Added to the judge's own instructions. Default: none. */
  instructions?: string;
  /** Files or directories in `outputDir` to show whole: text, images, PDF. A missing one is a fail. Default: none. */
  files?: readonly string[];
  /** Gives the judge tools to list, read and search `outputDir`. Default: false. */
  readFiles?: boolean;
  /** Paths to keep from `files` and `readFiles`, besides .git and a project's progress notes. Default: none. */
  hide?: readonly string[];
  /** With any tools, a pass must point to a call that really ran in that review. Default: none. */
  tools?: readonly (Tool | Toolset)[];
  /** In one review. Default: 100. */
  maxToolCalls?: number;
  /** A longer prompt is an `error`. Lower it for a server that cuts prompts silently. Default: 4,000,000 characters. */
  maxPromptLength?: number;
}

const exampleSchema = z.strictObject({
  criterion: z.string().optional(),
  output: dataOption,
  status: z.enum(["pass", "fail"]),
  evidence: z.string().optional(),
  score: score.optional(),
  fix: z.string().optional(),
});

/** The options other than `model`, for factories that bring their own. */
export const judgeOptionsShape = {
  sources: sourcesOption.default({}),
  examples: z.array(exampleSchema).default([]),
  instructions: z.string().optional(),
  files: outputPathsOption.default([]),
  readFiles: z.boolean().default(false),
  hide: outputPathsOption.default([]),
  tools: toolsOption([]).default([]),
  maxToolCalls: wholeNumber(1).default(100),
  maxPromptLength: wholeNumber(1).default(4_000_000),
};
const optionsSchema = z.strictObject({ model: modelOption, ...judgeOptionsShape }, { error: "use { model }" });

function cannotJudge(reason: string, code?: "input-too-large"): StepError {
  return new StepError(`The judge cannot be shown all of the work: ${reason}.`, { retryable: false, code });
}

async function readAll(found: readonly VisibleFile[], model: Model): Promise<Material[]> {
  const files: Material[] = [];
  let size = 0;
  for (const { name, realPath } of new Map(found.map((file) => [file.name, file])).values()) {
    const file = await readMaterial(name, realPath).catch((thrown) => Promise.reject(cannotJudge(messageOf(thrown))));
    size += isAttachment(file) ? file.data.length : file.text.length;
    if (size > MAX_MATERIAL_BYTES)
      throw cannotJudge(`its files are over ${MAX_MATERIAL_BYTES} bytes`, "input-too-large");
    files.push(file);
  }
  const unseen = whyUnseen(model, files);
  if (unseen) throw cannotJudge(unseen);
  return files;
}

function quotablesOf(kind: string, materials: readonly Material[]): Quotable[] {
  return materials.flatMap((one) => (isAttachment(one) ? [] : { place: `${kind} "${one.name}"`, text: one.text }));
}

/**
 * An evaluator that asks a model to look for faults, and then checks its answer. An invented quote, or a missing,
 * repeated or malformed verdict, is `error` for that criterion. A reply that is no verdict, or input that cannot be
 * shown whole, throws a `StepError`, which the loop makes an `error` for all of them.
 */
export function modelJudge<Output = unknown>(options: ModelJudgeOptions): Evaluator<Output> {
  const { model, tools, maxToolCalls, maxPromptLength, ...given } = parseOptions("modelJudge", optionsSchema, options);
  const hasTools = given.readFiles || tools.length > 0;
  if (hasTools && !model.accepts?.includes("tools")) {
    throw new HarnessError("INVALID_OPTIONS", 'modelJudge: tools and readFiles need a model that `accepts` "tools".');
  }
  const sources = loadSources("modelJudge", given.sources, model);
  const stable = standingPrompt({ ...given, sources, hasTools });

  async function evaluate(submission: Submission<unknown>): Promise<ReviewItem[]> {
    const { criteria, outputDir, evidenceDir, processDir, signal, recordUsage } = submission;
    if (criteria.length === 0) return [];
    const findVisible =
      given.readFiles || given.files.length > 0 ? await visibleFiles(outputDir, given.hide) : undefined;
    const found = await Promise.all(given.files.map(async (path) => (await findVisible?.(path, "node_modules")) ?? []));
    const missing = given.files.filter((_, index) => found[index]?.length === 0).join(", ");
    if (missing) {
      const evidence = `There is nothing to review at ${missing}: missing, empty, hidden, or a link out of the work.`;
      return criteria.map(({ id }) => ({ criterionId: id, status: "fail", evidence, fix: `Create ${missing}.` }));
    }

    const files = await readAll(found.flat(), model);
    const output = asText(submission.output);
    const schema = verdictSchema(criteria, hasTools);
    const changing = reviewPrompt({ output, files, criteria, schema });
    const length = stable.length + changing.length;
    if (length > maxPromptLength) {
      throw cannotJudge(
        `the prompt has ${length} characters, and maxPromptLength is ${maxPromptLength}`,
        "input-too-large",
      );
    }
    const attachments = [...sources, ...files].filter(isAttachment);
    const question = {
      stable,
      changing,
      schema,
      signal,
      recordUsage,
      processDir,
      ...(attachments.length > 0 && { attachments }),
    };
    const quotables = [
      { place: "the output", text: output },
      ...quotablesOf("file", files),
      ...quotablesOf("source", sources),
    ];
    if (!hasTools) return checkVerdicts(await askModel(model, question), criteria, { quotables });

    const context = { outputDir, evidenceDir, processDir, signal };
    return withTools(tools, context, async (opened) => {
      const observations = new Observations(model, maxToolCalls);
      const bound = [
        ...(given.readFiles && findVisible ? fileTools(findVisible, context) : []),
        ...opened.map((tool) => bindTool(tool, context, observations.addFiles)),
      ];
      const watched = withPaging(bound, context).map((tool) => observations.watch(tool));
      const text = await askModel(model, { ...question, tools: watched });
      return checkVerdicts(text, criteria, { quotables, observations: observations.all });
    });
  }

  return { fingerprint: fingerprintOf({ ...given, sources, tools: describeTools(tools) }), evaluate };
}
