import { quoteSpans } from "../../core/matching/find.js";
import { type Folding, fold, unescaped, unfolder } from "../../core/matching/fold.js";
import type { ReviewItem } from "../../core/roles.js";
import { clip } from "../../core/text.js";
import { type Html, html } from "../report/html.js";

const MAX_QUOTES = 200;
const MAX_TEXT_LENGTH = 200_000;
const MAX_MARKS = 1000;
const FOLDING: Folding = { caseSensitive: false, wholeWords: true };
/** A judge's own line, whose quote may hold quotation marks, or else any words between such marks. */
const QUOTED = /^Quote from .{1,200}?: "(.{3,2000})"$|"([^"]{3,2000})"|“([^”]{3,2000})”/gm;

interface Mark {
  from: number;
  to: number;
  tone: string;
  title?: string;
}

/** The text between marks. A stretch of a long source is cut in its middle, so that every mark keeps its context. */
function between(text: string, marks: Mark[], wholeLength: number): string {
  return wholeLength > MAX_TEXT_LENGTH ? clip(text, Math.floor(MAX_TEXT_LENGTH / (marks.length + 1))) : text;
}

/**
 * Makes a function that shows a text with the evidence's quotes marked. Those of a fault come first, and stand out.
 * Given the name of the source that the text is, it also marks the verdicts' `locations` in it.
 */
export function quoteMarker(verdicts: ReviewItem[]): (text: string, source?: string) => Html {
  const locations = verdicts.flatMap((item) => item.locations ?? []);
  const quotes = verdicts
    .flatMap(({ status, evidence = "" }) =>
      [...evidence.matchAll(QUOTED)].map((match) => ({
        words: (match[1] ?? match[2] ?? match[3] ?? "").trim(),
        tone: status === "pass" ? "good" : "warn",
      })),
    )
    .filter(({ words }) => words.length >= 3)
    .sort((a, b) => Number(a.tone === "good") - Number(b.tone === "good") || b.words.length - a.words.length)
    .slice(0, MAX_QUOTES)
    .map(({ words, tone }) => ({ spansIn: quoteSpans(words, FOLDING), tone }));
  return (text, source) => {
    const marks: Mark[] = [];
    const add = (mark: Mark): void => {
      const isFree = marks.length < MAX_MARKS && marks.every(({ from, to }) => to <= mark.from || mark.to <= from);
      if (isFree && mark.from < mark.to) marks.push(mark);
    };
    for (const { source: name, start, end, field } of locations) {
      if (name === source) add({ from: start, to: Math.min(end, text.length), tone: "good", title: field });
    }
    const head = unescaped(text.slice(0, MAX_TEXT_LENGTH));
    const [folded, unfold] = [fold(head, FOLDING), unfolder(head, FOLDING)];
    for (const { spansIn, tone } of quotes) {
      for (const [from, to] of spansIn(folded)) {
        if (marks.length === MAX_MARKS) break;
        add({ from: unfold(from), to: unfold(to), tone });
      }
    }
    let end = 0;
    const parts = marks
      .sort((a, b) => a.from - b.from)
      .map(({ from, to, tone, title }) => {
        const before = between(text.slice(end, from), marks, text.length);
        end = to;
        return html`${before}<mark class="${tone}"${title && html` title="${title}"`}>${text.slice(from, to)}</mark>`;
      });
    return html`<span class="prose" dir="auto">${parts}${between(text.slice(end), marks, text.length)}</span>`;
  };
}
