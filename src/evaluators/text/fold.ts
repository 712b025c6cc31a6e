const NOT_ASCII = /[^\0-\x7f]/;
const INVISIBLE = /\p{Default_Ignorable_Code_Point}/gu;
/** Normalising takes quadratic time in a run of accents. Unicode's own stream-safe limit is 30. */
const PILED_ACCENTS = /([\p{M}\p{Grapheme_Extend}]{30})[\p{M}\p{Grapheme_Extend}]+/gu;
const SIGN_AFTER_LETTER = /(?<=\p{L})(?=[\p{No}\p{So}])/gu;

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
  const visible = withoutInvisibles(text).replace(PILED_ACCENTS, "$1");
  // Otherwise "Acme™" and "Acme¹" would become the words "AcmeTM" and "Acme1".
  const plain = (wholeWords ? visible.replace(SIGN_AFTER_LETTER, " ") : visible)
    .normalize("NFKC")
    .replace(/\p{Dash}/gu, "-")
    .replace(/[‘’‚‛ʼ′]/g, "'")
    .replace(/[“”„‟«»]/g, '"');
  return caseSensitive ? plain : foldCase(plain);
}
