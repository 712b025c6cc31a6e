import Papa from "papaparse";
import { Refusal } from "../options.js";
import { NO_VALUE, quote, readNumber } from "./spellings.js";

export interface Row {
  /** Where it starts in the file, from 1. */
  line: number;
  cells: string[];
  /** Why it is not a record. */
  leftOut?: string;
}

export const filled = (row: Row | undefined): string[] => row?.cells.filter(Boolean) ?? [];
export const showRow = (row: Row): string => `Line ${row.line}, ${quote(filled(row).join(" | "))},`;

/** The one that splits the most rows alike. Papa's own guess is misled by titles and decimal commas. */
function separatorOf(text: string): string {
  // A single column with decimal commas is saved with no separator and no quotes.
  const [name = "", ...below] = text.split("\n").flatMap((line) => line.trim() || []);
  const areNumbers = below.every((line) => readNumber(line, "comma") !== undefined || NO_VALUE.test(line));
  if (areNumbers && !name.includes(",") && below.some((line) => /\.|^[^,]*$/.test(line))) return ";";

  const scored = [";", "\t", ",", "|"].map((delimiter) => {
    const { data } = Papa.parse<string[]>(text, { delimiter, preview: 100, skipEmptyLines: "greedy" });
    const alike = data.map(({ length }) => (length > 1 ? data.filter((cells) => cells.length === length).length : 0));
    return { delimiter, score: Math.max(0, ...alike) };
  });
  return scored.reduce((best, other) => (other.score > best.score ? other : best)).delimiter;
}

/** The rows that are not empty. */
export function parseRows(file: string, separator: string | undefined): Row[] {
  const [, declared, text = ""] = /^(?:sep=(.)(?=\n))?(.*)$/is.exec(file.replace(/\r\n?/g, "\n")) ?? [];
  const delimiter = separator ?? declared ?? separatorOf(text);
  if (!/^[^"\n]$/.test(delimiter)) throw new Refusal(`The separator is ${quote(delimiter)}; use one character.`);
  // Papa takes a quote for text if a space comes before it.
  const quotedCell = new RegExp(`(^|\\u{${delimiter.charCodeAt(0).toString(16)}}) *("[^"]*(?:""[^"]*)*")`, "gmu");
  const { data, errors } = Papa.parse<string[]>(text.replace(quotedCell, "$1$2"), { delimiter, newline: "\n" });
  let line = 1;
  const rows = data.map((cells): Row => {
    const row = { line, cells: cells.map((cell) => cell.trim().replaceAll("\u00a0", " ").normalize()) };
    line += cells.join("").split("\n").length;
    return row;
  });
  const broken = errors[0] && rows[errors[0].row ?? 0];
  if (broken) throw new Refusal(`${showRow(broken)} has an unclosed quote. Write a quote inside a cell as "".`);
  return rows.filter((row) => filled(row).length > 0 && !/^```\w*$/.test(row.cells.join("")));
}
