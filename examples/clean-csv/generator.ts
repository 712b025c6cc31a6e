import type { Generator, Review } from "harness-kit";
import { readCell } from "./columns.js";
import type { Item } from "./cross-checks.js";
import type { Job, Output } from "./job.js";

/** What the review's fixes list after these words. */
function named(review: Review, words: string): Set<string> {
  const lines = review.items.flatMap(({ status, fix }) => (status === "fail" && fix ? fix.split("\n") : []));
  return new Set(lines.flatMap((line) => (line.startsWith(words) ? line.slice(words.length).split(", ") : [])));
}

/**
 * A few rules, and no model. The first attempt copies every row as text. Each later one takes the last output, and
 * removes the lines and converts the columns that its review names.
 */
export function ruleBasedGenerator({ rows, columns }: Job): Generator<Output> {
  const cellsByLine = new Map(rows.map(({ line, cells }) => [line, cells]));
  const cellAt = (line: number, index: number) => cellsByLine.get(line)?.[index] ?? "";

  return {
    generate: async ({ previous }) => {
      if (!previous) {
        const records = rows.map(({ line }): Item => {
          return { _line: line, ...Object.fromEntries(columns.map(({ key, index }) => [key, cellAt(line, index)])) };
        });
        return { output: { records }, plan: "Copy every row below the header as it stands." };
      }

      const lines = named(previous.review, "Remove the records of lines: ");
      const keys = named(previous.review, "Convert the cells of columns: ");
      const toConvert = columns.filter(({ key }) => keys.has(key));
      const records = previous.output.records
        .filter(({ _line }) => !lines.has(String(_line)))
        .map((record): Item => {
          const values = toConvert.map((column) => [column.key, readCell(cellAt(record._line, column.index), column)]);
          return { ...record, ...Object.fromEntries(values) };
        });
      const plan = `Lines to remove: ${[...lines].join(", ") || "none"}. Columns to convert: ${[...keys].join(", ") || "none"}.`;
      return { output: { records }, plan };
    },
  };
}
