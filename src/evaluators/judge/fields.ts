// An earlier stage has shown that each value is in a source. What is left for a judge is whether it is the right one.
import { groupBy } from "../../core/lists.js";
import type { ReviewItem, SourceLocation, Submission } from "../../core/roles.js";
import { sourceText } from "../../core/sources.js";
import { shortLine } from "../../core/text.js";
import { paragraphs, plainFence } from "../../models/fence.js";
import { CHOICES, isClose, MIN_YES_PROBABILITY, probabilityOfYes, readAnswer } from "./answer.js";
import type { Judging } from "./options.js";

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

/** Resolves to nothing if the value may be the right one. */
async function faultIn({ settings, ask }: Judging, found: FoundField): Promise<{ isSure: boolean } | undefined> {
  const askAboutLines = (question: string) => {
    const changing = paragraphs(plainFence("source", found.lines), `${question} Answer Yes or No.`);
    return ask({ stable: settings.instructions ?? "", changing, choices: CHOICES });
  };
  const [name, value] = [JSON.stringify(found.field), JSON.stringify(found.value)];
  const reply = await askAboutLines(`Going by these lines, is ${value} the right value for ${name}?`);
  // A reply that is neither leaves the field to the question on the criterion.
  if (readAnswer(reply.text)?.isYes !== false) return undefined;
  const first = probabilityOfYes(reply);
  if (first === undefined) return { isSure: true };
  // A small model denies many a right value that has no label beside it, such as a shop's name. So it is asked again.
  const second = probabilityOfYes(await askAboutLines(`Is the ${name.slice(1, -1)} ${value}?`)) ?? first;
  const [yes, no] = [Math.sqrt(first * second), Math.sqrt((1 - first) * (1 - second))];
  const isSure = !(yes > no || isClose(yes / (yes + no)));
  return isSure || second < MIN_YES_PROBABILITY ? { isSure } : undefined;
}

/** Asks about each field with only the lines around its value. Resolves to a fail if any is not the right one. */
export async function faultInFields(judging: Judging): Promise<Omit<ReviewItem, "criterionId"> | undefined> {
  const wrong: (FoundField & { isSure: boolean })[] = [];
  for (const found of foundFields(judging.submission)) {
    const fault = await faultIn(judging, found);
    if (fault) wrong.push({ ...found, ...fault });
  }
  if (wrong.length === 0) return undefined;
  const lines = wrong.map(
    ({ field, value }) => `${field}: "${value}" is in the source, but the judge found that it is not the ${field}.`,
  );
  const fix = "Look in the source for the right value of each of these fields.";
  return {
    status: "fail",
    evidence: lines.join("\n"),
    fix,
    ...(!wrong.some(({ isSure }) => isSure) && { unsure: true }),
  };
}
