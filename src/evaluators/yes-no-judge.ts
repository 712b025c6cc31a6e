import * as z from "zod";
import type { Criterion } from "../core/contract.js";
import { failureOf } from "../core/errors.js";
import { fingerprintOf, hashOfCode } from "../core/fingerprint.js";
import type { Model, ModelReply } from "../core/model.js";
import type { Evaluator, ReviewItem, Submission } from "../core/roles.js";
import { clip } from "../core/text.js";
import { parseOptions } from "../core/validate.js";
import { errorItem } from "../core/verdict.js";
import { askForReply, modelOption } from "../models/ask.js";
import { paragraphs } from "../models/fence.js";
import { isAttachment, loadSources, type Sources } from "../models/material.js";
import { judgeOptionsShape } from "./judge/options.js";
import { assertPromptFits, gatherWork } from "./judge/work.js";
import { explanationQuestion, nameOfWork, readAnswer, sourcesPart, verdictQuestion, workPart } from "./judge/yes-no.js";

/** The options of `yesNoJudge`. */
export interface YesNoJudgeOptions {
  model: Model;
  /** What the work must be true to, by name: text, JSON values, or the bytes of an image or a PDF. Default: none. */
  sources?: Sources;
  /** Added to the judge's own instructions. Default: none. */
  instructions?: string;
  /** Files or directories in `outputDir` to show whole. A missing one is a fail. Default: none. */
  files?: readonly string[];
  /** Paths to keep from `files`, besides .git and a project's progress notes. Default: none. */
  hide?: readonly string[];
  /** After a bare "No", asks once more what is wrong, for the generator. It never changes the verdict. Default: true. */
  explain?: boolean;
  /** A longer prompt is an `error`. Default: 4,000,000 characters. */
  maxPromptLength?: number;
}

const optionsSchema = z.strictObject(
  {
    model: modelOption,
    ...z.object(judgeOptionsShape).pick({ sources: true, instructions: true, files: true, hide: true }).shape,
    explain: z.boolean({ error: "use true or false" }).default(true),
    maxPromptLength: judgeOptionsShape.maxPromptLength,
  },
  { error: "use { model }" },
);

const CHOICES = ["Yes", "No"] as const;
/** For a criterion with no `minScore`. Small models lean towards yes, and most of their doubtful ones are wrong. */
const MIN_YES_PROBABILITY = 0.65;
const MAX_REASON_LENGTH = 1000;

function probabilityOfYes({ probabilities }: ModelReply): number | undefined {
  const { Yes: yes = 0, No: no = 0 } = probabilities ?? {};
  return yes >= 0 && no >= 0 && yes + no > 0 ? yes / (yes + no) : undefined;
}

/**
 * An evaluator that asks a model one yes-or-no question for each criterion, which small models answer far better than
 * they write a review. `score` is the probability of yes, where the model gives it. Any other answer is an `error`.
 */
export function yesNoJudge<Output = unknown>(options: YesNoJudgeOptions): Evaluator<Output> {
  const { model, explain, maxPromptLength, ...given } = parseOptions("yesNoJudge", optionsSchema, options);
  const sources = loadSources("yesNoJudge", given.sources, model);
  const standing = sourcesPart(sources, given.instructions);

  async function evaluate(submission: Submission<unknown>): Promise<ReviewItem[]> {
    const { criteria, processDir, signal, recordUsage, retryRequest } = submission;
    const work = await gatherWork(submission, given, model);
    if ("fails" in work) return work.fails;
    const attachments = [...sources, ...work.files].filter(isAttachment);
    const name = nameOfWork(criteria, sources);
    const shown = workPart(work, name);
    // With one criterion, only the sources will be read again; with more, the work too.
    const [stable, before] = criteria.length > 1 ? [paragraphs(standing, shown), ""] : [standing, shown];
    const ask = (question: string, choices?: readonly string[]) => {
      const changing = paragraphs(before, question);
      assertPromptFits(stable.length + changing.length, maxPromptLength);
      const request = { signal, recordUsage, retryRequest, processDir, ...(attachments.length > 0 && { attachments }) };
      return askForReply(model, { stable, changing, choices, temperature: 0, ...request });
    };

    async function reasonFor(criterion: Criterion): Promise<string | undefined> {
      // The fail stands whether or not this works.
      const reply = explain ? await ask(explanationQuestion(criterion, name)).catch(() => undefined) : undefined;
      return reply && (readAnswer(reply.text)?.reason ?? reply.text.trim());
    }

    async function judge(criterion: Criterion): Promise<ReviewItem> {
      const { id: criterionId, description, minScore } = criterion;
      const reply = await ask(verdictQuestion(criterion, name), CHOICES);
      const answer = readAnswer(reply.text);
      if (!answer) {
        return {
          criterionId,
          status: "error",
          evidence: `The judge answered neither yes nor no: ${clip(reply.text, 300)}`,
        };
      }
      const score = probabilityOfYes(reply);
      const probability = score === undefined ? "" : ` The probability of yes was ${score.toFixed(3)}.`;
      const scored = {
        criterionId,
        evidence: `The judge answered ${answer.isYes ? "yes" : "no"}.${probability}`,
        ...(score !== undefined && { score }),
      };
      const fix = `Change the work so that this plainly holds: ${description}`;
      if (answer.isYes && (score ?? 1) >= (minScore === undefined ? MIN_YES_PROBABILITY : 0.5)) {
        if (minScore === undefined) return { ...scored, status: "pass" };
        if (score !== undefined) return { ...scored, status: "pass", ...(score < minScore && { fix }) };
        const message =
          "This criterion has a minScore, and the model gives no probabilities; remove it, or use modelJudge.";
        return errorItem(criterionId, { message, retryable: false });
      }
      const reason = (answer.isYes ? "" : answer.reason) || (await reasonFor(criterion));
      const evidence = [scored.evidence, reason && clip(reason, MAX_REASON_LENGTH)].filter(Boolean).join("\n");
      return { ...scored, status: "fail", evidence, fix };
    }

    // One after another, so that each question finds the last one's prefix in the cache.
    const items: ReviewItem[] = [];
    try {
      for (const criterion of criteria) items.push(await judge(criterion));
    } catch (thrown) {
      for (const { id } of criteria.slice(items.length)) items.push(errorItem(id, failureOf(thrown)));
    }
    return items;
  }

  const fingerprint = fingerprintOf({ judge: "yes-no", ...given, sources });
  return {
    fingerprint,
    version: () => hashOfCode(fingerprint, model),
    ...(given.files.length > 0 && { needsDirectory: true }),
    evaluate,
  };
}
