import type { Criterion } from "../../core/contract.js";
import { failureOf } from "../../core/errors.js";
import type { ModelReply } from "../../core/model.js";
import type { ReviewItem } from "../../core/roles.js";
import { clip } from "../../core/text.js";
import { errorItem } from "../../core/verdict.js";
import { paragraphs, plainFence } from "../../models/fence.js";
import { isAttachment, type Material, renderMaterials } from "../../models/material.js";
import { faithful } from "../faithful/faithful.js";
import { CHOICES, isClose, MIN_YES_PROBABILITY, probabilityOfYes, readAnswer } from "./answer.js";
import { asksForSupport, asksToBeRight, asksToCompare, sourcesNamedIn } from "./fact-criteria.js";
import { faultInFields } from "./fields.js";
import type { Judging } from "./options.js";
import { isNearPlainCase } from "./plain-case.js";

// A small model answers best when each text is labelled with the criterion's own word for it, and it is asked a plain
// question. Any order to be strict makes it say no to everything, and asked whether the work fails, it answers at random.

const MAX_REASON_LENGTH = 1000;
/** A small model says yes to most work that merely looks like an answer to its source, though less surely. */
const MIN_YES_TO_COMPARISON = 0.85;

const KINDS_OF_WORK =
  /\bthe (summary|report|answer|response|reply|translation|email|letter|message|note|essay|article|story|poem|draft|text|code|output)\b/gi;

/** What the criteria call the work. A word that names a source is not that. */
function nameOfWork(criteria: readonly Criterion[], sources: readonly Material[]): string {
  const words = criteria.flatMap(({ description }) => [...description.matchAll(KINDS_OF_WORK)]);
  const isSource = (word: string) => sources.some(({ name }) => name.toLowerCase().includes(word));
  return words.map(([, word = ""]) => word.toLowerCase()).find((word) => !isSource(word)) ?? "output";
}

function sourcesPart(sources: readonly Material[], instructions: string | undefined): string {
  const enclose = (kind: string, text: string, name = "") =>
    /^[a-z]+$/i.test(name) && name !== "output" ? plainFence(name, text) : plainFence(kind, text, name);
  return paragraphs(instructions, renderMaterials("source", sources, enclose));
}

/** One clause, whose subject holds no verb or clause of its own, so that moving its "is" cannot change its meaning. */
const SIMPLE_STATEMENT = /^((?:the|every|each|all) [\w-]+(?: (?:in|of) the [\w-]+)?|it) (is|are) ([^.,;:?!\n]+)\.?$/i;
const MORE_CLAUSES = /\b(and|or|but|not|is|are)\b/i;

/** "The tone is warm." becomes "Is the tone warm?" */
function asQuestion(description: string, name: string): string {
  const [, subject, verb = "", rest = ""] = SIMPLE_STATEMENT.exec(description.trim()) ?? [];
  if (!subject || MORE_CLAUSES.test(rest)) return `Does the ${name} meet the criterion?`;
  return `${/is/i.test(verb) ? "Is" : "Are"} ${subject.replace(/^./, (first) => first.toLowerCase())} ${rest}?`;
}

const about = ({ description }: Criterion, question: string): string => `Criterion: ${description}\n${question}`;

/** The sources, if the work is prose that can be checked against them sentence by sentence, and nothing else counts. */
function sourcesOfProse({ settings, submission, work }: Judging): Record<string, string> | undefined {
  const { sources, instructions } = settings;
  const isProse = typeof submission.output === "string" && work.files.length === 0;
  const texts = sources.flatMap((source) => (isAttachment(source) ? [] : [[source.name, source.text] as const]));
  const areAllText = texts.length > 0 && texts.length === sources.length;
  return isProse && areAllText && !instructions ? Object.fromEntries(texts) : undefined;
}

/** Asks one question for each criterion. With `explain`, a bare "No" is followed by a question about what is wrong. */
export async function askYesOrNo(judging: Judging, explain: boolean): Promise<ReviewItem[]> {
  const { settings, submission, criteria, work, ask } = judging;
  const { model } = settings;
  const name = nameOfWork(criteria, settings.sources);
  const sourceNames = settings.sources.map((source) => source.name);
  const hasLocatedFields = submission.locations?.some(({ field }) => field !== undefined);
  const standing = sourcesPart(settings.sources, settings.instructions);
  const shown = paragraphs(plainFence(name, work.output), renderMaterials("file", work.files, plainFence));
  // With one criterion, only the sources will be read again; with more, the work too.
  const [stable, before] = criteria.length > 1 ? [paragraphs(standing, shown), ""] : [standing, shown];
  const askAbout = (question: string, choices?: readonly string[]): Promise<ModelReply> =>
    ask({ stable, changing: paragraphs(before, question), choices });

  async function reasonFor(criterion: Criterion): Promise<string | undefined> {
    const question = about(
      criterion,
      `The ${name} does not meet it. In one sentence, say what is wrong and how to fix it.`,
    );
    // The fail stands whether or not this works.
    const reply = explain ? await askAbout(question).catch(() => undefined) : undefined;
    return reply && (readAnswer(reply.text)?.reason ?? reply.text.trim());
  }

  async function askOnce(criterion: Criterion): Promise<ReviewItem> {
    const { id: criterionId, description, minScore } = criterion;
    // Where code has found the values in the sources, and where the caller has set a bar, the plain question stands.
    const isComparison = minScore === undefined && !hasLocatedFields && asksToCompare(description, sourceNames);
    const asked = isComparison ? `Does the ${name} fully meet the criterion?` : asQuestion(description, name);
    const question = about(criterion, `${asked} Answer Yes or No.`);
    const isSureEnough = async (yes: number): Promise<boolean> => {
      if (!isComparison) return yes >= (minScore === undefined ? MIN_YES_PROBABILITY : 0.5);
      if (yes < MIN_YES_TO_COMPARISON) return false;
      return !asksToBeRight(description) || isNearPlainCase(judging, name, question, yes);
    };
    const reply = await askAbout(question, CHOICES);
    const answer = readAnswer(reply.text);
    if (!answer) {
      const evidence = `The judge answered neither yes nor no: ${clip(reply.text, 300)}`;
      return { criterionId, status: "error", evidence };
    }
    const score = probabilityOfYes(reply);
    const probability = score === undefined ? "" : ` The probability of yes was ${score.toFixed(3)}.`;
    const scored = {
      criterionId,
      evidence: `The judge answered ${answer.isYes ? "yes" : "no"}.${probability}`,
      ...(score !== undefined && { score }),
    };
    const fix = `Change the work so that this plainly holds: ${description}`;
    if (answer.isYes && (await isSureEnough(score ?? 1))) {
      if (minScore === undefined) return { ...scored, status: "pass" };
      if (score !== undefined) return { ...scored, status: "pass", ...(score < minScore && { fix }) };
      const message =
        "This criterion has a minScore, and the model gives no probabilities; remove it, or use modelJudge.";
      return errorItem(criterionId, { message, retryable: false });
    }
    const reason = (answer.isYes ? "" : answer.reason) || (await reasonFor(criterion));
    const evidence = [scored.evidence, reason && clip(reason, MAX_REASON_LENGTH)].filter(Boolean).join("\n");
    return { ...scored, status: "fail", evidence, fix, ...((answer.isYes || isClose(score)) && { unsure: true }) };
  }

  const sources = sourcesOfProse(judging);
  const bySentence = new Map<string, ReviewItem>();

  async function judge(criterion: Criterion): Promise<ReviewItem> {
    const { id: criterionId, description, minScore } = criterion;
    // A minScore was chosen for the scores of the plain question.
    const support = sources && minScore === undefined && asksForSupport(description, sourceNames);
    if (!support) return askOnce(criterion);
    const hasScores = model.accepts?.includes("choices");
    if (support === "also" || !hasScores) {
      const item = await askOnce(criterion);
      // A model behind a server shows only by its reply whether it gives scores.
      if (item.status !== "pass" || !(hasScores || (model.turn && item.score !== undefined))) return item;
    }
    // A question among the sources must not bear out an answer that is to be true to a reference.
    const named = sourcesNamedIn(description, sourceNames);
    const names = named.length > 0 ? named : sourceNames;
    const key = JSON.stringify(names);
    if (!bySentence.has(key)) {
      const chosen = Object.fromEntries(names.map((name) => [name, sources[name]]));
      const [item] = await faithful({ model, sources: chosen }).evaluate({ ...submission, criteria: [criterion] });
      bySentence.set(key, item as ReviewItem);
    }
    return { ...(bySentence.get(key) as ReviewItem), criterionId };
  }

  // The questions go one after another, so that each finds the last one's prefix in the cache.
  const items: ReviewItem[] = [];
  try {
    const fault = criteria.length > 0 && (await faultInFields(judging, standing));
    if (fault) return criteria.map(({ id }) => ({ criterionId: id, ...fault }));
    for (const criterion of criteria) items.push(await judge(criterion));
  } catch (thrown) {
    for (const { id } of criteria.slice(items.length)) items.push(errorItem(id, failureOf(thrown)));
  }
  return items;
}
