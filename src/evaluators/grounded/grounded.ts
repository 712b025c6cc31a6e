import * as z from "zod";
import { fingerprintOf, hashOfCode } from "../../core/fingerprint.js";
import { copyData } from "../../core/json.js";
import type { Evaluator, ReviewItem, SourceLocation } from "../../core/roles.js";
import { choicesIn, type Path, partsAt, type Schema } from "../../core/schema-parts.js";
import { type Sources, sourceText } from "../../core/sources.js";
import { plural, shortLine } from "../../core/text.js";
import { parseOptions, someText } from "../../core/validate.js";
import { type Claim, claimsIn, exceptions } from "./claims.js";
import { currenciesOf } from "./currencies.js";
import { nearestTo } from "./nearest.js";
import { type Read, sourceOptionsShape, sourceReader } from "./read-sources.js";
import type { Place, Source } from "./source.js";

/** The options of `grounded`. */
export interface GroundedOptions {
  /** By name: text, JSON values, what `readDocument` gives, or the bytes that it takes. Default: the sprint's. */
  sources?: Sources;
  /** Such as "de" or "en-GB". It gives 04/03/18 and 1.234 one reading. Default: none, and either reading counts. */
  locale?: string;
  /** The fields that are not copied from a source, each by its name or by a path such as "items.note". Default: none. */
  except?: readonly string[];
}

/** Each failure costs a pass over the sources, and the next attempt can use only so many. */
const MAX_FAILURES = 20;
const MAX_LINES = 100;
const MAX_LOCATIONS = 500;

const optionsSchema = z.strictObject({
  ...sourceOptionsShape,
  except: z.array(someText, { error: "use a list of field names" }).default([]),
});

interface Found {
  claim: Claim;
  places: Place[];
}

const quoted = (text: string): string => `"${shortLine(text, 200)}"`;
const textAt = ({ source, start, end }: Place): string => quoted(source.text.slice(start, end));
const whereIs = ({ source, start }: Place): string => `${shortLine(source.name, 80)}, ${source.describe(start)}`;
const nameOf = ({ field, written }: Claim): string =>
  `${field === undefined ? "" : `${shortLine(field, 200)}: `}${quoted(written)}`;

function foundLine({ claim, places }: Found): string {
  const [first] = places as [Place];
  const [readings] = [claim.figure?.readings, first.readings].filter((some) => some && some.length > 1);
  const spelling = textAt(first) === quoted(claim.written) ? "" : `, as ${textAt(first)}`;
  const doubt = readings
    ? ` That is ambiguous: it can be ${readings.join(" or ")}, and both count. A locale settles it.`
    : "";
  return `${nameOf(claim)} is in ${whereIs(first)}${spelling}.${doubt}`;
}

function missingLine(claim: Claim, sources: readonly Source[]): string {
  if (claim.isNoDate) return `${nameOf(claim)} is not a date.`;
  const nearest = nearestTo(claim, sources).map((place) => `${textAt(place)} (${whereIs(place)})`);
  return `${nameOf(claim)} is not in the sources.${nearest.length > 0 ? ` The nearest there: ${nearest.join(", ")}.` : ""}`;
}

/** Every value's first place comes before any value's second, in case there are too many to keep. */
function locationsOf(found: Found[]): SourceLocation[] {
  const ranked = found
    .slice(0, MAX_LOCATIONS)
    .flatMap(({ claim: { field }, places }) =>
      places.map(({ source, start, end }, rank) => ({ rank, location: { source: source.name, start, end, field } })),
    );
  return ranked
    .sort((a, b) => a.rank - b.rank)
    .slice(0, MAX_LOCATIONS)
    .map(({ location }) => location);
}

export function verdictOn(claims: Claim[], { sources, unread }: Read): Omit<ReviewItem, "criterionId"> {
  const known = new Map<string, Place[]>();
  const [found, missing]: [Found[], Claim[]] = [[], []];
  for (const claim of claims) {
    const { field, figure, ...rest } = claim;
    const key = JSON.stringify([rest, { ...figure, start: 0, end: 0 }]);
    if (field === undefined && known.has(key)) continue;
    const places = claim.isNoDate ? [] : (known.get(key) ?? sources.flatMap((source) => source.find(claim)));
    known.set(key, places);
    if (places.length > 0) found.push({ claim, places });
    else if (missing.push(claim) === MAX_FAILURES) break;
  }
  const locations = locationsOf(found);
  if (missing.length === 0) {
    const more = found.length > MAX_LINES ? [`And ${plural(found.length - MAX_LINES, "more value")}.`] : [];
    const lines = [...found.slice(0, MAX_LINES).map(foundLine), ...more];
    return { status: "pass", evidence: lines.join("\n") || "The output has no value to look for.", locations };
  }
  const lines = missing.map((claim) => missingLine(claim, sources));
  if (unread.length > 0) {
    return { status: "error", evidence: [...unread, ...lines].join("\n"), retry: { retryable: false }, locations };
  }
  return {
    status: "fail",
    evidence: [...lines, ...(missing.length === MAX_FAILURES ? ["The search stopped there."] : [])].join("\n"),
    fix: "Copy each of these values from the sources, or leave it out. Do not work out or guess any.",
    score: found.length / (found.length + missing.length),
    locations,
  };
}

/** A word that the schema lists is chosen, and not copied. A currency is still checked where a source names one. */
function isChoice(schema: Schema, path: Path, value: unknown, { sources }: Read): boolean {
  if (typeof value !== "string" || /\d/.test(value)) return false;
  if (!partsAt(schema, path).some((part) => choicesIn(part).includes(value))) return false;
  // The list of codes is made anew at each call, so it is asked only about what could be one.
  const isCode = value.length === 3 && Intl.supportedValuesOf("currency").includes(value);
  const isCurrency = isCode || currenciesOf(value.toLowerCase());
  return !isCurrency || !sources.some(({ namesCurrency }) => namesCurrency);
}

/**
 * An evaluator that needs no model. In structured output every value must be in a source, and in prose every number,
 * amount, date, id and quotation. It compares values rather than spellings, and never finds one inside a longer one.
 * It shows that a value is there, and not that it is the right one, so follow it with a judge.
 */
export function grounded<Output = unknown>(options: GroundedOptions = {}): Evaluator<Output> {
  const { sources: given, locale, except } = parseOptions("grounded", optionsSchema, options);
  const own = given && copyData(given);
  const fingerprint = fingerprintOf({ evaluator: "grounded", sources: own, locale, except });
  const readSources = sourceReader("grounded", own, locale);
  const isExcepted = exceptions(except);
  return {
    fingerprint,
    version: () => hashOfCode(fingerprint),
    evaluate: async ({ output, outputSchema = {}, criteria, sources: shared = {} }) => {
      const read = await readSources(shared);
      const isLeftOut = (path: Path, value: unknown) => isExcepted(path) || isChoice(outputSchema, path, value, read);
      const { locations = [], ...verdict } = verdictOn(claimsIn(output, read.conventions, isLeftOut), read);
      // A location is an offset into the text of one of the sprint's sources.
      const sharedTexts = read.sources.filter(
        ({ name, text }) =>
          Object.hasOwn(shared, name) && !(shared[name] instanceof Uint8Array) && sourceText(shared[name]) === text,
      );
      const kept = locations.filter(({ source }) => sharedTexts.some(({ name }) => name === source));
      return criteria.map(({ id }) => ({ criterionId: id, ...verdict, ...(kept.length > 0 && { locations: kept }) }));
    },
  };
}
