import { parseArgs } from "node:util";

export const USAGE = `Usage: npm run demo -- [FILE.csv] [options]

  --model NAME           Let a model write the records: local:FILE.gguf, ollama:NAME, openai:NAME or a Claude model.
  --base-url URL         The server of an openai: or ollama: model.
  --claude               The default Claude model. Needs ANTHROPIC_API_KEY, and sends it the table.
  --dates dmy|mdy        01/02/2024 is 1 February (dmy) or January 2 (mdy).
  --decimal point|comma  The decimal mark, which settles 1.234 and 1,234.
  --text COLUMN          Keep this column as text.
  --separator CHARACTER  What stands between cells.
  --header-line N        The line that names the columns, or 0 if none does.
  --drop-line N          Leave this line out.
  --keep-line N|all      This line is a record, even if it looks like a totals row.
  --pad-rows             Take the cells that a short row lacks to be empty ones at its end.
  --skip CHECK           Leave out a cross-field check that does not apply.
  --work-dir DIR         Where each run gets its folder. Default: work/ in the checkout.`;

/** Something for the user to fix. The message names the place, the value and the fix. */
export class Refusal extends Error {}

export type Options = ReturnType<typeof readOptions>;

export function readOptions(args: string[]) {
  const flag = { type: "boolean" } as const;
  const one = { type: "string" } as const;
  const many = { type: "string", multiple: true, default: [] as string[] } as const;
  const run = { help: { ...flag, short: "h" }, model: one, "base-url": one, claude: flag, skip: many, "work-dir": one };
  const rows = { separator: one, "header-line": one, "drop-line": many, "keep-line": many, "pad-rows": flag };
  const options = { ...run, ...rows, dates: one, decimal: one, text: many };
  const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
  if (positionals.length > 1) throw new Refusal("Give one file, and quote a path that has spaces.");
  return { ...values, file: positionals.at(0) };
}

/** Refuses a flag whose value is not one of `choices`. */
export function checkFlag(flag: string, given: string | string[] | undefined, choices: readonly string[]): void {
  const wrong = [given ?? []].flat().find((value) => !choices.includes(value));
  if (wrong !== undefined) throw new Refusal(`--${flag} is "${wrong}"; use one of ${choices.join(", ")}.`);
}
