// Finds a name, an id or a quotation that was copied from a document. All text here is folded.
import { lastIndexUpTo } from "../lists.js";
import { cutsId, cutsWord, mayCutNumber } from "./edges.js";
import { escaped, quoteSpans, type Span, spansOf } from "./find.js";
import { type Folding, UNSPACED } from "./fold.js";

export const VALUE_FOLDING: Folding = { caseSensitive: false, wholeWords: true };

const PUNCTUATION = `[.,;:!?()[\\]'"|*_/•·。、]`;
/** A hyphen before a digit may be a minus, so it is never passed over. */
const BETWEEN_WORDS = `(?:\\s|${PUNCTUATION}|[-—](?!\\d))+`;
const BETWEEN_DIGITS = `${PUNCTUATION}{0,3}\\s(?:${BETWEEN_WORDS})?`;
const AROUND_VALUE = /^(?:[\s,;:#(["']|\.(?!\d)){1,20}|[\s.,;:!?)\]"'。、]{1,20}$/g;
const IN_VALUE = new RegExp(BETWEEN_WORDS, "gu");

const LETTER = `(?:(?!${UNSPACED.source})[\\p{L}\\p{M}])`;
const WORD = new RegExp(`\\p{N}+|${UNSPACED.source}|${LETTER}+`, "gu");
const WRAPPED_WORD = new RegExp(`(?<!${LETTER})${LETTER}+-[ \\t]{0,80}\\n[ \\t]{0,80}${LETTER}+`, "gu");
/** Folding leaves a capital I as it is, and the index need only rule places out. */
const keyOf = (word: string): string => word.replace(/[Iı]/g, "i");

/** How far a match may reach beyond three times its own length, as in padded columns. */
const SLACK = 400;
/** An id that is long enough to be printed in groups, as an IBAN or a phone number is. */
const LONG_ID = /^(?=(?:\D*\d){6})[+a-zI\d]{8,40}$/;

/** Between the words of a name, punctuation does not count: "Acme Ltd" is "ACME, LTD." Within one word it does. */
function wordsOf(value: string): string {
  const core = value.replace(AROUND_VALUE, "") || value.trim();
  if (!/\s/.test(core)) return core;
  const spaced = core.replace(IN_VALUE, (gap, at: number) => {
    const isInNumber = !/\s/.test(gap) && /\d/.test(core[at + gap.length] ?? "") && /\d/.test(core[at - 1] ?? "0");
    return isInNumber ? gap : " ";
  });
  return spaced.trim() || core;
}

/** A text that many values are looked for in. Each search costs about as much as the value's rarest word is common. */
export class ValueIndex {
  readonly #text: string;
  readonly #places = new Map<string, number[]>();

  constructor(folded: string) {
    this.#text = folded;
    for (const pattern of [WORD, WRAPPED_WORD]) {
      for (const { 0: word, index } of folded.matchAll(pattern)) {
        const key = keyOf(pattern === WORD ? word : word.replace(/-\s+/, ""));
        const places = this.#places.get(key);
        if (places) places.push(index);
        else this.#places.set(key, [index]);
      }
    }
    for (const places of this.#places.values()) places.sort((a, b) => a - b);
  }

  /** The first few places where the value stands whole. */
  find(value: string, limit: number): Span[] {
    const words = wordsOf(value);
    const found = new Map<number, Span>();
    for (const span of this.#asWritten(words)) if (found.set(span[0], span).size === limit) break;
    if (found.size > 0) return [...found.values()];
    const [regrouped] = this.#regrouped(words.replaceAll(" ", ""));
    return regrouped ? [regrouped] : [];
  }

  *#asWritten(words: string): Generator<Span, void> {
    const text = this.#text;
    const candidates = (words.match(WORD) ?? []).map((word) => this.#places.get(keyOf(word)) ?? []);
    const [rarest] = candidates.sort((one, other) => one.length - other.length);
    if (rarest?.length === 0) return;
    const gap = (before: string, after: string) => (/^\d\d$/.test(before + after) ? BETWEEN_DIGITS : BETWEEN_WORDS);
    const spansIn = quoteSpans(words, VALUE_FOLDING, gap);
    const reach = rarest ? 3 * words.length + SLACK : text.length;
    let searchedTo = -1;
    for (const place of rarest ?? [0]) {
      if (place <= searchedTo) continue;
      const from = Math.max(0, place - reach);
      if (!candidates.every((places) => (places[lastIndexUpTo(places, place + reach)] ?? -1) >= from)) continue;
      searchedTo = place + reach;
      for (const [start, end] of spansIn(text.slice(from, searchedTo + reach))) {
        // The edges of the slice are not those of the text.
        if (!this.#isCut(text, from + start, from + end)) yield [from + start, from + end];
      }
    }
  }

  #regrouped(id: string): Iterable<Span> {
    if (!LONG_ID.test(id)) return [];
    const characters = [...id].map((character) => (/i/i.test(character) ? "[iI]" : escaped(character)));
    // Two amounts side by side, or a quantity and a price, are no id.
    const isCut = (text: string, ...span: Span) =>
      this.#isCut(text, ...span) || /^[1-9]\d*[ -]\d+$/.test(text.slice(...span));
    return spansOf(new RegExp(characters.join(/^\d+$/.test(id) ? "[ -]?" : " ?"), "g"), this.#text, isCut);
  }

  #isCut(text: string, start: number, end: number): boolean {
    return mayCutNumber(text, start, end) || cutsWord(text, start, end) || cutsId(text, start, end);
  }
}
