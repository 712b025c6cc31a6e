import { quoteSpans } from "../../core/matching/find.js";
import { type Folding, fold, unfolder } from "../../core/matching/fold.js";
import type { ReviewItem } from "../../core/roles.js";
import { clip } from "../../core/text.js";
import { type Html, html } from "../report/html.js";

const MAX_QUOTES = 200;
const MAX_TEXT_LENGTH = 200_000;
const MAX_MARKS = 1000;
const FOLDING: Folding = { caseSensitive: false, wholeWords: true };
/** A judge's own line, whose quote may hold quotation marks, or else any words between such marks. */
const QUOTED = /^Quote from .{1,200}?: "(.{3,2000})"$|"([^"]{3,2000})"|“([^”]{3,2000})”/gm;

/** Makes a function that shows a text with the evidence's quotes marked. Those of a fault come first, and stand out. */
export function quoteMarker(verdicts: ReviewItem[]): (text: string) => Html {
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
  return (whole) => {
    const text = clip(whole, MAX_TEXT_LENGTH);
    const [folded, unfold] = [fold(text, FOLDING), unfolder(text, FOLDING)];
    const marks: { from: number; to: number; tone: string }[] = [];
    for (const { spansIn, tone } of quotes) {
      for (const [from, to] of spansIn(folded)) {
        if (marks.length === MAX_MARKS) break;
        if (marks.every((mark) => mark.to <= from || to <= mark.from)) marks.push({ from, to, tone });
      }
    }
    let end = 0;
    const parts = marks
      .sort((a, b) => a.from - b.from)
      .map(({ from, to, tone }) => {
        const start = unfold(from);
        const before = text.slice(end, start);
        end = unfold(to);
        return html`${before}<mark class="${tone}">${text.slice(start, end)}</mark>`;
      });
    return html`<span class="prose" dir="auto">${parts}${text.slice(end)}</span>`;
  };
}
