// An earlier stage has shown that each value is in a source. What is left for a judge is whether it is the right one.
import { groupBy } from "../../core/lists.js";
import type { ReviewItem, SourceLocation, Submission } from "../../core/roles.js";
import { sourceText } from "../../core/sources.js";
import { shortLine } from "../../core/text.js";
import { paragraphs, plainFence } from "../../models/fence.js";
import { CHOICES, isClose, probabilityOfYes, readAnswer } from "./answer.js";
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

/** Mostly letters, as the name of a shop is, and a date with its month in words is not. */
const isName = (value: string): boolean => value.replace(/\P{L}/gu, "").length > 2 * value.replace(/\D/g, "").length;

/** Resolves to nothing if the value may be the right one. `sources` are all of them, as the judge is shown them. */
async function faultIn(
  { settings, ask }: Judging,
  found: FoundField,
  sources: string,
): Promise<{ isSure: boolean } | undefined> {
  const question = `${JSON.stringify(found.value)} the right value for ${JSON.stringify(found.field)}? Answer Yes or No.`;
  const changing = paragraphs(plainFence("source", found.lines), `Going by these lines, is ${question}`);
  const reply = await ask({ stable: settings.instructions ?? "", changing, choices: CHOICES });
  const near = probabilityOfYes(reply);
  // A reply that is neither yes nor no leaves the field to the question on the criterion.
  if (near === undefined) return readAnswer(reply.text)?.isYes === false ? { isSure: true } : undefined;
  // The lines show a figure's label, but not a better figure further on. The sources will be read for the criteria anyway.
  const whole = probabilityOfYes(await ask({ stable: sources, changing: `Is ${question}`, choices: CHOICES })) ?? near;
  // A name seldom has a label, and by its lines alone a small model denies a right one in four.
  if (isName(found.value)) return whole < 0.5 && !isClose(whole) ? { isSure: true } : undefined;
  const [yes, no] = [Math.sqrt(near * whole), Math.sqrt((1 - near) * (1 - whole))];
  const isSure = !(yes > no || isClose(yes / (yes + no)));
  // Answers that cancel out leave the field to the question on the criterion.
  return isSure || Math.max(near, whole) < 0.5 ? { isSure } : undefined;
}

/** Asks about each field, first with only the lines around its value. Resolves to a fail if any is not the right one. */
export async function faultInFields(
  judging: Judging,
  sources: string,
): Promise<Omit<ReviewItem, "criterionId"> | undefined> {
  const wrong: (FoundField & { isSure: boolean })[] = [];
  for (const found of foundFields(judging.submission)) {
    const fault = await faultIn(judging, found, sources);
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
