import { stripVTControlCharacters } from "node:util";
import { canonical, type Folding, withoutBreakHints } from "../../matching/fold.js";
import type { Announce } from "../time-limit.js";
import { type Rendered, render, withoutComments } from "./render.js";
import { Searchable } from "./searchable.js";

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
