import Papa from "papaparse";
import { type Options, Refusal } from "./options.js";
import { isDate, isNumber, NO_VALUE, quote, readNumber } from "./spellings.js";

export interface Row {
  /** Where it starts in the file, from 1. */
  line: number;
  cells: string[];
  /** Why it is not a record. */
  leftOut?: string;
}

export interface Table {
  names: string[];
  /** Titles and the like. */
  above: Row[];
  /** Every row below the header that is not empty. */
  rows: Row[];
}

export const TOTALS = "a totals row";
const TOTALS_LABEL = /^((grand |sub[- ]?)?tota(ls?|le|al)|sum|summe|gesamt|итого|合计|合計):?$/i;
/** An email or web address, a date with a time, or a phone number. No column is called that. */
const NEVER_A_NAME =
  /^([^\s@]+@[\w-]+\.[\w.-]+$|https?:\/\/|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[T ]\d\d?:\d\d|\+?\(?\d{3}\)?[- ]\d{3}-\d{4}$)/;

const filled = ({ cells }: Row): string[] => cells.filter(Boolean);
const isValue = (cell: string): boolean => isNumber(cell) || isDate(cell) || NEVER_A_NAME.test(cell);
export const quoteRow = (row: Row): string => quote(filled(row).join(" | "));

/** A spreadsheet that writes decimal commas saves a single column with no separator and no quotes. */
function isOneColumnOfDecimals(text: string): boolean {
  const [name = "", ...cells] = text.split("\n").flatMap((line) => line.trim() || []);
  const fit = cells.every((cell) => readNumber(cell, ",") !== undefined || NO_VALUE.test(cell));
  // If every line has a comma, they may as well be pairs of numbers below a title.
  return fit && !name.includes(",") && cells.some((cell) => /\.|^[^,]*$/.test(cell));
}

/** The one that splits the most rows alike. Papa's own guess is misled by titles and decimal commas. */
function separatorOf(text: string): string {
  const scored = [";", "\t", ",", "|"].map((delimiter) => {
    const widths = Papa.parse<string[]>(text, { delimiter, preview: 100, skipEmptyLines: "greedy" }).data.map(
      (cells) => cells.length,
    );
    const alike = widths.map((width) => (width > 1 ? widths.filter((other) => other === width).length : 0));
    return { delimiter, score: Math.max(0, ...alike) };
  });
  const best = scored.reduce((a, b) => (b.score > a.score ? b : a));
  if (best.delimiter === "," && isOneColumnOfDecimals(text)) return ";";
  return best.score > 0 ? best.delimiter : ",";
}

function rowsOf(file: string, options: Options): Row[] {
  const [, declared, text = ""] = /^(?:sep=(.)(?=\n))?(.*)$/is.exec(file.replace(/\r\n?/g, "\n")) ?? [];
  const delimiter = options.separator ?? declared ?? separatorOf(text);
  if (!/^[^"\n]$/.test(delimiter)) throw new Refusal(`The separator is ${quote(delimiter)}; use one character.`);
  // Papa takes a quote for text if a space comes before it.
  const quotedCell = new RegExp(`(^|\\u{${delimiter.charCodeAt(0).toString(16)}}) *("[^"]*(?:""[^"]*)*")`, "gmu");
  const tidied = text.replace(quotedCell, "$1$2");
  const { data, errors } = Papa.parse<string[]>(tidied, { delimiter, newline: "\n" });
  let line = 1;
  const rows = data.map((cells): Row => {
    const row = { line, cells: cells.map((cell) => cell.trim().replaceAll("\u00a0", " ").normalize()) };
    line += cells.join("").split("\n").length;
    return row;
  });
  const broken = errors[0] && rows[errors[0].row ?? 0];
  if (broken) {
    throw new Refusal(
      `Line ${broken.line}, ${quoteRow(broken)}, has a quote that does not close its cell; ` +
        'close it, and write a quote inside a cell as "".',
    );
  }
  return rows.filter((row) => filled(row).length > 0 && !/^```\w*$/.test(row.cells.join("")));
}

/** Two or more years in a row are names, as in "country, 2023, 2024". */
function hasValues(row: Row | undefined): boolean {
  const values = row?.cells.filter(isValue) ?? [];
  return values.length === 1 || values.some((cell) => !/^(19|20)\d\d$/.test(cell));
}

/** The first row that is about as wide as the table. */
function findHeader(rows: Row[]): Row {
  const widths = rows.map((row) => filled(row).length).sort((a, b) => a - b);
  const width = widths[Math.floor(widths.length * 0.75)] ?? 0;
  const needed = Math.min(width, Math.max(3, width / 2 + 0.5));
  // An index column has no name, and "Exported by:" starts a note.
  const isWide = (row: Row) => filled(row).length + (row.cells[0] ? 0 : 1) >= needed && !row.cells[0]?.endsWith(":");
  let index = Math.max(0, rows.findIndex(isWide));
  const [first, second, third] = rows.slice(index, index + 3) as [Row, Row?, Row?];
  const namesGroups = new Set(filled(first)).size < new Set(second && filled(second)).size && first.cells[0] !== "";
  if (namesGroups && !hasValues(first) && !hasValues(second) && hasValues(third)) index++;

  const [above, header, below] = [rows[index - 1], rows[index] as Row, rows[index + 1]];
  const hasRival = above && above.line === header.line - 1 && filled(above).length > 1 && !hasValues(below);
  if (!hasValues(header) && !hasRival) return header;
  throw new Refusal(
    `Line ${header.line}, ${quoteRow(header)}, may be a record or the header. ` +
      "Pass --header-line N for the line that names the columns, or --header-line 0 if none does." +
      (above?.cells.length === 1 && /^-?\d+,\d+$/.test(header.cells.join())
        ? ' If it is one number with a decimal comma, pass --separator ";".'
        : ""),
  );
}

function isUnitsRow(row: Row, next: Row | undefined): boolean {
  const units = filled(row).filter((cell) => !/^-+$/.test(cell));
  if (units.length === 0) return true;
  const isUnit = (cell: string) => /^[([]\D+[)\]]$/.test(cell) || (!/\d/.test(cell) && isNumber(`1 ${cell}`));
  const isOverValue = (index: number) => isValue(next?.cells[index] ?? "");
  // No list holds every unit, so beside a known one, any short word above a number counts: °C, hPa.
  const fits = (cell: string, index: number) =>
    /^-*$/.test(cell) || isUnit(cell) || (/^\D{1,6}[23]?$/.test(cell) && isNumber(next?.cells[index] ?? ""));
  return row.cells.every(fits) && row.cells.some((cell, index) => isUnit(cell) && isOverValue(index));
}

function whyLeftOut(row: Row, names: string[], isFirst: boolean, next: Row | undefined): string | undefined {
  const [label = "", ...rest] = filled(row);
  const isSums = rest.some(isNumber) && rest.every((cell) => isNumber(cell) || NO_VALUE.test(cell));
  // Elsewhere, a Total among other text is more likely a category or a name.
  const isFoot = !next && filled(row).length < names.length && row.cells.some(isNumber);
  if ((isSums && TOTALS_LABEL.test(label)) || (isFoot && row.cells.some((cell) => TOTALS_LABEL.test(cell)))) {
    return TOTALS;
  }
  if (names.length === 1) return undefined;
  if (names.every((name, index) => name === (row.cells[index] ?? ""))) return "the header again";
  if (isFirst && isUnitsRow(row, next)) return "a row of units or dashes";
  const isNote = !next && row.cells.length === 1 && /^[#*(]|: /.test(label);
  return isNote ? "a note below the table" : undefined;
}

/** How many columns are in use. With a cell too few or too many, there is no telling where a row's values belong. */
function widthOf(records: Row[], names: string[]): number {
  const used = (cells: string[]) => cells.findLastIndex(Boolean) + 1;
  // A separator at the end of the header alone, or of every record, does no harm.
  const model = records.find(({ cells }) => cells.length === names.length) ?? (records[0] as Row);
  const ragged = records.find(
    ({ cells }) => cells.length !== model.cells.length || cells.length < used(names) || used(cells) > names.length,
  );
  if (!ragged) return records.reduce((width, { cells }) => Math.max(width, used(cells)), used(names));
  const other = ragged === model ? `the header has ${names.length}` : `line ${model.line} has ${model.cells.length}`;
  const cells = `${ragged.cells.length} ${ragged.cells.length === 1 ? "cell" : "cells"}`;
  const padding =
    ragged.cells.length < names.length ? " If short rows only lack their last cells, pass --pad-rows." : "";
  throw new Refusal(
    `Line ${ragged.line}, ${quoteRow(ragged)}, has ${cells}, but ${other}. Give each column ` +
      `one cell, put quotes around a value that holds the separator, or pass --drop-line ${ragged.line}.${padding}`,
  );
}

/** Finds the table in a file's text, and accounts for every line that is not empty. */
export function readTable(text: string, options: Options): Table {
  const { headerLine, dropLines, keepLines } = options;
  const all = rowsOf(text, options);
  if (all.length === 0) throw new Refusal("The file is empty; give one with a header and at least one row.");
  const absent = [headerLine || [], dropLines, keepLines].flat().find((line) => !all.some((row) => row.line === line));
  if (absent !== undefined) throw new Refusal(`No row starts on line ${absent}; check the number.`);

  const header = headerLine === undefined ? findHeader(all) : all.find(({ line }) => line === headerLine);
  const start = header ? all.indexOf(header) : -1;
  const names = header?.cells ?? (all[0] as Row).cells.map((_, index) => `column ${index + 1}`);
  const above = all.slice(0, Math.max(0, start)).map((row) => ({ ...row, leftOut: "above the header" }));
  const misplaced = keepLines.find((line) => line <= (header?.line ?? 0));
  if (misplaced) throw new Refusal(`Line ${misplaced} is not below the header; pass --header-line N to move that.`);
  const rows = all.slice(start + 1).map((row, index, below): Row => {
    if (dropLines.includes(row.line)) return { ...row, leftOut: "named by --drop-line" };
    if (options.keepAll || keepLines.includes(row.line)) return row;
    return { ...row, leftOut: whyLeftOut(row, names, index === 0, below[index + 1]) };
  });

  const records = rows.filter((row) => !row.leftOut);
  if (records.length === 0) throw new Refusal(`There are no records below the header on line ${header?.line ?? 0}.`);
  if (options.padRows) for (const { cells } of records) while (cells.length < names.length) cells.push("");
  return { names: names.slice(0, widthOf(records, names)), above, rows };
}
