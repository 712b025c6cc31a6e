import { UNSPACED } from "../../core/matching/fold.js";
import { CURRENCY, currenciesOf, currenciesOfAll } from "./currencies.js";
import type { Figure } from "./figure.js";
import type { Conventions } from "./locale.js";
import { measureAt } from "./measures.js";

type Reader = Conventions & { isOutput?: boolean };

const REACH = 24;
const MAX_DIGITS = 60;
const LETTER = `(?:(?!${UNSPACED.source})\\p{L})`;
const pattern = (source: string): RegExp => new RegExp(source, "u");

/** A number in several parts, such as 1億2,500万. */
const COMPOUND =
  /(?:\d{1,4}(?:,\d{3})?(?:[千百][万萬億亿兆]?|[万萬億亿兆])){1,6}\d{1,4}(?:,\d{3})?(?!\d)[千百]?[万萬億亿兆]?/;
const PART_SIZES: Record<string, number> = { 百: 1e2, 千: 1e3, 万: 1e4, 萬: 1e4, 億: 1e8, 亿: 1e8, 兆: 1e12 };
const PLAIN = /(?<![a-z\d.,/]|\w-)[1-9]\d{0,2}(?: \d{3}(?!\d))+(?:[.,]\d+)?|(?<![\p{L}\d.,)\0])\.\d+|\d+(?:[.,']\d+)*/u;
const RUN = new RegExp(`${COMPOUND.source}|${PLAIN.source}`, "gu");
const BY_DECIMAL_MARK = {
  ".": /^(\d*|[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(\d+))?$/,
  ",": /^(\d+|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,(\d+))?$/,
};

/** Words that multiply a number, by their power of ten. */
const SCALES: [power: number, words: string][] = [
  [3, "thousand|tausend|tsd|千(?![葉代歳])"],
  [4, "万|萬"],
  [5, "lakhs?"],
  [6, "million(?:s|en)?|mio|mn|millones|miljoen|milioni|百万"],
  [7, "crores?|千万"],
  [8, "亿|億"],
  [9, "billions?|bn|milliard(?:s|en?)?|mrd|miljard"],
  [12, "trillions?"],
];
/** A line may wrap before "million". Other such words at the start of a line are more often names. */
const SCALE = pattern(
  `^(?: |\\n(?=[mb]illi|trilli))?(?:${SCALES.map(([, words]) => `(${words})`).join("|")})(?!${LETTER}|万)`,
);
/** These multiply only money, since 5m is also a length. */
const SCALE_LETTERS: Record<string, number> = { k: 3, m: 6, b: 9 };

const UP_TO = pattern(`^(-|[~〜]| (?:-|to|bis|and) )(${CURRENCY})? ?(\\d[\\d.,]*)`);

const SIGN_BEFORE = pattern(`(?:(?=[a-z]{3} ?[$¥])(${CURRENCY}) ?)?(${CURRENCY})\\.? {0,8}[-(]?$`);
/** A sign between two numbers belongs to the second, unless the row ends in a sign, as 120 USD 110 EUR does. */
const ENDS_IN_SIGN = `(?: [\\d.,]+ ?(?:${CURRENCY}))* [\\d.,]+ ?(?:%|(?:${CURRENCY})(?! ?\\d))`;
const SIGN_AFTER = pattern(
  `^(?:[.,]-{1,2}|\\.)? ?(?:(%|per ?cent|prozent)|(${CURRENCY})(?:(?! ?\\d)|(?=${ENDS_IN_SIGN})))`,
);
const SIGN = `(?:(?:${CURRENCY})\\.? {0,8}){0,2}`;
/** In "Total:-Rs. 500" the dash is punctuation. */
const MINUS = pattern(`(?:(?:(?<!${LETTER}|[\\d%\\0-]|:(?=-rs))-|\\(-\\) ?|△)${SIGN}|(?:${CURRENCY}) ?-)$`);
const DASH_IN_CELL = pattern(`\\S(?:\\t| {2,})- ${SIGN}$`);
const IN_BRACKETS = pattern(`\\(${SIGN}$`);
/** An exchange rate or a price of fuel has three decimals, except in won or rupiah. */
const RATE = pattern(`(?<![\\d.,])1 ?(?:${CURRENCY}) ?= ?${SIGN}#|#(?: ?(?:${CURRENCY}))? ?/ ?(?:gal|l|kwh)\\b`);
const JOINED_BEFORE = pattern(`(?:${LETTER}|\\d)[-/_⁄]$|\\^$|${LETTER}$(?<!(?<!${LETTER})(?:x|no|nr))`);
const JOINED_AFTER = pattern(`^(?:[-/_⁄^]\\d|(?!x\\d)${LETTER}+\\d|[-_]${LETTER}{1,2}(?!${LETTER}))`);
const MINUS_AFTER = /^(?:-(?![\p{L}\d-])| ?[cd]r(?![\p{L}\d]|\. ?\p{L}))/u;
const PRESSURE = /\b(?:bp|rr|pressure)\W{1,3}(?:#\/\d|\d+\/#)|(?:#\/\d+|\d\/#) ?mmhg/;
const RANGE = /^(?:.*[^\w/.,-])?([1-9]\d{0,3})-([1-9]\d{0,3})(?![\w/-])/s;

/** A decimal with no zeros that say nothing, multiplied by a power of ten. Strings keep long numbers exact. */
function decimal(whole: string, fraction: string, power: number): string {
  const digits = `00${whole}${fraction.padEnd(power, "0")}`;
  const point = 2 + whole.length + power;
  const [head, tail] = [digits.slice(0, point).replace(/^0+/, "") || "0", digits.slice(point).replace(/0+$/, "")];
  return tail ? `${head}.${tail}` : head;
}

function sumOfParts(run: string): string {
  let [total, group] = [0, 0];
  for (const [, digits, small = "", large = ""] of run.replaceAll(",", "").matchAll(/(\d+)([千百])?(\D)?/g)) {
    group += Number(digits) * (PART_SIZES[small] ?? 1);
    if (large) [total, group] = [total + group * (PART_SIZES[large] ?? 1), 0];
  }
  return String(total + group);
}

function readingsOf(run: string, power: number, decimalMark: string | undefined): string[] {
  if (COMPOUND.test(run)) return [sumOfParts(run)];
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

/** The power of ten by which the words after a number multiply it, and their length. */
function scaleAt(after: string): { power: number; length: number; needsMoney: boolean } {
  const words = SCALE.exec(after);
  const [letter = ""] = /^[kmb](?![\p{L}\d])/u.exec(after) ?? [];
  const power = SCALES.find((_, index) => words?.[index + 1])?.[0] ?? SCALE_LETTERS[letter] ?? 0;
  return { power, length: (words?.[0] ?? letter).length, needsMoney: !words };
}

/** The low end of $5-10 million has the scale of the high end. */
function powerOfRange(before: string, run: string, after: string, isMoney: boolean): number {
  const [written, to, currency, high = ""] = UP_TO.exec(after) ?? [];
  if (!written || (to === " - " && !isMoney) || (to === " and " && !/between \D{0,4}$/.test(before))) return 0;
  // "Rose in Q 3 to $5 million" and "rose in 2019 to 3,000 million" hold no range.
  if (!isMoney && (currency || /^(19|20)\d\d$/.test(run))) return 0;
  const { power, needsMoney } = scaleAt(after.slice(written.length));
  const sizeOf = (digits: string): number => Number(readingsOf(digits, 0, ".")[0]);
  return sizeOf(run) < sizeOf(high) && (isMoney || !needsMoney) ? power : 0;
}

/** Whether a number is negative, or only may be. `tail` is what follows its unit. */
function signOf(before: string, after: string, tail: string, isWhole: boolean) {
  // In Japan ▲5 is negative, and elsewhere it is a rise.
  const isArrow = /▲\p{Sc}?$/u.test(before);
  // Accountants write a negative amount as (5.00), 5.00- or 5.00 DR, and others write a positive one so.
  const isBracketed = IN_BRACKETS.test(before) && tail.startsWith(")");
  const isMarked = MINUS_AFTER.test(after) || MINUS_AFTER.test(tail) || DASH_IN_CELL.test(before);
  // A whole number in brackets with more after it is an area code or a count, as in "three (3) days".
  const mayBeNegative = isArrow || (isWhole ? isBracketed && !/^\) ?[\p{L}\d]/u.test(tail) : isBracketed || isMarked);
  return { minus: MINUS.exec(before)?.[0], mayBeNegative, isBracketed };
}

/** The decimal mark to assume where neither the locale nor the text gives one. */
function likelyMarkOf(run: string, around: string, money: string[] | undefined, how: Reader): string | undefined {
  const [asDecimals, asThousands] = run.includes(",") ? [",", "."] : [".", ","];
  const codes = money?.join() ?? "";
  // No price in dollars or pounds has a decimal comma.
  if (money && !/krw|idr/.test(codes) && RATE.test(around)) return /usd|gbp/.test(codes) ? "." : asDecimals;
  // An amount of money seldom has three decimals, so €1.234 is over a thousand. So is an output's 5,000.
  if (money || (how.isOutput && run.endsWith("00"))) return asThousands;
  // An output may be in another language than its sources, so their mark never rules out thousands.
  return how.markOfSources === asThousands ? asThousands : undefined;
}

/** What the text around a number says of its size and its unit. */
interface Setting {
  /** The currency sign before it, as written. */
  prefix: string;
  /** The length of its scale and its unit. */
  suffixLength: number;
  power: number;
  isPercent: boolean;
  currencies?: string[];
  measure?: string[];
}

/** `ownBefore` is the part of `before` that no earlier number has taken. */
function settingOf(before: string, ownBefore: string, run: string, after: string): Setting {
  const signBefore = SIGN_BEFORE.exec(ownBefore);
  const scale = scaleAt(after);
  const signAfter = SIGN_AFTER.exec(after.slice(scale.length));
  const isPercent = signAfter?.[1] !== undefined;
  const currencies = isPercent ? undefined : currenciesOfAll([signBefore?.[2], signBefore?.[1], signAfter?.[2]]);
  const isMoney = currencies !== undefined;
  const ownPower = isMoney || !scale.needsMoney ? scale.power : 0;
  const power = ownPower || powerOfRange(before, run, after, isMoney);

  const measure = isMoney || isPercent || power > 0 ? undefined : measureAt(after);
  const ownsSignAfter = isPercent || currenciesOf(signAfter?.[2] ?? "")?.some((one) => currencies?.includes(one));
  const signLength = ownsSignAfter && (ownPower > 0 || scale.length === 0) ? (signAfter?.[0].length ?? 0) : 0;
  const suffixLength = measure?.length ?? (ownPower > 0 ? scale.length : 0) + signLength;
  return { prefix: signBefore?.[0] ?? "", suffixLength, power, isPercent, currencies, measure: measure?.units };
}

/** `from` is where the number before this one ends, with its sign. */
function numberAt(text: string, from: number, start: number, run: string, how: Reader): Figure | undefined {
  const end = start + run.length;
  const [before, after] = [text.slice(Math.max(0, start - REACH), start), text.slice(end, end + 4 * REACH)];
  const ownBefore = text.slice(Math.max(from, start - REACH), start);
  const { prefix, suffixLength, power, isPercent, currencies, measure } = settingOf(before, ownBefore, run, after);
  const isWhole = !currencies && !/[.,]\d/.test(run);
  // The patterns that look at both sides have # for the number.
  const around = `${before}#${after.slice(0, REACH)}`;
  const isPressure = !how.isOutput && PRESSURE.test(around);
  if (isWhole && power === 0 && !isPressure && isInId(before, run, after.slice(0, REACH))) return undefined;

  const bothWays = readingsOf(run, power, undefined);
  if (bothWays.length === 0) return undefined;
  const likelyMark = likelyMarkOf(run, around, power === 0 ? currencies : undefined, how);
  const sizes = readingsOf(run, power, how.decimalMark ?? likelyMark);

  const { minus, mayBeNegative, isBracketed } = signOf(before, after, after.slice(suffixLength), isWhole);
  const negatives = sizes.map((size) => (size === "0" ? size : `-${size}`));
  const sign = minus ? "-" : "";
  const isPadded = isWhole && /^0\d{3,}$/.test(run);
  return {
    kind: "number",
    start: start - Math.max(prefix.length, minus?.length ?? 0),
    end: end + suffixLength + (isBracketed && prefix.endsWith("(") ? 1 : 0),
    readings: minus ? negatives : isPadded ? [run] : sizes,
    implies: mayBeNegative ? negatives : [],
    senses: {
      ...(isPercent && { share: readingsOf(run, -2, how.decimalMark).map((size) => sign + size) }),
      ...(bothWays.length > 1 && { spelled: [`${sign}${run}e${power}`] }),
      ...(isBracketed && { bracketed: [`${run}e${power}`] }),
      ...(isPadded && { unpadded: sizes }),
    },
    units: isPercent ? ["%"] : (currencies ?? measure),
    measures: currencies ? "money" : measure && "quantity",
  };
}

/** The decimal mark of a text whose amounts all have the same one. */
export function decimalMarkIn(text: string): string | undefined {
  const marks = [".", ","].filter((mark) => new RegExp(`\\d[${mark}]\\d\\d(?![.,]?\\d)`).test(text));
  return marks.length === 1 ? marks[0] : undefined;
}

/** The numbers of a text whose dates have been taken out. `decimalMark` settles one that has two readings, as 1.234 has. */
export function numbersIn(text: string, how: Reader): Figure[] {
  let from = 0;
  const hasCommaGroups = /\d,\d{3}\.\d/.test(text);
  return [...text.matchAll(RUN)].flatMap(({ 0: run, index }) => {
    const isInCsvRow =
      /^[a-z"\0],$/.test(text.slice(Math.max(0, index - 2), index)) ||
      /^,[a-z]/.test(text.substr(index + run.length, 2));
    const isList =
      run.includes(",") && (isInCsvRow || run.length > MAX_DIGITS || readingsOf(run, 0, undefined).length === 0);
    // Where thousands are marked with commas, 2 150.00 is a quantity and a price.
    const separator = isList ? "," : (how.groupsWithCommas || hasCommaGroups) && run.includes(".") ? " " : "\n";
    let start = index;
    return run.split(separator).flatMap((piece) => {
      const figure = piece.length > MAX_DIGITS ? undefined : numberAt(text, from, start, piece, how);
      from = figure?.end ?? from;
      start += piece.length + 1;
      return figure ?? [];
    });
  });
}
