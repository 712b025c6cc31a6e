/** A row that is not empty. `at` is where a person finds it. */
export interface Row {
  at: number;
  /** A CSV's cells are text, and a JSONL line's are any JSON. */
  cells: Map<string, unknown>;
  /** The cells as the file has them, where one was taken apart. */
  asWritten?: Map<string, unknown>;
}

export interface Table {
  columns: string[];
  rows: Row[];
  unit: "row" | "line" | "element";
  /** The column in which pandas or R numbered the rows. It is no part of an item. */
  indexColumn?: string;
  /** What was left out, for the person to check. */
  remarks: string[];
}

export const plain = (name: string): string =>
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

const ANSWER = "(?:output|answer|response|reply|result|label|completion|solution|summary|translation|text|value)s?";
const ANSWER_NAMES = [
  /^(expected|gold|golden|ideal|gt|ground ?truths?)(\d*$| )| (expected|gold|ground ?truth)$/,
  new RegExp(
    `^(reference|target|correct|true|actual|model|best|right|final|canonical|desired|answer|output|label) ${ANSWER}( ?\\d+)?$`,
  ),
  /^(reference|target|label|answer|answer key|solution|output|completion|assert|assertion|correct)s?( ?\d+)?$/,
];

/** Whether this is a name under which test files hold the right answer. promptfoo begins its own with `__`. */
export function isAnswerName(column: string): boolean {
  // The label of a choice is its letter.
  if (/\b(choices|options)\.labels?$/i.test(column)) return false;
  if (/(^|\.)(__|(answers|outputs)\.)/i.test(column)) return true;
  // A dot stands for a space, as R writes it, or for a step into an object. A closing remark is no part of the name.
  const parts = column
    .replace(/\([^()]*\)$/, "")
    .replace(/(?<=[a-z])(?=[A-Z])/g, " ")
    .split(".");
  const names = [parts, parts.slice(-2), parts.slice(-1)].map((some) => plain(some.join(" ")));
  return ANSWER_NAMES.some((pattern) => names.some((name) => pattern.test(name)));
}

const QUESTION = /^(user )?(prompt|instruction|question|query|input|var|q)s?$/;
const REPLY = /^(\S+ )?(response|reply)s?( text| \w)?$|^(chosen|rejected)$/;

export const isQuestionName = (column: string): boolean => QUESTION.test(plain(column));

/** The columns that seem to hold answers. A `response` may be a survey's, so it counts only beside a question. */
export function answersAmong(columns: string[]): Set<string> {
  const hasQuestion = columns.some(isQuestionName);
  return new Set(columns.filter((name) => isAnswerName(name) || (hasQuestion && REPLY.test(plain(name)))));
}
