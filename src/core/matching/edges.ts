// Whether a match starts or ends inside a number or a word. The text is folded.
import { UNSPACED } from "./fold.js";

const REACH = 60;
/** Markup that a reader does not see, so that "4,**500**" is one number. */
const INLINE_MARKUP = /[*_`]|~~|\\(?=[^\w\s])|<\/?(?:b|i|u|em|strong)>|<!--.*?-->/gi;
const NO_BREAK_SPACE = /&(?:nbsp|thinsp|#160|#8239);/g;

type Edge = [before: string, after: string];

/** Digits of any script become ASCII ones. Only their number matters, and whether they are zeros. */
const withPlainDigits = (text: string): string =>
  text
    .replace(/[^\P{Nd}0-9]/gu, "1")
    .replaceAll("٫", ".")
    .replaceAll("٬", ",");

const asRead = (text: string): string => text.replace(INLINE_MARKUP, "").replace(NO_BREAK_SPACE, " ");

function edgeAt(text: string, offset: number, read: (text: string) => string): Edge {
  const sides = [text.slice(Math.max(0, offset - REACH), offset), text.slice(offset, offset + REACH)];
  return sides.map((side) => withPlainDigits(read(side))) as Edge;
}

const ONE_NUMBER = /^(?:(?:\d{1,3}(?:,\d\d)*(?:[,']\d{3})+|\d+)(?:\.\d+)?|(?:\d{1,3}(?:[.']\d{3})+|\d+)(?:,\d\d?)?)$/;
/** "40" and "40.00" are the same amount. */
const ZERO_DECIMALS = /^[.,]00?(?![.,]?\d)/;

/** The digits that run across an edge, with the separators between them. */
function digitsAcross([before, after]: Edge): string | undefined {
  const [head = ""] = /\d(?:[.,']?\d)*[.,']?$/.exec(before) ?? [];
  const [tail = ""] = /^[.,']?\d(?:[.,']?\d)*/.exec(after) ?? [];
  return head && tail && !/\D\D/.test(head + tail) && !ZERO_DECIMALS.test(after) ? head + tail : undefined;
}

const HAN_NUMERAL = "[〇零一二三四五六七八九十百千万萬亿億]";
/** What is before an edge, and what is after it, where the two can be one number. */
const JOINED: [RegExp, RegExp][] = [
  // 4 500, 10:30 and 1/2, but not the year of a date.
  [/(?<![\d.,])\d{1,3}$/, /^ \d{3}(?!\d)/],
  [/(?<![\d.,])\d{1,3} $/, /^\d{3}(?!\d)/],
  [/(?<!\d{3})\d$/, /^[:/⁄]\d/],
  [/\d[:/⁄]$/, /^(?!(?:19|20)\d\d(?!\d))\d/],
  // -5, -€5, €-5 and .5
  [/(?:^|[\s(:[=\p{Sc}])(?:-\p{Sc}?|\.)$/u, /^\d/],
  [/(?:^|[\s(:[=])-$/, /^\p{Sc}\d/u],
  // €40k, 40万 and 四十五
  [/\p{Sc} ?[\d.,]*\d$/u, /^(?:k|m|bn)\b/i],
  [new RegExp(`(?:\\d|${HAN_NUMERAL})$`), new RegExp(`^${HAN_NUMERAL}`)],
];
const NUMERAL = `(?:\\p{Nd}|${HAN_NUMERAL})`;
const STARTS_WITH_NUMBER = new RegExp(`^[^\\p{L}\\s]{0,3}${NUMERAL}`, "u");
const ENDS_WITH_NUMBER = new RegExp(`${NUMERAL}[^\\p{L}\\s]{0,3}$`, "u");

function numberEdges(text: string, start: number, end: number): number[] {
  const found = text.slice(start, end);
  return [...(STARTS_WITH_NUMBER.test(found) ? [start] : []), ...(ENDS_WITH_NUMBER.test(found) ? [end] : [])];
}

/** True of "€40" in "€400" or "€40.50". False of "40" in "7,40,3", which may well be a list. */
export function cutsNumber(text: string, start: number, end: number): boolean {
  return numberEdges(text, start, end).some((offset) => {
    const [before, after] = edgeAt(text, offset, String);
    return (/\d$/.test(before) && /^\d/.test(after)) || ONE_NUMBER.test(digitsAcross([before, after]) ?? "");
  });
}

/** Like `cutsNumber`, but also true where a reader could take it either way. Such a match only breaks bans. */
export function mayCutNumber(text: string, start: number, end: number): boolean {
  return numberEdges(text, start, end).some((offset) => {
    const edge = edgeAt(text, offset, asRead);
    return digitsAcross(edge) || JOINED.some(([before, after]) => before.test(edge[0]) && after.test(edge[1]));
  });
}

/** Where nothing parts one word from the next, any letter may begin one. */
const SPACED = `(?:(?!${UNSPACED.source})[\\p{L}\\p{N}]\\p{M}*)`;
const LETTER = `(?:(?!${UNSPACED.source})\\p{L}\\p{M}*)`;
const IN_WORD = [
  [`(?<!\\\\(?=[nrt]$))${SPACED}$`, `^${SPACED}`],
  ["[\\p{L}\\p{M}]$", "^\\p{M}"],
  // "non-refundable", "risk-free" and "can't" say the opposite of their parts.
  [`${LETTER}$`, `^-(?:\\n\\s*)?${LETTER}`],
  [`${LETTER}-(?:\\n\\s*)?$`, `^${LETTER}`],
  ["[nN]$", "^'[tT]\\b"],
].map((sides) => sides.map((source) => new RegExp(source, "u")) as [RegExp, RegExp]);

/** True of "enforceable" in "unenforceable". */
export function cutsWord(text: string, start: number, end: number): boolean {
  return [start, end].some((offset) => {
    const edge = edgeAt(text, offset, asRead);
    return IN_WORD.some(([before, after]) => before.test(edge[0]) && after.test(edge[1]));
  });
}

/** True of "INV-2024" in "INV-2024-001", of "smith@x.com" in "j.smith@x.com", and of the first groups of an IBAN. */
export function cutsId(text: string, start: number, end: number): boolean {
  const found = text.slice(start, end);
  const [before, after] = [text.slice(Math.max(0, start - REACH), start), text.slice(end, end + REACH)];
  if (/\d{4} \d{4}$/.test(found) && /^ \d{1,4}(?![\d.,:/-]*\d)/.test(after)) return true;
  if (/^\d{4} \d{2}/.test(found) && /\b(?:\d{4}|[a-zI]{2}\d\d) $/.test(before)) return true;
  if (/\s/.test(found)) return false;
  const joint = /@|\w\.[a-zI]{2}/.test(found) ? "[-_.@+]" : /\d/.test(found) ? "[-_/]" : "[_@]";
  return new RegExp(`\\w${joint}$`).test(before) || new RegExp(`^${joint}\\w`).test(after);
}
