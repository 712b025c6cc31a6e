import { statSync } from "node:fs";
import { parse, resolve } from "node:path";
import type { InputFlags } from "../flags.js";
import { Misuse, shortPath } from "../output.js";
import { csvTable } from "./csv.js";
import { filesIn, folderOf } from "./files.js";
import { jsonlTable, wrappedTable } from "./jsonl.js";
import { rowsIn } from "./rows.js";
import { answersAmong, isQuestionName, type Table } from "./tables.js";
import { textOf } from "./text.js";

export { decoded } from "./text.js";

/** What the roles are given of an input. */
export interface Content {
  text: string;
  /** The columns that only the judge sees. */
  withheld?: string;
  /** The value of --output-column. */
  output?: string;
}

/** One item of a batch that the command runs from a task. */
export interface Input {
  id: string;
  /** A row's own cells, or a file's checksum, for the export. */
  fields: () => Record<string, unknown>;
  /** A document is parsed only when its turn comes. */
  read: () => Promise<Content>;
  /** The text by which an item that version 0.2 began is known. */
  asInObjective: () => string;
}

export interface Inputs {
  list: Input[];
  /** How they were read, for the person to check. */
  lines: string[];
}

const CSV = /\.(csv|tsv|tab)$/i;
const JSONL = /\.(jsonl|ndjson)$/i;
/** A key of YAML or JSON. */
const KEY = /(?:^[ \t-]{0,80}"?|[{,] ?")(\w[\w -]{0,40}?)"? ?:/gm;

function tableIn(path: string, flags: InputFlags): Table | undefined {
  if (statSync(path).isDirectory()) return undefined;
  if (CSV.test(path)) return csvTable(path, textOf(path), flags);
  if (!JSONL.test(path) && !/\.json$/i.test(path)) return undefined;
  const text = textOf(path);
  return JSONL.test(path) || /^\s*(\[|\{.*\}\s*\n\s*\{)/.test(text) ? jsonlTable(path, text) : wrappedTable(text);
}

function assertExist(paths: string[]): void {
  const missing = paths.find((path) => !statSync(path, { throwIfNoEntry: false }));
  if (missing === undefined) return;
  const advice = missing.includes("*") ? " If your shell does not expand *, name the folder." : "";
  throw new Misuse(`There is no file or folder ${missing}.${advice}`);
}

/** What the batch's directory is called by default: as the table is, or as the folder that holds the files. */
export function nameOfInputs(paths: string[]): string {
  assertExist(paths);
  const [path = ""] = paths;
  const isTable = paths.length === 1 && [CSV, JSONL, /\.json$/i].some((kind) => kind.test(path));
  return parse(isTable ? path : folderOf(paths)).name || "inputs";
}

/** A test file that is read as a document would pass by copying its own answers. */
function assertHoldsNoAnswers(path: string): void {
  if (!/\.(json|ya?ml)$/i.test(path) || statSync(path).isDirectory()) return;
  const keys = [...new Set(Array.from(textOf(path).matchAll(KEY), ([, key = ""]) => key))];
  const [answer] = answersAmong(keys);
  if (answer === undefined || !keys.some(isQuestionName)) return;
  throw new Misuse(
    `${path} seems to hold answers, under ${answer}, and the writer would see them. Save it as JSONL, with a line ` +
      "for each case. If it is one document, name its folder.",
  );
}

function documentsIn(paths: string[], { id, columns, outputColumn }: InputFlags, ours: string[]): Inputs {
  const table = paths.find((path) => (CSV.test(path) || JSONL.test(path)) && !statSync(path).isDirectory());
  if (table)
    throw new Misuse(`${table} is a table, so give it alone. To have each file be one item, name their folder.`);
  if ((id ?? columns ?? outputColumn) !== undefined) {
    throw new Misuse("--id, --columns and --output-column are for a CSV or JSONL file. Any other file is one item.");
  }
  if (paths.length === 1) assertHoldsNoAnswers(paths[0] as string);
  const list = filesIn(paths, ours);
  const lines = [`Inputs: ${list.length}, from the files in ${shortPath(folderOf(paths))}`];
  if (list.length === 1 && /\.xlsx$/i.test(list[0]?.id ?? ""))
    lines.push("A workbook is one item. For an item from each row, save the sheet as CSV.");
  if (list.length === 1 && /\.(json|ya?ml)$/i.test(list[0]?.id ?? ""))
    lines.push("This file is one item, and the writer sees any answers in it. For an item from each entry, use JSONL.");
  return { list, lines };
}

/** Reads one table, or any number of documents and folders. `ours` are no inputs. */
export function readInputs(paths: string[], flags: InputFlags, ours: string[]): Inputs {
  assertExist(paths);
  const [path = ""] = paths;
  const table = paths.length === 1 ? tableIn(path, flags) : undefined;
  const own = ours.map((one) => resolve(one));
  const inputs = table ? rowsIn(path, table, flags) : documentsIn(paths, flags, own);
  if (inputs.list.length === 0) throw new Misuse(`${path} holds no inputs.`);
  return inputs;
}
