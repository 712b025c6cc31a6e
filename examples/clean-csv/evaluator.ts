import { type Evaluator, type ReviewItem, route, stages } from "harness-kit";
import { jsonSchema } from "harness-kit/evaluators";
import type { Item } from "./cross-checks.js";
import { type Job, type Output, recordRows, schemaFor } from "./job.js";
import { matches } from "./matches.js";
import { quote } from "./spellings.js";

const MAX_PROBLEMS_SHOWN = 10;

/** An evaluator is a plain object. This one fails if `find` reports any problem. */
function finding(find: (records: Item[]) => { problems: string[]; fix: string }): Evaluator<Output> {
  return {
    evaluate: async ({ output, criteria }) => {
      const { problems, fix } = find(output.records);
      const more = problems.length - MAX_PROBLEMS_SHOWN;
      const evidence = [...problems.slice(0, MAX_PROBLEMS_SHOWN), ...(more > 0 ? [`And ${more} more.`] : [])].join(
        "\n",
      );
      return criteria.map(({ id: criterionId }): ReviewItem => {
        return problems.length > 0 ? { criterionId, status: "fail", evidence, fix } : { criterionId, status: "pass" };
      });
    },
  };
}

function checkRows(job: Job, records: Item[]) {
  const wanted = recordRows(job).map(({ line }) => line);
  const given = records.map(({ _line }) => _line);
  const [isWanted, isGiven] = [new Set(wanted), new Set(given)];
  const reasons = new Map(job.rows.map(({ line, leftOut }) => [line, leftOut]));
  const extra = given.filter((line) => !isWanted.has(line));
  const problems = [
    ...extra.map((line) => `Line ${line} is ${reasons.get(line) ?? "not a row of the table"}, but has a record.`),
    ...wanted.filter((line) => !isGiven.has(line)).map((line) => `Line ${line} has no record.`),
  ];
  if (problems.length === 0 && given.join() !== wanted.join()) problems.push("Records are repeated or out of order.");
  const removal = extra.length > 0 ? `Remove the records of lines: ${extra.join(", ")}\n` : "";
  return { problems, fix: `${removal}Give each row of data one record, in the file's order.` };
}

function checkValues(job: Job, records: Item[]) {
  const keys = new Set<string>();
  const problems = recordRows(job).flatMap(({ line, cells }, position) =>
    job.columns.flatMap((column) => {
      const { key, kind, index } = column;
      const [cell, value] = [cells[index] ?? "", records[position]?.[key]];
      if (matches(value, cell, column)) return [];
      keys.add(key);
      if (cell === "" && value === "") return `Line ${line}: ${key} is "", but an empty cell is null.`;
      if (value === cell) return `Line ${line}: ${key} is ${quote(cell)}, which is text and not a ${kind}.`;
      return `Line ${line}: ${key} is ${typeof value === "string" ? quote(value) : value}, but the file has ${quote(cell)}.`;
    }),
  );
  return { problems, fix: `Convert the cells of columns: ${[...keys].join(", ")}` };
}

/** Values can be compared once the rows line up, and sums once the values are right. */
export function evaluatorFor(job: Job): Evaluator<Output> {
  const crossChecks = job.checks.map(({ id, problems }) => {
    const fix = "Change no value to make this pass: if the records match the file, the file needs correcting.";
    return [id, finding((records) => ({ problems: problems(records), fix }))];
  });
  return stages<Output>(
    route({ rows: finding((records) => checkRows(job, records)) }),
    route({ shape: jsonSchema(schemaFor(job)), values: finding((records) => checkValues(job, records)) }),
    route(Object.fromEntries(crossChecks)),
  );
}
