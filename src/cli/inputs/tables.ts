import Papa from "papaparse";
import { Misuse } from "../output.js";

const SEPARATORS = [",", ";", "\t", "|"];
/** How far down a header is looked for. */
const TOP_ROWS = 20;

/** The rows of a file that are not empty. `at` is where a person finds one. */
export interface Table {
  columns: string[];
  rows: { at: number; cells: Map<string, string> }[];
  unit: "row" | "line";
  remark?: string;
}

const plain = (name: string): string =>
  name
    .toLowerCase()
    .replace(/[\s_-]+/g, " ")
    .trim();

/** The column that is asked for, or else `id`, or else the only one with a name like `call_id`. */
export function idColumnAmong(columns: string[], wanted?: string): string | undefined {
  const exact = columns.find((name) => plain(name) === plain(wanted ?? "id"));
  if (exact !== undefined || wanted !== undefined) return exact;
  const likely = columns.filter((name) => /^\S+ id$/.test(plain(name)) || /^[A-Za-z]*[a-z]I[dD]$/.test(name));
  return likely.length === 1 ? likely[0] : undefined;
}

const filledIn = (row: string[]): string[] => row.map((cell) => cell.trim()).filter(Boolean);

/** The separator, and the position of the header. A title can stand above that, and text is full of commas. */
function layoutOf(text: string, idFlag: string | undefined): { delimiter: string; top: number } {
  const tries = SEPARATORS.map((delimiter) => {
    const { data, errors } = Papa.parse<string[]>(text, { delimiter, preview: TOP_ROWS * 2 });
    return { delimiter, rows: data.map(filledIn), isSound: errors.length === 0 };
  });
  const isHeader = (row: string[], index: number, rows: string[][]): boolean => {
    const id = row.length > 1 && index < TOP_ROWS ? idColumnAmong(row, idFlag) : undefined;
    // "Lost ID" may be a cell of a table that began above.
    const standsOut = rows[index - 1]?.length === 0 || rows.slice(0, index).every(({ length }) => length < row.length);
    return id !== undefined && (standsOut || plain(id) === plain(idFlag ?? "id"));
  };
  const named = tries
    .map(({ delimiter, rows }) => ({ delimiter, top: rows.findIndex(isHeader) }))
    .filter(({ top }) => top !== -1);
  if (named[0]) return named.reduce((best, one) => (one.top < best.top ? one : best));
  // With no id to go by, the header is the first row of several cells, if most rows below it are as wide.
  for (const { delimiter, rows, isSound } of tries) {
    const top = rows.findIndex((row) => row.length > 1);
    const below = rows.slice(top + 1).filter((row) => row.length > 0);
    const alike = below.filter((row) => row.length === rows[top]?.length);
    if (isSound && top !== -1 && alike.length * 2 > below.length) return { delimiter, top };
  }
  const { delimiter = ",", rows = [] } = tries.find(({ isSound }) => isSound) ?? {};
  return {
    delimiter,
    top: Math.max(
      0,
      rows.findIndex((row) => row.length > 0),
    ),
  };
}

export function csvTable(path: string, text: string, idFlag: string | undefined): Table {
  const { delimiter, top } = layoutOf(text, idFlag);
  const { data, errors } = Papa.parse<string[]>(text, { delimiter });
  if (errors[0]) {
    throw new Misuse(
      `${path}, row ${(errors[0].row ?? 0) + 1}, has a quotation mark that is out of place or never closed.`,
    );
  }
  const header = (data[top] ?? []).map((name) => name.trim());
  const columns = header.filter(Boolean);
  const twice = columns.find((name, index) => columns.indexOf(name) !== index);
  if (twice) throw new Misuse(`${path} has two columns named ${twice}. Its header is read from row ${top + 1}.`);
  const rows = data.flatMap((row, index) => {
    if (index <= top || filledIn(row).length === 0) return [];
    if (row.length === 1 && columns.length > 1) {
      throw new Misuse(
        `${path}, row ${index + 1}, has one cell, and the header has ${columns.length}. If it is a remark, take it out.`,
      );
    }
    const stray = row.findIndex((cell, column) => cell.trim() !== "" && !header[column]);
    if (stray !== -1) {
      throw new Misuse(
        `${path}, row ${index + 1}, has a value in column ${stray + 1}, which has no name in row ${top + 1}. ` +
          `Name the column, or put quotation marks around text that holds ${JSON.stringify(delimiter)}.`,
      );
    }
    return { at: index + 1, cells: new Map(row.map((cell, column) => [header[column] ?? "", cell])) };
  });
  const hasTitle = data.slice(0, top).some((row) => filledIn(row).length > 0);
  return { columns, rows, unit: "row", ...(hasTitle && { remark: `; what is above row ${top + 1} is left out` }) };
}

function exactly(_key: string, value: unknown): unknown {
  if (Number.isInteger(value) && !Number.isSafeInteger(value)) throw new Error("a number is too long; quote it");
  return value;
}

export function jsonlTable(path: string, text: string): Table {
  const rows = text.split("\n").flatMap((line, index) => {
    if (line.trim() === "") return [];
    try {
      const value = JSON.parse(line.trim(), exactly);
      const fields = typeof value === "string" ? { text: value } : value;
      if (typeof fields !== "object" || !fields || Array.isArray(fields)) throw new Error("it is not an object");
      const cells = Object.entries(fields).map(([name, field]): [string, string] => [
        name,
        typeof field === "string" ? field : field === null ? "" : JSON.stringify(field),
      ]);
      return { at: index + 1, cells: new Map(cells) };
    } catch (error) {
      throw new Misuse(
        `${path}, line ${index + 1}: ${(error as Error).message}. JSONL has one JSON object on each line.`,
      );
    }
  });
  return { columns: [...new Set(rows.flatMap(({ cells }) => [...cells.keys()]))], rows, unit: "line" };
}
