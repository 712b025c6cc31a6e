import { groupBy } from "../../core/lists.js";
import { plural } from "../../core/text.js";
import { addUsage, NO_USAGE } from "../../core/usage.js";
import { page } from "../../stores/directory/views/markdown.js";
import { rateOf } from "../calibrate/statistics.js";
import { markdownTable, nameCell, withInterval } from "../calibrate/table.js";
import type { ComparedRun, Comparison, VariantSummary } from "./types.js";

type Spend = Comparison["grader"];

export function totalOf(spends: Spend[]): Spend {
  return {
    usage: spends.reduce((total, { usage }) => addUsage(total, usage), { ...NO_USAGE }),
    unpriced: spends.some(({ unpriced }) => unpriced),
  };
}

export function summarise(runs: ComparedRun[]): VariantSummary {
  const byTask = [...groupBy(runs, ({ taskId }) => taskId).values()];
  const outcomeOf = ({ grade }: ComparedRun): boolean | undefined =>
    grade === "unknown" ? undefined : grade === "pass";
  const mean = (key: "attempts" | "activeMs") => runs.reduce((sum, run) => sum + run[key], 0) / runs.length;
  return {
    runs: runs.length,
    passed: rateOf(byTask.map((ofTask) => ofTask.map(outcomeOf))),
    falsePasses: runs.filter(({ status, grade }) => status === "passed" && grade === "fail").length,
    meanAttempts: mean("attempts"),
    meanActiveMs: mean("activeMs"),
    ...totalOf(runs),
  };
}

/** Neither a small cost nor an unpriced one is shown as free. */
function costPer(count: number, { usage, unpriced }: Spend): string {
  if (count === 0) return "–";
  const cost = usage.costUsd / count;
  if (unpriced && cost === 0) return "no price";
  return `${unpriced ? "over " : ""}$${cost > 0 && cost < 0.1 ? cost.toPrecision(2) : cost.toFixed(2)}`;
}

function rowOf([name, summary]: readonly [string, VariantSummary]): Record<string, string> {
  const { runs, passed, falsePasses, meanAttempts, meanActiveMs } = summary;
  return {
    Variant: nameCell(name),
    Passed: `${passed.count} of ${passed.of}${passed.unknown > 0 ? `, ${passed.unknown} unknown` : ""}`,
    "Rate (95% interval)": withInterval(passed),
    "False passes": String(falsePasses),
    Attempts: meanAttempts.toFixed(1),
    "Cost per run": costPer(runs, summary),
    "Cost per pass": costPer(passed.count, summary),
    "Time per run": `${(meanActiveMs / 1000).toFixed(1)} s`,
  };
}

export function renderTable(summaries: (readonly [string, VariantSummary])[], grader: Spend): string {
  const unknown = summaries.reduce((sum, [, { passed }]) => sum + passed.unknown, 0);
  const incomplete = `Incomplete: ${plural(unknown, "run has", "runs have")} no grade yet. Call compare again to go on.`;
  const grading = `Cost of grading, which is in no row: ${costPer(1, grader)}.`;
  return page(markdownTable(summaries.map(rowOf)), grading, unknown > 0 ? incomplete : "");
}
