// The one matcher, for the phrases of `text`, a judge's quotes, the values of `grounded` and the marks on the review page.
import { cutsWord, mayCutNumber } from "./edges.js";
import { type Folding, fold, UNSPACED } from "./fold.js";

/** Emphasis that the parser leaves standing, as in code or in `**a **b`. */
const STRAY_EMPHASIS = "[*_`]{0,3}";
const LINE_WRAP = "[ \\t]{0,80}\\n[ \\t]{0,80}";
const EITHER_CASE: Record<string, string> = { i: "[iI]", ı: "[ıI]", I: "[iıI]" };
export const LETTER_OR_DIGIT = /[\p{L}\p{Nd}]/u;

export const escaped = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** Gives the source of a pattern for what may part two words, from the characters on either side. */
type Gap = (before: string, after: string) => string;

const anySpace: Gap = () => `${STRAY_EMPHASIS}\\s+${STRAY_EMPHASIS}`;

/** The source of a pattern that finds `words` in folded text, wherever a line may have been wrapped or hyphenated. */
export function sourceOf(words: string, folding: Folding, gap = anySpace): string {
  const parts = fold(words, folding).match(/\s+|\S/gu) ?? [];
  const sources = parts.map((part, index) => {
    const [before = "", after = ""] = [parts[index - 1], parts[index + 1]];
    if (/\s/.test(part)) return before && after ? gap(before, after) : "\\s";
    const isDash = /[-—]/.test(part);
    const own = isDash ? "[-—]" : (!folding.caseSensitive && EITHER_CASE[part]) || escaped(part);
    if (!LETTER_OR_DIGIT.test(after)) return own;
    if (isDash && LETTER_OR_DIGIT.test(before)) return `${own}{1,3}(?:${LINE_WRAP})?`;
    if (UNSPACED.test(part)) return `${own}${STRAY_EMPHASIS}(?:${LINE_WRAP})?`;
    return /\p{L}/u.test(part) ? `${own}(?:-${LINE_WRAP})?` : own;
  });
  return sources.join("");
}

export type Span = [start: number, end: number];
export type IsCut = (text: string, ...span: Span) => boolean;

/** The matches of a global pattern that cut nothing. One that does cut hides no other that overlaps it. */
export function* spansOf(pattern: RegExp, text: string, isCut: IsCut): Generator<Span, void> {
  for (let from = 0; ; ) {
    pattern.lastIndex = from;
    const match = pattern.exec(text);
    if (!match) return;
    const [start, end] = [match.index, pattern.lastIndex];
    const counts = !isCut(text, start, end);
    if (counts) yield [start, end];
    from = counts && end > start ? end : start + ((text.codePointAt(start) ?? 0) > 0xffff ? 2 : 1);
  }
}

/** A long quote is matched piece by piece, since one pattern for it would be too large to compile. */
const PIECE = /\s*\S(?:.{0,300}\S)?/gsu;

/** Makes a function that says where a quote stands in a folded text, as whole words and whole numbers. */
export function quoteSpans(quote: string, folding: Folding, gap = anySpace): (folded: string) => Generator<Span, void> {
  const pieces = fold(quote, folding).trim().match(PIECE) ?? [];
  const [first = /(?!)/g, ...rest] = pieces.map((piece, index) => {
    const lead = /^\s/.test(piece) ? gap(pieces[index - 1]?.at(-1) ?? "", piece.trim().charAt(0)) : "";
    return new RegExp(lead + sourceOf(piece.trim(), folding, gap), index === 0 ? "gu" : "yu");
  });
  return function* (folded) {
    let end = 0;
    const isCut: IsCut = (text, start, firstEnd) => {
      end = firstEnd;
      for (const piece of rest) {
        piece.lastIndex = end;
        if (!piece.test(text)) return true;
        end = piece.lastIndex;
      }
      return mayCutNumber(text, start, end) || cutsWord(text, start, end);
    };
    for (const [start] of spansOf(first, folded, isCut)) yield [start, end];
  };
}
