import * as z from "zod";
import { failureOf, HarnessError } from "../../core/errors.js";
import { fingerprintOf, hashOfCode } from "../../core/fingerprint.js";
import type { Model, ModelTool } from "../../core/model.js";
import type { Evaluator, ReviewItem, Submission } from "../../core/roles.js";
import type { Tool, Toolset } from "../../core/tool.js";
import { parseOptions } from "../../core/validate.js";
import { errorItem } from "../../core/verdict.js";
import { askModel, modelOption } from "../../models/ask.js";
import { isAttachment, loadSources, type Material, type Sources } from "../../models/material.js";
import { bindTool, describeTools, withPaging, withTools } from "../../models/toolbox.js";
import { askUntilUsable } from "./ask-verdicts.js";
import { type Observation, Observations } from "./observations.js";
import { judgeOptionsShape } from "./options.js";
import { fixedPrompt, type JudgeExample, reviewPrompt } from "./prompt.js";
import type { Quotable } from "./quotes.js";
import { readOnlyTools } from "./read-only-tools.js";
import { verdictSchema } from "./verdict-reply.js";
import { checkVerdicts } from "./verdicts.js";
import { assertPromptFits, gatherWork } from "./work.js";
import { yesNoJudge } from "../yes-no-judge.js";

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
  /**
   * "review": it writes evidence and checked quotes before each verdict. "yes-no": it is asked `yesNoJudge`'s question,
   * which small models answer far better, and writes a review only for scored criteria and where it answers neither.
   * "auto" is "yes-no" for a `localModel` that does not think and has no `examples` or tools. Default: "auto".
   */
  method?: "auto" | "review" | "yes-no";
  /** In one review. Default: 100. */
  maxToolCalls?: number;
  /** A longer prompt is an `error`. Default: 4,000,000 characters. */
  maxPromptLength?: number;
}

const optionsSchema = z.strictObject(
  {
    model: modelOption,
    ...judgeOptionsShape,
    method: z.enum(["auto", "review", "yes-no"], { error: 'use "auto", "review" or "yes-no"' }).default("auto"),
  },
  { error: "use { model }" },
);

function quotablesOf(kind: string, materials: readonly Material[]): Quotable[] {
  return materials.flatMap((one) => (isAttachment(one) ? [] : { place: `${kind} "${one.name}"`, text: one.text }));
}

/**
 * An evaluator that asks a model for a verdict on each criterion, and then checks its answer. It asks again, twice at
 * most, about a verdict that is missing, repeated or malformed, or a pass with an invented quote; after that it is
 * `error`. Input that cannot be shown whole throws a `StepError`, which the loop makes an `error` for all.
 */
export function modelJudge<Output = unknown>(options: ModelJudgeOptions): Evaluator<Output> {
  const { model, tools, maxToolCalls, maxPromptLength, method, ...given } = parseOptions(
    "modelJudge",
    optionsSchema,
    options,
  );
  const hasTools = given.readFiles || tools.length > 0;
  if (hasTools && !model.accepts?.includes("tools")) {
    throw new HarnessError("INVALID_OPTIONS", 'modelJudge: tools and readFiles need a model that `accepts` "tools".');
  }
  const sources = loadSources("modelJudge", given.sources, model);
  const stable = fixedPrompt({ ...given, sources, hasTools });

  const { instructions, files, hide, examples } = given;
  const fitsYesOrNo = !hasTools && examples.length === 0;
  if (method === "yes-no" && !fitsYesOrNo) {
    throw new HarnessError("INVALID_OPTIONS", 'modelJudge: the method "yes-no" takes no examples, tools or readFiles.');
  }
  const asksYesOrNo = method === "auto" ? fitsYesOrNo && model.accepts?.includes("choices") : method === "yes-no";
  const yesOrNoJudge =
    asksYesOrNo && yesNoJudge({ model, sources: given.sources, instructions, files, hide, maxPromptLength });

  async function evaluate(submission: Submission<unknown>): Promise<ReviewItem[]> {
    if (!yesOrNoJudge) return review(submission);
    // A scored criterion asks how well, which a yes or a no does not say.
    const plain = submission.criteria.filter(({ minScore }) => minScore === undefined);
    const answers = plain.length > 0 ? await yesOrNoJudge.evaluate({ ...submission, criteria: plain }) : [];
    // A review's prompt is longer still.
    const verdicts = answers.filter(({ status, retry }) => status !== "error" || retry?.code === "input-too-large");
    const judged = new Set(verdicts.map(({ criterionId }) => criterionId));
    const criteria = submission.criteria.filter(({ id }) => !judged.has(id));
    // A fail stands, whatever becomes of the rest.
    const broken = (thrown: unknown) => criteria.map(({ id }) => errorItem(id, failureOf(thrown)));
    return [...verdicts, ...(await review({ ...submission, criteria }).catch(broken))];
  }

  async function review(submission: Submission<unknown>): Promise<ReviewItem[]> {
    const { criteria, outputDir, evidenceDir, processDir, signal, recordUsage, retryRequest } = submission;
    if (criteria.length === 0) return [];
    const work = await gatherWork(submission, given, model);
    if ("fails" in work) return work.fails;
    const attachments = [...sources, ...work.files].filter(isAttachment);
    const request = {
      stable,
      signal,
      recordUsage,
      retryRequest,
      processDir,
      temperature: 0,
      ...(attachments.length > 0 && { attachments }),
    };
    const quotables = [
      { place: "the output", text: work.output },
      ...quotablesOf("file", work.files),
      ...quotablesOf("source", sources),
    ];

    const judge = (tools?: ModelTool[], observations?: Observation[]) =>
      askUntilUsable(criteria, signal, async (open, problems, caught) => {
        const changing = reviewPrompt({ work, criteria: open, observations, problems });
        assertPromptFits(stable.length + changing.length, maxPromptLength);
        const text = await askModel(model, {
          ...request,
          changing,
          schema: verdictSchema(open, hasTools),
          ...(tools && { tools }),
        });
        return checkVerdicts(text, open, {
          quotables,
          observations,
          hasAttachments: attachments.length > 0,
          instructions,
          caught,
        });
      });
    if (!hasTools) return judge();

    const context = { outputDir, evidenceDir, processDir, signal };
    return withTools(tools, context, (opened) => {
      const observations = new Observations(model, maxToolCalls);
      const bound = [
        ...(given.readFiles && work.findVisible ? readOnlyTools(work.findVisible, context) : []),
        ...opened.map((tool) => bindTool(tool, context, observations.addFiles)),
      ];
      return judge(
        withPaging(bound, context).map((tool) => observations.watch(tool)),
        observations.all,
      );
    });
  }

  const fingerprint = fingerprintOf({ ...given, sources, tools: describeTools(tools) });
  const toolCode = tools.map((one) => ("open" in one ? one.open : [one.description, one.run]));
  return {
    fingerprint,
    version: () => hashOfCode(fingerprint, model, Boolean(asksYesOrNo), toolCode),
    ...((given.readFiles || given.files.length > 0) && { needsDirectory: true }),
    evaluate,
  };
}
