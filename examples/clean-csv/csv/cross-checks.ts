import type { Options } from "../options.js";
import { type Item, readCell } from "./columns.js";
import { filled, type Row, showRow } from "./rows.js";
import { isNumber, quote } from "./spellings.js";
import { type Table, TOTALS } from "./table.js";

export interface CrossCheck {
  id: string;
  description: string;
  /** One sentence for each place where it does not hold. */
  problems: (records: Item[]) => string[];
}

const TOTAL = /^(line_|order_)?(total|amount|gross)(_price|_amount)?$/;
/** With another such column, the formula for the total is not known. */
const ADJUSTMENT = /tax|vat|shipping|freight|fee|tip|discount/;
const FORMULAS = [
  { terms: [/^(qty|quantity|units)$/, /^(unit_)?price$/], sign: "×", of: (a: number, b: number) => a * b },
  { terms: [/^(net|subtotal)$/, /^(vat|tax)$/], sign: "+", of: (a: number, b: number) => a + b },
];

/** To the half cent, since totals are rounded. */
const agree = (a: number, b: number): boolean => Math.abs(a - b) <= 0.005 + Math.abs(a) * 1e-12;
const rounded = (value: number): number => Number(value.toPrecision(12));

function formulaChecks(keys: string[]): CrossCheck[] {
  return FORMULAS.flatMap(({ terms, sign, of }) => {
    const [total, left, right] = [TOTAL, ...terms].map((name) => keys.find((key) => name.test(key)));
    if (!total || !left || !right || keys.some((key) => key !== right && ADJUSTMENT.test(key))) return [];
    const formula = `${left} ${sign} ${right}`;
    const problems = (records: Item[]) =>
      records.flatMap(({ _line, [left]: a, [right]: b, [total]: given }) => {
        if (typeof a !== "number" || typeof b !== "number" || typeof given !== "number") return [];
        return agree(given, of(a, b))
          ? []
          : `Line ${_line}: ${total} is ${given}, but ${formula} is ${rounded(of(a, b))}.`;
      });
    return { id: `${total}-adds-up`, description: `${total} is ${formula}, where those are given`, problems };
  });
}

function dateChecks(keys: string[]): CrossCheck[] {
  const start = keys.find((key) => /^(start|order|created|invoice|check_?in)/.test(key));
  const end = keys.find((key) => /^(end|ship|deliver|updated|closed|due|check_?out)/.test(key));
  if (!start || !end) return [];
  const problems = (records: Item[]) =>
    records.flatMap(({ _line, [start]: first, [end]: last }) =>
      first && last && last < first ? `Line ${_line}: ${end} is ${last}, before ${start}, ${first}.` : [],
    );
  return [{ id: `${start}-before-${end}`, description: `${end} is not before ${start}`, problems }];
}

/** A row is left out as a total only if it adds up, and a last row that adds up is not taken for a record. */
function totalsCheck({ rows, data, columns }: Table, kept: string[]): CrossCheck {
  const numeric = columns.filter(({ kind }) => kind === "number");
  const hasSum = ({ cells }: Row) => numeric.some(({ index }) => /\d/.test(cells[index] ?? ""));

  /** Where a row's number is the sum neither of all the records above it nor of those since the last such row. */
  function mismatches(totals: Row[], records: Item[]): string[] {
    return numeric.flatMap((column) => {
      let [next, all] = [0, 0];
      return totals.flatMap(({ line, cells }) => {
        let section = 0;
        for (; (records[next]?._line ?? line) < line; next++) section += Number(records[next]?.[column.key]);
        all += section;
        const cell = cells[column.index] ?? "";
        if (!/\d/.test(cell) || [all, section].some((sum) => agree(sum, Number(readCell(cell, column))))) return [];
        return `Line ${line}: the total of ${column.key} is ${quote(cell)}, but the records add up to ${rounded(all)}.`;
      });
    });
  }

  function problems(records: Item[]): string[] {
    const totals = rows.filter(({ leftOut }) => leftOut === TOTALS);
    const unproven = totals.filter((row) => !hasSum(row)).map((row) => `${showRow(row)} sums no column.`);
    const wrong = [...unproven, ...mismatches(totals, records)];
    if (wrong.length > 0) return [...wrong, "If that line is a record, pass --keep-line N or --keep-line all."];

    const last = data.at(-1) as Row;
    if (data.length < 4 || kept.includes("all") || kept.includes(`${last.line}`)) return [];
    const labels = filled(last).filter((cell) => !isNumber(cell));
    const hasAmount = numeric.some(({ key }) => records.at(-1)?.[key]);
    const looksLikeTotal = hasAmount && labels.length <= 1 && filled(last).length < columns.length;
    if (!looksLikeTotal || mismatches([last], records).length > 0) return [];
    return [`${showRow(last)} may be ${TOTALS}. Pass --drop-line ${last.line} if it is, or --keep-line ${last.line}.`];
  }
  return { id: "totals-row", description: "any totals row is the sum of the records, and is left out", problems };
}

/** The checks that apply to this table, going by its columns' names. */
export function crossChecks(table: Table, options: Options): CrossCheck[] {
  const keysOf = (kind: string) => table.columns.filter((column) => column.kind === kind).map(({ key }) => key);
  return [...formulaChecks(keysOf("number")), ...dateChecks(keysOf("date")), totalsCheck(table, options["keep-line"])];
}
