import { inline } from "../stores/directory/views/markdown.js";
import type { Rate } from "./calibrate/statistics.js";

export const percent = (share: number): string => `${Number((share * 100).toFixed(1))}%`;

export function withInterval({ rate, low, high }: Pick<Rate, "rate" | "low" | "high">): string {
  return `${rate === null ? "–" : percent(rate)} (${percent(low)} to ${percent(high)})`;
}

/** A name of the caller's, as a cell. */
export const nameCell = (name: string): string => inline(name).replace(/(?<!^\\)\|/g, "\\|");

/** Padded, so that it also reads well in a terminal. */
export function markdownTable(headings: string[], body: string[][]): string {
  const widths = headings.map((_, column) =>
    Math.max(...[headings, ...body].map((cells) => cells[column]?.length ?? 0)),
  );
  const rows = [headings, widths.map((width) => "-".repeat(width)), ...body];
  return rows
    .map((cells) => `| ${cells.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join(" | ")} |`)
    .join("\n");
}
