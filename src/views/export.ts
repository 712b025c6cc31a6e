import * as z from "zod";
import type { ReviewItem } from "../core/roles.js";
import { clip } from "../core/text.js";
import { parseOptions } from "../core/validate.js";
import { type Item, itemsOf, readTarget } from "./target.js";
import { NOT_YET_JUDGED, outputText } from "./words.js";

/** Excel holds 32,767 characters in a cell, and spills the rest into new rows. */
const MAX_CELL_LENGTH = 32_000;
/** Where items have criteria of their own, a column for each would make the file grow with the square of their number. */
const MAX_CRITERION_COLUMNS = 200;
const LIKE_A_FORMULA = /^[\t\r]|^\s*[=+\-@＝＋－＠]/;

/** The options of `exportResults`. */
export interface ExportOptions {
  /** Default: "csv". */
  format?: "csv" | "jsonl";
  /** Between the cells of a CSV. Excel expects ";" where the decimal mark is a comma. Default: ",". */
  separator?: "," | ";" | "\t";
}

const optionsSchema = z.strictObject({
  format: z.enum(["csv", "jsonl"], { error: 'use "csv" or "jsonl"' }).default("csv"),
  separator: z.enum([",", ";", "\t"], { error: "use a comma, a semicolon or a tab" }).default(","),
});

function rowOf({ id, status, record, error, refused }: Item) {
  const { answer } = record ?? {};
  // After a retry or an edit it is the evaluator that decides.
  const isAnswered = status === "accepted" || record?.reason === "rejected" || answer?.decision === "confirm";
  const isJudged = status === "passed" || status === "failed";
  const verdicts = record?.notYetJudged ? [] : (record?.review?.items ?? []);
  return {
    id,
    status,
    reason: (error ? error.code : record?.reason) ?? null,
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
      (error ?? refused ?? record?.error)?.message ??
      (record?.purged ? "It was purged." : record?.notYetJudged ? NOT_YET_JUDGED : null),
  };
}

const findingOf = ({ criterionId, status, evidence }: ReviewItem): string => `${criterionId}: ${evidence ?? status}`;

type Row = ReturnType<typeof rowOf>;
type Column = [name: string, cell: (row: Row) => string | number | null | undefined];

const FIRST: Column[] = (["id", "status", "reason"] as const).map((name) => [name, (row) => row[name]]);
const LAST: Column[] = [
  ["output", ({ output }) => (output === null ? "" : outputText(output))],
  ["findings", ({ findings }) => findings.join("\n")],
  ...(["attempts", "costUsd", "decidedBy", "decision", "note", "editedBy", "problem"] as const).map(
    (name): Column => [name, (row) => row[name]],
  ),
];

async function criterionColumns(items: AsyncIterable<Item>): Promise<Column[]> {
  const ids = new Set<string>();
  for await (const { record } of items) {
    for (const { id } of record?.contract?.criteria ?? []) if (ids.size < MAX_CRITERION_COLUMNS) ids.add(id);
  }
  const taken = new Set([...FIRST, ...LAST].map(([name]) => name.toLowerCase()));
  return [...ids].map((id) => [
    taken.has(id.toLowerCase()) ? `criterion:${id}` : id,
    ({ criteria }) => (Object.hasOwn(criteria, id) ? criteria[id] : ""),
  ]);
}

/**
 * A row for each item of the batch, project or sprint in `dir`, one piece of text at a time. It holds a few items at
 * once, takes no lock and changes nothing. Its first step throws as `readStatus` does.
 */
export async function* exportResults(dir: string, options: ExportOptions = {}): AsyncGenerator<string> {
  const { format, separator } = parseOptions("exportResults", optionsSchema, options);
  const items = async () => itemsOf(await readTarget(dir, "exportResults"));
  if (format === "jsonl") {
    for await (const item of await items()) yield `${JSON.stringify(rowOf(item))}\n`;
    return;
  }
  const { default: Papa } = await import("papaparse");
  // A spreadsheet that expects another separator must not find a cell of its own in our text.
  const quotes = (cell: unknown) => typeof cell === "string" && /[,;\t]/.test(cell);
  const line = (cells: ReturnType<Column[1]>[]): string => {
    const fitted = cells.map((cell) => (typeof cell === "string" ? clip(cell, MAX_CELL_LENGTH) : cell));
    return `${Papa.unparse([fitted], { delimiter: separator, quotes, escapeFormulae: LIKE_A_FORMULA })}\r\n`;
  };
  const columns = [...FIRST, ...(await criterionColumns(await items())), ...LAST];
  // Without the byte order mark, Excel reads UTF-8 as Windows-1252.
  yield `\ufeff${line(columns.map(([name]) => name))}`;
  for await (const item of await items()) {
    const row = rowOf(item);
    yield line(columns.map(([, cell]) => cell(row)));
  }
}
