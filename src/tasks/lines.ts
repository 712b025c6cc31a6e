import { type Label, splitLabel, type Vocabulary } from "./names.js";
import type { Source } from "./source.js";

/** Ways of starting a list item that people use and Markdown lacks. In each, the first group is the indent. */
const BULLETS = {
  symbol: /^(\s*)[•◦▪▫‣⁃●○■□☐☑☒✓✔✅➤►▶→・\uf0b7]\ufe0f?\s*/,
  dash: /^(\s*)[–—·]\s+/,
  /** a), (b), iv) */
  letter: /^(\s*)\(?(?:[a-zA-Z]|[ivx]{2,4}|[IVX]{2,4})\)\s+/,
  /** (1), 2:, 3 -, 4.1. */
  number: /^(\s*)(?:\(\d{1,3}\)|\d{1,3}(?::| [-–]|\.\d{1,2}\.))\s+/,
  bareCheckbox: /^(\s*)(?=\[[ xX]?\]\s)/,
  wideSpaceAfter: /^(\s*)(?:[-*+]|\d{1,3}[.)])[\u00a0\u3000]+/,
  noSpaceAfter: /^()(?:[-+]|\*(?!.*\*)|\d{1,3}[.)、])(?=[\p{L}[`"])/u,
};

/** These also begin wrapped lines ("J. Smith", "2.5 seconds"), so they count only in a run that starts at the first. */
const SERIES = [
  { first: /^\s*[aAiI]\.\s/, any: /^(\s*)(?:[a-zA-Z]|[ivx]{2,4}|[IVX]{2,4})\.\s+/ },
  { first: /^\s*\d{1,2}\.1\s/, any: /^(\s*)\d{1,2}\.\d{1,2}\s+/ },
];

/** The patterns that start a list item in these lines, besides Markdown's own. */
function bulletsUsedIn(lines: string[]): RegExp[] {
  const series = SERIES.filter(
    ({ first, any }) => lines.some((line) => first.test(line)) && lines.filter((line) => any.test(line)).length > 1,
  );
  return [...Object.values(BULLETS), ...series.map(({ any }) => any)];
}

/** One line as the parser gets it, and as it was typed. */
export interface Line {
  text: string;
  typed: string;
  number: number;
  /** A line such as "Criteria:", which is given to the parser as a heading. */
  isLabel?: boolean;
  /** A label with its text on the same line, such as "Note: be brief". */
  isRemark?: boolean;
}

interface Surroundings {
  previous: string;
  next: string;
  bullets: RegExp[];
  vocabulary: Vocabulary;
}

const STARTS_WITH_WORD = /^\s*(?:[*_]{1,3}(?=\S)|\p{L})/u;
const UNDERLINE = /^\s*(=+|-{2,})\s*$/;
const HEADING_WITHOUT_SPACE = /^(#{1,6})[\u00a0\u3000]*(?=\p{L})/u;
const ITEM_NUMBER = /^(\s*)\d{1,3}(?=[.)]\s)/;
const SIGN_AFTER_BULLET = /^(\s*(?:[-*+]|\d+[.)]) +(?:\d+(?=[.)] ))?)(?=[>#]|(?<=\d)[.)] )/;

/** The label that a line is, unless it is a heading already, part of a list item, or the end of a wrapped sentence. */
function labelOn(text: string, { previous, next, vocabulary }: Surroundings): Label | undefined {
  const followsText = previous.trim() !== "";
  if (!STARTS_WITH_WORD.test(text) || UNDERLINE.test(next) || (followsText && /^\s/.test(text))) return undefined;
  const label = splitLabel(text, vocabulary);
  if (!label || !followsText || !/^\p{Ll}/u.test(text)) return label;
  // It starts with a small letter, straight after other text. Only a colon can show that it is a label.
  const isEverydayWord = label.kind === "objective" || label.kind === "context";
  return text.includes(":") && !(isEverydayWord && label.rest !== "") ? label : undefined;
}

function asHeading(line: Line, { name, rest }: Label): Line[] {
  const heading = { ...line, text: `## ${name}`, typed: `${name}:`, isLabel: true, isRemark: rest !== "" };
  return rest ? [heading, { ...line, text: rest, typed: rest }] : [heading];
}

function asMarkdown(line: Line, around: Surroundings): Line[] {
  const { previous, bullets, vocabulary } = around;
  let { text } = line;
  const bullet = bullets.find((pattern) => pattern.test(text));
  if (bullet) return [{ ...line, text: text.replace(bullet, "$1- ") }];
  const label = labelOn(text, around);
  if (label) return asHeading(line, label);
  if (previous.trim() === "" || splitLabel(text, vocabulary)) text = text.replace(HEADING_WITHOUT_SPACE, "$1 ");
  // In Markdown, only "1." can start a list straight after a line of text.
  if (previous.trimEnd().endsWith(":")) text = text.replace(ITEM_NUMBER, (_number, indent) => `${indent}1`);
  return [{ ...line, text }];
}

/** "- > 5 rows" and "- # of rows" hold no quotation and no heading. */
const withSignEscaped = (line: Line): Line => ({ ...line, text: line.text.replace(SIGN_AFTER_BULLET, "$1\\") });

/** Rewrites what people type as the Markdown that they mean: other bullets become "- ", and labels become headings. */
export function markdownLines({ lines, verbatim }: Source, vocabulary: Vocabulary): Line[] {
  const bullets = bulletsUsedIn(lines);
  return lines.flatMap((text, index) => {
    const number = index + 1;
    if (verbatim.has(number)) return [{ text, typed: text, number }];
    const around = { previous: lines[index - 1] ?? "", next: lines[index + 1] ?? "", bullets, vocabulary };
    return asMarkdown({ text, typed: text.trimEnd(), number }, around).map(withSignEscaped);
  });
}
