// An earlier stage has shown that each value is in a source. What is left for a judge is whether it is the right one.
import { groupBy } from "../../core/lists.js";
import type { SourceLocation, Submission } from "../../core/roles.js";
import { sourceText } from "../../core/sources.js";
import { shortLine } from "../../core/text.js";

/** Each costs a call or a passage of the prompt. The criteria are still judged on the whole output. */
const MAX_FIELDS = 20;
const LINES_AROUND = 2;
const REACH = 400;

/** A field of the output, with its value as the source spells it and the lines around each place where it stands. */
export interface FoundField {
  field: string;
  value: string;
  lines: string;
}

function linesAround(text: string, { start, end }: SourceLocation): [from: number, to: number] {
  const before = text
    .slice(Math.max(0, start - REACH), start)
    .split("\n")
    .slice(-1 - LINES_AROUND);
  const after = text.slice(end, end + REACH).split("\n", 1 + LINES_AROUND);
  return [start - before.join("\n").length, end + after.join("\n").length];
}

/** Passages that overlap are shown as one. */
function passages(text: string, places: SourceLocation[]): string[] {
  const spans: [number, number][] = [];
  for (const [from, to] of places.map((place) => linesAround(text, place)).sort(([a], [b]) => a - b)) {
    const last = spans.at(-1);
    if (last && from <= last[1] + 1) last[1] = Math.max(last[1], to);
    else spans.push([from, to]);
  }
  return spans.map((span) => text.slice(...span));
}

/** The fields at the top of the output come first, since a list's rows can be many. */
export function foundFields({ locations = [], sources = {} }: Submission<unknown>): FoundField[] {
  const located = locations.filter(({ field, source }) => field !== undefined && Object.hasOwn(sources, source));
  const texts = new Map(
    [...new Set(located.map(({ source }) => source))].map((name) => [name, sourceText(sources[name])]),
  );
  const byField = [...groupBy(located, ({ field }) => field as string)];
  byField.sort(([a], [b]) => Number(a.includes("[")) - Number(b.includes("[")));
  return byField.slice(0, MAX_FIELDS).map(([field, places]) => {
    const { source, start, end } = places[0] as SourceLocation;
    const all = [...groupBy(places, (place) => place.source)].flatMap(([name, own]) =>
      passages(texts.get(name) ?? "", own),
    );
    const value = shortLine(texts.get(source)?.slice(start, end) ?? "");
    return { field: shortLine(field, 100), value, lines: all.join("\n…\n") };
  });
}
