import type { InputFlags } from "../flags.js";
import { Misuse } from "../output.js";
import { filledIn, layoutOf, rivalHeader, splitRows } from "./csv-layout.js";
import { lacksHeader } from "./no-header.js";
import { idColumnAmong, type Table } from "./tables.js";
import { tooLarge } from "./text.js";

const MAX_CELLS = 10_000_000;
const TOTAL =
  /^((grand|sub)[ -]?)?(totals?|totale?|totaal|totaux|sum|summe|suma|gesamt(summe|ergebnis)?|razem|итого|всего|合计|合計|总计|합계)\s*:?$/i;
const NUMBER = /^[-+−(]?(\p{Sc}|[A-Z]{3})?\s?-?[.,]?\d[\d\s.,'’]*(e[-+]?\d+)?\s?(\p{Sc}|%|[A-Z]{3})?\)?$/u;
const IN_BRACKETS = /^[([（].{1,20}[)\]）]$/;
const UNIT = /^(?!n\/?a$|nan$|null$|none$|tbd$|unknown$|[-?]+$)\D{1,12}\d?$/i;

interface Line {
  at: number;
  cells: string[];
}

const amountIn = (cell = ""): number => Number(cell.replace(/[^\d.,-]|[.,](?=\d{3}(?!\d))/g, "").replace(",", "."));

/** Whether the last row has no id of its own, and has a total's label, or only sums, with a gap for the label. */
function endsInTotal(lines: Line[], idAt: number): boolean {
  const { cells } = lines.at(-1) as Line;
  const id = cells[idAt]?.trim();
  if (id && !TOTAL.test(id)) return false;
  const filled = filledIn(cells);
  const [label, ...words] = filled.filter((cell) => !NUMBER.test(cell));
  // A label comes before its figures, so "3,sum" is data.
  if (label) return words.length === 0 && TOTAL.test(label) && (label === filled[0] || label !== filled.at(-1));
  const above = (column: number) => lines.slice(0, -1).map((line) => line.cells[column] ?? "");
  const lacksLabel = !cells[0]?.trim() && above(0).every((one) => one.trim());
  const isSum = (cell: string, column: number) =>
    !cell.trim() || Math.abs(above(column).reduce((rest, one) => rest - amountIn(one), amountIn(cell))) < 1e-6;
  return lines.length > 2 && lacksLabel && cells.some(amountIn) && cells.every(isSum);
}

/** Each of its cells is in brackets, or is a short word above a column of numbers. */
function isUnits([first, ...below]: Line[]): boolean {
  const isAboveNumbers = (column: number): boolean => {
    const values = filledIn(below.map(({ cells }) => cells[column] ?? ""));
    return values.length > 0 && values.every((value) => NUMBER.test(value));
  };
  const filled = first?.cells.flatMap((cell, column) => (cell.trim() ? { cell: cell.trim(), column } : [])) ?? [];
  const isUnit = ({ cell, column }: (typeof filled)[number]) => UNIT.test(cell) && isAboveNumbers(column);
  const isLabel = (cell: string) => IN_BRACKETS.test(cell) || /^(units?:?|-)$/i.test(cell);
  return filled.every((one) => isLabel(one.cell) || isUnit(one)) && filled.some(isUnit);
}

/** Takes out the rows that a spreadsheet has beside its data, and says which. */
function dataAmong(lines: Line[], header: string[], idFlag?: string): { data: Line[]; remarks: string[] } {
  if (filledIn(header).length < 2) return { data: lines, remarks: [] };
  const isHeader = ({ cells }: Line) => header.every((name, column) => name === (cells[column] ?? "").trim());
  const repeats = lines.filter(isHeader);
  const data = lines.filter((line) => !isHeader(line));
  const remarks = repeats[0] ? [`row ${repeats[0].at} repeats the header, and every such row is left out`] : [];
  const id = idColumnAmong(header, idFlag);
  const idAt = id === undefined ? -1 : header.indexOf(id);
  while (data.length > 1 && endsInTotal(data, idAt)) remarks.push(`row ${data.pop()?.at} is left out, as a total`);
  if (isUnits(data)) remarks.push(`row ${data.shift()?.at} is left out, as a row of units`);
  return { data, remarks };
}

function assertFits(path: string, { at, cells }: Line, header: string[], top: number, delimiter: string): void {
  if (cells.length === 1 && filledIn(header).length > 1) {
    throw new Misuse(
      `${path}, row ${at}, has one cell, and the header has ${filledIn(header).length}. If it is a remark, take it out.`,
    );
  }
  if (delimiter === "\t" && header.length === 1 && cells[0]?.includes("\n")) {
    throw new Misuse(`${path}, row ${at}, opens a quotation that a later line closes. If it is one cell, use a .csv.`);
  }
  const stray = cells.findIndex((cell, column) => cell.trim() !== "" && !header[column]);
  if (stray === -1) return;
  throw new Misuse(
    `${path}, row ${at}, has a value in column ${stray + 1}, which has no name in row ${top + 1}. ` +
      `Name the column, or put quotation marks around text that holds ${JSON.stringify(delimiter)}.` +
      (header.length > 1 && filledIn(header).length === 1 ? ` If row ${top + 1} is a title, take it out.` : ""),
  );
}

export function csvTable(
  path: string,
  whole: string,
  { id: idFlag, columns: chosen, outputColumn }: InputFlags,
): Table {
  // Excel's line that names the separator is emptied, so that the rows keep their numbers.
  const text = whole.replace(/^"?sep=.{0,2}$(?=\n)/im, (line, offset) => (offset === 0 ? "" : line));
  const { delimiter, top } = layoutOf(text, idFlag, /\.csv$/i.test(path) ? "," : "\t");
  const { rows, brokenAt, remark } = splitRows(text, delimiter);
  if (brokenAt !== undefined) {
    throw new Misuse(`${path}, row ${brokenAt + 1}, has a quotation mark that is out of place or never closed.`);
  }
  const header = (rows[top] ?? []).map((name) => name.trim());
  if (header.length * rows.length > MAX_CELLS) throw tooLarge(path, "10 million cells");
  const lines = rows.flatMap((cells, index) => (index > top && filledIn(cells).length ? { at: index + 1, cells } : []));
  const namesColumn = (idColumnAmong(header, idFlag) ?? chosen ?? outputColumn) !== undefined;
  if (!namesColumn && lacksHeader(header, lines)) {
    throw new Misuse(
      `${path} seems to have no header: row ${top + 1} looks like the rows below it. Add a row that names the ` +
        "columns. If it is the header, name the ones to use with --columns.",
    );
  }
  const { data, remarks } = dataAmong(lines, header, idFlag);
  if (remark) remarks.push(remark);
  const rival = rivalHeader(rows, top) + 1;
  if (data.some(({ at }) => at === rival))
    remarks.push(`row ${rival} is an item (if it is the header, take out what is above it)`);
  const firsts = data.map(({ cells }) => cells[0]?.trim() ?? "");
  const isUnnamed = (header[0] === "" || header[0] === "Unnamed: 0") && firsts.some(Boolean);
  if (isUnnamed) header[0] ||= "column 1";
  const isIndex = isUnnamed && firsts.every((cell) => /^\d+$/.test(cell));
  if (isIndex) remarks.push("the first column has no name, and is taken for row numbers");
  if (rows.slice(0, top).some((row) => filledIn(row).length > 0))
    remarks.unshift(`what is above row ${top + 1} is left out`);

  const columns = header.filter(Boolean);
  const twice = columns.toSorted().find((name, index, sorted) => name === sorted[index + 1]);
  if (twice) throw new Misuse(`${path} has two columns named ${twice}. Its header is read from row ${top + 1}.`);
  for (const line of data) assertFits(path, line, header, top, delimiter);
  const named = ({ cells }: Line) =>
    new Map(header.flatMap((name, column) => (name ? [[name, cells[column] ?? ""] as const] : [])));
  return {
    columns,
    rows: data.map((line) => ({ at: line.at, cells: named(line) })),
    unit: "row",
    indexColumn: isIndex ? header[0] : undefined,
    remarks,
  };
}
