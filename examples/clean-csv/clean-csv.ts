import { createHash } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join, parse, resolve } from "node:path";
import { readSprint, runSprint, type SprintResult } from "harness-kit";
import { progress } from "harness-kit/observe";
import { describeColumn } from "./csv/columns.js";
import { quote } from "./csv/spellings.js";
import { describeTable, readTable } from "./csv/table.js";
import { checksFor, type Output } from "./evaluator.js";
import { generatorOnModel, ruleBasedGenerator } from "./generator.js";
import type { Options } from "./options.js";

function adviceOn(criterionId: string): string {
  if (criterionId === "rows" || criterionId === "shape") return "The generator could not fix this; try another model.";
  if (criterionId === "values")
    return "If the file's cell is wrong, correct it, or pass --text COLUMN or --drop-line N.";
  return `Correct the file, or pass --skip ${criterionId} if this check does not apply to it.`;
}

/** Cleans one file as one sprint, printing as it goes. Paths are relative to `cwd`. */
export async function cleanCsv(options: Options, cwd: string, signal?: AbortSignal): Promise<SprintResult<Output>> {
  const file = resolve(cwd, options.file ?? join(import.meta.dirname, "orders.csv"));
  const table = readTable(file, options);
  console.log(`Reading ${file}\n${describeTable(table)}\n`);

  const { criteria, evaluator } = checksFor(table, options);
  const contract = {
    objective: "Turn the rows of the table into clean records, without changing what they say.",
    criteria,
    constraints: [
      "_line is the row's line in the file.",
      "Copy text exactly. An empty cell is null, and so is n/a or a dash outside a text column.",
      "Never work out, correct or invent a value, even to pass a check.",
      ...table.columns.map((column) => `Cell ${column.index + 1} is ${column.key}: ${describeColumn(column)}.`),
    ],
  };
  const model = options.model ?? (options.claude ? "Claude" : undefined);
  console.log(`Generator: ${model ?? "a few rules that fix what each review names (no model)"}`);

  // The same job finds its directory again and repeats no finished step. An edited file gets a new one.
  const job = JSON.stringify([table, contract, model]);
  const fingerprint = createHash("sha256").update(job).digest("hex");
  const parent = resolve(cwd, options["work-dir"] ?? join(import.meta.dirname, "../../work"));

  const result = await runSprint({
    workDir: join(parent, `${parse(file).name.slice(0, 40)}-${fingerprint.slice(0, 10)}`),
    fingerprint,
    contract,
    generator: model ? await generatorOnModel(table, options, cwd) : ruleBasedGenerator(table),
    evaluator,
    limits: {
      maxAttempts: 5,
      stallAfter: model ? 2 : 1,
      // A server of your own has no known prices.
      ...(options["base-url"] ? { maxTokens: 500_000 } : { maxCostUsd: 2 }),
    },
    onEvent: progress(),
    signal,
  });

  if (result.status === "passed") {
    const records = result.output.records.map(({ _line, ...values }) => values);
    const path = join(result.workDir, "records.json");
    writeFileSync(path, `${JSON.stringify(records, null, 2)}\n`);
    console.log(`\nChecked:\n${criteria.map(({ description }) => `  ✓ ${description}`).join("\n")}\n\nFirst records:`);
    for (const record of records.slice(0, 10)) console.log(`  ${quote(record, 300)}`);
    console.log(`\nAll ${records.length} records: ${path}`);
  } else if (result.status === "paused") {
    console.log(`\nPaused: ${result.error?.message ?? result.reason}\nRun the same command again to go on.`);
  } else {
    // The result has the best review. The last one names only what could not be fixed.
    const { lastReview } = await readSprint(result.workDir);
    console.log("\nThe records did not pass, so no records.json was written.");
    for (const { criterionId, status, evidence } of lastReview?.items ?? []) {
      if (status === "fail") console.log(`${evidence}\n${adviceOn(criterionId)}`);
    }
  }
  console.log(`Work directory: ${result.workDir}`);
  return result;
}
