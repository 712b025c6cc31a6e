import { type Options, Refusal } from "./options.js";
import {
  DECIMALS,
  type Decimal,
  isCurrency,
  isDate,
  isNumber,
  NO_VALUE,
  ORDERS,
  type Order,
  quote,
  readBoolean,
  readDate,
  readNumber,
  unitOf,
} from "./spellings.js";
import type { Row } from "./table.js";

/** What a column holds, and how it is written. It goes into the contract, before any record is made. */
export interface Column {
  key: string;
  index: number;
  kind: "text" | "number" | "date" | "boolean";
  /** Missing, as is `order`, only if each cell can be read in just one way. */
  decimal?: Decimal;
  order?: Order;
  unit?: string;
  remark?: string;
}

interface Cell {
  line: number;
  text: string;
}

const CODE_NAME = /(^|_)(zip|zipcode|postal|postcode|phone|tel|mobile|fax|sku|isbn|ean|upc|code|version)(_|$)/;
const DATE_NAME = /(^|_)(date|datum|dob)(_|$)/;
const AMOUNT_NAME = /(^|_)(qty|quantity|price|amount|total|cost)(_|$)/;
/** A leading zero, a phone's plus, or more digits than a number holds. */
const CODE = /^(0\d+|\+[\d ]{8,}|\d{16,})$/;

function keyOf(name: string): string {
  const words = name.replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2").match(/[\p{L}\p{M}\p{N}%\p{Sc}]+/gu) ?? [];
  return words.join("_").toLowerCase();
}

function kindOf(key: string, cells: Cell[]): Pick<Column, "kind" | "remark"> {
  const texts = cells.map(({ text }) => text);
  const booleans = new Set(texts.map(readBoolean));
  // NO alone may be Norway, and ones and zeros alone may be counts.
  const isClear = texts.some((text) => (booleans.size === 2 ? /^\D/ : /^(true|false|yes)$/i).test(text));
  if (isClear && !booleans.has(undefined)) return { kind: "boolean" };

  const isCode =
    CODE_NAME.test(key) ||
    (!AMOUNT_NAME.test(key) && texts.some((text) => CODE.test(text))) ||
    // A seat or a well such as 2E3. Programs write exponents with a sign or a point.
    (!AMOUNT_NAME.test(key) && texts.every((text) => /^\d+E\d+$/.test(text))) ||
    (/(^|_)id$/.test(key) && !texts.every((text) => /^\d+(\.0)?$/.test(text)));
  if (isCode) return { kind: "text" };

  const [kind, fits, name] =
    texts.filter(isDate).length >= texts.filter(isNumber).length || (DATE_NAME.test(key) && texts.some(isDate))
      ? (["date", isDate, DATE_NAME] as const)
      : (["number", isNumber, AMOUNT_NAME] as const);
  const strays = cells.filter(({ text }) => !fits(text));
  const fitting = cells.length - strays.length;
  // A few strays are mistakes, which the review will name. Many mean that the column is something else.
  const areFew = strays.length < fitting && strays.length <= Math.max(2, cells.length / 10);
  if (fitting > 0 && (areFew || name.test(key))) return { kind };
  const [stray] = strays;
  if (!stray || (fitting === 0 && !name.test(key))) return { kind: "text" };
  return { kind: "text", remark: `not checked as ${kind}s, since line ${stray.line} has ${quote(stray.text)}` };
}

/** The one way of reading that the column's clear cells follow. Refuses if a cell needs one and there is none. */
function settle<Way>(
  key: string,
  cells: Cell[],
  ways: Way[],
  read: (text: string, way: Way) => unknown,
  flags: string,
  styleOf: (text: string) => unknown = () => "",
): Way | undefined {
  const readings = cells.map((cell) => ({ ...cell, values: ways.map((way) => read(cell.text, way)) }));
  const open = readings.filter(({ values }) => !values.includes(undefined) && values[0] !== values[1]);
  const clear = readings.filter(({ values }) => values.filter((value) => value !== undefined).length === 1);
  const followed = ways.filter((_, index) => clear.some(({ values }) => values[index] !== undefined));
  const styles = new Set(clear.map(({ text }) => styleOf(text)));
  const unsettled = open.find(({ text }) => followed.length !== 1 || !styles.has(styleOf(text)));
  if (!unsettled) return followed.length === 1 ? followed[0] : undefined;
  const fix =
    followed.length > 1
      ? "the column is written both ways. Rewrite the column one way"
      : `nothing in the column settles it. Pass ${flags}`;
  throw new Refusal(
    `Line ${unsettled.line}: ${quote(unsettled.text)} in ${key} could be ${unsettled.values.join(" or ")}, ` +
      `and ${fix}, or pass --text ${key} to keep it as written.`,
  );
}

function numberColumn(key: string, cells: Cell[], options: Options): Partial<Column> {
  const numbers = cells.filter(({ text }) => isNumber(text));
  const [first] = numbers as [Cell];
  if (DATE_NAME.test(key) && numbers.every(({ text }) => /^\d{5}([.,]\d+)?$/.test(text))) {
    throw new Refusal(
      `Line ${first.line}: ${quote(first.text)} in ${key} looks like a spreadsheet's serial number for a date. ` +
        `Format the column as dates and save it again, or pass --text ${key} to keep it as written.`,
    );
  }
  const marked = numbers.find(({ text }) => unitOf(text));
  const unit = marked && unitOf(marked.text);
  // People leave out a currency sign, but 15% beside 0.15, or 5m beside 900, are not on one scale.
  const odd = unit && numbers.find(({ text }) => (unitOf(text) ?? (isCurrency(unit) && unit)) !== unit);
  if (marked && odd) {
    throw new Refusal(
      `Line ${odd.line}: ${quote(odd.text)} in ${key} is not in the unit of ${quote(marked.text)} on line ` +
        `${marked.line}. Write the column in one unit, or pass --text ${key} to keep it as written.`,
    );
  }
  const flags = "--decimal point or --decimal comma";
  return { unit, decimal: options.decimal ?? settle(key, numbers, DECIMALS, readNumber, flags) };
}

function dateColumn(key: string, cells: Cell[], options: Options): Partial<Column> {
  // 28.03.2024 says nothing about 04/03/2024: they come from different habits.
  const separatorOf = (text: string) => /\D/.exec(text)?.[0];
  return { order: options.order ?? settle(key, cells, ORDERS, readDate, "--dates dmy or --dates mdy", separatorOf) };
}

export function inferColumns(names: string[], records: Row[], options: Options): Column[] {
  const asText = options.text.map(keyOf);
  const keys = new Set<string>();
  const columns = names.map((name, index): Column => {
    let key = keyOf(name) || `column_${index + 1}`;
    while (keys.has(key)) key = `${key}_${index + 1}`;
    keys.add(key);
    if (asText.includes(key)) return { key, index, kind: "text" };
    const cells = records
      .map(({ line, cells }) => ({ line, text: cells[index] ?? "" }))
      .filter(({ text }) => !NO_VALUE.test(text));
    const column = { key, index, ...kindOf(key, cells) };
    if (column.kind === "number") return { ...column, ...numberColumn(key, cells, options) };
    return column.kind === "date" ? { ...column, ...dateColumn(key, cells, options) } : column;
  });
  const unknown = asText.find((key) => !keys.has(key));
  if (unknown !== undefined) throw new Refusal(`--text is ${quote(unknown)}; use one of ${[...keys].join(", ")}.`);
  return columns;
}

export function describeColumn({ kind, decimal, order, unit, remark }: Column): string {
  const details = [
    unit && `in ${unit}`,
    decimal && `written with a decimal ${decimal === "." ? "point" : "comma"}`,
    order && `written ${order === "dmy" ? "day" : "month"} first`,
    remark,
  ];
  return [kind, ...details.filter(Boolean)].join(", ");
}

export type Value = string | number | boolean | null;

/** A cell as its column's kind. What cannot be read stays as it is written, for the review to name. */
export function readCell(cell: string, { kind, decimal, order }: Column): Value {
  if (kind === "text") return cell || null;
  if (NO_VALUE.test(cell)) return null;
  if (kind === "boolean") return readBoolean(cell) ?? cell;
  if (kind === "date") return readDate(cell, order ?? "dmy") ?? readDate(cell, order ?? "mdy") ?? cell;
  return readNumber(cell, decimal ?? ".") ?? readNumber(cell, decimal ?? ",") ?? cell;
}
