import { CURRENCY } from "./currencies.js";
import { type Figure, TO, withoutTaken } from "./figure.js";

const HALF = " ?([ap])\\.?m\\b";
const AFTER_HOURS = [
  ":(?<minutes>\\d\\d)(?::(?<seconds>\\d\\d)(?:\\.\\d+)?)?",
  `(?<!(?:${CURRENCY}) ?\\d+)\\.(?<dotted>\\d\\d)(?=(?:${TO}\\d\\d?\\.\\d\\d)?(?:${HALF}| ?uhr\\b))`,
  "(?<![a-z-]\\d+(?<!h\\d\\d-\\d+))h(?<french>\\d\\d)\\b",
  `(?=(?:-\\d\\d?(?::\\d\\d)?)?${HALF})`,
].join("|");
/** After a space it must begin with a zero, or it could be the amount that follows in a bank statement. */
const OFFSET = "(?<=:\\d\\d:[\\d.]+)(?:[+-]\\d\\d(?::?\\d\\d)?| [+-]0\\d:?\\d\\d)(?![.,]\\d)";
const SUFFIX = ` ?(?<half>[ap])\\.?m\\b| ?uhr\\b|(?<offset>z\\b|${OFFSET})`;
const TIME = new RegExp(`(?<![\\d:.,])(?<hours>\\d{1,2})(?:${AFTER_HOURS})(?:${SUFFIX})?(?!:?\\d)`, "g");
const RANGE_END = new RegExp(`^${TO}(\\d\\d?)(?:[:.]\\d\\d)?${HALF}`);
const AFTER_DATE = /^(?:t|,?[ \t]{0,3}(?:at |um |- )?)$/;

/** The start of 2:00-3:30 PM is after noon, and that of 11:00-1:00 PM is before it. */
function halfOfRange(hours: number, after: string): string | undefined {
  const [, endHours, half] = RANGE_END.exec(after) ?? [];
  if (!half || hours % 12 <= Number(endHours) % 12) return half;
  return half === "p" ? "a" : "p";
}

/** The same for +01, +0100 and +01:00, and for Z and +00:00. */
function plainOffset(written: string): string {
  const digits = written.replace(/[ :]/g, "").padEnd(5, "0");
  return digits.endsWith("0000") ? "z" : digits;
}

/** The times of a text whose `dates` have been taken out, and what is left of it. */
export function timesIn(text: string, dates: Figure[]): { times: Figure[]; rest: string } {
  const times: Figure[] = [];
  const datesByEnd = new Map(dates.map((date) => [date.end, date]));
  const rest = withoutTaken(text, TIME, ({ 0: written, groups = {}, index }) => {
    const { dotted, french, minutes = dotted ?? french ?? "00", seconds = "00" } = groups;
    const [hours, end] = [Number(groups.hours), index + written.length];
    const half = groups.half ?? halfOfRange(hours, text.substr(end, 24));
    const hour = half && hours <= 12 ? (hours % 12) + (half === "p" ? 12 : 0) : hours;
    if (hour > 24 || minutes > "59" || seconds > "59") return false;
    const minute = `${String(hour).padStart(2, "0")}:${minutes}`;
    const exact = seconds === "00" ? { readings: [minute] } : { readings: [`${minute}:${seconds}`], implies: [minute] };
    const gap = text.slice(Math.max(0, index - 8), index).replace(/^.*\0/s, "");
    const date = AFTER_DATE.test(gap) ? datesByEnd.get(index - gap.length) : undefined;
    // One side may lack the year, so the month and the day are compared.
    const days = date?.readings.map((iso) => iso.slice(-5));
    const offsets = groups.offset ? [plainOffset(groups.offset)] : undefined;
    return times.push({ kind: "time", start: date?.start ?? index, end, days, offsets, ...exact }) > 0;
  });
  return { times, rest };
}
