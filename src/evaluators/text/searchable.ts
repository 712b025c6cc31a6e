import { type Folding, fold, unfolder } from "../../matching/fold.js";
import { preview } from "../json-value.js";

const CONTEXT = 25;

/** Where a match is, in the words of the text. */
export interface Place {
  found: string;
  line: number;
  /** The match and the words around it, quoted. */
  around: string;
}

/** The same text for a message: on one line, and without the word that a cut falls in. */
export function excerpt(text: string, start: number, end: number): string {
  const [from, to] = [Math.max(0, start - CONTEXT), end + CONTEXT];
  const before = text.slice(from, start).replace(from > 0 ? /^\S*\s|^[\udc00-\udfff]/ : /^/, "");
  const after = text.slice(end, to).replace(to < text.length ? /\s\S*$|[\ud800-\udbff]$/ : /$/, "");
  return preview(`${before}${text.slice(start, end)}${after}`.replace(/\s+/g, " ").trim());
}

export function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let end = text.indexOf("\n"); end !== -1 && end < offset; end = text.indexOf("\n", end + 1)) line++;
  return line;
}

/** One version of a text, made ready to search. It leads from a match back to the words as they were written. */
export class Searchable {
  readonly text: string;
  readonly #written: string;
  readonly #folding: Folding | undefined;
  #unfold: ((offset: number) => number) | undefined;

  constructor(written: string, folding?: Folding) {
    this.#written = written;
    this.#folding = folding;
    this.text = folding ? fold(written, folding) : written;
  }

  placeOf(start: number, end: number): Place {
    this.#unfold ??= this.#folding ? unfolder(this.#written, this.#folding) : (offset) => offset;
    const [from, to] = [this.#unfold(start), this.#unfold(end)];
    return {
      found: preview(this.#written.slice(from, to).replace(/\s+/g, " ")),
      line: lineAt(this.text, start),
      around: excerpt(this.#written, from, to),
    };
  }
}
