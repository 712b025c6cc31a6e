import { wilson } from "../../core/wilson.js";
import { inline, page } from "../../stores/directory/views/markdown.js";
import type { Rate } from "./statistics.js";
import type { Agreement, Calibration } from "./types.js";

export const percent = (share: number): string => `${Number((share * 100).toFixed(1))}%`;

export function withInterval({ rate, low, high }: Pick<Rate, "rate" | "low" | "high">): string {
  return `${rate === null ? "–" : percent(rate)} (${percent(low)} to ${percent(high)})`;
}

/** A name of the caller's, as a cell. */
export const nameCell = (name: string): string => inline(name).replace(/(?<!^\\)\|/g, "\\|");

/** Each row has its cells by heading. The table is padded, so that it also reads well in a terminal. */
export function markdownTable(rows: Record<string, string>[]): string {
  const headings = Object.keys(rows[0] ?? {});
  const widths = headings.map((heading) => Math.max(heading.length, ...rows.map((row) => row[heading]?.length ?? 0)));
  const line = (cells: string[]) => `| ${cells.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join(" | ")} |`;
  return [headings, widths.map((width) => "-".repeat(width)), ...rows.map(Object.values)].map(line).join("\n");
}

function rowOf([name, agreement]: [string, Agreement]): Record<string, string> {
  const { cases, accuracy, falsePass, falseFail, errorRate, kappa, kappaDefined } = agreement;
  // The repeats of a case are not independent, so the interval goes by the number of cases.
  const [low, high] = wilson(accuracy, cases);
  return {
    Criterion: name,
    Cases: String(cases),
    "Right (95% interval)": withInterval({ rate: accuracy, low, high }),
    "False passes": withInterval(falsePass),
    "False fails": withInterval(falseFail),
    Errors: percent(errorRate),
    Kappa: kappaDefined ? kappa.toFixed(2) : "–",
  };
}

function adviceOn(name: string, { suggestion }: Agreement, maxFalsePass: number): string {
  const limit = `keeps false passes to ${percent(maxFalsePass)}`;
  if (!suggestion) {
    return `${name}: no minScore ${limit}. That takes a case labelled "fail", and scores that tell bad work from good.`;
  }
  const { minScore, falsePass, falseFail } = suggestion;
  return `${name}: a minScore of ${minScore} ${limit}. On these cases it passes ${withInterval(falsePass)} of bad work, and sends back ${withInterval(falseFail)} of good work.`;
}

export function renderCalibration({ overall, byCriterion }: Omit<Calibration, "table">, maxFalsePass?: number): string {
  const named = Object.entries(byCriterion).map(([id, agreement]): [string, Agreement] => [nameCell(id), agreement]);
  const all = named.length > 1 ? [rowOf(["All", overall])] : [];
  const advice = maxFalsePass === undefined ? [] : named.map(([name, one]) => adviceOn(name, one, maxFalsePass));
  return page(markdownTable([...named.map(rowOf), ...all]), ...advice);
}
