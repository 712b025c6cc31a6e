// The evaluator's own comparison of a value with its cell. It uses none of the generator's readers, so that a
// mistake in those fails the review and is not repeated in it.
import type { Column } from "./columns.js";
import { NO_VALUE, plain } from "./spellings.js";

const MONTHS = Array.from({ length: 12 }, (_, month) =>
  new Date(2000, month, 15).toLocaleString("en", { month: "long" }).toLowerCase(),
);
const CODES: Record<string, string> = { $: "USD", "€": "EUR", "£": "GBP" };

function matchesNumber(value: number, cell: string, { decimal, unit = "" }: Column): boolean {
  const [, before, digits, exponent = "", after] = /^([^\d.,]*)([\d.,' ]*\d)(e[-+]?\d+)?(\D*)$/i.exec(cell) ?? [];
  if (!digits) return false;
  const around = `${before}#${after}`.replace(unit, "").replace(CODES[unit] ?? "", "");
  const sign = { "#": 1, "+#": 1, "-#": -1, "#-": -1, "(#)": -1 }[around.replaceAll(" ", "")];
  if (!sign) return false;
  return (decimal ? [decimal] : [".", ","]).some((mark) => {
    const [whole = "", fraction = "", ...more] = digits.split(mark);
    const groups = whole.split(/\D/);
    const isGroupedWell = groups.length === 1 || /^[1-9]\d{0,2}(_\d{2,3})*_\d{3}$/.test(groups.join("_"));
    const size = Number(`${groups.join("")}.${fraction}${exponent}`);
    return more.length === 0 && isGroupedWell && (exponent !== "" || size < 2 ** 53) && sign * size === value;
  });
}

/** Spells the date each way that the column allows, and looks for the cell among those. */
function matchesDate(value: string, cell: string, { order }: Column): boolean {
  const [year = "", month = "", day = ""] = value.split("-").map((part) => part.replace(/^0/, ""));
  if (!/^\d{4}-\d\d-\d\d$/.test(value) || new Date(value).getUTCDate() !== Number(day)) return false;
  const name = MONTHS[Number(month) - 1] ?? "";
  const written = cell
    .toLowerCase()
    .split(/[-/., ]+/)
    .map((part) => (part.length >= 3 && name.startsWith(part) ? name : part.replace(/^0|(?<=\d)(st|nd|rd|th)$/g, "")));
  const spellings = [
    [year, month, day],
    [year, name, day],
    [day, name, year],
    [name, day, year],
    order === "mdy" ? [] : [day, month, year],
    order === "dmy" ? [] : [month, day, year],
  ];
  return spellings.some((parts) => parts.join() === written.join());
}

/** Whether `value` is what `cell` says, no more and no less. */
export function matches(value: unknown, cell: string, column: Column): boolean {
  if (column.kind === "text") return value === (cell === "" ? null : cell);
  if (NO_VALUE.test(cell)) return value === null;
  if (column.kind === "number") return typeof value === "number" && matchesNumber(value, plain(cell), column);
  if (column.kind === "date") return typeof value === "string" && matchesDate(value, plain(cell), column);
  const words = value ? ["true", "yes", "y", "1"] : ["false", "no", "n", "0"];
  return typeof value === "boolean" && words.includes(cell.toLowerCase());
}
