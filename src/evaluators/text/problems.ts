import { mayCutNumber } from "../../core/matching/edges.js";
import { fold, withoutInvisibles } from "../../core/matching/fold.js";
import { plural, preview } from "../../core/text.js";
import { type Draft, excerpt, lineAt } from "./draft.js";
import type { Matches, Phrase } from "./phrase.js";
import { type Block, render, withoutComments } from "./render.js";
import { sentencesOf } from "./sentences.js";
import { countCharacters, countWords } from "./words.js";

export const UNITS = ["words", "sentences", "characters", "paragraphs", "bullets"] as const;
const MAX_LINES_SHOWN = 10;

type Unit = (typeof UNITS)[number];
type Range = { min?: number; max?: number };

/** The rules of `text`, with their phrases ready to search for. */
export interface Rules extends Partial<Record<Unit, Range>> {
  required: Phrase[];
  banned: Phrase[];
  placeholders: Phrase[];
  uses: ({ phrase: Phrase } & Range)[];
  /** Any one of them will do. */
  start: Phrase[];
  end: Phrase[];
  headings: string[];
  locale: string;
}

export interface Problem {
  evidence: string;
  fix: string;
}

function onLines(lines: number[], isComplete = true): string {
  const distinct = [...new Set(lines)];
  const more = distinct.length > MAX_LINES_SHOWN || !isComplete ? " and further on" : "";
  return `on ${distinct.length === 1 ? "line" : "lines"} ${distinct.slice(0, MAX_LINES_SHOWN).join(", ")}${more}`;
}

function* unwanted(matches: Matches, label: string, fix: (found: string, where: string) => string): Iterable<Problem> {
  const places = matches.places();
  const isComplete = matches.count === places.length;
  for (const { found, line, around } of places) {
    const lines = places.filter((place) => place.found === found).map((place) => place.line);
    yield {
      evidence: `${label}: ${found} on line ${line}, in ${around}.`,
      fix: fix(found, onLines(lines, isComplete)),
    };
  }
}

function* useProblems(draft: Draft, { phrase, min = 0, max = Infinity }: Rules["uses"][number]): Iterable<Problem> {
  const most = max < Infinity ? phrase.usesIn(draft, "max") : undefined;
  const { count, places } = most && (most.count > max || min === 0) ? most : phrase.usesIn(draft, "min");
  if (count >= min && count <= max) return;
  const lines = places().map(({ line }) => line);
  const where = count > 0 ? `, ${onLines(lines, count === lines.length)}` : "";
  const found = `The text uses ${phrase.name} ${plural(count, "time")}${where}`;
  yield count < min
    ? { evidence: `${found}; the least is ${min}.`, fix: `Use ${phrase.name} ${plural(min - count, "more time")}.` }
    : { evidence: `${found}; the most is ${max}.`, fix: `Remove ${plural(count - max, "use")} of ${phrase.name}.` };
}

function* edgeProblems(draft: Draft, edge: "start" | "end", phrases: Phrase[]): Iterable<Problem> {
  if (phrases.length === 0 || phrases.some((phrase) => phrase.isAtEdgeOf(draft, edge))) return;
  const text = withoutComments(draft.raw).trimEnd();
  const at = edge === "start" ? text.length - text.trimStart().length : text.length;
  const wanted = phrases.map(({ name }) => name).join(" or ");
  yield {
    evidence: `The text ${edge}s with ${excerpt(text, at, at)} on line ${lineAt(text, at)}, and not with ${wanted}.`,
    fix: `Make the text ${edge} with ${wanted}, and put nothing ${edge === "start" ? "before" : "after"} that.`,
  };
}

/** How many of a unit each line starts. */
function tally(draft: Draft, unit: Exclude<Unit, "characters">, locale: string): { line: number; count: number }[] {
  const { blocks, itemLines } = draft.render();
  if (unit === "bullets") return itemLines.map((line) => ({ line, count: 1 }));
  if (unit === "paragraphs")
    return blocks.flatMap(({ kind, line }) => (kind === "paragraph" ? { line, count: 1 } : []));
  return blocks.map(({ line, text }) => ({
    line,
    count: unit === "words" ? countWords(text, locale) : sentencesOf(text, locale).length,
  }));
}

const HOW_TO_ADD: Partial<Record<Unit, string>> = {
  paragraphs: ", with a blank line before each",
  bullets: ', each on a line that starts with "- "',
};

function* countProblems(
  draft: Draft,
  unit: Unit,
  { min = 0, max = Infinity }: Range,
  locale: string,
): Iterable<Problem> {
  const parts = unit === "characters" ? [] : tally(draft, unit, locale);
  const total =
    unit === "characters"
      ? countCharacters(draft.markdown("raw").text.trim(), locale)
      : parts.reduce((sum, { count }) => sum + count, 0);
  const amount = (count: number): string => plural(count, unit.slice(0, -1));
  const isListed = total > 0 && (unit === "paragraphs" || unit === "bullets");
  const found = `The text has ${amount(total)}${isListed ? `, ${onLines(parts.map(({ line }) => line))}` : ""}`;
  if (total < min) {
    const fix = `Add at least ${amount(min - total)}${HOW_TO_ADD[unit] ?? ""}.`;
    yield { evidence: `${found}; the least is ${min}.`, fix };
  } else if (total > max) {
    let sum = 0;
    const over = parts.find(({ count }) => {
      sum += count;
      return sum > max;
    });
    const where = over && parts.length > 1 ? ` The limit is passed in the part that starts on line ${over.line}.` : "";
    yield { evidence: `${found}; the most is ${max}.${where}`, fix: `Cut at least ${amount(total - max)}.` };
  }
}

/** The problems with what the text says. These rules run patterns, and so need a time limit. */
export function* wordingProblems(draft: Draft, rules: Rules): Iterable<Problem> {
  // An empty text breaks no ban and no upper bound, and must not pass for that.
  const mayBeEmpty = (["words", "sentences", "characters"] as const).some(
    (unit) => rules[unit]?.min === 0 || rules[unit]?.max === 0,
  );
  if (!mayBeEmpty && withoutInvisibles(withoutComments(draft.raw)).trim() === "") {
    yield { evidence: "The text is empty.", fix: "Write the text." };
  }
  for (const phrase of rules.required) {
    if (phrase.isShownIn(draft)) continue;
    const [hidden] = draft.raw.includes("<!--") ? phrase.anywhereIn(draft, mayCutNumber).places() : [];
    const evidence = hidden
      ? `The text has ${phrase.name} only in a comment, on line ${hidden.line}, where no reader sees it.`
      : `The text does not contain ${phrase.name}.`;
    yield { evidence, fix: `Add ${phrase.name}, anywhere that a reader sees it.` };
  }
  for (const phrase of rules.banned) {
    yield* unwanted(phrase.anywhereIn(draft), "Not allowed", (found, where) => `Remove or reword ${found} ${where}.`);
  }
  for (const placeholder of rules.placeholders) {
    const fix = (found: string, where: string): string => `Replace ${found} ${where} with real content.`;
    yield* unwanted(placeholder.anywhereIn(draft), "A placeholder is left", fix);
  }
  for (const use of rules.uses) yield* useProblems(draft, use);
  yield* edgeProblems(draft, "start", rules.start);
  yield* edgeProblems(draft, "end", rules.end);
  for (const evidence of rules.headings.length > 0 ? missingHeadings(draft.render().blocks, rules.headings) : []) {
    yield { evidence, fix: "Add each missing section under a Markdown heading." };
  }
}

/** The problems with how much the text says. Once it is rendered, these take linear time. */
export function* lengthProblems(draft: Draft, rules: Rules): Iterable<Problem> {
  for (const unit of UNITS) {
    const range = rules[unit];
    if (range) yield* countProblems(draft, unit, range, rules.locale);
  }
}

const MAX_HEADINGS_SHOWN = 20;

function plainTitle(title: string): string {
  const folded = fold(title, { caseSensitive: false, wholeWords: false }).replace(/[Iı]/g, "i");
  return folded.replaceAll("—", "-").replace(/\s+/g, " ").trim().replace(/ ?:$/, "");
}

/** A line for each of `required` that is not a Markdown heading. One written with `#` marks must be at that level. */
function missingHeadings(blocks: Block[], required: string[]): string[] {
  const headings = blocks.filter(({ depth }) => depth !== undefined);
  const present = headings.map(({ depth, text }) => {
    const title = plainTitle(text);
    return { depth, titles: [title, title.replace(/^\d+(\.\d+)*[.)] |^\d+(\.\d+)+ /, "")] };
  });
  const shown = headings
    .slice(0, MAX_HEADINGS_SHOWN)
    .map(({ depth = 1, text }) => preview(`${"#".repeat(depth)} ${text}`));
  return required
    .filter((entry) => {
      const [marked] = entry.startsWith("#") ? render(entry).blocks : [];
      const wanted = plainTitle(marked?.text ?? entry);
      return !present.some(({ depth, titles }) => (marked?.depth ?? depth) === depth && titles.includes(wanted));
    })
    .map((entry) => `The heading ${preview(entry)} is missing; found ${shown.join(", ") || "no Markdown headings"}.`);
}
