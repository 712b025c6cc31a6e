// Finds the parts of the sources that bear on a statement, by the words that they share with it.
import { groupBy } from "../../core/lists.js";
import { fold, UNSPACED } from "../../core/matching/fold.js";
import { VALUE_FOLDING } from "../../core/matching/values.js";
import type { Source } from "../grounded/source.js";

/** Up to about 600 characters, ending with a sentence or a line if one ends in time, or else with a word. */
const PASSAGE = /[\s\S]{1,400}[\s\S]{0,200}?(?:[.!?](?=\s)|[\n。！？]|$)|[\s\S]{1,600}\S{0,30}/gu;
const TERM = new RegExp(`${UNSPACED.source}|(?:(?!${UNSPACED.source})[\\p{L}\\p{M}\\p{N}])+`, "gu");
/** Words that begin alike count as one, which covers most endings in most languages. */
const STEM_LENGTH = 5;

interface Passage {
  source: Source;
  start: number;
  end: number;
}

const termsOf = (text: string): string[] =>
  (fold(text, VALUE_FOLDING).replaceAll("I", "i").match(TERM) ?? []).map((term) =>
    /\d/.test(term) ? term : term.slice(0, STEM_LENGTH),
  );

/** The sources, indexed once, so that a statement costs only as much as the passages that share a word with it. */
export class Passages {
  readonly #sources: readonly Source[];
  readonly #all: Passage[] = [];
  readonly #byTerm = new Map<string, number[]>();
  readonly length: number;

  constructor(sources: readonly Source[]) {
    this.#sources = sources;
    this.length = sources.reduce((sum, { text }) => sum + text.length, 0);
    for (const source of sources) {
      for (const { 0: text, index: start } of source.text.matchAll(PASSAGE)) {
        for (const term of new Set(termsOf(text))) {
          const holders = this.#byTerm.get(term) ?? [];
          holders.push(this.#all.length);
          this.#byTerm.set(term, holders);
        }
        this.#all.push({ source, start, end: start + text.length });
      }
    }
  }

  /** The share of a statement's words that the sources have. */
  overlapWith(statement: string): number {
    const terms = termsOf(statement);
    return terms.filter((term) => this.#byTerm.has(term)).length / Math.max(1, terms.length);
  }

  /** The sources whole if they fit in `room` characters, and otherwise the passages that share most rare words. */
  bearingOn(statement: string, room: number): { name: string; text: string }[] {
    if (this.length <= room) return [...this.#sources];
    const scores = new Map<number, number>([[0, 0]]);
    for (const term of new Set(termsOf(statement))) {
      const holders = this.#byTerm.get(term) ?? [];
      const rarity = Math.log(1 + this.#all.length / holders.length);
      for (const index of holders) scores.set(index, (scores.get(index) ?? 0) + rarity);
    }
    const ranked = [...scores].sort(([a, one], [b, other]) => other - one || a - b).map(([index]) => index);
    // A sentence often leans on the one before it, or is taken back by the one after.
    const [best = 0] = ranked;
    const chosen = new Set<number>();
    let left = room;
    for (const index of new Set([best, ...ranked.slice(1, 2), best + 1, best - 1, ...ranked])) {
      const passage = this.#all[index];
      if (!passage) continue;
      left -= passage.end - passage.start;
      if (left < 0 && chosen.size > 0) break;
      chosen.add(index);
    }
    const inOrder = [...chosen].sort((a, b) => a - b).map((index) => this.#all[index] as Passage);
    return [...groupBy(inOrder, ({ source }) => source)].map(([{ name, text }, own]) => ({
      name,
      text: own
        .map(({ start, end }, at) => (start === (own[at - 1]?.end ?? 0) ? "" : "\n…\n") + text.slice(start, end))
        .join("")
        .trim(),
    }));
  }
}
