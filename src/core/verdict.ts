import { isAbsolute, relative, resolve, sep } from "node:path";
import * as z from "zod";
import { type Criterion, isRequired, weightOf } from "./contract.js";
import { type Failure, failureOf, HarnessError } from "./errors.js";
import { copyData } from "./json.js";
import { isInside } from "./paths.js";
import type { Evaluator, Review, ReviewItem, Submission } from "./roles.js";
import { describeIssues, implementing, optionalText, score, show, wholeNumber } from "./validate.js";

const itemSchema: z.ZodType<ReviewItem> = z.object({
  criterionId: z.string(),
  status: z.enum(["pass", "fail", "error", "skipped"]),
  evidence: optionalText,
  fix: optionalText,
  score: score.optional(),
  attachments: z.array(z.string()).optional(),
  retry: z
    .object({
      retryable: z.boolean(),
      retryAfterMs: z.number().min(0).optional(),
      code: optionalText,
      stack: optionalText,
    })
    .optional(),
  askPerson: z.literal(true).optional(),
  unsure: z.literal(true).optional(),
  locations: z
    .array(z.object({ source: z.string(), start: wholeNumber(0), end: wholeNumber(0), field: optionalText }))
    .optional(),
});

export function errorItem(criterionId: string, { message, partialText: _partialText, ...retry }: Failure): ReviewItem {
  const isDefaultRetry = retry.retryable && Object.keys(retry).length === 1;
  return { criterionId, status: "error", evidence: message, ...(!isDefaultRetry && { retry }) };
}

export function failPasses(items: ReviewItem[], why: Pick<ReviewItem, "evidence" | "fix">): ReviewItem[] {
  return items.map((item) => (isPass(item) ? { criterionId: item.criterionId, status: "fail", ...why } : item));
}

/** A pass stands only if the evaluator is sure of it, and it reaches the criterion's `minScore`. */
function withThreshold(item: ReviewItem, { minScore }: Criterion): ReviewItem {
  if (item.status !== "pass") return item;
  const restated = (status: ReviewItem["status"], why: string): ReviewItem => ({
    ...item,
    status,
    evidence: item.evidence ? `${why} ${item.evidence}` : why,
  });
  if (item.unsure) return restated("fail", "The evaluator was not sure of a pass.");
  if (minScore === undefined) return item;
  if (item.score === undefined) return restated("error", `The criterion needs a score of ${minScore}, and got none.`);
  return item.score < minScore ? restated("fail", `The score is ${item.score}, under the ${minScore} needed.`) : item;
}

function validItem(criterion: Criterion, answers: unknown[], evidenceDir: string): ReviewItem {
  const unusable = (message: string) => errorItem(criterion.id, { message, retryable: true });
  if (answers.length === 0) return unusable("The evaluator gave no verdict on this criterion.");
  if (answers.length > 1) return unusable(`The evaluator gave ${answers.length} verdicts on this criterion.`);
  const parsed = itemSchema.safeParse(answers[0]);
  if (!parsed.success) return unusable(`The verdict is malformed: ${describeIssues(parsed.error, answers[0])}`);
  const item = parsed.data;
  if (item.attachments) {
    const stray = item.attachments.find((path) => !isInside(evidenceDir, resolve(evidenceDir, path)));
    if (stray !== undefined) return unusable(`The attachment ${show(stray)} is not in evidenceDir.`);
    item.attachments = item.attachments.map((path) =>
      isAbsolute(path) ? relative(evidenceDir, path).replaceAll(sep, "/") : path,
    );
  }
  return withThreshold(item, criterion);
}

/**
 * Runs an evaluator on its own copy of the submission, and resolves to exactly one valid item for each
 * criterion, in order. It never rejects. The loop and every composition ask through here.
 */
export async function askEvaluator<Output>(
  evaluator: Evaluator<Output>,
  submission: Submission<Output>,
): Promise<ReviewItem[]> {
  const { criteria, evidenceDir } = submission;
  try {
    const answers: unknown = await evaluator.evaluate({
      ...submission,
      output: copyData(submission.output),
      ...(submission.sources && { sources: copyData(submission.sources) }),
      ...(submission.outputSchema && { outputSchema: copyData(submission.outputSchema) }),
      criteria: criteria.map((criterion) => ({ ...criterion })),
    });
    if (!Array.isArray(answers)) throw new Error(`The evaluator's result is ${show(answers)}; return a list of items.`);
    const byId = new Map<unknown, unknown[]>(criteria.map(({ id }) => [id, []]));
    for (const answer of answers) byId.get(answer?.criterionId)?.push(answer);
    return criteria.map((criterion) => validItem(criterion, byId.get(criterion.id) ?? [], evidenceDir));
  } catch (thrown) {
    const failure = failureOf(thrown);
    return criteria.map(({ id }) => errorItem(id, failure));
  }
}

/** `items` must be in the order of `criteria`, as in every function below. */
function requiredItems(criteria: Criterion[], items: ReviewItem[]): ReviewItem[] {
  return items.filter((_, index) => isRequired(criteria[index] as Criterion));
}

/** In whole billionths, so that the order of addition cannot break a tie. */
function weightedSum(
  criteria: Criterion[],
  items: ReviewItem[],
  measure: (item: ReviewItem, criterion: Criterion) => number | boolean,
): number {
  const part = (criterion: Criterion, index: number) =>
    Math.round(Number(measure(items[index] as ReviewItem, criterion)) * weightOf(criterion) * 1e9);
  return criteria.reduce((sum, criterion, index) => sum + part(criterion, index), 0);
}

const isPass = ({ status }: ReviewItem): boolean => status === "pass";
const givenScore = (item: ReviewItem): number | undefined => (isPass(item) || item.status === "fail" ? item.score : 0);

export function reviewOf(attempt: number, criteria: Criterion[], items: ReviewItem[]): Review {
  const required = requiredItems(criteria, items);
  const earned = weightedSum(criteria, items, (item) => givenScore(item) ?? isPass(item));
  const score = earned && earned / weightedSum(criteria, items, () => 1);
  return { attempt, passed: required.length > 0 && required.every(isPass), score, items };
}

/** Whether the item is a failure for the generator to fix, rather than one for a person to decide. */
export const needsFix = ({ status, askPerson }: ReviewItem): boolean => status === "fail" && !askPerson;

/** The required items to ask about again. None once any needs a fix, since the attempt cannot pass. */
export function unsettledItems(criteria: Criterion[], items: ReviewItem[]): ReviewItem[] {
  const required = requiredItems(criteria, items);
  if (required.some(needsFix)) return [];
  return required.filter((item) => !isPass(item) && !item.askPerson);
}

/** The ids of the required criteria that did not pass, if a person is to decide every one of them. */
export function leftToPerson(criteria: Criterion[], { items }: Review): string[] | undefined {
  const open = requiredItems(criteria, items).filter((item) => !isPass(item));
  return open.length > 0 && open.every((item) => item.askPerson) ? open.map((item) => item.criterionId) : undefined;
}

function rankOf(criteria: Criterion[], { passed, items }: Review): number[] {
  return [
    Number(passed),
    weightedSum(criteria, items, (item, criterion) => isPass(item) && isRequired(criterion)),
    weightedSum(criteria, items, (item) => givenScore(item) ?? 0),
    weightedSum(criteria, items, (item, criterion) => isPass(item) && !isRequired(criterion)),
  ];
}

/** A pass, then by weight: more required passes, higher scores, more optional passes. A tie is not better. */
export function isBetter(criteria: Criterion[], review: Review, than: Review): boolean {
  const other = rankOf(criteria, than);
  const difference = rankOf(criteria, review).map((value, index) => value - (other[index] as number));
  return (difference.find((value) => value !== 0) ?? 0) > 0;
}

export function covers<Output>(evaluator: Evaluator<Output>, criterion: Criterion): boolean {
  return evaluator.covers ? Boolean(evaluator.covers({ ...criterion })) : true;
}

export function assertCovered<Output>(
  functionName: string,
  evaluator: Evaluator<Output>,
  criteria: Criterion[],
  others: Criterion[] = [],
): void {
  const own = new Set(criteria.map(({ id }) => id));
  evaluator.assertCriteria?.(copyData([...criteria, ...others.filter(({ id }) => !own.has(id))]));
  const uncovered = criteria.filter((criterion) => !covers(evaluator, criterion));
  if (uncovered.length === 0) return;
  const ids = uncovered.slice(0, 10).map(({ id }) => show(id));
  throw new HarnessError(
    "INVALID_OPTIONS",
    `${functionName}: no evaluator covers ${ids.join(", ")}${uncovered.length > ids.length ? " and more" : ""}; ` +
      "add each to a route, or give the route a fallback.",
  );
}

export const evaluatorSchema = implementing<unknown>("evaluate");

/** Whether the evaluator has a check of its own for the criterion, rather than taking whatever comes. */
export function names(evaluator: Evaluator<never>, criterion: Criterion): boolean {
  return evaluator.covers ? covers(evaluator, criterion) : Boolean(evaluator.names?.({ ...criterion }));
}
