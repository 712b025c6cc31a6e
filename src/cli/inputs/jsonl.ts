import { Misuse } from "../output.js";
import { isAnswerName, type Row, type Table } from "./tables.js";

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
/** JavaScript keeps any number of so many digits. */
const EXACT_DIGITS = 15;

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

function isRounded(number: string): boolean {
  const digits = number.replace(/e.*|\D/gi, "").replace(/^0+/, "");
  return !Number.isFinite(Number(number)) || (digits.length > EXACT_DIGITS && String(Number(number)) !== number);
}

/** Parses JSON. A number that JavaScript would round becomes the text of its digits. */
export function parseExactly(json: string): unknown {
  const value: unknown = JSON.parse(json);
  const exact = json.replace(STRING_OR_NUMBER, (one) => (one[0] !== '"' && isRounded(one) ? `"${one}"` : one));
  return exact === json ? value : JSON.parse(exact);
}

const holdsAnswer = (value: unknown): value is Record<string, unknown> =>
  isObject(value) && Object.entries(value).some(([name, child]) => isAnswerName(name) || holdsAnswer(child));

/** An object that holds an answer is taken apart, so that the rest of it can be shown. */
function cellsIn(fields: Record<string, unknown>, prefix = ""): [string, unknown][] {
  return Object.entries(fields).flatMap(([name, value]): [string, unknown][] =>
    !isAnswerName(name) && holdsAnswer(value) ? cellsIn(value, `${prefix}${name}.`) : [[prefix + name, value]],
  );
}

function rowOf(value: unknown, at: number): Row {
  const fields = typeof value === "string" ? { text: value } : value;
  if (!isObject(fields)) throw new Error(`${JSON.stringify(value).slice(0, 40)} is not an object`);
  const isTakenApart = Object.values(fields).some(holdsAnswer);
  return { at, cells: new Map(cellsIn(fields)), ...(isTakenApart && { asWritten: new Map(Object.entries(fields)) }) };
}

function orRefuse<T>(place: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw new Misuse(`${place}: ${(error as Error).message}. Put one JSON object on each line, or all in one array.`);
  }
}

export function jsonlTable(path: string, text: string): Table {
  const isArray = /^\s*\[/.test(text);
  const rowIn = (line: string, at: number) => orRefuse(`${path}, line ${at}`, () => rowOf(parseExactly(line), at));
  const rows = isArray
    ? orRefuse(path, () => (parseExactly(text) as unknown[]).map((value, index) => rowOf(value, index + 1)))
    : text.split("\n").flatMap((line, index) => (line.trim() === "" ? [] : rowIn(line.trim(), index + 1)));
  const columns = [...new Set(rows.flatMap(({ cells }) => [...cells.keys()]))];
  return { columns, rows, unit: isArray ? "element" : "line", remarks: [] };
}
