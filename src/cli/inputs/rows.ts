import type { InputFlags } from "../flags.js";
import { Misuse } from "../output.js";
import type { Input, Inputs } from "./inputs.js";
import { answersAmong, idColumnAmong, isAnswerName, plain, type Row, type Table } from "./tables.js";
import { tidy, tidyIndented } from "./text.js";

const MAX_NAMED = 12;

function listed(names: string[]): string {
  const more = names.length > MAX_NAMED ? ` and ${names.length - MAX_NAMED} more` : "";
  return names.slice(0, MAX_NAMED).join(", ") + more;
}

const exactText = (value: unknown): string =>
  typeof value === "string" ? value : value === null || value === undefined ? "" : JSON.stringify(value);

const cellText = (value: unknown): string => tidy(exactText(value));

function linesOf(cells: Row["cells"], names: string[], areNamed: boolean, tidied = tidyIndented): string {
  const line = (name: string, value: string) =>
    areNamed ? `${name}:${/^\s/.test(value) ? "\n" : " "}${value || "(empty)"}` : value;
  return names.map((name) => line(name, tidied(exactText(cells.get(name))))).join("\n");
}

/** A column like `customer_id` is the id only if it tells the rows apart. Otherwise it is `passedOver`. */
function guessId({ columns, rows }: Table): { id?: string; passedOver?: string } {
  const id = idColumnAmong(columns.filter((name) => !isAnswerName(name)));
  if (id === undefined || plain(id) === "id") return { id };
  const values = new Set(rows.map(({ cells }) => cellText(cells.get(id))));
  return values.size === rows.length && !values.has("") ? { id } : { passedOver: id };
}

/** What each column is for. `shown` go to the writer and the judge, and `withheld` to the judge alone. */
function purposesOf(path: string, table: Table, flags: InputFlags) {
  const { columns, indexColumn, unit } = table;
  const named = (wanted: string): string => {
    const found = columns.includes(wanted) ? wanted : columns.find((name) => plain(name) === plain(wanted));
    if (found === undefined) throw new Misuse(`${path} has no column ${wanted}. It has: ${listed(columns)}.`);
    return found;
  };
  // A column's own name can hold a comma.
  const namesIn = (value: string) => (columns.includes(value) ? [value] : value.split(",").filter(plain));
  const chosen = flags.columns && new Set(flags.columns.flatMap(namesIn).map(named));
  const output = flags.outputColumn && named(flags.outputColumn);
  const { id, passedOver } = flags.id === undefined ? guessId(table) : { id: named(flags.id) };
  if (output && (chosen?.has(output) || output === id))
    throw new Misuse(`${output} is the output, so it cannot be an input or the id too.`);
  const isInOutput = (name: string) => output && unit !== "row" && name.startsWith(`${output}.`);
  const others = columns.filter(
    (name) => chosen?.has(name) || !([id, output, indexColumn].includes(name) || isInOutput(name)),
  );
  const answers = answersAmong(columns);
  const shown = others.filter((name) => (chosen ? chosen.has(name) : !answers.has(name)));
  if (shown.length === 0 && !output) {
    const why = others.length > 0 ? `, since ${listed(others)} seems to hold answers` : "";
    throw new Misuse(`${path} has no column to work from${why}. --columns names the ones to use.`);
  }
  const isShown = new Set(shown);
  return { id, passedOver, output, isShown, withheld: others.filter((name) => !isShown.has(name)) };
}

/** A table's rows as inputs. It is checked whole, before anything is spent. */
export function rowsIn(path: string, table: Table, flags: InputFlags): Inputs {
  const { rows, unit } = table;
  if (rows.length === 0) return { list: [], lines: [] };
  const { id: idColumn, passedOver, output, isShown, withheld } = purposesOf(path, table, flags);
  const isWithheld = new Set(withheld);
  const firstAt = new Map<string, number>();
  const withGaps: number[] = [];
  const allNames = new Set(rows.flatMap(({ cells, asWritten = cells }) => [...asWritten.keys()]));
  const allButId = [...allNames].filter((name) => name !== idColumn);
  const list = rows.map(({ at, cells, asWritten = cells }, index): Input => {
    const place = `${path}, ${unit} ${at},`;
    const id = idColumn === undefined ? String(index + 1) : cellText(cells.get(idColumn));
    if (id === "") throw new Misuse(`${place} has no ${idColumn}. Give it one, or take it out.`);
    if (firstAt.has(id)) {
      throw new Misuse(
        `${place} has the same ${idColumn} as ${unit} ${firstAt.get(id)}: ${id}. --id names another column.`,
      );
    }
    firstAt.set(id, at);
    const among = (some: Set<string>) => [...cells.keys()].filter((name) => some.has(name));
    const values = among(isShown).map((name) => cellText(cells.get(name)));
    if (!values.some(Boolean) && !output) {
      const lack =
        withheld.length > 0 ? `nothing in ${listed([...isShown])}` : `nothing but its ${idColumn ?? "number"}`;
      throw new Misuse(`${place} has ${lack}, ${id}. Fill it in, or take it out.`);
    }
    if (!values.every(Boolean)) withGaps.push(at);
    return {
      id,
      fields: () => Object.fromEntries([...asWritten].filter(([name]) => name !== idColumn || plain(name) !== "id")),
      read: async () => ({
        text: linesOf(cells, among(isShown), isShown.size > 1),
        withheld: linesOf(cells, among(isWithheld), true) || undefined,
        output: output && exactText(asWritten.get(output) ?? cells.get(output)),
      }),
      asInObjective: () => linesOf(asWritten, allButId, allButId.length > 1, tidy),
    };
  });
  const gaps = withGaps.length > 0 ? [`a value is empty in ${withGaps.length}, first in ${unit} ${withGaps[0]}`] : [];
  const since = passedOver ? `, since ${passedOver} repeats or is missing` : "";
  const named = idColumn === undefined ? `numbered from 1${since} (--id names a column)` : `named by ${idColumn}`;
  const from = `${listed([...isShown]) || output} of ${path}, ${named}`;
  const lines = [[`Inputs: ${list.length}, from ${from}`, ...table.remarks, ...gaps].join("; ")];
  if (withheld.length > 0 && !output) {
    const why = flags.columns ? "" : ", as they seem to hold answers (--columns chooses)";
    lines.push(`Columns kept from the writer${why}: ${listed(withheld)}. The judge sees them.`);
  }
  return { list, lines };
}
