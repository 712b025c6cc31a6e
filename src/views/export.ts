import { pMapIterable, pMapSkip } from "p-map";
import * as z from "zod";
import { isObject } from "../core/json.js";
import type { ReviewItem } from "../core/roles.js";
import { clip, plural } from "../core/text.js";
import { aFunction, parseOptions } from "../core/validate.js";
import { type Item, itemAt, type Omissions, type Place, placesIn, READ_AHEAD } from "./rows.js";
import { readTarget, type ViewOptions, viewOptionsShape, type Where } from "./target.js";
import { NOT_REACHED, NOT_YET_JUDGED, outputText, unlistedInWords } from "./words.js";

/** Excel holds 32,767 characters in a cell, and spills the rest into new rows. */
const MAX_CELL_LENGTH = 32_000;
/** Where items have criteria or fields of their own, a column for each would make the file grow with their square. */
const MAX_COLUMNS_OF_A_KIND = 200;
const LIKE_A_FORMULA = /^[\t\r]|^\s*[=+\-@＝＋－＠]/;

/** The options of `exportResults`. */
export interface ExportOptions extends ViewOptions {
  /** Default: "csv". */
  format?: "csv" | "jsonl";
  /** Between the cells of a CSV. Excel expects ";" where the decimal mark is a comma. Default: ",". */
  separator?: "," | ";" | "\t";
  /** Told, after the last row, of rows that were not reached, items that were left out and cells that were cut. */
  onNote?: (note: string) => unknown;
}

const optionsSchema = z.strictObject({
  format: z.enum(["csv", "jsonl"], { error: 'use "csv" or "jsonl"' }).default("csv"),
  separator: z.enum([",", ";", "\t"], { error: "use a comma, a semicolon or a tab" }).default(","),
  ...viewOptionsShape,
  onNote: aFunction<(note: string) => unknown>().optional(),
});

function rowOf({ id, status, record, error, refused, fields }: Item) {
  const { answer } = record ?? {};
  // After a retry or an edit it is the evaluator that decides.
  const isAnswered = status === "accepted" || record?.reason === "rejected" || answer?.decision === "confirm";
  const isJudged = status === "passed" || status === "failed";
  const verdicts = record?.notYetJudged ? [] : (record?.review?.items ?? []);
  const unreached = status === "not-reached" ? NOT_REACHED : null;
  const unjudged = record?.notYetJudged ? NOT_YET_JUDGED : null;
  return {
    id,
    status,
    reason: (error ? error.code : record?.reason) ?? null,
    ...(fields && { input: fields }),
    criteria: Object.fromEntries(verdicts.map(({ criterionId, status: verdict }) => [criterionId, verdict])),
    output: record?.output ?? null,
    findings: verdicts.filter((verdict) => verdict.status !== "pass").map(findingOf),
    attempts: record?.attempts ?? 0,
    costUsd: record?.usage.costUsd ?? 0,
    decidedBy: isAnswered ? answer?.by || "a person" : isJudged && !record?.purged ? "evaluator" : null,
    decision: answer?.decision ?? null,
    note: answer?.note ?? null,
    editedBy: record?.editedBy ?? null,
    problem:
      (error ?? refused ?? record?.error)?.message ?? (record?.purged ? "It was purged." : (unjudged ?? unreached)),
  };
}

const findingOf = ({ criterionId, status, evidence }: ReviewItem): string => `${criterionId}: ${evidence ?? status}`;

type Row = ReturnType<typeof rowOf>;
type Cells = Map<string, unknown>;

const FIRST = ["id", "status", "reason"] as const;
const LAST = ["output", "findings", "attempts", "costUsd", "decidedBy", "decision", "note", "editedBy", "problem"];

/** An object's fields, with those of the objects in it named by their paths. */
function fieldsIn(value: unknown, prefix = ""): [string, unknown][] {
  return Object.entries(isObject(value) ? value : {}).flatMap(([name, child]): [string, unknown][] =>
    isObject(child) ? fieldsIn(child, `${prefix}${name}.`) : [[prefix + name, child]],
  );
}

/** The cells whose columns depend on the batch. Where names clash, the first kind here keeps the plain one. */
const variableCells = ({ criteria, output, input }: Row) => ({
  criterion: new Map(Object.entries(criteria)) as Cells,
  output: new Map(fieldsIn(output)),
  input: new Map(Object.entries(input ?? {})),
});

type Kind = keyof ReturnType<typeof variableCells>;
type Column = { heading: string; kind?: Kind; name: string };

async function columnsFor(items: AsyncIterable<Item>): Promise<Column[]> {
  const names: Record<Kind, Set<string>> = { criterion: new Set(), output: new Set(), input: new Set() };
  for await (const item of items) {
    const { output, input } = variableCells(rowOf(item));
    const criterion = item.record?.contract?.criteria.map(({ id }) => id) ?? [];
    for (const [kind, found] of Object.entries({ criterion, output: output.keys(), input: input.keys() })) {
      const known = names[kind as Kind];
      for (const name of found) if (known.size < MAX_COLUMNS_OF_A_KIND) known.add(name);
    }
  }
  const taken = new Set([...FIRST, ...LAST].map((name) => name.toLowerCase()));
  const columnsOf = (kind: Kind): Column[] => {
    const isTaken = (name: string) => taken.has(name.toLowerCase());
    const columns = [...names[kind]].map((name) => ({ heading: isTaken(name) ? `${kind}:${name}` : name, kind, name }));
    for (const { heading } of columns) taken.add(heading.toLowerCase());
    return columns;
  };
  const [criteria, outputs, inputs] = [columnsOf("criterion"), columnsOf("output"), columnsOf("input")];
  const fixed = (name: string): Column => ({ heading: name, name });
  return [...FIRST.map(fixed), ...inputs, ...criteria, ...outputs, ...LAST.map(fixed)];
}

/** A row's cells, fitted to a spreadsheet. Its `problem` names whatever did not fit. */
function cellsOf(row: Row, columns: Column[]): { cells: unknown[]; isCut: boolean } {
  const variable = variableCells(row);
  const output = row.output === null ? "" : outputText(row.output);
  const fixed: Record<string, unknown> = { ...row, output, findings: row.findings.join("\n") };
  const cut: string[] = [];
  const cells = columns.map(({ heading, kind, name }) => {
    const value = kind ? variable[kind].get(name) : fixed[name];
    if (kind) variable[kind].delete(name);
    const cell = typeof value === "object" && value !== null ? JSON.stringify(value) : value;
    if (typeof cell !== "string" || cell.length <= MAX_CELL_LENGTH) return cell;
    cut.push(heading);
    return clip(cell, MAX_CELL_LENGTH);
  });
  const losses = [
    cut.length > 0 && `Cut to fit a cell: ${cut.join(", ")}.`,
    variable.input.size > 0 && `No column is left for ${plural(variable.input.size, "field")} of the input.`,
  ].filter(Boolean);
  if (losses.length === 0) return { cells, isCut: false };
  const problem = [cells.at(-1), ...losses, "The JSONL export has it all."].filter(Boolean).join(" ");
  return { cells: cells.with(-1, problem), isCut: true };
}

async function csvLiner(separator: string): Promise<(cells: unknown[]) => string> {
  const { default: Papa } = await import("papaparse");
  // A spreadsheet that expects another separator must not find a cell of its own in our text.
  const quotes = (cell: unknown) => typeof cell === "string" && /[,;\t]/.test(cell);
  return (cells) => `${Papa.unparse([cells], { delimiter: separator, quotes, escapeFormulae: LIKE_A_FORMULA })}\r\n`;
}

function notesOn({ unlisted, isCutShort }: Omissions, notReached: number, cut: number): string[] {
  return [
    notReached > 0 && `The batch has not reached ${plural(notReached, "row")}, marked not-reached.`,
    isCutShort && "The latest run has not read all of its items, so those that it did not read have no row.",
    !!unlisted && unlistedInWords(unlisted),
    cut > 0 && `Text was cut in ${plural(cut, "row")}; see the column problem. --format jsonl cuts nothing.`,
  ].filter((note) => typeof note === "string");
}

/**
 * A row for each item of the batch, project or sprint in `dir`, one piece of text at a time. A batch gives the rows of
 * its latest input, in that order. It holds a few items at once, takes no lock and changes nothing. Its first step
 * throws as `readStatus` does.
 */
export async function* exportResults(dir: Where, options: ExportOptions = {}): AsyncGenerator<string> {
  const { format, separator, onNote, ...view } = parseOptions("exportResults", optionsSchema, options);
  const target = await readTarget("exportResults", dir, view);
  const omissions: Omissions = {};
  const read = async (place: Place) => (place.isLeftOut ? undefined : await itemAt(place)) ?? pMapSkip;
  const items = () => pMapIterable(placesIn(target, omissions), read, READ_AHEAD);
  const csv = format === "csv" && { columns: await columnsFor(items()), line: await csvLiner(separator) };
  // Without the byte order mark, Excel reads UTF-8 as Windows-1252.
  if (csv) yield `\ufeff${csv.line(csv.columns.map(({ heading }) => heading))}`;
  let [notReached, cut] = [0, 0];
  for await (const item of items()) {
    if (item.status === "not-reached") notReached++;
    const row = rowOf(item);
    const fitted = csv ? cellsOf(row, csv.columns) : undefined;
    if (fitted?.isCut) cut++;
    yield csv && fitted ? csv.line(fitted.cells) : `${JSON.stringify(row)}\n`;
  }
  for (const note of notesOn(omissions, notReached, cut)) onNote?.(note);
}
