// An earlier stage has shown that each value is in a source. What is left for a judge is whether it is the right one.
import { groupBy } from "../../core/lists.js";
import type { ReviewItem, SourceLocation, Submission } from "../../core/roles.js";
import { type Schema, withParts } from "../../core/schema-parts.js";
import { sourceText } from "../../core/sources.js";
import { shortLine } from "../../core/text.js";
import { startOfCutReply } from "../../models/ask.js";
import { paragraphs, plainFence } from "../../models/fence.js";
import { claimsIn } from "../grounded/claims.js";
import { conventionsOf } from "../grounded/locale.js";
import { Source } from "../grounded/source.js";
import { CERTAIN, CHOICES, isClose, MIN_YES_PROBABILITY, probabilityOfYes, readAnswer } from "./answer.js";
import type { Judging } from "./options.js";

/** Each costs a call or a passage of the prompt. The criteria are still judged on the whole output. */
const MAX_FIELDS = 20;
const LINES_AROUND = 2;
const REACH = 400;
const READINGS = [
  (name: string) => `What is the ${name}? Answer with the value alone.`,
  (name: string) => `Which line gives the ${name}? Copy that line, and write nothing else.`,
];
const READING_TOKENS = 48;

/** A field of the output, with its value as the source spells it and the lines around each place where it stands. */
export interface FoundField {
  field: string;
  value: string;
  lines: string;
}

/** What the schema tells the writer of each field. By its name alone, "date" could be any date. */
export function meaningOfFields(root: Schema): string | undefined {
  // A schema can hold itself.
  const seen = new Set<Schema>();
  const linesFor = (schema: unknown, path: string): string[] =>
    withParts(root, [schema])
      .filter((part) => !seen.has(part) && seen.add(part))
      .flatMap(({ description, items, properties }) => [
        ...(path && typeof description === "string" ? [`- ${path}: ${description}`] : []),
        ...linesFor(items, path),
        ...Object.entries(properties ?? {}).flatMap(([name, child]) =>
          linesFor(child, path ? `${path}.${name}` : name),
        ),
      ]);
  const lines = linesFor(root, "");
  return lines.length > 0 ? ["What the fields of the output mean:", ...lines].join("\n") : undefined;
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

/** A name may be given with or without its legal form, so most of its words will do. */
function isGivenIn(reading: string, value: string): boolean {
  const conventions = conventionsOf(undefined);
  const source = new Source("reading", reading, conventions);
  const has = (part: string) => claimsIn({ part }, conventions).every((claim) => source.find(claim).length > 0);
  const words = value.split(" ");
  return has(value) || (isName(value) && words.filter(has).length > words.length / 2);
}

/** Resolves to nothing if the value may be the right one. `sources` are all of them, as the judge is shown them. */
async function faultIn(
  { settings, ask }: Judging,
  { field, value, lines }: FoundField,
  sources: string,
): Promise<{ isSure: boolean } | undefined> {
  const name = JSON.stringify(field);
  const question = `Going by these lines, is ${JSON.stringify(value)} the right value for ${name}? Answer Yes or No.`;
  const changing = paragraphs(plainFence("source", lines), question);
  const reply = await ask({ stable: settings.instructions ?? "", changing, choices: CHOICES });
  const yes = probabilityOfYes(reply);
  // A reply that is neither yes nor no leaves the field to the question on the criterion.
  if (yes === undefined) return readAnswer(reply.text)?.isYes === false ? { isSure: true } : undefined;
  // The lines do not show a better figure further on. A name has no such rival, and a list's row cannot be asked for.
  if (yes >= (isName(value) || field.includes("[") ? MIN_YES_PROBABILITY : CERTAIN)) return undefined;

  // Shown a value, a small model denies a right one in four, and accepts the wrong one that it wrote itself.
  // So it reads the field without seeing the value, and code compares the two.
  let hasRival = false;
  for (const request of READINGS) {
    const reading = await ask({ stable: sources, changing: request(name), usefulTokens: READING_TOKENS }).then(
      ({ text }) => text,
      startOfCutReply,
    );
    if (isGivenIn(reading, value)) return undefined;
    hasRival ||= /\d/.test(reading);
  }
  return hasRival || yes < MIN_YES_PROBABILITY ? { isSure: yes < 0.5 && !isClose(yes) } : undefined;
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
