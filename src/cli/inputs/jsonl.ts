import { Misuse } from "../output.js";
import { answersAmong, isAnswerName, type Row, type Table } from "./tables.js";

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
/** JavaScript keeps any number of so many digits. */
const EXACT_DIGITS = 15;
const CHAT = /(^|\.)(messages|conversations?|contents)$/i;
/** As OpenAI, ShareGPT and Gemini name it. */
const MODEL_ROLE = /^(assistant|gpt|model)$/;
/** In a list these describe a tag, a link or the line of an invoice. */
const ORDINARY_IN_LIST = /^(label|reference|target)s?$/i;
const LIST_OF_ROWS = /^(examples|samples|tests|(test_?)?cases|data|rows|records)$/i;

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

/** Moves each answer in `value` to `answers`, under its path. A chat's answer is its last message, if a model's. */
function withoutAnswers(value: unknown, path: string, answers: Map<string, unknown[]>, isInList = false): unknown {
  const keepBack = (name: string, answer: unknown): [] => {
    answers.get(name)?.push(answer) ?? answers.set(name, [answer]);
    return [];
  };
  if (Array.isArray(value)) {
    const last: unknown = value.at(-1);
    const isReply = CHAT.test(path) && isObject(last) && MODEL_ROLE.test(String(last.role ?? last.from));
    if (isReply) keepBack(`${path}.answer`, last.tool_calls ? last : (last.content ?? last.value ?? last));
    return (isReply ? value.slice(0, -1) : value).map((element) => withoutAnswers(element, path, answers, true));
  }
  if (!isObject(value)) return value;
  const rest = Object.entries(value).flatMap(([key, child]) => {
    const name = `${path}.${key}`;
    const isAnswer = isAnswerName(name) && !(isInList && ORDINARY_IN_LIST.test(key));
    return isAnswer ? keepBack(name, child) : [[key, withoutAnswers(child, name, answers, isInList)]];
  });
  return Object.fromEntries(rest);
}

/** An object or a list that holds an answer is taken apart, so that the rest of it can be shown. */
function cellsIn(fields: Record<string, unknown>, prefix = ""): [string, unknown][] {
  return Object.entries(fields).flatMap(([key, value]): [string, unknown][] => {
    const name = prefix + key;
    const answers = new Map<string, unknown[]>();
    const rest = withoutAnswers(value, name, answers);
    if (answers.size === 0 || isAnswerName(name)) return [[name, value]];
    if (isObject(value)) return cellsIn(value, `${name}.`);
    return [
      [name, rest],
      ...[...answers].map(([path, all]): [string, unknown] => [path, all.length > 1 ? all : all[0]]),
    ];
  });
}

function rowOf(value: unknown, at: number): Row {
  const fields = typeof value === "string" ? { text: value } : value;
  if (!isObject(fields)) throw new Error(`${JSON.stringify(value).slice(0, 40)} is not an object`);
  const cells = new Map(cellsIn(fields));
  const isTakenApart = [...cells].some(([name, cell]) => cell !== fields[name]);
  return { at, cells, ...(isTakenApart && { asWritten: new Map(Object.entries(fields)) }) };
}

function orRefuse<T>(place: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw new Misuse(`${place}: ${(error as Error).message}. Put one JSON object on each line, or all in one array.`);
  }
}

const columnsOf = (rows: Row[]): string[] => [...new Set(rows.flatMap(({ cells }) => [...cells.keys()]))];

export function jsonlTable(path: string, text: string): Table {
  const isArray = /^\s*\[/.test(text);
  const rowIn = (line: string, at: number) => orRefuse(`${path}, line ${at}`, () => rowOf(parseExactly(line), at));
  const rows = isArray
    ? orRefuse(path, () => (parseExactly(text) as unknown[]).map((value, index) => rowOf(value, index + 1)))
    : text.split("\n").flatMap((line, index) => (line.trim() === "" ? [] : rowIn(line.trim(), index + 1)));
  return { columns: columnsOf(rows), rows, unit: isArray ? "element" : "line", remarks: [] };
}

/** The rows of a JSON object that only wraps a list, as `{ "examples": […] }` does. Any other is a document. */
export function wrappedTable(text: string): Table | undefined {
  let fields: [string, unknown][];
  try {
    fields = Object.entries(parseExactly(text) as object);
  } catch {
    return undefined;
  }
  const lists = fields.filter(([, value]) => Array.isArray(value) && value.length > 0 && value.every(isObject));
  const [name = "", list] = lists[0] ?? [];
  if (lists.length !== 1 || CHAT.test(name)) return undefined;
  const rows = (list as unknown[]).map((value, index) => rowOf(value, index + 1));
  const columns = columnsOf(rows);
  // The other keys are left out, which suits a test set, but not a patient's `tests` or a chart's `data`.
  if (fields.length > 1 && !(LIST_OF_ROWS.test(name) && answersAmong(columns).size > 0)) return undefined;
  return { columns, rows, unit: "element", remarks: [`only its list ${name} is read`] };
}
