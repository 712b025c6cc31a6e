/** Text that a judge may quote. */
export interface Quotable {
  /** As a review names it, such as `source "transcript"`. */
  place: string;
  text: string;
  /** The message of a failed tool call can repeat the judge's own arguments, so it cannot support a pass. */
  failed?: boolean;
}

/** Forgives only what copying changes: line wrapping, indentation, curled quotes and how accents are encoded. */
function normalize(text: string): string {
  return text.normalize("NFC").replace(/[‘’]/g, "'").replace(/[“”]/g, '"').replace(/\s+/g, " ").trim();
}

/** Drops the spaces that JSON may or may not have. */
function compact(text: string): string {
  return text.replace(/ ?([{}[\]:,]) ?/g, "$1");
}

/** JSON with its strings as they read, or undefined for other text. */
function unescapedJson(text: string): string | undefined {
  try {
    JSON.parse(text);
    return text.replace(/\\(?:u[\da-f]{4}|.)/gi, (escaped) => JSON.parse(`"${escaped}"`));
  } catch {
    return undefined;
  }
}

/** Text as it reads once Markdown is rendered. A mark between two digits is arithmetic, and stays. */
function withoutMarkdown(text: string): string {
  return text
    .replace(/^[ \t]*(?:(?:>|#{1,6} |[-*+] |\d{1,3}[.)] )[ \t]*){1,8}/gm, "")
    .replace(/!?\[([^[\]]*)\]\([^()]*\)/g, "$1")
    .replace(/\\([^\w\s])/g, "$1")
    .replace(/(?<=\d)[*_]{1,2}(?=\d)|(?<=[\p{L}\d])_(?=[\p{L}\d])|(?<= )\*(?= )|([*_`]|~~)/gu, (mark, dropped) =>
      dropped ? "" : mark,
    );
}

const MARKS = /[*_`]/g;
const LOOK_AROUND = 12;

/** "10" is not a quote from "100", nor "500" from "4,500" or "4 500", nor "5" from "2.5" or "-5". */
function cutsNumber(before: string, quote: string, after: string): boolean {
  if (/^[.,]\d/.test(quote) && /\d$/.test(before)) return true;
  const cutsStart =
    /\d[.,':/]?$|(^|[\s(:[])[-−.]$/.test(before) || (/^\d{3}\b/.test(quote) && /\b\d{1,3} $/.test(before));
  const cutsEnd = /^[.,':/]?\d/.test(after) || (/\b\d{1,3}$/.test(quote) && /^ \d{3}\b/.test(after));
  return (/^\d/.test(quote) && cutsStart) || (/\d$/.test(quote) && cutsEnd);
}

/** Words in scripts with no letter case, such as Chinese, have no space between them to go by. */
function cutsWord(before: string, quote: string, after: string): boolean {
  return (
    /\p{Cased}{2}/u.test(before.slice(-1) + quote.charAt(0)) ||
    /\p{Cased}'?\p{Cased}/u.test(quote.slice(-1) + after.slice(0, after.startsWith("'") ? 2 : 1))
  );
}

/** `isExact`: the quote is as the judge wrote it. One that we changed must be whole words: "It can." is not in "It cannot". */
function containsWhole(text: string, quote: string, isExact: boolean): boolean {
  for (let start = quote ? text.indexOf(quote) : -1; start >= 0; start = text.indexOf(quote, start + 1)) {
    const end = start + quote.length;
    const before = text.slice(Math.max(0, start - LOOK_AROUND), start).replace(MARKS, "");
    const after = text.slice(end, end + LOOK_AROUND).replace(MARKS, "");
    const isNumberCut =
      cutsNumber(before, quote.replace(MARKS, ""), after) || (/\d[.,]$/.test(quote) && /^\d/.test(after));
    if (!isNumberCut && (isExact || !cutsWord(before, quote, after))) return true;
  }
  return false;
}

/** The ways in which a true quote may differ from its source: Markdown marks, its first letter's case, and its end. */
function looseSpellings(quote: string): string[] {
  const words = normalize(withoutMarkdown(quote)).replace(/^"(.*\S.*)"$/, "$1");
  const end = /[.,;:!?…。！？ ]{1,8}$/.exec(words)?.index;
  const core = words.slice(0, end);
  return [
    core.replace(/\p{L}/u, (first) => first.toLowerCase()),
    core.replace(/\p{L}/u, (first) => first.toUpperCase()),
  ];
}

/** Makes a function that says where a quote comes from, or undefined if it is not found. */
export function quoteFinder(quotables: readonly Quotable[]): (quote: string, forPass: boolean) => string | undefined {
  const places = quotables.map(({ place, text, failed }) => {
    const unescaped = unescapedJson(text);
    const plain = normalize(text);
    const json = unescaped === undefined ? [] : [plain, normalize(unescaped)].map(compact);
    return { place, failed, plain, json, rendered: normalize(withoutMarkdown(unescaped ?? text)) };
  });
  return (quote, forPass) => {
    const exact = [normalize(quote), normalize(quote).replace(/^"(.*\S.*)"$/, "$1")];
    const loose = looseSpellings(quote);
    return places
      .filter(({ failed }) => !(failed && forPass))
      .find(
        ({ plain, json, rendered }) =>
          exact.some(
            (one) => containsWhole(plain, one, true) || json.some((form) => containsWhole(form, compact(one), true)),
          ) || loose.some((one) => containsWhole(rendered, one, false)),
      )?.place;
  };
}
