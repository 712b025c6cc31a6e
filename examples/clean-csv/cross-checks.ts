import { type Column, readCell, type Value } from "./columns.js";
import { quote } from "./spellings.js";
import { type Row, TOTALS } from "./table.js";

/** One record. `_line` is where it starts in the file. */
export type Item = { _line: number } & Record<string, Value>;

export interface CrossCheck {
  id: string;
  description: string;
  required?: boolean;
  /** One sentence for each place where it does not hold. */
  problems: (records: Item[]) => string[];
}

const TOTAL = /total|amount|gross|revenue|(^|_)(sum|summe|gesamt|betrag|sales|pay)(_|$)/;
const QUANTITY = /(^|_)(qty|quantity|units|menge|anzahl)(_|$)/;
const PRICE = /price|preis|unit_cost/;
const ADDED = /(^|_)(tax|vat|shipping|freight|fees?|tip)(_|$)/;
const DISCOUNT = /discount|rabatt/;
const EARLIER_AND_LATER = [
  [/start|begin|(^|_)from/, /(^|_)(end|to(_|$))|finish|until/],
  [/order/, /ship|deliver/],
  [/ship/, /deliver/],
  [/creat|open/, /updat|modif|clos|resolv/],
  [/issue|invoice/, /due/],
  [/check_?in|admi/, /check_?out|discharg/],
  [/birth|born|dob/, /death|died|hire|join/],
] as const;

/** To the half cent, since totals are rounded. */
const agree = (a: number, b: number): boolean => Math.abs(a - b) <= 0.005 + Math.abs(a) * 1e-12;
const rounded = (value: number): number => Number(value.toPrecision(12));
const sum = (values: unknown[]): number => values.reduce<number>((total, value) => total + Number(value), 0);

interface Formula {
  text: string;
  /** NaN when the record lacks a value that it needs. */
  of: (record: Item) => number;
}

function formulasOver(keys: string[]): Formula[] {
  const get = (record: Item, key: string) => (typeof record[key] === "number" ? record[key] : Number.NaN);
  const pairs = keys.slice(0, 20).flatMap((a, index, some) => some.slice(index + 1).map((b) => [a, b] as const));
  const products = pairs.map(([a, b]): Formula => ({ text: `${a} × ${b}`, of: (r) => get(r, a) * get(r, b) }));
  const added = keys.filter((key) => ADDED.test(key));
  const discount = keys.find((key) => DISCOUNT.test(key));
  const bases = [...products, ...keys.map((key): Formula => ({ text: key, of: (r) => get(r, key) }))];
  const discounted = bases.flatMap(({ text, of }): Formula[] =>
    discount
      ? [
          { text: `${text} − ${discount}`, of: (r) => of(r) - Number(r[discount]) },
          { text: `${text} × (1 − ${discount})`, of: (r) => of(r) * (1 - Number(r[discount])) },
          { text: `${text} less ${discount} percent`, of: (r) => of(r) * (1 - Number(r[discount]) / 100) },
        ]
      : [],
  );
  const withExtras = (added.length > 0 ? [...bases, ...discounted] : []).map(({ text, of }): Formula => {
    return { text: [text, ...added].join(" + "), of: (r) => of(r) + sum(added.map((key) => r[key])) };
  });
  const sums = (keys.length > 2 ? [...pairs, keys] : pairs).map((terms): Formula => {
    return { text: terms.join(" + "), of: (r) => sum(terms.map((key) => get(r, key))) };
  });
  return [...products, ...discounted, ...withExtras, ...sums];
}

/** Quantity × price where the names leave no doubt, and otherwise the formula that most rows follow. */
function totalCheck(total: string, numbers: string[], sample: Item[]): CrossCheck[] {
  const others = numbers.filter((key) => key !== total && !/(^|_)id$/.test(key));
  const telling = sample.filter((record) => typeof record[total] === "number" && record[total] !== 0);
  const ranked = formulasOver(others)
    .map((formula) => ({ formula, hits: telling.filter((r) => agree(formula.of(r), r[total] as number)).length }))
    .sort((a, b) => b.hits - a.hits);
  const followed = ranked.find(({ hits }) => hits >= 2 && hits > telling.length / 2);
  const factors = others.filter((key) => QUANTITY.test(key) !== PRICE.test(key));
  const isPlain =
    /^(line_|order_)?(total|amount)(_price|_amount)?$/.test(total) &&
    factors.length === 2 &&
    [QUANTITY, PRICE].every((name) => factors.some((key) => name.test(key))) &&
    !others.some((key) => ADDED.test(key) || DISCOUNT.test(key) || TOTAL.test(key));
  const formula = isPlain ? formulasOver(factors)[0] : followed?.formula;
  if (!formula) return [];
  const problems = (records: Item[]) =>
    records.flatMap((record) => {
      const [given, due] = [record[total], formula.of(record)];
      if (typeof given !== "number" || Number.isNaN(due) || agree(given, due)) return [];
      return `Line ${record._line}: ${total} is ${given}, but ${formula.text} is ${rounded(due)}.`;
    });
  return [{ id: `${total}-adds-up`, description: `${total} is ${formula.text}, where those are given`, problems }];
}

function dateChecks(dates: string[]): CrossCheck[] {
  const pairs = EARLIER_AND_LATER.flatMap(([earlier, later]) => {
    const starts = dates.filter((key) => earlier.test(key) && !later.test(key));
    // With two starts there is no telling which end belongs to which.
    return starts.length === 1 ? dates.filter((key) => later.test(key)).map((end) => [starts[0] as string, end]) : [];
  });
  const checks = pairs.map(([start = "", end = ""]): CrossCheck => {
    const problems = (records: Item[]) =>
      records
        .filter((record) => record[start] && record[end] && record[end] < record[start])
        .map((record) => `Line ${record._line}: ${end} is ${record[end]}, before ${start}, ${record[start]}.`);
    return { id: `${start}-before-${end}`, description: `${end} is not before ${start}`, problems };
  });
  return [...new Map(checks.map((check) => [check.id, check])).values()];
}

/** Where a totals row is the sum neither of all the records nor of those since the last such row. */
export function totalsProblems(totals: Row[], columns: Column[], records: Item[]): string[] {
  return columns.flatMap((column) => {
    let [next, all] = [0, 0];
    return totals.flatMap(({ line, cells }) => {
      let section = 0;
      for (; (records[next]?._line ?? line) < line; next++) section += Number(records[next]?.[column.key]);
      all += section;
      const cell = cells[column.index] ?? "";
      const given = readCell(cell, column);
      if (!/\d/.test(cell) || (typeof given === "number" && (agree(given, all) || agree(given, section)))) return [];
      return (
        `Line ${line}: the totals row has ${quote(cell)} for ${column.key}, but the records add up to ` +
        `${rounded(all)}. If that line is a record, pass --keep-line ${line} or --keep-line all.`
      );
    });
  });
}

function repeats(records: Item[]): string[] {
  const firstLines = new Map<string, number>();
  return records.flatMap(({ _line, ...values }) => {
    const text = JSON.stringify(Object.entries(values).sort());
    const first = firstLines.get(text);
    if (first === undefined) firstLines.set(text, _line);
    return first === undefined ? [] : `Line ${_line} repeats line ${first}; both are kept.`;
  });
}

/** The checks that apply to this table, going by its columns' names and a sample of its records. */
export function crossChecks(columns: Column[], rows: Row[], sample: Item[]): CrossCheck[] {
  const keysOf = (kind: Column["kind"]) => columns.filter((column) => column.kind === kind).map(({ key }) => key);
  const numbers = keysOf("number");
  const totals = rows.filter(({ leftOut }) => leftOut === TOTALS);
  const summed = columns.filter(({ kind }) => kind === "number");
  const unproven = totals
    .filter(({ cells }) => !summed.some(({ index }) => /\d/.test(cells[index] ?? "")))
    .map(
      ({ line }) => `Line ${line} is called a total, but sums no column. If it is a record, pass --keep-line ${line}.`,
    );
  const totalsRow: CrossCheck = {
    id: "totals-row",
    description: "the records add up to the file's totals row",
    problems: (records) => [...unproven, ...totalsProblems(totals, summed, records)],
  };
  return [
    ...numbers
      .filter((key) => TOTAL.test(key))
      .slice(0, 10)
      .flatMap((total) => totalCheck(total, numbers, sample)),
    ...dateChecks(keysOf("date")),
    ...(totals.length > 0 ? [totalsRow] : []),
    { id: "no-repeats", description: "no record repeats another", required: false, problems: repeats },
  ];
}
