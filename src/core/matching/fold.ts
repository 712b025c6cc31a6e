import { lastIndexUpTo } from "../lists.js";

const NOT_ASCII = /[^\0-\x7f]/;
const INVISIBLE = /\p{Default_Ignorable_Code_Point}/gu;
/** Normalising takes quadratic time in a run of accents. Unicode's own stream-safe limit is 30. */
const PILED_ACCENTS = /([\p{M}\p{Grapheme_Extend}]{30})[\p{M}\p{Grapheme_Extend}]+/gu;
const SIGN_AFTER_LETTER = /(?<=\p{L})(?=[\p{No}\p{So}])/gu;
const RAISED_AFTER_DIGIT = /(?<=\d)(?=[⁰¹²³⁴-⁹])/g;
const UNSPACED_SCRIPTS = ["Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar"];
/** A letter of a script that is written without spaces, where only a dictionary can tell one word from the next. */
export const UNSPACED = new RegExp(`[ー${UNSPACED_SCRIPTS.map((script) => `\\p{sc=${script}}`).join("")}]`, "u");

export interface Folding {
  caseSensitive: boolean;
  wholeWords: boolean;
}

/** The same text with one kind of line end, and one form for each accented letter. */
export function canonical(text: string): string {
  const lines = text.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n");
  return NOT_ASCII.test(lines) ? lines.replace(PILED_ACCENTS, "$1").normalize("NFC") : lines;
}

/** What a pattern is matched against: the Markdown, less the hints on where a line may break. */
export const withoutBreakHints = (text: string): string => text.replace(/[\u00ad\u200b\u2060\ufeff]/g, "");

export const withoutInvisibles = (text: string): string => text.replace(INVISIBLE, "");

/**
 * Full case folding, so "ß" is "ss". A capital I stays, since it is the capital of "i" in most languages and of "ı"
 * in Turkish, where the two small letters make different words.
 */
function foldCase(text: string): string {
  return text
    .replace(/[^Iı]+/g, (run) => run.toLowerCase().toUpperCase().toLowerCase())
    .replaceAll("ς", "σ")
    .replaceAll("i\u0307", "i");
}

/** One spelling for all the ways to typeset the same words. Line ends stay, so a match can be traced to its line. */
export function fold(text: string, { caseSensitive, wholeWords }: Folding): string {
  if (!NOT_ASCII.test(text)) return caseSensitive ? text : text.replace(/[A-HJ-Z]+/g, (run) => run.toLowerCase());
  // Otherwise "10²" would become the number 102.
  const visible = withoutInvisibles(text).replace(PILED_ACCENTS, "$1").replace(RAISED_AFTER_DIGIT, "^");
  // Otherwise "Acme™" and "Acme¹" would become the words "AcmeTM" and "Acme1".
  const plain = (wholeWords ? visible.replace(SIGN_AFTER_LETTER, " ") : visible)
    .normalize("NFKC")
    // A long dash parts words, and a hyphen joins them.
    .replace(/\p{Dash}/gu, (dash) => (/[—―]/.test(dash) ? "—" : "-"))
    .replace(/[‘’‚‛ʼ′]/g, "'")
    .replace(/[“”„‟«»]/g, '"');
  return caseSensitive ? plain : foldCase(plain);
}

const JSON_STRING = /"[^"\\\n]*(?:\\.[^"\\\n]*)*"?/g;
const JSON_ESCAPE = /\\(?:u[\da-fA-F]{4}|["\\/nrt])/g;

/**
 * The text with the JSON strings in it as they read, as where a row's cell holds a list of messages. Each escape is
 * padded with a character that folding drops, so the offsets stay the same.
 */
export function unescaped(text: string): string {
  if (!text.includes("\\")) return text;
  const read = (written: string): string => {
    const character: string = JSON.parse(`"${written}"`);
    // The two halves of a surrogate pair must stay together.
    return /[\ud800-\udbff]/.test(character)
      ? character.padStart(written.length, "\u200b")
      : character.padEnd(written.length, "\u200b");
  };
  return text.replace(JSON_STRING, (string) => string.replace(JSON_ESCAPE, read));
}

const PIECE = /[\s\S]{1,200}\S{0,200}/gu;

/** Makes a function that leads from an offset in the folded text back to one in the text as it was written. */
export function unfolder(text: string, folding: Folding): (offset: number) => number {
  if (!NOT_ASCII.test(text)) return (offset) => offset;
  // Folding changes lengths, so the text is folded again in pieces, to find the one that holds the offset.
  let foldedEnd = 0;
  const pieces = Array.from(text.matchAll(PIECE), ({ 0: written, index: start }) => {
    const foldedStart = foldedEnd;
    foldedEnd += fold(written, folding).length;
    return { start, written, foldedStart };
  });
  const starts = pieces.map(({ foldedStart }) => foldedStart);
  return (offset) => {
    const piece = pieces[lastIndexUpTo(starts, offset)];
    if (!piece) return 0;
    if (!NOT_ASCII.test(piece.written)) return piece.start + offset - piece.foldedStart;
    const characters = [...piece.written];
    const headOf = (count: number): string => characters.slice(0, count).join("");
    let [low, high] = [0, characters.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (piece.foldedStart + fold(headOf(middle), folding).length < offset) low = middle + 1;
      else high = middle;
    }
    return piece.start + headOf(low).length;
  };
}
