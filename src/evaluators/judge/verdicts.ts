import { z } from "zod";
import { type Criterion, score } from "../../core/contract.js";
import { StepError } from "../../core/errors.js";
import type { ReviewItem } from "../../core/roles.js";
import { clip } from "../../core/text.js";
import { describeIssues } from "../../core/validate.js";
import { parseJsonReply } from "../../models/ask.js";
import type { Observation } from "./observations.js";
import { type Quotable, quoteFinder } from "./quotes.js";

const STATUSES = ["pass", "fail", "error"] as const;
/** A longer list of ids would make the provider's grammar slow or too complex. */
const MAX_IDS_LISTED = 100;
const EXCERPT_LENGTH = 300;

/** A model writes the fields in this order, so its evidence comes before its verdict. */
export function verdictSchema(criteria: readonly Criterion[], hasTools: boolean): Record<string, unknown> {
  const ids = criteria.map(({ id }) => id);
  const closed = (properties: object) => ({
    type: "object",
    properties,
    required: Object.keys(properties),
    additionalProperties: false,
  });
  const item = closed({
    criterionId: { type: "string", ...(ids.length <= MAX_IDS_LISTED && { enum: ids }) },
    evidence: { type: "string", description: "What you found, and where" },
    quotes: { type: "array", items: { type: "string" }, description: "Exact passages that show it; may be empty" },
    ...(hasTools && {
      observations: { type: "array", items: { type: "integer" }, description: "The numbers of those that show it" },
    }),
    ...(criteria.some(({ minScore }) => minScore !== undefined) && {
      score: { type: "number", description: "From 0 to 1" },
    }),
    status: { type: "string", enum: STATUSES },
    fix: { type: "string", description: "What to change; empty if nothing" },
  });
  return closed({ items: { type: "array", items: item } });
}

const replySchema = z.object({ items: z.array(z.looseObject({ criterionId: z.string() })) });

// Strict, because a quote under a key that we do not read would go unchecked.
const itemSchema = z.strictObject({
  criterionId: z.string(),
  evidence: z.string().trim().min(1, { error: "a verdict needs evidence" }),
  quotes: z.array(z.string()).nullish(),
  observations: z.array(z.int()).nullish(),
  score: score.nullish(),
  // Claude's structured output does not promise the letter case of an enum.
  status: z.string().toLowerCase().pipe(z.enum(STATUSES)),
  fix: z.string().nullish(),
});

/** What the judge was really shown. */
export interface Shown {
  quotables: Quotable[];
  /** Undefined for a judge with no tools. */
  observations?: Observation[];
}

/** JSON.parse keeps the last of two equal keys, which would turn "fail" and then "pass" into a pass. */
function repeatsAKey(json: string, value: unknown): boolean {
  const countKeys = (text: string) =>
    text
      .replace(/\\./g, "")
      .replace(/"[^"]*"/g, "")
      .split(":").length;
  return countKeys(json) !== countKeys(JSON.stringify(value));
}

function readReply(text: string): z.infer<typeof replySchema>["items"] {
  try {
    const value = parseJsonReply(text);
    if (repeatsAKey(text, value)) throw new Error("A key is repeated.");
    return replySchema.parse(value).items;
  } catch (cause) {
    throw new StepError(`The judge's reply is not a whole verdict: ${clip(text, EXCERPT_LENGTH)}`, { cause });
  }
}

function checkItem(
  { id: criterionId, minScore }: Criterion,
  answers: unknown[],
  findQuote: ReturnType<typeof quoteFinder>,
  observations: Observation[] | undefined,
): ReviewItem {
  const error = (problem: string): ReviewItem => ({ criterionId, status: "error", evidence: `The judge ${problem}` });
  if (answers.length !== 1) return error(`gave ${answers.length || "no"} verdicts on this criterion.`);
  const parsed = itemSchema.safeParse(answers[0]);
  if (!parsed.success) return error(`gave a malformed verdict: ${describeIssues(parsed.error, answers[0])}`);
  const { evidence, status, score, fix } = parsed.data;
  const lines = [evidence];

  for (const quote of new Set(parsed.data.quotes?.filter((text) => text.trim() !== ""))) {
    const place = findQuote(quote, status === "pass");
    if (!place) return error(`gave a quote that is not in the output or the sources: "${clip(quote, EXCERPT_LENGTH)}"`);
    lines.push(`Quote from ${place}: "${quote}"`);
  }

  const cited: Observation[] = [];
  for (const number of new Set(parsed.data.observations)) {
    const observation = observations?.[number - 1];
    if (!observation) return error(`pointed to observation ${number}, which did not take place in this review.`);
    cited.push(observation);
    lines.push(`Observed with ${clip(observation.call, EXCERPT_LENGTH)}: ${clip(observation.text, EXCERPT_LENGTH)}`);
  }
  if (observations && status === "pass" && cited.every(({ failed }) => failed)) {
    return error("passed this without pointing to an observation from a tool call that worked.");
  }

  const attachments = [...new Set(cited.flatMap(({ files }) => files))];
  return {
    criterionId,
    status,
    evidence: lines.join("\n"),
    ...(fix?.trim() && { fix }),
    // A score that nobody asked for would still rank the attempts.
    ...(minScore !== undefined && typeof score === "number" && { score }),
    ...(attachments.length > 0 && { attachments }),
  };
}

/** One item for each criterion. Whatever cannot be verified is `error`. Throws if the reply is no verdict at all. */
export function checkVerdicts(text: string, criteria: readonly Criterion[], shown: Shown): ReviewItem[] {
  const answers = new Map(criteria.map(({ id }): [string, unknown[]] => [id, []]));
  for (const item of readReply(text)) answers.get(item.criterionId)?.push(item);
  const observed = (shown.observations ?? []).map(({ text, failed }, index) => ({
    place: `observation ${index + 1}`,
    text,
    failed,
  }));
  const findQuote = quoteFinder([...shown.quotables, ...observed]);
  return criteria.map((criterion) =>
    checkItem(criterion, answers.get(criterion.id) ?? [], findQuote, shown.observations),
  );
}
