import { type Figure, TO, withoutFigures, withoutTaken } from "./figure.js";
import type { Conventions } from "./locale.js";
import { timesIn } from "./times.js";

/** A date may lack its year or its day. */
type Reading = [year: string | undefined, month: string | number, day?: string];

const pattern = (source: string): RegExp => new RegExp(source, "gu");

const START = "(?<![\\da-z]|\\d[.,:])";
const END = "(?!\\d|[.,:]\\d)";
const GAP = "(?:\\s{0,3}|[-/.])";
const NAME = "(?<![\\p{L}\\p{M}])(?<name>\\p{L}[\\p{L}\\p{M}]{1,14})(?![\\p{L}\\p{M}])\\.?";
const DAY = "(?<day>\\d{1,2})(?:st|nd|rd|th|er|\\.?o|\\.)?";
const YEAR = "(?<year>(?:1[5-9]|2[01])\\d\\d)";
const YEAR_OF = `,?${GAP}(?:del? |of )?${YEAR}${END}`;
const DAY_OF_MONTH = `${START}${DAY}${GAP}(?:of |de |day of )?${NAME}`;

/** The year before the first of each era in Japan and Taiwan. */
const ERAS: Record<string, number> = { 昭和: 1925, 平成: 1988, 令和: 2018, 民國: 1911, 民国: 1911 };

const NUMERIC = pattern("(?<![\\da-z])(\\d{1,4})(\\. ?|[/-])(\\d{1,2})\\2(\\d{4}|\\d{1,2})(?!\\d)");
/** The fullest forms come first. */
const SPELLED = [
  `(?<era>${Object.keys(ERAS).join("|")}) ?(?<year>\\d{1,3}|元) ?年 ?(?<month>\\d{1,2}) ?月(?: ?(?<day>\\d{1,2}) ?日)?`,
  `(?<!\\d)${YEAR} ?[年년] ?(?<month>\\d{1,2}) ?[月월](?: ?(?<day>\\d{1,2}) ?[日일号])?`,
  "(?<!\\d)(?<month>\\d{1,2}) ?[月월] ?(?<day>\\d{1,2}) ?[日일号]",
  `${DAY_OF_MONTH}${YEAR_OF}`,
  `${NAME}${GAP}${DAY}(?: ?,\\s{0,3}|\\s{1,3}|[-/])${YEAR}${END}`,
  `${START}${YEAR}\\.?[ /-]${NAME}[ /-]${DAY}${END}`,
  `${DAY_OF_MONTH}[ /.-]?'?(?<year>\\d\\d)${END}`,
  `${NAME}${YEAR_OF}`,
  `${DAY_OF_MONTH}(?<!\\.)(?<!may(?= (?:be|have|not|also|still|need|apply)\\b))`,
  `${NAME} (?<day>\\d{1,2})(?:st|nd|rd|th)?${END}(?![%a-z])`,
  `(?<![\\w/.-])(?<month>\\d\\d)/${YEAR}(?![\\w/-])`,
  `(?<![\\w/.-])${YEAR}-(?<month>\\d\\d)(?![\\w/-])`,
].map(pattern);
const COMPACT = /(?<![\w.,/-])\d{8}(?![\w/-]|[.,]\d)/g;
const RANGE_START = new RegExp(`(?<![\\w.,:/-])(?<day>\\d\\d?)(?:st|nd|rd|th|\\.(?:(?<month>\\d\\d?)\\.)?)?(?=${TO}$)`);
const RANGE_END = new RegExp(`^(?<to>${TO})${DAY}(?:,? ${YEAR})?${END}(?![%a-z])`);
const ONLY_TO = new RegExp(`^${TO}$`);

const twoDigits = (part: string | number): string => String(Number(part)).padStart(2, "0");

/** As ISO 8601 writes it, or nothing if there is no such day. */
function isoOf([written, month, day]: Reading): string[] {
  const year = written?.length === 2 ? `${Number(written) < 50 ? 20 : 19}${written}` : written;
  if (year !== undefined && !/^[12]\d{3}$/.test(year)) return [];
  const date = new Date(Date.UTC(Number(year ?? 2000), Number(month) - 1, Number(day ?? 1)));
  if (date.getUTCMonth() !== Number(month) - 1 || (day?.length ?? 0) > 2) return [];
  return [[year ?? "-", twoDigits(month), ...(day === undefined ? [] : [twoDigits(day)])].join("-")];
}

/** The locale's order, where that gives a date. Otherwise the day or the month may come first. */
function numericReadings(a: string, b: string, c: string, order: string | undefined): string[] {
  if (a.length === 4) return isoOf([a, b, c]);
  const byOrder: Record<string, Reading> = { dmy: [c, b, a], mdy: [c, a, b], ymd: [a, b, c] };
  const readingsIn = (name = ""): string[] => (byOrder[name] ? isoOf(byOrder[name]) : []);
  const own = readingsIn(order);
  return own.length > 0 ? own : ["dmy", "mdy"].flatMap(readingsIn);
}

function dateAt({ 0: written, index }: { 0: string; index: number }, all: string[]): Figure {
  const readings = [...new Set(all)];
  const implies = readings
    .filter(({ length }) => length === 10)
    .flatMap((iso) => [iso.slice(0, 7), `-${iso.slice(4)}`]);
  const year = readings.filter((iso) => /^\d/.test(iso)).map((iso) => iso.slice(0, 4));
  return { kind: "date", start: index, end: index + written.length, readings, implies, senses: { year } };
}

/** The start of a range takes the month and the year that it lacks from its end. */
function startsBefore(ends: string[], day: string, month?: string): string[] {
  return ends.flatMap((end) => {
    const [, year, endMonth = ""] = /^(?:(\d+)|-)-(\d\d)-\d\d$/.exec(end) ?? [];
    const starts = isoOf([year, month ?? endMonth, day]).filter((start) => start < end);
    return starts.length === 0 && year && month ? isoOf([String(Number(year) - 1), month, day]) : starts;
  });
}

/** Completes both ends of each range, as in 3-5 March 2024. `rest` is the text without `found`. */
function withRanges(found: Figure[], text: string, rest: string): Figure[] {
  const sorted = [...found].sort((a, b) => a.start - b.start);
  return sorted.flatMap((date, position) => {
    const written = text.slice(date.start, date.end);
    const [, month, day] = /^--(\d\d)-(\d\d)$/.exec(date.readings[0] ?? "") ?? [];
    const completed = (ends: string[]): Figure => {
      const starts = startsBefore(ends, day ?? "", month);
      return starts.length > 0 ? dateAt({ 0: written, index: date.start }, starts) : date;
    };
    const next = sorted[position + 1];
    if (day && next && ONLY_TO.test(rest.slice(date.end, next.start))) return completed(next.readings);

    const tail = day && /^\D/.test(written) ? RANGE_END.exec(rest.substr(date.end, 24)) : null;
    const { to = "", day: last, year } = tail?.groups ?? {};
    // Without a year, "March 3 - 12" may be a date and a count.
    const ends =
      tail && Number(last) > Number(day) && (year || to.length === 1) ? isoOf([year, month ?? "", last]) : [];
    if (tail && ends.length > 0)
      return [completed(ends), dateAt({ 0: tail[0].slice(to.length), index: date.end + to.length }, ends)];

    const from = Math.max(0, date.start - 24);
    const head = /^\d\d?(?:\.|\D*\p{L})/u.test(written) ? RANGE_START.exec(rest.slice(from, date.start)) : null;
    const starts = head ? startsBefore(date.readings, head[1] ?? "", head[2]) : [];
    if (!head || starts.length === 0) return date;
    const first = dateAt({ 0: head[0], index: from + head.index }, starts);
    // The 3 of "Room 3 - 5 March" is a number.
    if (/^\d+ /.test(rest.slice(first.start, date.start))) first.implies?.push(String(Number(head[1])));
    return [first, date];
  });
}

/** The dates and times of a text, and what is left of it. `compact` are the numbers that may be dates, as 20240303 is. */
export function datesIn(
  folded: string,
  { order, monthsOf }: Conventions,
): { dates: Figure[]; compact: Figure[]; rest: string } {
  // Folding leaves a capital I, which matters to words but not to figures.
  const text = folded.replaceAll("I", "i");
  const dates: Figure[] = [];
  let rest = withoutTaken(text, NUMERIC, (match) => {
    const [written, a = "", [mark = ""] = "", b = "", c = ""] = match;
    // It is part of an id or a version where its own separator goes on.
    const [before, after] = [
      text.slice(Math.max(0, match.index - 2), match.index),
      text.substr(match.index + written.length, 2),
    ];
    if (before[1] === mark && (mark === "." ? /\d/ : /\w/).test(before)) return false;
    if (after[0] === mark && /\d/.test(after)) return false;
    const readings = numericReadings(a, b, c, order);
    return readings.length > 0 && dates.push(dateAt(match, readings)) > 0;
  });
  for (const spelled of SPELLED) {
    rest = withoutTaken(rest, spelled, (match) => {
      const { era, year: counted, month, name, day } = match.groups as Record<string, string | undefined>;
      const year = era ? String(Number(ERAS[era]) + (Number(counted) || 1)) : counted;
      const named = name === undefined ? { months: [Number(month)], isRare: false } : monthsOf(name);
      const isFull = year?.length === 4 && day !== undefined;
      if (!named || match[0].includes("\t")) return false;
      if (!isFull && (named.isRare || (day !== undefined && match[0].includes("\n")))) return false;
      const readings = named.months.flatMap((one) => isoOf([year, one, day]));
      const date = dateAt(match, readings);
      if (era) date.senses?.year?.push(counted as string);
      // So far from the present, the 1850 of "Rent for March 1850" may as well be an amount.
      if (name && year && !day && (year < "1990" || year > "2039")) date.implies?.push(year);
      return readings.length > 0 && dates.push(date) > 0;
    });
  }
  const { times, rest: withoutTimes } = timesIn(rest, dates);
  const ranged = withRanges(dates, text, withoutTimes);
  rest = withoutFigures(withoutTimes, ranged);
  const compact = [...rest.matchAll(COMPACT)].flatMap((match) => {
    const part = (from: number, to: number): string => match[0].slice(from, to);
    const all = [
      ...isoOf([part(0, 4), part(4, 6), part(6, 8)]),
      ...numericReadings(part(0, 2), part(2, 4), part(4, 8), order),
    ];
    const readings = all.filter((iso) => /^(19|20)/.test(iso));
    return readings.length > 0 ? { ...dateAt(match, readings), implies: [], senses: {} } : [];
  });
  return { dates: [...ranged, ...times], compact, rest };
}
