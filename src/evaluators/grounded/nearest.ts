import type { Span } from "../../core/matching/find.js";
import { fold } from "../../core/matching/fold.js";
import { VALUE_FOLDING } from "../../core/matching/values.js";
import type { Claim } from "./claims.js";
import type { Place, Source } from "./source.js";

const MAX_OFFERED = 3;
/** Text that shares less than this with the value would only mislead. */
const MIN_LIKENESS = 0.3;

interface Candidate {
  span: Span;
  key: string;
  distance: number;
}

const SIZES = {
  number: Number,
  date: (iso: string) => Date.parse(iso.replace(/^-/, "2000")),
  time: (time: string) => Date.parse(`2000-01-01T${time}Z`),
};

const digitsOf = (number: string): string => number.replace(/\D/g, "").replace(/^0+|0+$/g, "");

function* figuresLike(
  { kind, readings: [wanted = ""] }: NonNullable<Claim["figure"]>,
  source: Source,
): Generator<Candidate> {
  const [size, digits] = [SIZES[kind](wanted), digitsOf(wanted)];
  for (const { start, end, readings } of source.figures.filter((figure) => figure.kind === kind)) {
    // The same digits with another sign or decimal point are the likeliest slip.
    const distances = readings.map((one) =>
      kind === "number" && digitsOf(one) === digits ? 0 : Math.abs(SIZES[kind](one) - size),
    );
    yield { span: [start, end], key: readings.join(), distance: Math.min(...distances) };
  }
}

function pairsIn(text: string): Set<string> {
  const pairs = new Set<string>();
  for (let at = 1; at < text.length; at++) pairs.add(text.slice(at - 1, at + 1));
  return pairs;
}

/** Words for an id, and otherwise stretches of a line, by how many pairs of letters they share with the value. */
function* textsLike(written: string, source: Source): Generator<Candidate> {
  const value = fold(written, VALUE_FOLDING).trim();
  const wanted = pairsIn(value);
  const length = Math.min(200, 2 * value.length + 20);
  const stretch = /^\S*[\d@]\S*$/.test(value)
    ? /[^\s:#()]{1,200}/g
    : new RegExp(`\\S[^\\t\\n]{0,${length}}\\S{0,20}`, "g");
  for (const { 0: text, index } of source.folded.matchAll(stretch)) {
    const pairs = pairsIn(text);
    const likeness = (2 * [...pairs].filter((pair) => wanted.has(pair)).length) / (pairs.size + wanted.size);
    if (likeness >= MIN_LIKENESS) yield { span: [index, index + text.length], key: text, distance: 1 - likeness };
  }
}

/** The values of the same kind that are most like one that was not found. */
export function nearestTo({ written, figure }: Claim, sources: readonly Source[]): Place[] {
  let best: (Candidate & { source: Source })[] = [];
  for (const source of sources) {
    for (const candidate of figure ? figuresLike(figure, source) : textsLike(written, source)) {
      const isNearer = candidate.distance < (best[MAX_OFFERED - 1]?.distance ?? Infinity);
      if (!isNearer || best.some(({ key }) => key === candidate.key)) continue;
      best = [...best, { ...candidate, source }].sort((a, b) => a.distance - b.distance).slice(0, MAX_OFFERED);
    }
  }
  return best.map(({ source, span }) => source.placeOf(span)).filter(({ start, end }) => start < end);
}
