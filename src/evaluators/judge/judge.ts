// The one judge. It gathers the work, and has one or both of two methods give the verdicts: yes-no.ts and review.ts.

import { failureOf, HarnessError } from "../../core/errors.js";
import { fingerprintOf, hashOfCode } from "../../core/fingerprint.js";
import type { Evaluator, ReviewItem } from "../../core/roles.js";
import { parseOptions } from "../../core/validate.js";
import { errorItem } from "../../core/verdict.js";
import { askModel } from "../../models/ask.js";
import { paragraphs } from "../../models/fence.js";
import { isAttachment, loadSources, withSprintSources } from "../../models/material.js";
import { describeTools } from "../../models/toolbox.js";
import { meaningOfFields } from "./fields.js";
import {
  type JudgeSettings,
  type Judging,
  type ModelJudgeOptions,
  modelJudgeOptions,
  type YesNoJudgeOptions,
  yesNoJudgeOptions,
} from "./options.js";
import { fixedPrompt } from "./prompt.js";
import { writeReview } from "./review.js";
import { assertPromptFits, gatherWork } from "./work.js";
import { askYesOrNo } from "./yes-no.js";

type Method = (judging: Judging) => Promise<ReviewItem[]>;

function judge(settings: JudgeSettings, method: Method): Evaluator<unknown> {
  const { model, files, readFiles, maxPromptLength } = settings;
  return {
    ...((readFiles || files.length > 0) && { needsDirectory: true }),
    evaluate: async (submission) => {
      if (submission.criteria.length === 0) return [];
      const work = await gatherWork(submission, settings, model);
      if ("fails" in work) return work.fails;
      const sources = withSprintSources(settings.sources, submission.sources, model);
      const attachments = [...sources, ...work.files].filter(isAttachment);
      const ask: Judging["ask"] = async (question) => {
        assertPromptFits(question.stable.length + question.changing.length, maxPromptLength);
        return askModel(model, submission, { ...question, attachments, temperature: 0 });
      };
      const { criteria, outputSchema = {} } = submission;
      const instructions = paragraphs(settings.instructions, meaningOfFields(outputSchema)) || undefined;
      return method({ settings: { ...settings, sources, instructions }, submission, criteria, work, ask });
    },
  };
}

/** Asks yes or no, and writes a review of the criteria that this leaves open. */
async function askThenReview(judging: Judging, review: Method): Promise<ReviewItem[]> {
  // A scored criterion asks how well, which a yes or a no does not say.
  const plain = judging.criteria.filter(({ minScore }) => minScore === undefined);
  const answers = await askYesOrNo({ ...judging, criteria: plain }, true);
  // Where the question was too large for the model, a review's prompt would be too.
  const verdicts = answers.filter(({ status, retry }) => status !== "error" || retry?.code === "input-too-large");
  const judged = new Set(verdicts.map(({ criterionId }) => criterionId));
  const criteria = judging.criteria.filter(({ id }) => !judged.has(id));
  // A fail stands, whatever becomes of the rest.
  const broken = (thrown: unknown): ReviewItem[] => criteria.map(({ id }) => errorItem(id, failureOf(thrown)));
  return [...verdicts, ...(await review({ ...judging, criteria }).catch(broken))];
}

/**
 * An evaluator that asks a model for a verdict on each criterion, and then checks its answer. It asks again, twice at
 * most, about a verdict that is missing, repeated or malformed, or a pass with an invented quote; after that it is
 * `error`. Input that cannot be shown whole throws a `StepError`, which the loop makes an `error` for all.
 */
export function modelJudge<Output = unknown>(options: ModelJudgeOptions): Evaluator<Output> {
  const { method, ...given } = parseOptions("modelJudge", modelJudgeOptions, options);
  const { model, tools, examples, instructions, files, readFiles, hide } = given;
  const hasTools = readFiles || tools.length > 0;
  if (hasTools && !model.accepts?.includes("tools")) {
    throw new HarnessError("INVALID_OPTIONS", 'modelJudge: tools and readFiles need a model that `accepts` "tools".');
  }
  const sources = loadSources("modelJudge", given.sources, model);
  const fitsYesOrNo = !hasTools && examples.length === 0;
  if (method === "yes-no" && !fitsYesOrNo) {
    throw new HarnessError("INVALID_OPTIONS", 'modelJudge: the method "yes-no" takes no examples, tools or readFiles.');
  }
  const asksYesOrNo = method === "yes-no" || (method === "auto" && fitsYesOrNo && !!model.accepts?.includes("choices"));
  const review: Method = (judging) => writeReview(judging, fixedPrompt({ ...judging.settings, hasTools }));

  const fingerprint = fingerprintOf({
    sources,
    examples,
    instructions,
    files,
    readFiles,
    hide,
    tools: describeTools(tools),
  });
  const toolCode = tools.map((one) => ("open" in one ? one.open : [one.description, one.run]));
  return {
    fingerprint,
    version: () => hashOfCode(fingerprint, model, asksYesOrNo, toolCode),
    ...judge({ ...given, sources }, asksYesOrNo ? (judging) => askThenReview(judging, review) : review),
  };
}

/**
 * An evaluator that asks a model one yes-or-no question for each criterion, which small models answer far better than
 * they write a review. `score` is the probability of yes, where the model gives it. Any other answer is an `error`.
 */
export function yesNoJudge<Output = unknown>(options: YesNoJudgeOptions): Evaluator<Output> {
  const { explain, ...given } = parseOptions("yesNoJudge", yesNoJudgeOptions, options);
  const { model, instructions, files, hide } = given;
  const sources = loadSources("yesNoJudge", given.sources, model);
  const settings = { ...given, sources, examples: [], tools: [], readFiles: false, maxToolCalls: 0 };
  const fingerprint = fingerprintOf({ judge: "yes-no", sources, instructions, files, hide });
  return {
    fingerprint,
    version: () => hashOfCode(fingerprint, model),
    ...judge(settings, (judging) => askYesOrNo(judging, explain)),
  };
}
