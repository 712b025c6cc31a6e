// Reads a model's answer to a yes-or-no question.
import type { ModelReply } from "../../core/model.js";

export const CHOICES = ["Yes", "No"] as const;
/** This is the bar for a criterion with no `minScore`. A small model's doubtful yes is usually wrong. */
export const MIN_YES_PROBABILITY = 0.65;
/** A yes that needs no second question. A large model's is nearly always so sure, and a small one's seldom. */
export const CERTAIN = 0.98;

const ANSWER =
  /^[\s*_`"'#>]*(?:(?:final )?answer[*_]*:[\s*_`"']*)?(yes|no)[*_`"']*(?:[ \t]*$|[ \t]*[.,:;!\n(–—]|[ \t]+-|(?<=yes) (?=it |the |this ))[\s*_`"']*/im;
/** After a yes, any of these takes it back or leaves it in doubt. */
const RETRACTION =
  /\b(but|however|although|except|partly|partially|mostly|actually|wait)\b|(^|[.,:;!(/]\s*|\b(and|or|is) )\W*no\b\W*($|[.,!])/im;

/** Yes and no in other languages. A word that is a yes in one and a no in another, as "nai" is, is in neither. */
const YES =
  "ja|oui|sí|sì|si|sim|tak|ano|áno|da|да|так|kyllä|igen|evet|ναι|ya|có|نعم|כן|हाँ|हां|ใช่|是的|是|对|對|はい|예|네";
const NO =
  "nein|nee|nej|nei|non|não|nao|nie|ne|nu|ei|nem|hayır|нет|ні|не|όχι|tidak|không|لا|לא|नहीं|ไม่ใช่|ไม่|不是|不|否|いいえ|아니요|아니오";
const CLAUSE_END = `[*_\`"'»]*(?:[ \\t]*(?:$|[.,:;!\\n(–—。，、！：،।])|[ \\t]+-)`;
const OTHER_ANSWER = new RegExp(`^[\\s*_\`"'#>«¡]*(?:(${YES})|${NO})${CLAUSE_END}[\\s*_\`"']*`, "iu");
const HEDGES =
  "aber|jedoch|allerdings|außer|teilweise|obwohl|mais|cependant|toutefois|sauf|partiellement|en partie|pero|aunque|" +
  "sin embargo|excepto|parcialmente|mas|porém|ma|però|tuttavia|maar|echter|behalve|men|ale|jednak|dar|ali|mutta|ama|" +
  "ancak|но|однако|частично|але|αλλά|tetapi|tapi|namun|nhưng|لكن|ولكن|אבל|लेकिन";
const OTHER_RETRACTION = new RegExp(
  `(?<!\\p{L})(?:${HEDGES})(?!\\p{L})|(?:^|[.,:;!(/。，、]\\s*)(?:${NO})${CLAUSE_END}|但|不过|然而|部分|しかし|ただし|でも|が、|지만|그러나|แต่`,
  "iu",
);

/** Reads a reply that begins with yes or no. Undefined for any other, and for a yes that is taken back. */
export function readAnswer(reply: string): { isYes: boolean; reason: string } | undefined {
  const other = OTHER_ANSWER.exec(reply.normalize());
  const match = other ?? ANSWER.exec(reply);
  if (match?.index !== 0) return undefined;
  const isYes = other ? other[1] !== undefined : match[1]?.toLowerCase() === "yes";
  const reason = match.input.slice(match[0].length).trim();
  const isTakenBack = RETRACTION.test(reason) || (other !== null && OTHER_RETRACTION.test(reason));
  return isYes && isTakenBack ? undefined : { isYes, reason };
}

export function probabilityOfYes({ probabilities }: ModelReply): number | undefined {
  const { Yes: yes = 0, No: no = 0 } = probabilities ?? {};
  return yes >= 0 && no >= 0 && yes + no > 0 ? yes / (yes + no) : undefined;
}

export const isClose = (score: number | undefined): boolean =>
  score !== undefined && score > 1 - MIN_YES_PROBABILITY && score < MIN_YES_PROBABILITY;
