import * as z from "zod";
import type { Criterion } from "../../core/contract.js";
import { messageOf } from "../../core/errors.js";
import { LETTER_OR_DIGIT } from "../../core/matching/find.js";
import type { ReviewItem } from "../../core/roles.js";
import { clip } from "../../core/text.js";
import { describeIssues, score, show } from "../../core/validate.js";
import { describeMistakes } from "../../models/reply.js";
import { type Quotable, quoteFinder, quotesIn } from "./quotes.js";
import type { Observation } from "./tools.js";
import { hasFailingKey, readVerdicts, STATUSES } from "./verdict-reply.js";

const EXCERPT_LENGTH = 300;

const verdictSchema = z.object({
  evidence: z.string().trim().min(1, { error: "a verdict needs evidence" }),
  observations: z.array(z.int()).nullish(),
  score: score.nullish(),
  // Claude's structured output does not promise the letter case of an enum.
  status: z.string().trim().toLowerCase().pipe(z.enum(STATUSES)),
  fix: z.string().nullish(),
});

/** What the judge was really shown. */
export interface Shown {
  quotables: Quotable[];
  /** Whether it saw an image or a PDF, whose words no program can look for. */
  hasAttachments: boolean;
  instructions?: string;
  /** The criteria on which it has invented a quote in this review. Checking adds to them. */
  caught: Set<string>;
  /** Undefined for a judge with no tools. */
  observations?: Observation[];
}

/** A verdict and, if it is unusable, what to tell the judge when asking again. */
export interface Checked {
  item: ReviewItem;
  problem?: string;
}

interface Checks extends Pick<Shown, "caught"> {
  findQuote: ReturnType<typeof quoteFinder>;
  quotesInEvidence: (evidence: string) => string[];
  isInTheWork: (evidence: string) => boolean;
  observations: Observation[] | undefined;
}

/** A verdict's support, as lines for the review, and whatever in it cannot be verified. */
interface Support {
  lines: string[];
  doubts: string[];
  attachments: string[];
  hasTrueQuote: boolean;
  hasFalseQuote: boolean;
}

function textsIn(value: unknown): string[] {
  if (typeof value === "object" && value !== null) return Object.values(value).flatMap(textsIn);
  return typeof value === "string" && value.trim() !== "" ? [value] : [];
}

function supportOf(verdict: Record<string, unknown>, isPass: boolean, checks: Checks): Support {
  const { findQuote, quotesInEvidence, observations } = checks;
  const support: Support = { lines: [], doubts: [], attachments: [], hasTrueQuote: false, hasFalseQuote: false };
  // A quote under a key of the model's own, such as "quote", is checked too.
  const quotes = Object.entries(verdict).flatMap(([key, value]) => (/quot/i.test(key) ? textsIn(value) : []));
  // A fail often quotes what should have been there.
  const inEvidence = isPass ? textsIn(verdict.evidence).flatMap(quotesInEvidence) : [];
  for (const quote of new Set([...quotes, ...inEvidence])) {
    const place = findQuote(quote, isPass);
    support.hasTrueQuote ||= place !== undefined && LETTER_OR_DIGIT.test(quote);
    support.hasFalseQuote ||= place === undefined;
    if (!place)
      support.doubts.push(`gave a quote that is not in the output or the sources: "${clip(quote, EXCERPT_LENGTH)}"`);
    else if (quotes.includes(quote)) support.lines.push(`Quote from ${place}: "${quote}"`);
  }

  const cited: Observation[] = [];
  for (const number of new Set(Array.isArray(verdict.observations) ? verdict.observations : [])) {
    const observation = Number.isInteger(number) ? observations?.[number - 1] : undefined;
    if (observation) cited.push(observation);
    else support.doubts.push(`pointed to observation ${show(number)}, which did not take place in this review.`);
  }
  for (const { call, text } of cited)
    support.lines.push(`Observed with ${clip(call, EXCERPT_LENGTH)}: ${clip(text, EXCERPT_LENGTH)}`);
  if (observations && isPass && cited.every(({ failed }) => failed)) {
    support.doubts.push("passed this without pointing to an observation from a tool call that worked.");
  }
  return { ...support, attachments: [...new Set(cited.flatMap(({ files }) => files))] };
}

function isFail({ status }: Record<string, unknown>): boolean {
  return typeof status === "string" && status.trim().toLowerCase() === "fail";
}

/** A pass that cannot be verified becomes `error`. A fail stands, whatever is wrong with its evidence. */
function checkVerdict(
  { id: criterionId, minScore }: Criterion,
  verdicts: Record<string, unknown>[],
  checks: Checks,
): Checked {
  const unusable = (what: string, toTheJudge = what): Checked => ({
    item: { criterionId, status: "error", evidence: `The judge ${what}` },
    problem: `On ${criterionId}, you ${toTheJudge}`,
  });
  const [verdict] = verdicts;
  if (!verdict || (verdicts.length > 1 && !verdicts.every(isFail))) {
    return unusable(`gave ${verdicts.length || "no"} verdicts on this criterion.`);
  }
  const parsed = verdictSchema.safeParse(verdict);
  const status = isFail(verdict) ? "fail" : parsed.data?.status;
  if (!status) {
    const error = parsed.error as z.ZodError;
    return unusable(
      `gave a malformed verdict: ${describeMistakes(error, verdict)}`,
      `gave a malformed verdict: ${describeIssues(error, verdict)}`,
    );
  }
  const [evidence = "The judge gave no reason."] = textsIn(verdict.evidence);
  const given = score.safeParse(verdict.score).data;
  const { lines, doubts, attachments, hasTrueQuote, hasFalseQuote } = supportOf(verdict, status === "pass", checks);

  const isUnderTheBar = minScore !== undefined && given !== undefined && given < minScore;
  if (status === "pass" && !isUnderTheBar) {
    if (hasFalseQuote) checks.caught.add(criterionId);
    if (doubts[0]) return unusable(doubts[0]);
    if (checks.caught.has(criterionId) && !hasTrueQuote) {
      return unusable("invented a quote, and then passed this with none. Only a true quote can support a pass now.");
    }
    if (hasFailingKey(verdict)) return unusable("gave both a pass and a fail.");
    if (checks.isInTheWork(evidence)) return unusable("repeated a verdict that stands in the work itself.");
    if (minScore !== undefined && given === undefined) return unusable("gave no score, and this criterion needs one.");
  }
  const fix = textsIn(verdict.fix).join("\n");
  const item: ReviewItem = {
    criterionId,
    status,
    evidence: [evidence, ...lines, ...doubts.map((doubt) => `The judge also ${doubt}`)].join("\n"),
    ...(fix && { fix }),
    // A score that nobody asked for would still rank the attempts.
    ...(minScore !== undefined && given !== undefined && { score: given }),
    ...(attachments.length > 0 && { attachments }),
  };
  return { item };
}

/** Finds a verdict that the work planted for the judge to copy, however either was spaced, quoted or escaped. */
function plantedVerdictFinder(quotables: readonly Quotable[]): Checks["isInTheWork"] {
  const bare = (text: string) => text.replace(/\\+[nrt]|[\s\\"']/g, "");
  const suspects = quotables.filter(({ text }) => /status\W{1,8}pass/i.test(text)).map(({ text }) => bare(text));
  return (evidence) => suspects.some((text) => text.includes(`evidence:${bare(evidence)}`));
}

/** One item for each criterion. Whatever is not a verdict, or is a pass that cannot be verified, is `error`. */
export function checkVerdicts(
  reply: string,
  criteria: readonly Criterion[],
  { quotables: shown, observations, hasAttachments, instructions, caught }: Shown,
): Checked[] {
  let verdicts: ReturnType<typeof readVerdicts>;
  try {
    verdicts = readVerdicts(reply);
  } catch (thrown) {
    const evidence = `The judge's reply could not be read as a verdict, because ${messageOf(thrown)}: ${clip(reply, EXCERPT_LENGTH)}`;
    const problem = `The reply could not be read: ${messageOf(thrown)}.`;
    return criteria.map(({ id }) => ({ item: { criterionId: id, status: "error", evidence }, problem }));
  }
  const observed = (observations ?? []).map(({ text, failed }, index) => ({
    place: `observation ${index + 1}`,
    text,
    failed,
  }));
  const quotables = [...shown, ...observed];
  const asked = [instructions, ...criteria.flatMap(({ id, description }) => [id, description]), ...STATUSES].join("\n");
  const names = [...shown.map(({ place }) => place), ...(observations ?? []).map(({ call }) => call)].join("\n");
  const findName = quoteFinder([{ place: "names", text: names }]);
  const findQuote = quoteFinder(quotables);
  const sawPictures = hasAttachments || observations?.some(({ hasAttachments }) => hasAttachments);
  const checks: Checks = {
    findQuote,
    quotesInEvidence: (evidence) =>
      quotesIn(evidence, asked).filter((quote) => findQuote(quote, true) || !(sawPictures || findName(quote, true))),
    isInTheWork: plantedVerdictFinder(quotables),
    observations,
    caught,
  };
  const verdictsOn = ({ id }: Criterion) => verdicts.flatMap(([key, verdict]) => (key === id ? [verdict] : []));
  return criteria.map((criterion) => checkVerdict(criterion, verdictsOn(criterion), checks));
}
