// How people write values. Each reader gives undefined for what it cannot read exactly.

export const DECIMALS = ["point", "comma"];
export const ORDERS = ["dmy", "mdy"];

/** Only in a column of numbers, dates or booleans: as text, NA may be Namibia. */
export const NO_VALUE = /^(|n\/?a|n\.a\.|nan|null|none|[-–—?]+)$/i;

const UNIT = /(?:[A-Z]{1,2})?\p{Sc}|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|%|°[CF]|(?:[mk]?g|lbs?|[mck]?m|m?l|h|pcs)\b/u;
const DIGITS = {
  point: /^(\d*|[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(\d+))?(e[-+]?\d+)?$/i,
  comma: /^(\d*|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,(\d+))?(e[-+]?\d+)?$/i,
};
const LONGEST_VALUE = 60;
const MONTHS = "january february march april may june july august september october november december".split(" ");

/** Full-width digits, typographic signs and no-break spaces as their plain forms. Not NFKC, which makes 10² 102. */
function plain(cell: string): string {
  return cell
    .replace(/[！-～]/g, (character) => character.normalize("NFKC"))
    .replace(/[−–]/g, "-")
    .replace(/’/g, "'")
    .replace(/\s+/g, " ");
}

export const isCurrency = (unit: string): boolean => /\p{Sc}|^[A-Z]{3}$/u.test(unit);

export function unitOf(cell: string): string | undefined {
  return UNIT.exec(plain(cell))?.[0].replace("USD", "$").replace("EUR", "€").replace("GBP", "£");
}

export function readNumber(cell: string, decimal: string): number | undefined {
  if (cell.length > LONGEST_VALUE) return undefined;
  // A unit stands before or after the digits: 1h30 is not 130.
  const bare = plain(cell).replace(UNIT, "\n");
  if (/\d.*\n.*\d/.test(bare)) return undefined;
  const signed = bare.replace(/ ?\n ?/, "");
  const negative = /^(?:-(.+)|(.+)-|\((.+)\))$/.exec(signed);
  const match = DIGITS[decimal === "comma" ? "comma" : "point"].exec(
    negative?.slice(1).join("") ?? signed.replace(/^\+/, ""),
  );
  const [, whole = "", fraction = "", exponent = ""] = match ?? [];
  if (!whole && !fraction) return undefined;
  const value = Number(`${whole.replace(/\D/g, "")}.${fraction}${exponent}`);
  if (!Number.isFinite(value) || (value === 0 && /[1-9]/.test(whole + fraction))) return undefined;
  if (!exponent && value > Number.MAX_SAFE_INTEGER) return undefined;
  return negative ? 0 - value : value;
}

/** As YYYY-MM-DD. The year must have four digits: a century is not guessed. */
export function readDate(cell: string, order: string): string | undefined {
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
  // Date rolls 30 February over into March, so the day exists only if it comes back unchanged.
  return /^[12]\d{3}-\d\d-\d\d$/.test(date) && new Date(date).toJSON()?.startsWith(date) ? date : undefined;
}

export function readBoolean(cell: string): boolean | undefined {
  if (/^(true|yes|y|1)$/i.test(cell)) return true;
  return /^(false|no|n|0)$/i.test(cell) ? false : undefined;
}

export const isNumber = (cell: string): boolean => DECIMALS.some((mark) => readNumber(cell, mark) !== undefined);
export const isDate = (cell: string): boolean => ORDERS.some((order) => readDate(cell, order) !== undefined);

/** A value for a message: as JSON, short, and with no control characters. */
export function quote(value: unknown, maxLength = 60): string {
  const text = String(JSON.stringify(value)).replace(/[\p{Cc}\p{Bidi_C}]/gu, "\ufffd");
  return text.length > maxLength ? `${text.slice(0, maxLength)}…` : text;
}
