import { preview } from "../json-value.js";
import { type Folding, fold } from "./fold.js";

const CONTEXT = 25;
const PIECE = /[\s\S]{1,200}\S{0,200}/gu;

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
  #pieces: { start: number; written: string; foldedStart: number }[] | undefined;

  constructor(written: string, folding?: Folding) {
    this.#written = written;
    this.#folding = folding;
    this.text = folding ? fold(written, folding) : written;
  }

  placeOf(start: number, end: number): Place {
    const [from, to] = [this.#writtenOffset(start), this.#writtenOffset(end)];
    return {
      found: preview(this.#written.slice(from, to).replace(/\s+/g, " ")),
      line: lineAt(this.text, start),
      around: excerpt(this.#written, from, to),
    };
  }

  /** Folding changes lengths, so the text is folded again in pieces, to find the one that holds the offset. */
  #writtenOffset(offset: number): number {
    const folding = this.#folding;
    if (!folding || !/[^\0-\x7f]/.test(this.#written)) return offset;
    let foldedEnd = 0;
    this.#pieces ??= Array.from(this.#written.matchAll(PIECE), ({ 0: written, index: start }) => {
      const foldedStart = foldedEnd;
      foldedEnd += fold(written, folding).length;
      return { start, written, foldedStart };
    });
    const piece = this.#pieces.findLast(({ foldedStart }) => foldedStart <= offset);
    if (!piece) return 0;
    const characters = [...piece.written];
    const headOf = (count: number): string => characters.slice(0, count).join("");
    let [low, high] = [0, characters.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (piece.foldedStart + fold(headOf(middle), folding).length < offset) low = middle + 1;
      else high = middle;
    }
    return piece.start + headOf(low).length;
  }
}
