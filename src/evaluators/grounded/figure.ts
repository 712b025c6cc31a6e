/** Values that a figure stands for only where a claim asks in that sense. */
export interface Senses {
  /** The year of a date. */
  year?: string[];
  /** The 0.19 of 19%. */
  share?: string[];
  /** The very spelling of a number with two readings. */
  spelled?: string[];
  /** The very spelling of an amount in brackets. */
  bracketed?: string[];
  /** The 2134 of 02134. */
  unpadded?: string[];
}

/** A number, a date or a time in a folded text. */
export interface Figure {
  kind: "number" | "date" | "time";
  start: number;
  end: number;
  /** Its value in a form that is the same for every spelling. There are two where it can be read in two ways. */
  readings: string[];
  /** What it also vouches for, as a date does for its month. */
  implies?: string[];
  senses?: Senses;
  /** "%", a unit of measure, or the currencies that its sign can stand for. */
  units?: string[];
  measures?: "money" | "quantity";
  /** Of a time: the month and day of the date that it follows, and its offset from UTC. */
  days?: string[];
  offsets?: string[];
}

/** The keys under which a source lists a figure, and a claim looks for one. */
export const keysOf = (readings: string[], senses: Senses = {}): string[] => [
  ...readings,
  ...Object.entries(senses).flatMap(([sense, values = []]) => values.map((value: string) => `${sense} ${value}`)),
];

/** The source of a pattern for what joins the ends of a range. */
export const TO = "(?: ?[-~〜] ?| (?:to|through|until|bis|au) )";

/** Stands in for text that has been read already. It keeps the offsets, and is neither a letter nor a space. */
const READ = "\0";

export function withoutFigures(text: string, figures: Figure[]): string {
  let left = "";
  for (const { start, end } of figures.toSorted((a, b) => a.start - b.start)) {
    left += text.slice(left.length, start);
    left += READ.repeat(text.slice(left.length, end).length);
  }
  return left + text.slice(left.length);
}

/**
 * Gives each match of a global pattern to `take`, and returns the text without those that it took. A match that is
 * not taken hides no other that overlaps it.
 */
export function withoutTaken(text: string, pattern: RegExp, take: (match: RegExpExecArray) => boolean): string {
  const pieces: string[] = [];
  let end = 0;
  for (let from = 0; ; ) {
    pattern.lastIndex = from;
    const match = pattern.exec(text);
    if (!match) return pieces.join("") + text.slice(end);
    from = match.index + ((match[0].codePointAt(0) ?? 0) > 0xffff ? 2 : 1);
    if (!take(match)) continue;
    pieces.push(text.slice(end, match.index), READ.repeat(match[0].length));
    from = end = match.index + match[0].length;
  }
}
