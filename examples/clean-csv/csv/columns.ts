import { checkFlag, type Options, Refusal } from "../options.js";
import type { Row } from "./rows.js";
import * as spell from "./spellings.js";

type Value = string | number | boolean | null;

/** One record. `_line` is where it starts in the file. */
export type Item = { _line: number } & Record<string, Value>;

export interface Column {
  key: string;
  index: number;
  kind: "text" | "number" | "date" | "boolean";
  /** Its decimal mark or date order. Missing if each cell can be read in only one way. */
  style?: string;
  unit?: string;
}

interface Cell {
  line: number;
  text: string;
}

const KINDS = {
  number: { flag: "decimal", styles: spell.DECIMALS, read: spell.readNumber },
  date: { flag: "dates", styles: spell.ORDERS, read: spell.readDate },
} as const;
const CODE_NAME = /(^|_)(zip|zipcode|postal|postcode|phone|tel|mobile|fax|sku|isbn|ean|upc|code|version)(_|$)/;
const DATE_NAME = /(^|_)(date|datum|dob)(_|$)/;
const AMOUNT_NAME = /(^|_)(qty|quantity|price|amount|total|cost)(_|$)/;
/** A leading zero, a phone's plus, or more digits than a number holds. */
const CODE = /^(0\d+|\+[\d ]{8,}|\d{16,})$/;

function keyOf(name: string): string {
  const words = name.replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2").match(/[\p{L}\p{M}\p{N}%\p{Sc}]+/gu) ?? [];
  return words.join("_").toLowerCase();
}

function kindOf(key: string, texts: string[]): Column["kind"] {
  const booleans = new Set(texts.map(spell.readBoolean));
  // NO alone may be Norway, and ones and zeros alone may be counts.
  const isClear = texts.some((text) => (booleans.size === 2 ? /^\D/ : /^(true|false|yes)$/i).test(text));
  if (isClear && !booleans.has(undefined)) return "boolean";
  // 2E3 is a seat or a well: programs write exponents with a sign or a point.
  const hasCodes = texts.some((text) => CODE.test(text)) || texts.every((text) => /^\d+E\d+$/.test(text));
  if (CODE_NAME.test(key) || (hasCodes && !AMOUNT_NAME.test(key))) return "text";
  if (/(^|_)id$/.test(key) && !texts.every((text) => /^\d+(\.0)?$/.test(text))) return "text";

  // A few cells that do not fit are mistakes, which the review will name. Many mean that the column is text.
  const isMost = (count: number) => count > texts.length / 2 && texts.length - count <= Math.max(2, texts.length / 10);
  const dates = texts.filter(spell.isDate).length;
  const numbers = texts.filter(spell.isNumber).length;
  if (isMost(dates) || (DATE_NAME.test(key) && dates > 0)) return "date";
  return isMost(numbers) || (AMOUNT_NAME.test(key) && numbers > 0) ? "number" : "text";
}

/** The style that the column's unambiguous cells follow. Refuses to guess one for a cell that needs it. */
function styleOf(key: string, kind: keyof typeof KINDS, cells: Cell[]): string | undefined {
  const { flag, styles, read } = KINDS[kind];
  const readings = cells.map((cell) => ({ ...cell, values: styles.map((style) => read(cell.text, style)) }));
  const clear = readings.filter(({ values }) => values.filter((value) => value !== undefined).length === 1);
  const followed = styles.filter((_, index) => clear.some(({ values }) => values[index] !== undefined));
  // 28.03.2024 says nothing about 04/03/2024, since other people write dates with slashes.
  const separatorOf = ({ text }: Cell) => kind === "date" && /\D/.exec(text)?.[0];
  const settled = new Set(followed.length === 1 ? clear.map(separatorOf) : []);
  const ambiguous = readings.filter(({ values }) => !values.includes(undefined) && values[0] !== values[1]);
  const open = ambiguous.find((cell) => !settled.has(separatorOf(cell)));
  if (!open) return followed.length === 1 ? followed[0] : undefined;
  const flags = styles.map((style) => `--${flag} ${style}`).join(" or ");
  const fix = followed.length > 1 ? "The column is written both ways: rewrite it" : `Pass ${flags}`;
  const problem = `${spell.quote(open.text)} in ${key} could be ${open.values.join(" or ")}`;
  throw new Refusal(`Line ${open.line}: ${problem}. ${fix}, or pass --text ${key} to keep it as written.`);
}

function unitOf(key: string, cells: Cell[]): string | undefined {
  const numbers = cells.filter(({ text }) => spell.isNumber(text));
  const unit = numbers.map(({ text }) => spell.unitOf(text)).find(Boolean);
  // People leave out a currency sign, but 15% beside 0.15, or 5m beside 900, are not on one scale.
  const implied = unit && spell.isCurrency(unit) ? unit : undefined;
  const odd = numbers.find(({ text }) => (spell.unitOf(text) ?? implied) !== unit);
  if (!odd) return unit;
  const problem = `${spell.quote(odd.text)} in ${key} is not in ${unit}, as other cells are`;
  throw new Refusal(`Line ${odd.line}: ${problem}. Use one unit, or pass --text ${key} to keep it as written.`);
}

export function inferColumns(names: string[], data: Row[], options: Options): Column[] {
  const keys = new Set<string>();
  for (const [index, name] of names.entries()) {
    let key = keyOf(name) || `column_${index + 1}`;
    while (keys.has(key)) key = `${key}_${index + 1}`;
    keys.add(key);
  }
  const asText = options.text.map(keyOf);
  checkFlag("text", asText, [...keys]);
  for (const { flag, styles } of Object.values(KINDS)) checkFlag(flag, options[flag], styles);

  return [...keys].map((key, index): Column => {
    const all = data.map(({ line, cells }) => ({ line, text: cells[index] ?? "" }));
    const cells = all.filter(({ text }) => !spell.NO_VALUE.test(text));
    const texts = cells.map(({ text }) => text);
    const kind = asText.includes(key) ? "text" : kindOf(key, texts);
    if (kind === "text" || kind === "boolean") return { key, index, kind };
    if (DATE_NAME.test(key) && texts.every((text) => /^\d{5}([.,]\d+)?$/.test(text))) {
      const problem = `Line ${cells[0]?.line}: "${texts[0]}" in ${key} looks like a spreadsheet's serial number`;
      throw new Refusal(`${problem}. Format the column as dates and save it again, or pass --text ${key}.`);
    }
    const unit = kind === "number" ? unitOf(key, cells) : undefined;
    return { key, index, kind, unit, style: options[KINDS[kind].flag] ?? styleOf(key, kind, cells) };
  });
}

export function describeColumn({ kind, unit, style }: Column): string {
  const written =
    kind === "number" ? `written with a decimal ${style}` : `written ${style === "dmy" ? "day" : "month"} first`;
  return [kind, unit && `in ${unit}`, style && written].filter(Boolean).join(", ");
}

/** A cell as its column's kind, or undefined if it cannot be read as one. */
export function readCell(cell: string, { kind, style }: Column): Value | undefined {
  if (kind === "text") return cell || null;
  if (spell.NO_VALUE.test(cell)) return null;
  if (kind === "boolean") return spell.readBoolean(cell);
  const { styles, read } = KINDS[kind];
  return (style ? [style] : styles).map((one) => read(cell, one)).find((value) => value !== undefined);
}
