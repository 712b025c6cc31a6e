import { UNSPACED } from "../../core/matching/fold.js";

const WINDOW = 1024;
const LOOKAHEAD = 128;
/** No character below U+0300 joins another of them, so only the two ends of such a run need the segmenter. */
const INSIDE_PLAIN_RUN = /(?<=[\0-\u02ff])[\0-\u02ff]+(?=[\0-\u02ff])/g;

const segmenters = new Map<string, Intl.Segmenter>();

function segmenterFor(granularity: "word" | "grapheme", locale: string): Intl.Segmenter {
  const key = `${granularity} ${locale}`;
  const segmenter = segmenters.get(key) ?? new Intl.Segmenter(locale, { granularity });
  segmenters.set(key, segmenter);
  return segmenter;
}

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

export function countCharacters(text: string, locale: string): number {
  const rest = text.replace(INSIDE_PLAIN_RUN, "");
  let count = text.length - rest.length;
  for (const _segment of segmentsOf(rest, segmenterFor("grapheme", locale))) count++;
  return count;
}

const UNSPACED_RUN = new RegExp(`${UNSPACED.source}+`, "gu");
/** A hyphen or a short dash joins words, and a long dash or an ellipsis parts them. */
const WORD_GAP = /[\s—―…、。，；：！？]+|--+|\.{3,}/;
const REACH = 40;

/** Counts as a word processor does: what stands between spaces is one word, if it has a letter or a digit. */
export function countWords(text: string, locale: string): number {
  const unspaced: string[] = [];
  const spaced = text.replace(UNSPACED_RUN, (run) => {
    unspaced.push(run);
    return " ";
  });
  let count = spaced.split(WORD_GAP).filter((word) => /[\p{L}\p{N}]/u.test(word)).length;
  if (unspaced.length === 0) return count;
  for (const { isWordLike } of segmentsOf(unspaced.join(" "), segmenterFor("word", locale))) if (isWordLike) count++;
  return count;
}

/** Like `\b`, in any script: false in the middle of a word. */
export function isWordBoundary(text: string, offset: number): boolean {
  const [before = ""] = /[\p{L}\p{N}\p{M}_]$/u.exec(text.slice(Math.max(0, offset - 2), offset)) ?? [];
  const [after = ""] = /^[\p{L}\p{N}\p{M}_]/u.exec(text.slice(offset, offset + 2)) ?? [];
  if (!before || !after) return true;
  if (!UNSPACED.test(before + after)) return false;
  const start = Math.max(0, offset - REACH);
  const words = segmenterFor("word", "en").segment(text.slice(start, offset + REACH));
  return words.containing(offset - start)?.index === offset - start;
}
