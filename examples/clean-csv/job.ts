import { readFileSync, statSync } from "node:fs";
import type { SprintContract } from "harness-kit";
import { type Column, describeColumn, inferColumns, readCell } from "./columns.js";
import { type CrossCheck, crossChecks, type Item, totalsProblems } from "./cross-checks.js";
import { type Options, Refusal } from "./options.js";
import { isNumber, quote } from "./spellings.js";
import { quoteRow, type Row, readTable, type Table, TOTALS } from "./table.js";

export interface Output {
  records: Item[];
}

/** All that is settled from the file before any record is made. */
export interface Job extends Table {
  columns: Column[];
  checks: CrossCheck[];
}

const MAX_BYTES = 5_000_000;
const MAX_COLUMNS = 500;
/** Every record repeats the columns' names, and a sprint's output may be 32 MiB of JSON. */
const MAX_NAME_CHARACTERS = 16_000_000;
const SAMPLE_ROWS = 200;

export function readText(path: string): string {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile()) throw new Refusal(`There is no file at ${path}; give the path of a CSV file.`);
  if (stats.size > MAX_BYTES) throw new Refusal(`${path} is over the demo's limit of 5 MB; try a part of it.`);
  const bytes = readFileSync(path);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Refusal(`${path} is not UTF-8 text; save it as "CSV UTF-8".`);
  }
}

export const recordRows = ({ rows }: Table): Row[] => rows.filter(({ leftOut }) => !leftOut);

function itemOf({ line, cells }: Row, columns: Column[]): Item {
  const values = columns.map((column) => [column.key, readCell(cells[column.index] ?? "", column)]);
  return { _line: line, ...Object.fromEntries(values) };
}

/** A last row with gaps whose every number is its column's sum may be a totals row with no label that we know. */
function refuseUnnamedTotals(table: Table, columns: Column[], options: Options): void {
  const rows = recordRows(table);
  const last = rows.pop() as Row;
  const hasGap = last.cells.slice(0, table.names.length).includes("");
  const labels = last.cells.filter((cell) => cell && !isNumber(cell));
  const isKept = options.keepAll || options.keepLines.includes(last.line);
  if (rows.length < 3 || !hasGap || labels.length > 1 || isKept) return;
  const summed = columns.filter(({ kind, index }) => kind === "number" && /[1-9]/.test(last.cells[index] ?? ""));
  const records = rows.map((row) => itemOf(row, summed));
  const isSum = summed.some(({ key }) => records.filter((record) => record[key]).length >= 3);
  if (!isSum || totalsProblems([last], summed, records).length > 0) return;
  throw new Refusal(
    `Line ${last.line}, ${quoteRow(last)}, is the sum of the rows above it, so it may ` +
      `be ${TOTALS}. Pass --drop-line ${last.line} if it is, or --keep-line ${last.line} if it is a record.`,
  );
}

export function planJob(text: string, options: Options): Job {
  const table = readTable(text, options);
  const rows = recordRows(table);
  if (table.names.length > MAX_COLUMNS || rows.length * table.names.join(`"":null,`).length > MAX_NAME_CHARACTERS) {
    throw new Refusal(`${rows.length} rows of ${table.names.length} columns are too many for the demo; try a part.`);
  }
  const columns = inferColumns(table.names, rows, options);
  refuseUnnamedTotals(table, columns, options);
  const sample = rows.slice(0, SAMPLE_ROWS).map((row) => itemOf(row, columns));
  const checks = crossChecks(columns, table.rows, sample);
  const ids = checks.map(({ id }) => id);
  const unknown = options.skip.find((id) => !ids.includes(id));
  if (unknown !== undefined) throw new Refusal(`--skip is ${quote(unknown)}; use one of ${ids.join(", ")}.`);
  return { ...table, columns, checks: checks.filter(({ id }) => !options.skip.includes(id)) };
}

export function contractFor({ columns, checks }: Job): SprintContract {
  return {
    objective: "Turn the rows of the table into clean records, without changing what they say.",
    criteria: [
      { id: "rows", description: "each row of data is one record, in order, and nothing else is" },
      { id: "shape", description: "every record fits the schema: numbers, YYYY-MM-DD dates, booleans, text or null" },
      { id: "values", description: "every value says what its cell in the file says" },
      ...checks.map(({ id, description, required }) => ({ id, description, required })),
    ],
    constraints: [
      "_line is the row's line in the file.",
      "Copy text exactly. An empty cell is null, and so is n/a or a dash outside a text column.",
      "Never work out, correct or invent a value, even to pass a check.",
      ...columns.map((column) => `Cell ${column.index + 1} is ${column.key}: ${describeColumn(column)}.`),
    ],
  };
}

export function schemaFor({ columns }: Job): object {
  const types = {
    text: { type: ["string", "null"] },
    number: { type: ["number", "null"] },
    boolean: { type: ["boolean", "null"] },
    date: { type: ["string", "null"], format: "date" },
  };
  const object = (properties: object) => {
    return { type: "object", properties, required: Object.keys(properties), additionalProperties: false };
  };
  const fields = Object.fromEntries(columns.map(({ key, kind }) => [key, types[kind]]));
  return object({ records: { type: "array", items: object({ _line: { type: "integer" }, ...fields }) } });
}
