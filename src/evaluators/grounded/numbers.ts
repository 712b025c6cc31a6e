import { UNSPACED } from "../../core/matching/fold.js";
import { CURRENCY, currenciesOf } from "./currencies.js";
import type { Figure } from "./figure.js";
import type { Conventions } from "./locale.js";

const REACH = 24;
const MAX_DIGITS = 60;
const LETTER = `(?:(?!${UNSPACED.source})\\p{L})`;
const pattern = (source: string): RegExp => new RegExp(source, "u");

const RUN = /(?<![a-z\d.,/]|\w-)[1-9]\d{0,2}(?: \d{3}(?!\d))+(?:[.,]\d+)?|(?<![\p{L}\d.,)\0])\.\d+|\d+(?:[.,']\d+)*/gu;
const BY_DECIMAL_MARK = {
  ".": /^(\d*|[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(\d+))?$/,
  ",": /^(\d+|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,(\d+))?$/,
};

/** Words that multiply a number, by their power of ten. */
const SCALES: [power: number, words: string][] = [
  [3, "thousand|tausend|tsd|千"],
  [4, "万|萬"],
  [5, "lakhs?"],
  [6, "million(?:s|en)?|mio|mn|millones|miljoen|milioni|百万"],
  [7, "crores?|千万"],
  [8, "亿|億"],
  [9, "billions?|bn|milliard(?:s|en?)?|mrd|miljard"],
  [12, "trillions?"],
];
const SCALE = pattern(`^\\s?(?:${SCALES.map(([, words]) => `(${words})`).join("|")})(?!${LETTER}|万)`);
/** These multiply only money, since 5m is also a length. */
const SCALE_LETTERS: Record<string, number> = { k: 3, m: 6, b: 9 };

const SIGN_BEFORE = pattern(`(${CURRENCY})\\.? {0,3}-?$`);
const SIGN_AFTER = pattern(`^(?:[.,]-{1,2}|\\.)? ?(?:(%|per ?cent|prozent)|(${CURRENCY})(?! ?\\d))`);
const MINUS = pattern(`(?:(?<!${LETTER}|[\\d%\\0-])-(?:(?:${CURRENCY}) ?)?|(?:${CURRENCY}) ?-)$`);
const IN_BRACKETS = pattern(`\\((?:(?:${CURRENCY}) ?)?$`);
const JOINED_BEFORE = pattern(`(?:${LETTER}|\\d)[-/_]$|\\^$|${LETTER}$(?<!(?<!${LETTER})(?:x|no|nr))`);
const JOINED_AFTER = pattern(`^(?:[-/_⁄^]\\d|(?!x\\d)${LETTER}+\\d|[-_]${LETTER}{1,2}(?!${LETTER}))`);
const RANGE = /^(?:.*[^\w/.,-])?([1-9]\d{0,3})-([1-9]\d{0,3})(?![\w/-])/s;

/** A decimal with no zeros that say nothing, multiplied by a power of ten. Strings keep long numbers exact. */
function decimal(whole: string, fraction: string, power: number): string {
  const digits = `00${whole}${fraction.padEnd(power, "0")}`;
  const point = 2 + whole.length + power;
  const [head, tail] = [digits.slice(0, point).replace(/^0+/, "") || "0", digits.slice(point).replace(/0+$/, "")];
  return tail ? `${head}.${tail}` : head;
}

function readingsOf(run: string, power: number, decimalMark: string | undefined): string[] {
  const readings = Object.entries(BY_DECIMAL_MARK).flatMap(([mark, form]) => {
    const [isValid, whole = "", fraction = ""] = form.exec(run) ?? [];
    return isValid ? { mark, value: decimal(whole.replace(/\D/g, ""), fraction, power) } : [];
  });
  const own = readings.filter(({ mark }) => mark === decimalMark);
  return [...new Set((own.length > 0 ? own : readings).map(({ value }) => value))];
}

/** Whether a whole number is a piece of an id, a phone number or a fraction. The ends of a range, as in 10-20, are not. */
function isInId(before: string, run: string, after: string): boolean {
  const isRange = (text: string): boolean => {
    const [, low, high] = RANGE.exec(text) ?? [];
    const isPhoneNumber = /^\d{3}-\d{4}$/.test(`${low}-${high}`) && !`${low}${high}`.endsWith("00");
    return Number(low) < Number(high) && !isPhoneNumber;
  };
  const [head = "", tail = ""] = [/[\w/.,-]*$/.exec(before)?.[0], /^[\d/-]*/.exec(after)?.[0]];
  return (JOINED_BEFORE.test(before) || JOINED_AFTER.test(after)) && !isRange(head + run + tail);
}

function numberAt(text: string, start: number, run: string, decimalMark: string | undefined): Figure | undefined {
  const end = start + run.length;
  const [before, after] = [text.slice(Math.max(0, start - REACH), start), text.slice(end, end + REACH)];
  const signBefore = SIGN_BEFORE.exec(before);
  const words = SCALE.exec(after);
  const [letter = ""] = /^[kmb](?![\p{L}\d])/u.exec(after) ?? [];
  const scale = words?.[0] ?? letter;
  const signAfter = SIGN_AFTER.exec(after.slice(scale.length));
  const units = signAfter?.[1] ? ["%"] : currenciesOf(signBefore?.[1] ?? signAfter?.[2] ?? "");
  const isMoney = units !== undefined && units[0] !== "%";
  if (!isMoney && !/[.,]\d/.test(run) && isInId(before, run, after)) return undefined;

  const byWords = SCALES.find((_, index) => words?.[index + 1])?.[0];
  const power = byWords ?? ((isMoney && SCALE_LETTERS[letter]) || 0);
  // An amount of money seldom has three decimals, so €1.234 and $1,234 are both over a thousand.
  const markOfMoney = isMoney && power === 0 ? (run.includes(",") ? "." : ",") : undefined;
  const sizes = readingsOf(run, power, decimalMark ?? markOfMoney);
  if (sizes.length === 0) return undefined;

  const minus = MINUS.exec(before);
  const negatives = sizes.map((size) => (size === "0" ? size : `-${size}`));
  const readings = minus ? negatives : sizes;
  // Accountants write a negative amount as (5.00) or 5.00-, and others write a positive one so.
  const mayBeNegative = (IN_BRACKETS.test(before) && after.startsWith(")")) || /^-(?![\p{L}\d-])/u.test(after);
  const fractions = signAfter?.[1]
    ? readingsOf(run, -2, decimalMark).map((size) => `share ${minus ? "-" : ""}${size}`)
    : [];
  const lead = Math.min(signBefore?.index ?? REACH, minus?.index ?? REACH, before.length);
  const hasSignAfter = signAfter && (signAfter[1] || !signBefore);
  return {
    kind: "number",
    start: start - before.length + lead,
    end: end + (power > 0 ? scale.length : 0) + (hasSignAfter && (power > 0 || !scale) ? signAfter[0].length : 0),
    readings,
    implies: [...(mayBeNegative && (isMoney || /\D/.test(run)) ? negatives : []), ...fractions],
    units,
  };
}

/** The decimal mark of a text whose amounts all have the same one. */
export function decimalMarkIn(text: string): string | undefined {
  const marks = [".", ","].filter((mark) => new RegExp(`\\d[${mark}]\\d\\d(?![.,]?\\d)`).test(text));
  return marks.length === 1 ? marks[0] : undefined;
}

/** The numbers of a text whose dates have been taken out. `decimalMark` settles one that has two readings, as 1.234 has. */
export function numbersIn(text: string, { decimalMark, groupsWithCommas }: Conventions): Figure[] {
  const hasCommaGroups = /\d,\d{3}\.\d/.test(text);
  return [...text.matchAll(RUN)].flatMap(({ 0: run, index }) => {
    const isInCsvRow =
      /^[a-z"\0],$/.test(text.slice(Math.max(0, index - 2), index)) ||
      /^,[a-z]/.test(text.substr(index + run.length, 2));
    const isList =
      run.includes(",") && (isInCsvRow || run.length > MAX_DIGITS || readingsOf(run, 0, undefined).length === 0);
    // Where thousands are marked with commas, 2 150.00 is a quantity and a price.
    const separator = isList ? "," : (groupsWithCommas || hasCommaGroups) && run.includes(".") ? " " : "\n";
    let start = index;
    return run.split(separator).flatMap((piece) => {
      const figure = piece.length > MAX_DIGITS ? undefined : numberAt(text, start, piece, decimalMark);
      start += piece.length + 1;
      return figure ?? [];
    });
  });
}
