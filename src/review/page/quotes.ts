import type { ReviewItem } from "../../core/roles.js";
import { clip } from "../../core/text.js";
import { type Html, html } from "../../observe/report/html.js";

const MAX_QUOTES = 200;
const MAX_TEXT_LENGTH = 200_000;
/** A judge's own line, whose quote may hold quotation marks, or else any words between such marks. */
const QUOTED = /^Quote from .{1,200}?: "(.{3,2000})"$|"([^"]{3,2000})"|“([^”]{3,2000})”/gm;

/** Matches a quote however it is wrapped, and whether or not its marks are curled. */
function patternOf(quote: string): string {
  return quote
    .replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")
    .replace(/\s+/g, "\\s+")
    .replace(/['‘’]/g, "['‘’]")
    .replace(/["“”]/g, '["“”]');
}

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
    .slice(0, MAX_QUOTES);
  const anyQuote = new RegExp(quotes.map(({ words }) => `(${patternOf(words)})`).join("|") || "(?!)", "gi");
  return (whole) => {
    const text = clip(whole, MAX_TEXT_LENGTH);
    let end = 0;
    const parts = [...text.matchAll(anyQuote)].map((match) => {
      const before = text.slice(end, match.index);
      end = match.index + match[0].length;
      return html`${before}<mark class="${quotes[match.slice(1).findIndex(Boolean)]?.tone}">${match[0]}</mark>`;
    });
    return html`<span class="prose" dir="auto">${parts}${text.slice(end)}</span>`;
  };
}
