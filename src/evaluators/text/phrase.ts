import { stepsOf } from "../time-limit.js";
import type { Draft, Version } from "./draft.js";
import { canonical, type Folding, fold } from "./fold.js";
import { ITEM_MARK } from "./render.js";
import type { Place, Searchable } from "./searchable.js";
import { isWordBoundary, UNSPACED } from "./words.js";

/** Emphasis that the parser leaves standing, as in code or in `**a **b`. */
const STRAY_EMPHASIS = "[*_`]{0,3}";
const LINE_WRAP = "[ \\t]{0,80}\\n[ \\t]{0,80}";
const EITHER_CASE: Record<string, string> = { i: "[iI]", ı: "[ıI]", I: "[iıI]" };
const LETTER_OR_DIGIT = /[\p{L}\p{Nd}]/u;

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

const escaped = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** Matches a folded phrase wherever a line may have been wrapped or hyphenated in it. */
function sourceOf(folded: string, { caseSensitive }: Folding): string {
  const parts = folded.match(/\s+|\S/gu) ?? [];
  const sources = parts.map((part, index) => {
    const [before = "", after = ""] = [parts[index - 1], parts[index + 1]];
    if (/\s/.test(part)) return before && after ? `${STRAY_EMPHASIS}\\s+${STRAY_EMPHASIS}` : "\\s";
    const own = (!caseSensitive && EITHER_CASE[part]) || escaped(part);
    if (!LETTER_OR_DIGIT.test(after)) return own;
    if (part === "-" && LETTER_OR_DIGIT.test(before)) return `-{1,3}(?:${LINE_WRAP})?`;
    if (UNSPACED.test(part)) return `${own}${STRAY_EMPHASIS}(?:${LINE_WRAP})?`;
    return /\p{L}/u.test(part) ? `${own}(?:-${LINE_WRAP})?` : own;
  });
  return sources.join("");
}

/** A phrase of the rules. Words are found as a reader would find them, and a RegExp in the Markdown as it is. */
export class Phrase {
  /** For messages. */
  readonly name: string;
  readonly #source: string;
  readonly #flags: string;
  readonly #anywhere: RegExp;
  readonly #wholeWords: boolean;
  /** Only for a RegExp. */
  readonly #maxSteps: ((length: number) => number) | undefined;
  readonly #folding: Folding | undefined;
  readonly #isComment: boolean = false;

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
        ? sourceOf(fold(words, this.#folding), this.#folding)
        : escaped(words).replace(/(?<=.)\ufe0f/gu, "\ufe0f?");
      this.#flags = "u";
      this.#isComment = /<!--|-->/.test(words);
    }
    this.#anywhere = new RegExp(this.#source, `${this.#flags}g`);
  }

  /** For a ban: in the raw text, or else in what a reader sees. */
  anywhereIn(draft: Draft): Matches {
    return this.#firstOf(draft, ["raw", "rendered"], MAX_PLACES + 1);
  }

  isShownIn(draft: Draft): boolean {
    return this.#firstOf(draft, ["uncommented", "rendered"], 1).count > 0;
  }

  /** What a reader sees comes first, so that a link's address is no further use. */
  usesIn(draft: Draft): Matches {
    return this.#firstOf(draft, ["rendered", "uncommented"], Infinity);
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
        if (match && this.#standsAlone(text, match)) return true;
      }
    }
    return false;
  }

  *#versionsOf(draft: Draft, versions: Version[], alwaysRender = false): Iterable<Searchable> {
    if (this.#maxSteps) {
      draft.announce(() => `matching the pattern /${this.#source}/${this.#flags}`, this.#maxSteps(draft.raw.length));
      yield draft.markdown;
      return;
    }
    for (const version of versions) {
      if (version === "rendered" && !draft.hasMarkup && !alwaysRender) continue;
      yield draft.searchable(version === "uncommented" && this.#isComment ? "raw" : version, this.#folding);
    }
  }

  #standsAlone(text: string, { 0: found, index }: RegExpExecArray): boolean {
    return !this.#wholeWords || (isWordBoundary(text, index) && isWordBoundary(text, index + found.length));
  }

  /** The matches in the first version that has any, counted no further than `most`. */
  #firstOf(draft: Draft, versions: Version[], most: number): Matches {
    const pattern = this.#anywhere;
    for (const searchable of this.#versionsOf(draft, versions)) {
      const { text } = searchable;
      const first: RegExpExecArray[] = [];
      let count = 0;
      pattern.lastIndex = 0;
      for (let match = pattern.exec(text); match; match = count < most ? pattern.exec(text) : null) {
        const counts = this.#standsAlone(text, match);
        if (counts && ++count <= MAX_PLACES) first.push(match);
        if (counts && match[0] !== "") continue;
        pattern.lastIndex = match.index + ((text.codePointAt(match.index) ?? 0) > 0xffff ? 2 : 1);
      }
      const places = () => first.map(({ 0: found, index }) => searchable.placeOf(index, index + found.length));
      if (count > 0) return { count, places };
    }
    return NO_MATCHES;
  }
}
