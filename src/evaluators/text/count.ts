const WINDOW = 1024;
const LOOKAHEAD = 128;

export type Unit = "words" | "sentences" | "characters";

const GRANULARITY = { words: "word", sentences: "sentence", characters: "grapheme" } as const;

/** Node 20 copies the whole input for every segment, so a long text goes through in windows. */
function* segmentsOf(text: string, segmenter: Intl.Segmenter): Iterable<Intl.SegmentData> {
  let size = WINDOW;
  for (let start = 0; start < text.length; ) {
    const isLast = start + size >= text.length;
    let taken = 0;
    for (const data of segmenter.segment(text.slice(start, start + size))) {
      const end = data.index + data.segment.length;
      // A boundary near the edge could move once the text after it is seen.
      if (!isLast && end > size - LOOKAHEAD) break;
      yield data;
      taken = end;
      if (size > WINDOW) break;
    }
    size = taken === 0 ? size * 2 : WINDOW;
    start += taken;
  }
}

/** Unicode ends a sentence at every line end, after a list number and after a title such as "Dr.". */
function asProse(text: string): string {
  return text
    .replace(/^(#{1,6} .*)$/gm, "$1\n")
    .replace(/^[ \t]*(?:\d+[.)]|[-*+]) /gm, "\n")
    .replace(/(?<!\n)\n(?![ \t]*[\n#|])/g, " ")
    .replace(/\b(Mr|Mrs|Ms|Dr|Prof|vs|e\.g|i\.e)\./g, "$1");
}

export function countUnits(text: string, unit: Unit, locale: string): number {
  const segmenter = new Intl.Segmenter(locale, { granularity: GRANULARITY[unit] });
  let count = 0;
  for (const { segment, isWordLike } of segmentsOf(unit === "sentences" ? asProse(text) : text, segmenter)) {
    if (unit === "characters" || isWordLike || (unit === "sentences" && /[\p{L}\p{N}]/u.test(segment))) count++;
  }
  return count;
}
