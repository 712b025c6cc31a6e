import { LETTER_OR_DIGIT, quoteSpans } from "../../core/matching/find.js";
import { type Folding, fold, unescaped } from "../../core/matching/fold.js";
import { tryParseJson } from "../../models/reply.js";

/** Text that a judge may quote. */
export interface Quotable {
  /** Where the text comes from, as a review names it, such as `source "transcript"`. */
  place: string;
  text: string;
  /** The message of a failed tool call can repeat the judge's own arguments, so it cannot support a pass. */
  failed?: boolean;
}

const FOLDING: Folding = { caseSensitive: true, wholeWords: true };

/** Drops the spaces that JSON may or may not have. */
function compact(text: string): string {
  return text.replace(/\s+/g, " ").replace(/ ?([{}[\]:,]) ?/g, "$1");
}

/** Text as it reads once Markdown is rendered. A mark between two digits is arithmetic, and stays. */
function withoutMarkdown(text: string): string {
  return text
    .replace(/^[ \t]*(?:(?:>|#{1,6} |[-*+] |\d{1,3}[.)] )[ \t]*){1,8}/gm, "")
    .replace(/!?\[([^[\]]*)\]\([^()]*\)/g, "$1")
    .replace(/\\([^\w\s])/g, "$1")
    .replace(/(?<=\d)[*_]{1,2}(?=\d)|(?<=[\p{L}\d])_(?=[\p{L}\d])|(?<= )\*(?= )|([*_`]|~~)/gu, (mark, dropped) =>
      dropped ? "" : mark,
    );
}

const unquoted = (quote: string): string => quote.trim().replace(/^"(.*\S.*)"$/s, "$1");

/** The ways in which a true quote may differ from its source: Markdown marks, its first letter's case, and its end. */
function looseSpellings(quote: string): string[] {
  const words = unquoted(withoutMarkdown(quote));
  const end = /[.,;:!?。 ]{1,8}$/.exec(words)?.index;
  const core = words.slice(0, end);
  return [
    core.replace(/\p{L}/u, (first) => first.toLowerCase()),
    core.replace(/\p{L}/u, (first) => first.toUpperCase()),
  ];
}

/** Makes a function that says where a quote comes from, or undefined if it is not found. */
export function quoteFinder(quotables: readonly Quotable[]): (quote: string, forPass: boolean) => string | undefined {
  const places = quotables.map(({ place, text, failed }) => {
    const plain = fold(text, FOLDING);
    const read = text.includes("\\") ? fold(unescaped(text), FOLDING) : plain;
    const json = tryParseJson(text) === undefined ? [] : [plain, read].map(compact);
    return { place, failed, plain, json, rendered: withoutMarkdown(read) };
  });
  const finder = (spellings: string[]): ((text: string) => boolean) => {
    const all = [...new Set(spellings)].map((spelling) => quoteSpans(spelling, FOLDING));
    return (text) => all.some((spansIn) => !spansIn(text).next().done);
  };
  return (quote, forPass) => {
    const words = fold(quote, FOLDING);
    const exact = [words, unquoted(words)];
    const [isIn, isInJson, isLooselyIn] = [finder(exact), finder(exact.map(compact)), finder(looseSpellings(words))];
    return places
      .filter(({ failed }) => !(failed && forPass))
      .find(({ plain, json, rendered }) => isIn(plain) || json.some(isInJson) || isLooselyIn(rendered))?.place;
  };
}

/** An apostrophe inside a word neither opens a quote nor closes one. */
const QUOTED =
  /"([^"]+)"|“([^“”]+)”|„([^„“”]+)[“”]|«([^«»]+)»|[「『]([^「『」』]+)[」』]|(?<![\p{L}\p{N}])['‘]((?:[^'‘’]|(?<=\p{L})['’](?=\p{L})){1,2000})['’](?![\p{L}\p{N}])/gu;
/** Stands for a quote, whose own words are no part of the clause around it. */
const HOLE = "\ufffc";
/** A list of quotes stays in the clause that opens it. */
const CLAUSE_END =
  /[.;!?]\s|(?:[,:]|\b(?:and|but|while|because|as)\b)(?! ?(?:(?:and|or|nor|such as|like|e\.g\.,?) )?\ufffc)/i;
const DENIES =
  /\b(?:no|not|never|none|nothing|nowhere|neither|nor|without|absen\w+|avoid\w*|omit\w*|lacks?|missing|free (?:of|from)|instead of|rather than)\b|n['’]t\b/i;
const ATTRIBUTES =
  /\b(?:says?|said|states?|stated|reads|writes|contains|includes|mentions|gives|ends|starts|begins)\b/i;

/**
 * The quotes that evidence gives as the work's or a source's words. Words that it says are absent are not among them,
 * nor those that it only repeats from `asked`.
 */
export function quotesIn(evidence: string, asked: string): string[] {
  const quotes: string[] = [];
  const frame = evidence.replaceAll(HOLE, "").replace(QUOTED, (_all, ...groups) => {
    quotes.push(groups.find(Boolean).trim());
    return HOLE;
  });
  const findInAsked = quoteFinder([{ place: "asked", text: asked }]);
  const clauses = frame.split(CLAUSE_END).flatMap((clause) => {
    const parts = clause.split(HOLE);
    return parts.slice(1).map((_, index) => ({ before: parts.slice(0, index + 1).join(" "), clause }));
  });
  return quotes.filter((quote, index) => {
    const { before = "", clause = "" } = clauses[index] ?? {};
    if (!LETTER_OR_DIGIT.test(quote) || DENIES.test(before)) return false;
    return ATTRIBUTES.test(before) || !(DENIES.test(clause) || findInAsked(quote, true));
  });
}
