import { preview } from "../json-value.js";

const MAX_PLACES_SHOWN = 5;
const CONTEXT = 25;
const EMPHASIS = "[*_`]{0,3}";
/** Scripts that are written without spaces, and so wrap between any two letters. */
const UNSPACED = /[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{scx=Thai}](?=.)/gu;

export type Phrase = string | RegExp;

/** What a draft is left with. Each is bounded, so that a search takes linear time. */
export const PLACEHOLDERS: RegExp[] = [
  /\b(?:TODO|TBD|FIXME|XXX|PLACEHOLDER)\b/,
  /\blorem\s{1,9}ipsum\b/i,
  /\{\{[^{}\n]{1,80}\}\}/,
  /\[(?:insert|your|add|enter|fill in|placeholder)\b[^[\]\n]{0,80}\](?![([:])/i,
  /\[(?:\p{L}{1,20}(?:'s)?[ _]){0,2}(?:name|date|company|address|email|phone|title|amount|here)\](?![([:])/iu,
  /<(?:insert|your|placeholder)(?![a-z])[^<>\n]{0,80}>/i,
];

/** The text as a reader sees it: one form for each letter and line end, and no invisible characters. */
export function asRead(text: string): string {
  return text
    .normalize("NFC")
    .replace(/\r\n?/g, "\n")
    .replace(/[\u00ad\u200b\u2060\ufeff]/g, "");
}

/** A string matches across line wraps and Markdown emphasis, and whichever way its quotes and hyphens are typeset. */
export function toPattern(phrase: Phrase, caseSensitive: boolean): RegExp {
  if (phrase instanceof RegExp) return new RegExp(phrase.source, `${phrase.flags.replace(/[gy]/g, "")}g`);
  const source = asRead(phrase)
    .replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")
    .replace(/[-‐‑]/g, "[-‐‑]")
    .replace(/['‘’]/g, "['‘’]")
    .replace(/["“”]/g, '["“”]')
    .replace(/\s+/g, (_space, offset) => (offset === 0 ? "\\s" : `${EMPHASIS}\\s+${EMPHASIS}`))
    .replace(UNSPACED, `$&${EMPHASIS}\\n?`);
  return new RegExp(source, caseSensitive ? "gu" : "giu");
}

export function showPhrase(phrase: Phrase): string {
  return phrase instanceof RegExp ? `a match for ${phrase}` : JSON.stringify(phrase);
}

/** The first few matches, each with its line and the words around it. */
export function placesOf(text: string, pattern: RegExp): string[] {
  const places: string[] = [];
  for (const { 0: found, index } of text.matchAll(pattern)) {
    if (places.length === MAX_PLACES_SHOWN) return [...places, `${preview(found)} further on too`];
    const line = text.slice(0, index).split("\n").length;
    const end = index + found.length;
    // Without the word that each cut falls in.
    const before =
      index > CONTEXT
        ? text.slice(index - CONTEXT, index).replace(/^\S*\s|^[\udc00-\udfff]/, "")
        : text.slice(0, index);
    const after =
      text.length > end + CONTEXT
        ? text.slice(end, end + CONTEXT).replace(/\s\S*$|[\ud800-\udbff]$/, "")
        : text.slice(end);
    const around = `${before}${found}${after}`.replace(/\s+/g, " ");
    places.push(`${preview(found)} on line ${line}, in ${preview(around.trim())}`);
  }
  return places;
}
