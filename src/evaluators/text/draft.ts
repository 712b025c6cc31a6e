import { stripVTControlCharacters } from "node:util";
import { canonical, type Folding, fold, unfolder, withoutBreakHints } from "../../core/matching/fold.js";
import { preview } from "../../core/text.js";
import type { Announce } from "../../system/process/time-limit.js";
import { type Rendered, render, withoutComments } from "./render.js";

const CONTEXT = 25;

/** Where a match is, in the words of the text. */
export interface Place {
  found: string;
  line: number;
  /** The match and the words around it, quoted. */
  around: string;
}

/** Quotes a span and its surroundings for a message, on one line and with no word cut in two. */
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

/** `uncommented` is the raw text less its HTML comments. */
export type Version = "raw" | "uncommented" | "rendered";

/** The text that is being checked. Each version of it is made once, when a rule first needs it. */
export class Draft {
  readonly raw: string;
  readonly announce: Announce;
  readonly #searchables = new Map<string, Searchable>();
  #rendered: Rendered | undefined;

  constructor(output: string, announce: Announce) {
    this.raw = canonical(output);
    this.announce = announce;
  }

  render(): Rendered {
    if (!this.#rendered) this.announce(() => "reading the Markdown", this.raw.length ** 2 / 10);
    this.#rendered ??= render(stripVTControlCharacters(withoutBreakHints(this.raw)));
    return this.#rendered;
  }

  /** False where rendering could neither join nor change any words. */
  get hasMarkup(): boolean {
    return /[*_`[<>&\\~]/.test(this.raw);
  }

  /** With no `folding`, the version is searched exactly as it is. */
  searchable(version: Version, folding?: Folding): Searchable {
    const same = version === "uncommented" && !this.raw.includes("<!--") ? "raw" : version;
    return this.#remembered(`${same} ${folding?.caseSensitive} ${folding?.wholeWords}`, () => {
      if (same === "rendered") return new Searchable(this.render().text, folding);
      return new Searchable(same === "raw" ? this.raw : withoutComments(this.raw), folding);
    });
  }

  /** What a RegExp is matched against. */
  markdown(version: "raw" | "uncommented"): Searchable {
    const written = (): string => (version === "raw" ? this.raw : withoutComments(this.raw));
    return this.#remembered(`markdown ${version}`, () => new Searchable(withoutBreakHints(written())));
  }

  #remembered(key: string, make: () => Searchable): Searchable {
    const searchable = this.#searchables.get(key) ?? make();
    this.#searchables.set(key, searchable);
    return searchable;
  }
}
