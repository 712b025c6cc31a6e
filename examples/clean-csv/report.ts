import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { type ReviewItem, readSprint, type SprintContract, type SprintResult } from "harness-kit";
import { describeColumn } from "./columns.js";
import { type Job, type Output, recordRows } from "./job.js";
import { NO_VALUE, quote } from "./spellings.js";
import { quoteRow } from "./table.js";

const RECORDS_SHOWN = 10;

const indent = (lines: string[]): string[] => lines.flatMap((line) => line.split("\n")).map((line) => `  ${line}`);

/** How the file was read: every column's kind, and every line that will not be a record. */
export function describeJob(job: Job): string {
  const rows = recordRows(job);
  const width = Math.max(...job.columns.map(({ key }) => key.length));
  const columns = job.columns.map((column) => {
    const cellOf = (cells: string[]) => cells[column.index] ?? "";
    const blanks = rows.filter(({ cells }) => (column.kind === "text" ? !cellOf(cells) : NO_VALUE.test(cellOf(cells))));
    const [first] = blanks;
    const nulls = first && `; ${blanks.length} null, from ${quote(cellOf(first.cells))} on line ${first.line}`;
    return `${column.key.padEnd(width)}  ${describeColumn(column)}${nulls ?? ""}`;
  });
  const leftOut = [...job.above, ...job.rows].flatMap((row) =>
    row.leftOut ? `Line ${row.line} is not a record (${row.leftOut}): ${quoteRow(row)}` : [],
  );
  return [`Rows of data: ${rows.length}. Columns:`, ...indent(columns), ...leftOut, ""].join("\n");
}

function advice({ criterionId, fix = "" }: ReviewItem, job: Job): string[] {
  if (job.checks.some(({ id }) => id === criterionId)) {
    return [`Correct the file, or pass --skip ${criterionId} if this check does not apply to it.`];
  }
  if (criterionId !== "values") return [];
  const flags = fix.replace(/^.*: |, /g, " --text ");
  return [`Correct or empty each such cell, pass${flags} to keep the text as written, or pass --drop-line N.`];
}

async function describeFailure(result: SprintResult<Output>, job: Job): Promise<string[]> {
  if (result.status === "paused") {
    return [`Paused: ${result.error?.message ?? result.reason}`, "Run the same command again to go on."];
  }
  // The last review names only what could not be repaired. The best one may be from before any repair.
  const { lastReview } = await readSprint(result.workDir);
  const failed = lastReview?.items.filter(({ status, criterionId: id }) => status === "fail" && id !== "no-repeats");
  // The schema's complaints are those of `values` again, without the line numbers.
  const shown = failed?.filter(({ criterionId }) => criterionId !== "shape" || failed.length === 1) ?? [];
  return [
    "The records did not pass, so no records.json was written.",
    ...shown.flatMap((item) => [...indent([item.evidence ?? item.criterionId]), ...advice(item, job)]),
  ];
}

/** Saves the records if they passed, and says what was checked or what stands in the way. */
export async function finish(result: SprintResult<Output>, job: Job, contract: SprintContract): Promise<string> {
  if (result.status !== "passed") return (await describeFailure(result, job)).join("\n");
  const records = result.output.records.map(({ _line, ...values }) => values);
  const path = join(result.workDir, "records.json");
  writeFileSync(path, `${JSON.stringify(records, null, 2)}\n`);

  const checked = contract.criteria.map(({ description }, index) => {
    const item = result.review.items[index];
    return item?.status === "pass" ? `✓ ${description}` : `! ${item?.evidence?.replaceAll("\n", "\n! ")}`;
  });
  const hasCrossCheck = job.checks.some(({ required }) => required !== false);
  const preview = records.slice(0, RECORDS_SHOWN).map((record) => JSON.stringify(record).slice(0, 300));
  return [
    "Checked:",
    ...indent([...checked, ...(hasCrossCheck ? [] : ["No total or pair of dates was checked across columns."])]),
    "",
    records.length > RECORDS_SHOWN ? `The first ${RECORDS_SHOWN} of ${records.length} records:` : "Records:",
    ...indent(preview.map((line) => line.replace(/[\p{Cc}\p{Bidi_C}]/gu, "\ufffd"))),
    "",
    `All records: ${path}`,
  ].join("\n");
}
