import { cutsNumber, mayCutNumber } from "../../core/matching/edges.js";
import { escaped, type IsCut, LETTER_OR_DIGIT, type Span, sourceOf, spansOf } from "../../core/matching/find.js";
import { canonical, type Folding } from "../../core/matching/fold.js";
import { stepsOf } from "../../system/process/time-limit.js";
import type { Draft, Place, Searchable, Version } from "./draft.js";
import { ITEM_MARK } from "./render.js";
import { isWordBoundary } from "./words.js";

/** Words or a pattern to look for, with a name for messages or its own kind of matching. */
export interface PhraseOptions {
  phrase: string | RegExp;
  /** What a failure calls it, such as "a price in euros". Default: the phrase itself. */
  description?: string;
  /** Default: that of the rules. */
  wholeWords?: boolean;
}

export type PhraseInput = string | RegExp | PhraseOptions;

/** The matches in one version of a text. `places` has the first few. */
export interface Matches {
  count: number;
  places: () => Place[];
}

const MAX_PLACES = 5;
const NO_MATCHES: Matches = { count: 0, places: () => [] };

/** A phrase of the rules. Words are found as a reader would find them, and a RegExp in the Markdown as it is. */
export class Phrase {
  /** How a message names the phrase. */
  readonly name: string;
  readonly #source: string;
  readonly #flags: string;
  readonly #anywhere: RegExp;
  readonly #wholeWords: boolean;
  /** This is set only if the phrase is a RegExp. */
  readonly #maxSteps: ((length: number) => number) | undefined;
  readonly #folding: Folding | undefined;
  readonly #isComment: boolean;

  constructor(input: PhraseInput, rules: Folding) {
    const given: PhraseOptions = typeof input === "string" || input instanceof RegExp ? { phrase: input } : input;
    const { phrase, description, wholeWords = rules.wholeWords } = given;
    this.#wholeWords = wholeWords;
    if (phrase instanceof RegExp) {
      this.name = description ? `${description} (${phrase})` : `wording that fits the regular expression ${phrase}`;
      this.#source = phrase.source;
      this.#flags = phrase.flags.replace(/[gy]/g, "");
      this.#maxSteps = stepsOf(phrase);
    } else {
      const words = canonical(phrase) || phrase;
      this.name = description ? `${description} (${JSON.stringify(phrase)})` : JSON.stringify(phrase);
      // Whoever bans "—" or "™" means that sign, and not the "-" or "tm" that it folds to.
      const isSign = /[^\0-\x7f]/.test(words) && !LETTER_OR_DIGIT.test(words.replace(/\p{DI}/gu, ""));
      this.#folding = isSign ? undefined : { caseSensitive: rules.caseSensitive, wholeWords };
      this.#source = this.#folding
        ? sourceOf(words, this.#folding)
        : escaped(words).replace(/(?<=.)\ufe0f/gu, "\ufe0f?");
      this.#flags = "u";
    }
    this.#isComment = /<!--|-->/.test(String(phrase));
    this.#anywhere = new RegExp(this.#source, `${this.#flags}g`);
  }

  /** Finds a banned phrase in the raw text, or else in what a reader sees. */
  anywhereIn(draft: Draft, isNumberCut: IsCut = cutsNumber): Matches {
    return this.#firstOf(draft, ["raw", "rendered"], MAX_PLACES + 1, isNumberCut);
  }

  isShownIn(draft: Draft): boolean {
    return this.#firstOf(draft, ["uncommented", "rendered"], 1, mayCutNumber).count > 0;
  }

  /** What a reader sees comes first, so that a link's address is no further use. A doubtful use counts against a limit. */
  usesIn(draft: Draft, bound: "min" | "max"): Matches {
    return this.#firstOf(draft, ["rendered", "uncommented"], Infinity, bound === "max" ? cutsNumber : mayCutNumber);
  }

  isAtEdgeOf(draft: Draft, edge: "start" | "end"): boolean {
    for (const searchable of this.#versionsOf(draft, ["uncommented", "rendered"], true)) {
      const whole = searchable.text.trim();
      const pattern =
        edge === "start"
          ? new RegExp(this.#source, `${this.#flags}y`)
          : new RegExp(`(?:${this.#source})(?![\\s\\S])`, this.#flags);
      const texts = whole.startsWith(ITEM_MARK) ? [whole, whole.slice(ITEM_MARK.length)] : [whole];
      for (const text of texts) {
        const match = pattern.exec(text);
        if (match && !this.#isCut(mayCutNumber)(text, match.index, match.index + match[0].length)) return true;
      }
    }
    return false;
  }

  *#versionsOf(draft: Draft, versions: Version[], alwaysRender = false): Iterable<Searchable> {
    if (this.#maxSteps) {
      draft.announce(() => `matching the pattern /${this.#source}/${this.#flags}`, this.#maxSteps(draft.raw.length));
      yield draft.markdown(this.#isComment || versions.includes("raw") ? "raw" : "uncommented");
      return;
    }
    for (const version of versions) {
      if (version === "rendered" && !draft.hasMarkup && !alwaysRender) continue;
      yield draft.searchable(version === "uncommented" && this.#isComment ? "raw" : version, this.#folding);
    }
  }

  /** A RegExp says for itself where a number ends. */
  #isCut(isNumberCut: IsCut): IsCut {
    return (text, start, end) =>
      (!this.#maxSteps && isNumberCut(text, start, end)) ||
      (this.#wholeWords && !(isWordBoundary(text, start) && isWordBoundary(text, end)));
  }

  /** The matches in the first version that has any, counted no further than `most`. */
  #firstOf(draft: Draft, versions: Version[], most: number, isNumberCut: IsCut): Matches {
    for (const searchable of this.#versionsOf(draft, versions)) {
      const first: Span[] = [];
      let count = 0;
      for (const span of spansOf(this.#anywhere, searchable.text, this.#isCut(isNumberCut))) {
        if (++count <= MAX_PLACES) first.push(span);
        if (count === most) break;
      }
      if (count > 0) return { count, places: () => first.map((span) => searchable.placeOf(...span)) };
    }
    return NO_MATCHES;
  }
}

/** The placeholders that an unfinished draft holds. Each pattern is bounded, so that a search takes linear time. */
export const PLACEHOLDERS: RegExp[] = [
  /\b(?:TODO|TBD|FIXME|XXX|PLACEHOLDER)\b/,
  /\blorem\s{1,9}ipsum\b/i,
  /\{\{[^{}\n]{1,80}\}\}/,
  /\[(?:insert|your|add|enter|fill in|placeholder)\b[^[\]\n]{0,80}\](?![([:])/i,
  /\[(?:\p{L}{1,20}(?:'s)?[ _]){0,2}(?:name|date|company|address|email|phone|title|amount|here)\](?![([:])/iu,
  /<(?:insert|your|placeholder)(?![a-z])[^<>\n]{0,80}>/i,
];
