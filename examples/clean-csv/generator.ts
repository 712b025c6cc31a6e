import { resolve } from "node:path";
import type { Generator, Review } from "harness-kit";
import { readCell } from "./csv/columns.js";
import type { Table } from "./csv/table.js";
import { type Output, schemaFor } from "./evaluator.js";
import { type Options, Refusal } from "./options.js";

const MAX_CELLS_FOR_A_MODEL = 1500;

/** What the review's fixes list after these words. */
function named(review: Review, words: string): Set<string> {
  const fixes = review.items.flatMap(({ fix }) => fix?.split("\n") ?? []);
  return new Set(fixes.flatMap((fix) => (fix.startsWith(words) ? fix.slice(words.length).split(", ") : [])));
}

/** A generator is a plain object. This one first copies every row as text, and then fixes what each review names. */
export function ruleBasedGenerator({ rows, columns }: Table): Generator<Output> {
  return {
    generate: async ({ previous }) => {
      if (!previous) {
        const copy = (cells: string[]) =>
          Object.fromEntries(columns.map(({ key, index }) => [key, cells[index] ?? ""]));
        return { output: { records: rows.map(({ line, cells }) => ({ _line: line, ...copy(cells) })) } };
      }
      const lines = named(previous.review, "Remove the records of lines: ");
      const keys = named(previous.review, "Convert the cells of columns: ");
      const records = previous.output.records.filter(({ _line }) => !lines.has(String(_line))).map((r) => ({ ...r }));
      for (const column of columns.filter(({ key }) => keys.has(key))) {
        for (const record of records) {
          const text = record[column.key];
          const value = typeof text === "string" ? readCell(text, column) : undefined;
          // What cannot be read stays as it is written, for the next review to name.
          if (value !== undefined) record[column.key] = value;
        }
      }
      return { output: { records } };
    },
  };
}

/** A model gets the table, the contract and the last review, and replies in the schema. */
export async function generatorOnModel(table: Table, options: Options, cwd: string): Promise<Generator<Output>> {
  if (table.rows.length * table.columns.length > MAX_CELLS_FOR_A_MODEL) {
    throw new Refusal(`A model takes up to ${MAX_CELLS_FOR_A_MODEL} cells, which must fit one reply; try fewer rows.`);
  }
  const { claudeModel } = await import("harness-kit/claude");
  const { modelGenerator } = await import("harness-kit/generators");
  const { modelFromName } = await import("harness-kit/models");
  const name = options.model?.replace(/^local:(?!hf:|https?:)(.*\.gguf)$/i, (_, path) => `local:${resolve(cwd, path)}`);
  const other = modelFromName(name ?? "", { baseURL: options["base-url"] });
  if (!other && !process.env.ANTHROPIC_API_KEY) throw new Refusal("Claude needs a key; set ANTHROPIC_API_KEY.");
  return modelGenerator<Output>({
    model: other ?? claudeModel({ model: name }),
    sources: { table: table.rows.map(({ line, cells }) => `line ${line}: ${JSON.stringify(cells)}`).join("\n") },
    schema: schemaFor(table),
  });
}
