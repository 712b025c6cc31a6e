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

/** Something for the user to put right. The message names the place, the value and the fix. */
export class Refusal extends Error {}

function lineNumber(flag: string, text: string): number {
  if (!/^\d+$/.test(text)) throw new Refusal(`--${flag} is ${JSON.stringify(text)}; use a line number.`);
  return Number(text);
}

function choice<T>(flag: string, text: string | undefined, choices: Record<string, T>): T | undefined {
  if (text === undefined) return undefined;
  if (Object.hasOwn(choices, text)) return choices[text];
  throw new Refusal(`--${flag} is ${JSON.stringify(text)}; use ${Object.keys(choices).join(" or ")}.`);
}

function parse(args: string[]) {
  const one = { type: "string" } as const;
  const many = { type: "string", multiple: true, default: [] as string[] } as const;
  const options = {
    help: { type: "boolean", short: "h" },
    claude: { type: "boolean" },
    model: one,
    "base-url": one,
    dates: one,
    decimal: one,
    text: many,
    separator: one,
    "header-line": one,
    "drop-line": many,
    "keep-line": many,
    "pad-rows": { type: "boolean" },
    skip: many,
    "work-dir": one,
  } as const;
  try {
    return parseArgs({ args, options, allowPositionals: true });
  } catch (error) {
    throw new Refusal(`${(error as Error).message.split(". ")[0]}.\n\n${USAGE}`);
  }
}

export type Options = ReturnType<typeof readOptions>;

export function readOptions(args: string[]) {
  const { values, positionals } = parse(args);
  if (positionals.length > 1) throw new Refusal(`Give one file, and quote a path that has spaces.\n\n${USAGE}`);
  const headerLine = values["header-line"];
  return {
    file: positionals[0],
    help: values.help,
    claude: values.claude,
    model: values.model,
    baseURL: values["base-url"],
    workDir: values["work-dir"],
    order: choice("dates", values.dates, { dmy: "dmy", mdy: "mdy" } as const),
    decimal: choice("decimal", values.decimal, { point: ".", comma: "," } as const),
    text: values.text,
    separator: values.separator,
    headerLine: headerLine === undefined ? undefined : lineNumber("header-line", headerLine),
    dropLines: values["drop-line"].map((text) => lineNumber("drop-line", text)),
    keepLines: values["keep-line"].flatMap((text) => (text === "all" ? [] : lineNumber("keep-line", text))),
    keepAll: values["keep-line"].includes("all"),
    padRows: values["pad-rows"],
    skip: values.skip,
  };
}
