// How people write values. Each reader gives undefined for what it cannot read exactly.

export type Decimal = "." | ",";
export type Order = "dmy" | "mdy";
export const DECIMALS: Decimal[] = [".", ","];
export const ORDERS: Order[] = ["dmy", "mdy"];

/** Only in a column of numbers, dates or booleans: as text, NA may be Namibia. */
export const NO_VALUE = /^(|n\/?a|n\.a\.|nan|null|none|[-–—?]+)$/i;

const UNIT = /(?:[A-Z]{1,2})?\p{Sc}|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|%|°[CF]|(?:[mk]?g|lbs?|[mck]?m|m?l|h|pcs)\b/u;
const SYMBOLS: Record<string, string> = { USD: "$", EUR: "€", GBP: "£" };
const DIGITS = {
  ".": /^(\d*|[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(\d+))?(e[-+]?\d+)?$/i,
  ",": /^(\d*|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,(\d+))?(e[-+]?\d+)?$/i,
};
const LONGEST_VALUE = 60;
const MONTHS = "january february march april may june july august september october november december".split(" ");

/** Full-width digits, typographic signs and no-break spaces as their plain forms. Not NFKC, which makes 10² 102. */
export function plain(cell: string): string {
  return cell
    .replace(/[！-～]/g, (character) => character.normalize("NFKC"))
    .replace(/[−–]/g, "-")
    .replace(/’/g, "'")
    .replace(/\s+/g, " ");
}

export function unitOf(cell: string): string | undefined {
  const unit = UNIT.exec(plain(cell))?.[0];
  return unit && (SYMBOLS[unit] ?? unit);
}

export function isCurrency(unit: string): boolean {
  return /\p{Sc}|^[A-Z]{3}$/u.test(unit);
}

export function readNumber(cell: string, decimal: Decimal): number | undefined {
  if (cell.length > LONGEST_VALUE) return undefined;
  // A unit stands before or after the digits: 1h30 is not 130.
  const bare = plain(cell).replace(UNIT, "\n");
  if (/\d.*\n.*\d/.test(bare)) return undefined;
  const signed = bare.replace(/ ?\n ?/, "");
  const negative = /^(?:-(.+)|(.+)-|\((.+)\))$/.exec(signed);
  const match = DIGITS[decimal].exec(negative ? negative.slice(1).join("") : signed.replace(/^\+/, ""));
  const [, whole = "", fraction = "", exponent = ""] = match ?? [];
  if (!whole && !fraction) return undefined;
  const value = Number(`${whole.replace(/\D/g, "")}.${fraction}${exponent}`);
  if (!Number.isFinite(value) || (value === 0 && /[1-9]/.test(whole + fraction))) return undefined;
  if (!exponent && value > Number.MAX_SAFE_INTEGER) return undefined;
  return negative ? 0 - value : value;
}

/** As YYYY-MM-DD. The year must have four digits: a century is not guessed. */
export function readDate(cell: string, order: Order): string | undefined {
  if (cell.length > LONGEST_VALUE) return undefined;
  const text = plain(cell).replace(/(?<=\d)(st|nd|rd|th)\b/i, "");
  const parts = text.toLowerCase().split(/[-/., ]+/, 4);
  if (parts.length !== 3) return undefined;
  const [a, b, c] = parts as [string, string, string];
  const isName = (part: string) => /^[a-z]{3,}$/.test(part);
  const monthFirst = isName(a) || (order === "mdy" && !isName(b));
  const [year, month, day] = /^\d{4}$/.test(a) ? [a, b, c] : monthFirst ? [c, a, b] : [c, b, a];
  const monthNumber = isName(month) ? String(MONTHS.findIndex((name) => name.startsWith(month)) + 1) : month;
  const date = `${year}-${monthNumber.padStart(2, "0")}-${day.padStart(2, "0")}`;
  // Date rolls 30 February over into March, so the way back shows whether the day exists.
  return /^[12]\d{3}-\d\d-\d\d$/.test(date) && new Date(date).toJSON()?.startsWith(date) ? date : undefined;
}

export function readBoolean(cell: string): boolean | undefined {
  if (/^(true|yes|y|1)$/i.test(cell)) return true;
  return /^(false|no|n|0)$/i.test(cell) ? false : undefined;
}

export const isNumber = (cell: string): boolean => DECIMALS.some((mark) => readNumber(cell, mark) !== undefined);
export const isDate = (cell: string): boolean => ORDERS.some((order) => readDate(cell, order) !== undefined);

/** A cell for a message: quoted, short, and unable to drive a terminal. */
export function quote(cell: string): string {
  return JSON.stringify(cell.length > 60 ? `${cell.slice(0, 60)}…` : cell).replace(/[\p{Cc}\p{Bidi_C}]/gu, "\ufffd");
}
