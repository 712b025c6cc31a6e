import { type Criterion, type Evaluator, type ReviewItem, route, stages } from "harness-kit";
import { jsonSchema } from "harness-kit/evaluators";
import { type Item, readCell } from "./csv/columns.js";
import { crossChecks } from "./csv/cross-checks.js";
import { quote } from "./csv/spellings.js";
import type { Table } from "./csv/table.js";
import { checkFlag, type Options } from "./options.js";

export interface Output {
  records: Item[];
}

interface Findings {
  problems: string[];
  /** What the generator should change. */
  fix: string;
}

/** An evaluator is a plain object. This one fails its criteria if `find` reports any problem. */
function finding(find: (records: Item[]) => Findings): Evaluator<Output> {
  return {
    evaluate: async ({ output, criteria }) => {
      const { problems, fix } = find(output.records);
      const more = problems.length > 10 && `And ${problems.length - 10} more.`;
      const evidence = [...problems.slice(0, 10), more].filter(Boolean).join("\n");
      return criteria.map(({ id: criterionId }): ReviewItem => {
        return problems.length > 0 ? { criterionId, status: "fail", evidence, fix } : { criterionId, status: "pass" };
      });
    },
  };
}

function checkRows({ data }: Table, records: Item[]): Findings {
  const wanted = new Set(data.map(({ line }) => line));
  const given = new Set(records.map(({ _line }) => _line));
  const extra = [...given].filter((line) => !wanted.has(line));
  const problems = [
    ...extra.map((line) => `Line ${line} is not a row of data, but has a record.`),
    ...[...wanted].filter((line) => !given.has(line)).map((line) => `Line ${line} has no record.`),
  ];
  const isInOrder = records.every(({ _line }, position) => _line === data[position]?.line);
  if (problems.length === 0 && !isInOrder) problems.push("Records are repeated or out of order.");
  const removal = extra.length > 0 ? `Remove the records of lines: ${extra.join(", ")}\n` : "";
  return { problems, fix: `${removal}Give each row of data one record, in the file's order.` };
}

function checkValues({ data, columns }: Table, records: Item[]): Findings {
  const keys = new Set<string>();
  const problems = data.flatMap(({ line, cells }, position) =>
    columns.flatMap((column) => {
      const { key, kind, index } = column;
      const cell = cells[index] ?? "";
      const value = records[position]?.[key];
      if (value !== undefined && value === readCell(cell, column)) return [];
      keys.add(key);
      if (cell === "") return `Line ${line}: ${key} must be null, since its cell is empty.`;
      if (value === cell) return `Line ${line}: ${key} is ${quote(cell)}, which is text and not a ${kind}.`;
      return `Line ${line}: ${key} is ${quote(value)}, but the file has ${quote(cell)}.`;
    }),
  );
  return { problems, fix: `Convert the cells of columns: ${[...keys].join(", ")}` };
}

export function schemaFor({ columns }: Table): object {
  const object = (properties: object): object => {
    return { type: "object", properties, required: Object.keys(properties), additionalProperties: false };
  };
  const types = { text: "string", date: "string", number: "number", boolean: "boolean" };
  const fields = columns.map(({ key, kind }) => {
    return [key, { type: [types[kind], "null"], ...(kind === "date" && { format: "date" }) }];
  });
  const record = object({ _line: { type: "integer" }, ...Object.fromEntries(fields) });
  return object({ records: { type: "array", items: record } });
}

/** The contract's criteria, and the evaluator that checks them. */
export function checksFor(table: Table, options: Options): { criteria: Criterion[]; evaluator: Evaluator<Output> } {
  const all = crossChecks(table, options);
  const ids = all.map(({ id }) => id);
  checkFlag("skip", options.skip, ids);
  const checks = all.filter(({ id }) => !options.skip.includes(id));
  const routes = checks.map(({ id, problems }) => {
    return [id, finding((records) => ({ problems: problems(records), fix: "Change no value to pass this." }))];
  });
  return {
    criteria: [
      { id: "rows", description: "each row of data is one record, in order, and nothing else is" },
      { id: "values", description: "every value says what its cell in the file says" },
      { id: "shape", description: "every record fits the schema: numbers, YYYY-MM-DD dates, booleans, text or null" },
      ...checks.map(({ id, description }) => ({ id, description })),
    ],
    // Each stage runs only if the one before passed: values can be compared once the rows line up.
    evaluator: stages<Output>(
      route({ rows: finding((records) => checkRows(table, records)) }),
      route({ values: finding((records) => checkValues(table, records)) }),
      route({ shape: jsonSchema(schemaFor(table)), ...Object.fromEntries(routes) }),
    ),
  };
}
