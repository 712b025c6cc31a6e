import * as z from "zod";
import { fingerprintOf } from "../core/fingerprint.js";
import type { Evaluator, Submission } from "../core/roles.js";
import { parseOptions, show, someText, trueOrFalse, wholeNumber } from "../core/validate.js";
import { timeoutOption, withinTime } from "../system/process/time-limit.js";
import { Draft } from "./text/draft.js";
import { Phrase, type PhraseInput, type PhraseOptions, PLACEHOLDERS } from "./text/phrase.js";
import { lengthProblems, type Rules, UNITS, wordingProblems } from "./text/problems.js";
import { loadParser, TooComplex } from "./text/render.js";
import { cannotJudge, failWith, singleCheck, type Verdict } from "./verdict.js";

const MAX_TEXT_LENGTH = 5_000_000;

/**
 * Every rule that is given must hold. Give at least one. An empty text fails, unless a length has a bound of 0.
 * A string is found however it is typeset or marked up, but not as part of a number.
 * A RegExp sees the Markdown as it is written.
 */
export interface TextOptions {
  /** Phrases and patterns that must all be there. A phrase that is only in an HTML comment is not. */
  mustContain?: (string | RegExp | PhraseOptions)[];
  /** Phrases and patterns of which none may be there, in the raw text or the rendered one. */
  mustNotContain?: (string | RegExp | PhraseOptions)[];
  /** How often a phrase or pattern may be used. */
  uses?: (PhraseOptions & { min?: number; max?: number })[];
  /** What the text starts with. Of a list, any one will do. */
  startsWith?: string | RegExp | PhraseOptions | (string | RegExp | PhraseOptions)[];
  /** What it ends with, closing punctuation included. Of a list, any one will do. */
  endsWith?: string | RegExp | PhraseOptions | (string | RegExp | PhraseOptions)[];
  /** For phrases; a pattern has its own flags. Default: false. */
  caseSensitive?: boolean;
  /** A match counts only if it starts and ends where words do, in any script. Default: false. */
  wholeWords?: boolean;
  /** Of the rendered text, as a word processor counts them. Bounds are inclusive. */
  words?: { min?: number; max?: number };
  sentences?: { min?: number; max?: number };
  /** Of the text as it is written. An emoji, or a letter with its accents, is one. */
  characters?: { min?: number; max?: number };
  /** Headings, lists, tables and code are not paragraphs. */
  paragraphs?: { min?: number; max?: number };
  /** List items, numbered and nested ones too. */
  bullets?: { min?: number; max?: number };
  /** Markdown headings, in any order and case. "Risks" may be at any level, and "## Risks" only at that one. */
  headings?: string[];
  /** Fail on leftovers such as TODO, `[Your name]`, `{{total}}` and lorem ipsum. Default: false. */
  noPlaceholders?: boolean;
  /** The language, which says whether "3." is an ordinal. Any script works under the default, "en". */
  locale?: string;
  /** Matching that takes longer is an `error`. Default: 2 seconds, and 4 more for each million characters. */
  timeoutMs?: number;
}

const wordsOrPattern = z.union([someText, z.instanceof(RegExp)], { error: "use some text or a RegExp" });
const phraseShape = { phrase: wordsOrPattern, description: someText.optional(), wholeWords: trueOrFalse.optional() };
const phrase = z.union([wordsOrPattern, z.strictObject(phraseShape)], {
  error: "use some text, a RegExp or { phrase, description, wholeWords }",
});
const phrases = z.array(phrase, { error: "use a list" });
const anyOf = z.preprocess((given) => [given].flat(), phrases.min(1, { error: "give at least one phrase" })).optional();

const bounds = { min: wholeNumber(0).optional(), max: wholeNumber(0).optional() };
const bounded = <Schema extends z.ZodType<{ min?: number; max?: number }>>(schema: Schema): Schema =>
  schema
    .refine(({ min, max }) => (min ?? max) !== undefined, { error: "give min, max or both" })
    .refine(({ min = 0, max = min }) => min <= max, { error: "keep min at or below max" });
const range = bounded(z.strictObject(bounds, { error: "use { min, max }" })).optional();
const use = bounded(z.strictObject({ ...phraseShape, ...bounds }, { error: "use { phrase, min, max }" }));

function isLocale(locale: string): boolean {
  try {
    return Intl.getCanonicalLocales(locale).length > 0;
  } catch {
    return false;
  }
}

// A default is part of the fingerprint, so an option that came after the first release has none here.
const optionsSchema = z
  .strictObject(
    {
      mustContain: phrases.default([]),
      mustNotContain: phrases.default([]),
      uses: z.array(use, { error: "use a list of { phrase, min, max }" }).optional(),
      startsWith: anyOf,
      endsWith: anyOf,
      caseSensitive: trueOrFalse.default(false),
      wholeWords: trueOrFalse.optional(),
      words: range,
      sentences: range,
      characters: range,
      paragraphs: range,
      bullets: range,
      headings: z.array(someText, { error: "use a list" }).default([]),
      noPlaceholders: trueOrFalse.default(false),
      locale: z.string().refine(isLocale, { error: 'use a language tag, such as "de"' }).default("en"),
      timeoutMs: timeoutOption,
    },
    { error: "use an object of rules" },
  )
  .refine(
    ({ mustContain, mustNotContain, uses, startsWith, endsWith, headings, ...rest }) =>
      rest.noPlaceholders ||
      UNITS.some((unit) => rest[unit]) ||
      [mustContain, mustNotContain, uses, startsWith, endsWith, headings].some((list) => list?.length),
    { error: "give at least one rule, or any text would pass" },
  );

function rulesFrom(options: z.output<typeof optionsSchema>): Rules {
  const { caseSensitive, wholeWords = false, uses = [], startsWith = [], endsWith = [] } = options;
  const toPhrase = (input: PhraseInput): Phrase => new Phrase(input, { caseSensitive, wholeWords });
  return {
    ...options,
    required: options.mustContain.map(toPhrase),
    banned: options.mustNotContain.map(toPhrase),
    placeholders: options.noPlaceholders ? PLACEHOLDERS.map((one) => toPhrase({ phrase: one, wholeWords: false })) : [],
    uses: uses.map((one) => ({ ...one, phrase: toPhrase(one) })),
    start: startsWith.map(toPhrase),
    end: endsWith.map(toPhrase),
  };
}

async function judge(submission: Submission<string>, rules: Rules, timeoutMs?: number): Promise<Verdict> {
  const { output, signal } = submission;
  const found = await withinTime({ signal, timeoutMs, characters: () => output.length }, (announce) => {
    const draft = new Draft(output, announce);
    announce(() => "reading the text", output.length * 200);
    // Rendered here, within the time limit, for the counts that are taken outside it.
    if (UNITS.some((unit) => unit !== "characters" && rules[unit])) draft.render();
    return { draft, problems: [...wordingProblems(draft, rules)] };
  });
  if ("timedOut" in found) return cannotJudge(found.timedOut);
  const problems = [...found.value.problems, ...lengthProblems(found.value.draft, rules)];
  if (problems.length === 0) return { status: "pass", evidence: "The text keeps every rule." };
  const fixes = new Set(problems.map(({ fix }) => fix));
  return failWith(submission, [...new Set(problems.map(({ evidence }) => evidence))], [...fixes].join(" "));
}

/** Checks a string output against rules on its wording, length and layout. Any other output is an `error`. */
export function text(options: TextOptions): Evaluator<string> {
  const { timeoutMs, ...given } = parseOptions("text", optionsSchema, options);
  const rules = rulesFrom(given);
  const uses = given.uses?.length ? given.uses : undefined;
  const fingerprint = fingerprintOf({ text: { ...given, uses, wholeWords: given.wholeWords || undefined } });
  loadParser();
  return singleCheck<string>({ fingerprint, version: () => fingerprint }, async (submission) => {
    const { output } = submission;
    if (typeof output !== "string") {
      return cannotJudge(`text judges a string, and the output is ${show(output)}. Pick the text with mapOutput.`);
    }
    if (output.length > MAX_TEXT_LENGTH) {
      const evidence = `The text has ${output.length} characters.`;
      return { status: "fail", evidence, fix: `Keep it within ${MAX_TEXT_LENGTH}, the most that can be checked.` };
    }
    return judge(submission, rules, timeoutMs).catch((error) => {
      if (error instanceof TooComplex) return cannotJudge(error.message);
      throw error;
    });
  });
}
