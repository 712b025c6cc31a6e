import { inline, page } from "../../stores/directory/views/markdown.js";
import { type Rate, shareOf } from "./statistics.js";
import type { Agreement, Calibration } from "./types.js";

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

const HEADINGS = ["Criterion", "Cases", "Right (95% interval)", "False passes", "False fails", "Errors", "Kappa"];

function cellsOf(name: string, agreement: Agreement): string[] {
  const { cases, accuracy, falsePass, falseFail, errorRate, kappa, kappaDefined } = agreement;
  // The repeats of a case are not independent, so the interval goes by the number of cases.
  const right = shareOf(accuracy, cases);
  const rates = [right, falsePass, falseFail].map(withInterval);
  return [name, String(cases), ...rates, percent(errorRate), kappaDefined ? kappa.toFixed(2) : "–"];
}

function adviceOn(name: string, { suggestion }: Agreement, maxFalsePass: number): string {
  const limit = `keeps false passes to ${percent(maxFalsePass)}`;
  if (!suggestion) {
    return `${name}: no minScore ${limit}. That takes a case labelled "fail", and scores that tell bad work from good.`;
  }
  const { minScore, falsePass, falseFail } = suggestion;
  return `${name}: a minScore of ${minScore} ${limit}. On these cases it passes ${withInterval(falsePass)} of bad work, and sends back ${withInterval(falseFail)} of good work.`;
}

export function renderCalibration(
  { overall, byCriterion }: Omit<Calibration, "table">,
  maxFalsePass: number | undefined,
): string {
  const named = Object.entries(byCriterion).map(([id, agreement]) => [nameCell(id), agreement] as const);
  const rows = [...named, ...(named.length > 1 ? [["All", overall] as const] : [])];
  return page(
    markdownTable(
      HEADINGS,
      rows.map(([name, agreement]) => cellsOf(name, agreement)),
    ),
    ...(maxFalsePass === undefined ? [] : named.map(([name, agreement]) => adviceOn(name, agreement, maxFalsePass))),
  );
}
