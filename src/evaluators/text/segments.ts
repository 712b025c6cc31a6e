const WINDOW = 1024;
const LOOKAHEAD = 128;
/** No character below U+0300 joins another of them, so only the two ends of such a run need the segmenter. */
const INSIDE_PLAIN_RUN = /(?<=[\0-\u02ff])[\0-\u02ff]+(?=[\0-\u02ff])/g;

const segmenters = new Map<string, Intl.Segmenter>();

export function segmenterFor(granularity: "word" | "grapheme", locale: string): Intl.Segmenter {
  const key = `${granularity} ${locale}`;
  const segmenter = segmenters.get(key) ?? new Intl.Segmenter(locale, { granularity });
  segmenters.set(key, segmenter);
  return segmenter;
}

/** Node 20 copies the whole input for every segment, so a long text goes through in windows. */
export function* segmentsOf(text: string, segmenter: Intl.Segmenter): Iterable<Intl.SegmentData> {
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
