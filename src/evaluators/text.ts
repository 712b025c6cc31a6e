import { z } from "zod";
import { someText } from "../core/contract.js";
import { fingerprintOf } from "../core/fingerprint.js";
import type { Evaluator } from "../core/roles.js";
import { plural } from "../core/text.js";
import { parseOptions, show, wholeNumber } from "../core/validate.js";
import { countUnits, type Unit } from "./text/count.js";
import { missingHeadings } from "./text/headings.js";
import { asRead, PLACEHOLDERS, placesOf, showPhrase, toPattern } from "./text/phrases.js";
import { cannotJudge, failWith, singleCheck } from "./verdict.js";

const MAX_TEXT_LENGTH = 5_000_000;
const UNITS: Unit[] = ["words", "sentences", "characters"];

/** Every rule that is given must hold. Give at least one. An empty text fails, unless a length has a bound of 0. */
export interface TextOptions {
  /** Phrases and patterns that must all be there. A phrase matches inside a word too, and across a line wrap. */
  mustContain?: (string | RegExp)[];
  /** Phrases and patterns of which none may be there. */
  mustNotContain?: (string | RegExp)[];
  /** For phrases; a pattern has its own flags. Default: false. */
  caseSensitive?: boolean;
  /** Bounds are inclusive. */
  words?: { min?: number; max?: number };
  sentences?: { min?: number; max?: number };
  /** As a reader counts them: an emoji, or a letter with its accents, is one. */
  characters?: { min?: number; max?: number };
  /** Markdown headings, in any order and case. "Risks" may be at any level, and "## Risks" only at that one. */
  headings?: string[];
  /** Fail on leftovers such as TODO, `[Your name]`, `{{total}}` and lorem ipsum. Default: false. */
  noPlaceholders?: boolean;
  /** The language whose rules divide words and sentences. Any script works under the default, "en". */
  locale?: string;
}

const flag = z.boolean({ error: "use true or false" }).default(false);
const phrases = z
  .array(z.union([someText, z.instanceof(RegExp)], { error: "use some text or a RegExp" }), { error: "use a list" })
  .default([]);
const range = z
  .strictObject({ min: wholeNumber(0).optional(), max: wholeNumber(0).optional() }, { error: "use { min, max }" })
  .refine(({ min, max }) => (min ?? max) !== undefined, { error: "give min, max or both" })
  .refine(({ min = 0, max = min }) => min <= max, { error: "keep min at or below max" })
  .optional();

function isLocale(locale: string): boolean {
  try {
    return Intl.getCanonicalLocales(locale).length > 0;
  } catch {
    return false;
  }
}

const optionsSchema = z
  .strictObject(
    {
      mustContain: phrases,
      mustNotContain: phrases,
      caseSensitive: flag,
      words: range,
      sentences: range,
      characters: range,
      headings: z.array(someText, { error: "use a list" }).default([]),
      noPlaceholders: flag,
      locale: z.string().refine(isLocale, { error: 'use a language tag, such as "de"' }).default("en"),
    },
    { error: "use an object of rules" },
  )
  .refine(
    (rules) =>
      rules.noPlaceholders ||
      UNITS.some((unit) => rules[unit]) ||
      [rules.mustContain, rules.mustNotContain, rules.headings].flat().length > 0,
    { error: "give at least one rule, or any text would pass" },
  );

/** Each problem, with what would mend it. */
function* findProblems(content: string, rules: z.infer<typeof optionsSchema>): Iterable<[string, string]> {
  // An empty text breaks no ban and no upper bound, and must not pass for that.
  const mayBeEmpty = UNITS.some((unit) => rules[unit]?.min === 0 || rules[unit]?.max === 0);
  if (content.trim() === "" && !mayBeEmpty) yield ["The text is empty.", "Write the text."];
  for (const phrase of rules.mustContain) {
    if (content.search(toPattern(phrase, rules.caseSensitive)) >= 0) continue;
    yield [`The text does not contain ${showPhrase(phrase)}.`, `Add ${showPhrase(phrase)}.`];
  }
  for (const phrase of rules.mustNotContain) {
    const places = placesOf(content, toPattern(phrase, rules.caseSensitive));
    for (const place of places) yield [`Not allowed: ${place}.`, `Remove ${showPhrase(phrase)}.`];
  }
  for (const placeholder of rules.noPlaceholders ? PLACEHOLDERS : []) {
    const places = placesOf(content, toPattern(placeholder, true));
    for (const place of places)
      yield [`A placeholder is left: ${place}.`, "Replace each placeholder with real content."];
  }
  for (const problem of rules.headings.length > 0 ? missingHeadings(content, rules.headings) : []) {
    yield [problem, "Add each missing section under a Markdown heading."];
  }
  for (const unit of UNITS) {
    if (!rules[unit]) continue;
    const { min = 0, max = Number.POSITIVE_INFINITY } = rules[unit];
    const count = countUnits(content.trim(), unit, rules.locale);
    const amount = (number: number) => plural(number, unit.slice(0, -1));
    if (count < min)
      yield [`The text has ${amount(count)}; the least is ${min}.`, `Add at least ${amount(min - count)}.`];
    if (count > max)
      yield [`The text has ${amount(count)}; the most is ${max}.`, `Cut at least ${amount(count - max)}.`];
  }
}

/** Checks a string output against rules on its wording, length and headings. Any other output is an `error`. */
export function text(options: TextOptions): Evaluator<string> {
  const rules = parseOptions("text", optionsSchema, options);
  return singleCheck(fingerprintOf({ text: rules }), async (submission) => {
    const { output } = submission;
    if (typeof output !== "string") {
      return cannotJudge(`text judges a string, and the output is ${show(output)}. Pick the text with mapOutput.`);
    }
    if (output.length > MAX_TEXT_LENGTH) {
      const evidence = `The text has ${output.length} characters.`;
      return { status: "fail", evidence, fix: `Keep it within ${MAX_TEXT_LENGTH}, the most that can be checked.` };
    }
    const problems = [...findProblems(asRead(output), rules)];
    if (problems.length === 0) return { status: "pass", evidence: "The text keeps every rule." };
    const fixes = new Set(problems.map(([, fix]) => fix));
    return failWith(
      submission,
      problems.map(([problem]) => problem),
      [...fixes].join(" "),
    );
  });
}
