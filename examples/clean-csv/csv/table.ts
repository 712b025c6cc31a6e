import { readFileSync, statSync } from "node:fs";
import { type Options, Refusal } from "../options.js";
import { type Column, describeColumn, inferColumns } from "./columns.js";
import { filled, parseRows, type Row, showRow } from "./rows.js";
import { isDate, isNumber, NO_VALUE } from "./spellings.js";

export interface Table {
  columns: Column[];
  /** The rows above the header, such as a title. */
  above: Row[];
  /** The rows below the header. */
  rows: Row[];
  /** Those of `rows` that must become records. */
  data: Row[];
}

export const TOTALS = "a totals row";
const TOTALS_LABEL = /^((grand |sub[- ]?)?tota(ls?|le|al)|sum|summe|gesamt|итого|合计|合計):?$/i;
/** An email or web address, a time or a phone number. No column is called that. */
const NEVER_A_NAME = /^[^\s@]+@[\w-]+\.|^https?:|^[\d/.-]{8,10}[T ]\d\d?:\d\d|\d{3}-\d{4}$/;

const isValue = (cell = ""): boolean => isNumber(cell) || isDate(cell) || NEVER_A_NAME.test(cell);

function hasValues(row: Row | undefined): boolean {
  const values = filled(row).filter(isValue);
  // Two or more years are names, as in "country, 2023, 2024".
  return values.length === 1 || values.some((cell) => !/^(19|20)\d\d$/.test(cell));
}

/** The first row that is about as wide as the table. */
function findHeader(rows: Row[]): Row {
  const width = rows.map((row) => filled(row).length).sort((a, b) => a - b)[Math.floor(rows.length * 0.75)] ?? 0;
  const needed = Math.min(width, Math.max(3, width / 2 + 0.5));
  // An index column has no name, and "Exported by:" starts a note.
  const isWide = (row: Row) => filled(row).length + (row.cells[0] ? 0 : 1) >= needed && !row.cells[0]?.endsWith(":");
  let index = Math.max(0, rows.findIndex(isWide));
  const [first, second, third] = rows.slice(index, index + 3) as [Row, Row?, Row?];
  const namesGroups = new Set(filled(first)).size < new Set(filled(second)).size && first.cells[0] !== "";
  if (namesGroups && !hasValues(first) && !hasValues(second) && hasValues(third)) index++;

  const [above, header, below] = [rows[index - 1], rows[index] as Row, rows[index + 1]];
  const mayBeAbove = above?.line === header.line - 1 && filled(above).length > 1 && !hasValues(below);
  if (!hasValues(header) && !mayBeAbove) return header;
  throw new Refusal(
    `${showRow(header)} may be a record or the header. Pass --header-line N for the line that names the columns, ` +
      `or --header-line 0 if none does. For one column with decimal commas, pass --separator ";".`,
  );
}

function whyLeftOut(row: Row, names: string[], isFirst: boolean, next: Row | undefined): string | undefined {
  const [label = "", ...rest] = filled(row);
  const isSums = rest.some(isNumber) && rest.every((cell) => isNumber(cell) || NO_VALUE.test(cell));
  // Elsewhere, a Total among other text is more likely a category or a name.
  const isFoot = !next && filled(row).length < names.length && row.cells.some(isNumber);
  if ((isFoot ? row.cells : isSums ? [label] : []).some((cell) => TOTALS_LABEL.test(cell))) return TOTALS;
  if (names.length === 1) return undefined;
  if (names.every((name, index) => name === (row.cells[index] ?? ""))) return "the header again";
  if (!next && row.cells.length === 1 && /^[#*(]|: /.test(label)) return "a note below the table";

  const isDash = (cell: string) => /^-*$/.test(cell);
  const isOverValue = (cell: string, index: number) => /^\D{1,14}$/.test(cell) && isValue(next?.cells[index]);
  const isUnit = (cell: string) => /^[([].+[)\]]$/.test(cell) || isNumber(`1 ${cell}`);
  const fitsUnits = row.cells.every((cell, index) => isDash(cell) || isOverValue(cell, index));
  const isUnits = fitsUnits && (row.cells.every(isDash) || filled(row).some((cell) => !isDash(cell) && isUnit(cell)));
  return isFirst && isUnits ? "a row of units or dashes" : undefined;
}

/** How many columns are in use. With a cell too few or too many, there is no telling where a row's values belong. */
function widthOf(data: Row[], names: string[]): number {
  // A separator at the end of the header alone, or of every record, does no harm.
  const used = (cells: string[]) => cells.findLastIndex(Boolean) + 1;
  const usual = (data.find(({ cells }) => cells.length === names.length) ?? data[0])?.cells.length;
  const ragged = data.find(({ cells }) => cells.length !== usual || usual < used(names) || used(cells) > names.length);
  if (!ragged) return data.reduce((width, { cells }) => Math.max(width, used(cells)), used(names));
  throw new Refusal(
    `${showRow(ragged)} has ${ragged.cells.length} cells, but the header has ${names.length}. Put quotes around a ` +
      `value that holds the separator, or pass --separator, --pad-rows or --drop-line ${ragged.line}.`,
  );
}

function readText(path: string): string {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile()) throw new Refusal(`There is no file at ${path}; give the path of a CSV file.`);
  if (stats.size > 5_000_000) throw new Refusal(`${path} is over the demo's limit of 5 MB; try a part of it.`);
  const bytes = readFileSync(path);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Refusal(`${path} is not UTF-8 text; save it as "CSV UTF-8".`);
  }
}

/** Finds the table in a file, and accounts for every line that is not empty. */
export function readTable(path: string, options: Options): Table {
  const { "header-line": headerLine, "drop-line": dropped, "keep-line": kept } = options;
  const all = parseRows(readText(path), options.separator);
  if (!all[0]) throw new Refusal("The file is empty; give one with a header and at least one row.");
  const known = new Set([undefined, "0", "all", ...all.map(({ line }) => `${line}`)]);
  const absent = [headerLine, ...dropped, ...kept].find((line) => !known.has(line));
  if (absent !== undefined) throw new Refusal(`No row starts on line ${absent}; check the number.`);

  const header = headerLine === undefined ? findHeader(all) : all.find(({ line }) => `${line}` === headerLine);
  const names = header?.cells ?? all[0].cells.map((_, index) => `column ${index + 1}`);
  const start = header?.line ?? 0;
  const above = all.filter(({ line }) => line < start).map((row) => ({ ...row, leftOut: "above the header" }));
  const rows = all.filter(({ line }) => line > start);
  for (const [index, row] of rows.entries()) {
    const isKept = kept.includes("all") || kept.includes(`${row.line}`);
    if (dropped.includes(`${row.line}`)) row.leftOut = "named by --drop-line";
    else if (!isKept) row.leftOut = whyLeftOut(row, names, index === 0, rows[index + 1]);
    while (options["pad-rows"] && row.cells.length < names.length) row.cells.push("");
  }
  const data = rows.filter(({ leftOut }) => !leftOut);
  if (data.length === 0) throw new Refusal(`There are no records below the header on line ${start}.`);
  return { columns: inferColumns(names.slice(0, widthOf(data, names)), data, options), above, rows, data };
}

export function describeTable({ columns, above, rows, data }: Table): string {
  return [
    `Rows of data: ${data.length}. Columns:`,
    ...columns.map((column) => `  ${column.key}: ${describeColumn(column)}`),
    ...[...above, ...rows].flatMap((row) => (row.leftOut ? `${showRow(row)} is left out: ${row.leftOut}.` : [])),
  ].join("\n");
}
