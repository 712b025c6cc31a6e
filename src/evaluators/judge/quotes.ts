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

/** "total: 10" is not a quote from "total: 100", nor "5 days" from "2.5 days". */
function containsWhole(text: string, quote: string): boolean {
  const startsInNumber = /^\d/.test(quote);
  const endsInNumber = /\d$/.test(quote);
  for (let start = text.indexOf(quote); start >= 0; start = text.indexOf(quote, start + 1)) {
    const end = start + quote.length;
    const cutBefore = startsInNumber && /\d\.?$/.test(text.slice(Math.max(0, start - 2), start));
    const cutAfter = endsInNumber && /^\.?\d/.test(text.slice(end, end + 2));
    if (!cutBefore && !cutAfter) return true;
  }
  return false;
}

/** Makes a function that says where a quote stands, or undefined if it stands nowhere. */
export function quoteFinder(quotables: readonly Quotable[]): (quote: string, forPass: boolean) => string | undefined {
  const places = quotables.map(({ place, text, failed }) => {
    const unescaped = unescapedJson(text);
    const plain = normalize(text);
    return { place, failed, plain, json: unescaped === undefined ? [] : [plain, normalize(unescaped)].map(compact) };
  });
  return (quote, forPass) => {
    const exact = normalize(quote);
    const spellings = [exact, exact.replace(/^"(.*\S.*)"$/, "$1")];
    return places
      .filter(({ failed }) => !(failed && forPass))
      .find(({ plain, json }) =>
        spellings.some(
          (spelling) => containsWhole(plain, spelling) || json.some((form) => containsWhole(form, compact(spelling))),
        ),
      )?.place;
  };
}
