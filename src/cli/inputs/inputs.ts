import { isUtf8 } from "node:buffer";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { extname, join, resolve } from "node:path";
import { Misuse } from "../output.js";
import { csvTable, idColumnAmong, jsonlTable, type Table } from "./tables.js";

/** One item of a batch that the command runs from a task. */
export interface Input {
  id: string;
  /** A folder's files are read only when their turn comes. */
  read: () => string;
}

export interface Inputs {
  list: Input[];
  /** How they were read, for the person to check. */
  summary: string;
}

const NOT_AN_INPUT = /^(\.|~\$|(thumbs\.db|desktop\.ini|__macosx)$)/i;

/** Evens out line ends and outer spaces, so that saving a file again does not change its item. */
const tidy = (text: string): string => text.replace(/\r\n?/g, "\n").trim();

/** A user's file as text, without its byte order mark. */
export function decoded(bytes: Buffer, name: string): string {
  if (isUtf8(bytes) && !bytes.includes(0)) return new TextDecoder().decode(bytes);
  const inExcel = /\.csv$/i.test(name) ? ' (in Excel: "CSV UTF-8")' : "";
  throw new Misuse(`${name} is not UTF-8 text. Save it as that${inExcel}.`);
}

const textOf = (path: string): string => decoded(readFileSync(path), path).replace(/\r\n?/g, "\n");

function filesIn(folder: string, ours: string[]): Inputs {
  const list: Input[] = [];
  const prefixes = [""];
  for (const prefix of prefixes) {
    for (const entry of readdirSync(join(folder, prefix), { withFileTypes: true })) {
      const path = join(folder, prefix, entry.name);
      if (NOT_AN_INPUT.test(entry.name) || ours.includes(resolve(path))) continue;
      // macOS spells an accent in a name in two ways.
      const id = (prefix + entry.name).normalize("NFC");
      if (entry.isDirectory()) prefixes.push(`${prefix}${entry.name}/`);
      else list.push({ id, read: () => fileText(path) });
    }
  }
  const byName = new Intl.Collator("en", { numeric: true });
  return { list: list.sort((a, b) => byName.compare(a.id, b.id)), summary: `the files in ${folder}` };
}

function fileText(path: string): string {
  // Reading a pipe would wait for ever.
  if (!statSync(path).isFile()) throw new Misuse(`${path} is not a plain file.`);
  const text = tidy(textOf(path));
  if (text === "") throw new Misuse(`${path} is empty.`);
  return text;
}

function rowsIn(path: string, { columns, rows, unit, remark }: Table, idFlag: string | undefined): Inputs {
  const idColumn = idColumnAmong(columns, idFlag);
  if (idFlag !== undefined && idColumn === undefined && rows.length > 0) {
    throw new Misuse(`${path} has no column ${idFlag}. It has: ${columns.join(", ")}.`);
  }
  const others = columns.filter((name) => name !== idColumn);
  const firstAt = new Map<string, number>();
  const withGaps: number[] = [];
  const list = rows.map(({ at, cells }, index): Input => {
    const place = `${path}, ${unit} ${at},`;
    const id = idColumn === undefined ? String(index + 1) : tidy(cells.get(idColumn) ?? "");
    if (id === "") throw new Misuse(`${place} has no ${idColumn}. Give it one, or take it out.`);
    if (firstAt.has(id)) {
      throw new Misuse(
        `${place} has the same ${idColumn} as ${unit} ${firstAt.get(id)}: ${id}. --id names another column.`,
      );
    }
    firstAt.set(id, at);
    const values = others.map((name) => tidy(cells.get(name) ?? ""));
    if (!values.some(Boolean))
      throw new Misuse(`${place} has nothing but its ${idColumn}, ${id}. Fill it in, or take it out.`);
    if (!values.every(Boolean)) withGaps.push(at);
    const text = values
      .map((value, column) => (others.length > 1 ? `${others[column]}: ${value || "(empty)"}` : value))
      .join("\n");
    return { id, read: () => text };
  });
  const gaps = withGaps.length > 0 ? `; a value is empty in ${withGaps.length}, first in ${unit} ${withGaps[0]}` : "";
  const named = idColumn === undefined ? "numbered from 1 (--id names a column)" : `named by ${idColumn}`;
  return { list, summary: `${others.join(", ")} of ${path}, ${named}${remark ?? ""}${gaps}` };
}

/** Reads a folder, a CSV or a JSONL file. A table is checked whole, before anything is spent. `ours` are no inputs. */
export function readInputs(path: string, idFlag: string | undefined, ours: string[]): Inputs {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new Misuse(`There is no file or folder ${path}.`);
  const kind = extname(path).toLowerCase();
  let inputs: Inputs;
  if (stats.isDirectory()) {
    if (idFlag !== undefined)
      throw new Misuse("--id is for a CSV or JSONL file. In a folder, a file's name is its id.");
    inputs = filesIn(
      path,
      ours.map((one) => resolve(one)),
    );
  } else if ([".csv", ".tsv"].includes(kind)) inputs = rowsIn(path, csvTable(path, textOf(path), idFlag), idFlag);
  else if ([".jsonl", ".ndjson"].includes(kind)) inputs = rowsIn(path, jsonlTable(path, textOf(path)), idFlag);
  else throw new Misuse(`${path} is not a folder, and does not end in .csv, .tsv or .jsonl. Save it as one of those.`);
  if (inputs.list.length === 0) throw new Misuse(`${path} holds no inputs.`);
  return inputs;
}
