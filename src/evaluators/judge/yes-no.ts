import type { Criterion } from "../../core/contract.js";
import { failureOf } from "../../core/errors.js";
import type { ModelReply } from "../../core/model.js";
import type { ReviewItem } from "../../core/roles.js";
import { clip } from "../../core/text.js";
import { errorItem } from "../../core/verdict.js";
import { paragraphs, plainFence } from "../../models/fence.js";
import { type Material, renderMaterials } from "../../models/material.js";
import { CHOICES, isClose, MIN_YES_PROBABILITY, probabilityOfYes, readAnswer } from "./answer.js";
import { type FoundField, foundFields } from "./fields.js";
import type { Judging } from "./options.js";

// A small model answers best when each text is labelled with the criterion's own word for it, and it is asked a plain
// question. Any order to be strict makes it say no to everything.

const MAX_REASON_LENGTH = 1000;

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

/** Asks about each field with only the lines around its value. Resolves to a fail if any is not the right one. */
async function faultInFields({
  settings,
  submission,
  ask,
}: Judging): Promise<Omit<ReviewItem, "criterionId"> | undefined> {
  const wrong: (FoundField & { score?: number })[] = [];
  for (const found of foundFields(submission)) {
    const question = `Going by these lines, is ${JSON.stringify(found.value)} the right value for ${JSON.stringify(found.field)}?`;
    const changing = paragraphs(plainFence("source", found.lines), `${question} Answer Yes or No.`);
    const reply = await ask({ stable: settings.instructions ?? "", changing, choices: CHOICES });
    // A reply that is neither leaves the field to the question on the criterion.
    if (readAnswer(reply.text)?.isYes === false) wrong.push({ ...found, score: probabilityOfYes(reply) });
  }
  if (wrong.length === 0) return undefined;
  const lines = wrong.map(
    ({ field, value }) => `${field}: "${value}" is in the source, but the judge found that it is not the ${field}.`,
  );
  const fix = "Look in the source for the right value of each of these fields.";
  return {
    status: "fail",
    evidence: lines.join("\n"),
    fix,
    ...(wrong.every(({ score }) => isClose(score)) && { unsure: true }),
  };
}

/** Asks one question for each criterion. With `explain`, a bare "No" is followed by a question about what is wrong. */
export async function askYesOrNo(judging: Judging, explain: boolean): Promise<ReviewItem[]> {
  const { settings, criteria, work, ask } = judging;
  const name = nameOfWork(criteria, settings.sources);
  const standing = sourcesPart(settings.sources, settings.instructions);
  const shown = paragraphs(plainFence(name, work.output), renderMaterials("file", work.files, plainFence));
  // With one criterion, only the sources will be read again; with more, the work too.
  const [stable, before] = criteria.length > 1 ? [paragraphs(standing, shown), ""] : [standing, shown];
  const askAbout = ({ description }: Criterion, question: string, choices?: readonly string[]): Promise<ModelReply> =>
    ask({ stable, changing: paragraphs(before, `Criterion: ${description}\n${question}`), choices });

  async function reasonFor(criterion: Criterion): Promise<string | undefined> {
    const question = `The ${name} does not meet it. In one sentence, say what is wrong and how to fix it.`;
    // The fail stands whether or not this works.
    const reply = explain ? await askAbout(criterion, question).catch(() => undefined) : undefined;
    return reply && (readAnswer(reply.text)?.reason ?? reply.text.trim());
  }

  async function judge(criterion: Criterion): Promise<ReviewItem> {
    const { id: criterionId, description, minScore } = criterion;
    const reply = await askAbout(criterion, `${asQuestion(description, name)} Answer Yes or No.`, CHOICES);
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
    if (answer.isYes && (score ?? 1) >= (minScore === undefined ? MIN_YES_PROBABILITY : 0.5)) {
      if (minScore === undefined) return { ...scored, status: "pass" };
      if (score !== undefined) return { ...scored, status: "pass", ...(score < minScore && { fix }) };
      const message =
        "This criterion has a minScore, and the model gives no probabilities; remove it, or use modelJudge.";
      return errorItem(criterionId, { message, retryable: false });
    }
    const reason = (answer.isYes ? "" : answer.reason) || (await reasonFor(criterion));
    const evidence = [scored.evidence, reason && clip(reason, MAX_REASON_LENGTH)].filter(Boolean).join("\n");
    return { ...scored, status: "fail", evidence, fix, ...(isClose(score) && { unsure: true }) };
  }

  // The questions go one after another, so that each finds the last one's prefix in the cache.
  const items: ReviewItem[] = [];
  try {
    const fault = criteria.length > 0 && (await faultInFields(judging));
    if (fault) return criteria.map(({ id }) => ({ criterionId: id, ...fault }));
    for (const criterion of criteria) items.push(await judge(criterion));
  } catch (thrown) {
    for (const { id } of criteria.slice(items.length)) items.push(errorItem(id, failureOf(thrown)));
  }
  return items;
}
