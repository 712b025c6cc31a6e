// Finds the separator and the header of a CSV. A title can stand above the header, and text is full of commas.
import Papa from "papaparse";
import { idColumnAmong, plain } from "./tables.js";

/** Where several fit, the first is taken: a comma is the likeliest to be part of a cell. */
const SEPARATORS = ["\t", ";", "; ", "|", ",", ", "];
/** How far down a header is looked for. */
const TOP_ROWS = 20;

export interface Layout {
  delimiter: string;
  /** The index of the header. */
  top: number;
}

export const filledIn = (row: string[] = []): string[] => row.map((cell) => cell.trim()).filter(Boolean);

/**
 * `brokenAt` is the index of a row with a misplaced quotation mark. A spreadsheet quotes the cells of a TSV, but most
 * programs do not, so a TSV is read without quoting where that would break it or join its rows.
 */
export function splitRows(text: string, delimiter: string, preview = 0): { rows: string[][]; brokenAt?: number } {
  const { data, errors } = Papa.parse<string[]>(text, { delimiter, preview, newline: "\n" });
  const joinsRows = (cell: string) => cell.includes("\n") && cell.includes("\t");
  if (delimiter === "\t" && (errors.length > 0 || data.some((row) => row.some(joinsRows)))) {
    return { rows: text.split("\n", preview || undefined).map((line) => line.split("\t")) };
  }
  return { rows: data, brokenAt: errors[0] && (errors[0].row ?? 0) };
}

const isComment = ([first = ""]: string[]): boolean => /^#\s+\S/.test(first);

/** pandas leaves the first column without a name. */
const isWide = (row: string[]): boolean => filledIn(row).length > 1 || (row[0] === "" && !!row[1]?.trim());

const isName = (cell: string): boolean => /^[\p{L}_#]/u.test(cell) && !/[.!?]$/.test(cell) && cell.length <= 40;

const looksLikeNames = (row: string[] = []): boolean => row.every((cell) => cell === "" || isName(cell));

function headerWithId(rows: string[][], idFlag: string | undefined): number {
  const filled = rows.slice(0, TOP_ROWS).map(filledIn);
  return filled.findIndex((row, index) => {
    const id = row.length > 1 ? idColumnAmong(row, idFlag) : undefined;
    if (id === undefined) return false;
    // "Lost ID" may be a cell of a table that began above.
    const above = rows.slice(0, index);
    const isNarrower = (other: string[]) => filledIn(other).length < row.length;
    const followsTitle = filled[index - 1]?.length === 0 && looksLikeNames(row);
    return plain(id) === plain(idFlag ?? "id") || followsTitle || (above.every(isNarrower) && !isPandas(above));
  });
}

const isPandas = ([header = [], next = []]: string[][]): boolean => header[0] === "" && /^\d+$/.test(next[0] ?? "");

/** A row with gaps, above a full row of names, above numbers: the first only groups the columns. */
function groupsColumns([groups = [], names = [], data = []]: string[][]): boolean {
  const hasGaps = filledIn(groups).length < filledIn(names).length && groups.length === names.length;
  return hasGaps && names.every(isName) && data.some((cell) => /^-?\d/.test(cell));
}

/** The first row of several cells, unless it is among the details of an export, above an empty row and a wider table. */
function headerWithoutId(rows: string[][]): number {
  const widths = rows.slice(0, TOP_ROWS).map((row) => (isComment(row) ? 0 : filledIn(row).length));
  const first = rows.findIndex((row) => isWide(row) && !isComment(row));
  if (first === -1 || isPandas(rows.slice(first))) return first;
  const afterGap = widths.findIndex(
    (width, index) =>
      index > first &&
      widths[index - 1] === 0 &&
      widths.slice(0, index).every((above) => above < width) &&
      looksLikeNames(rows[index]),
  );
  if (afterGap !== -1) return afterGap;
  if (groupsColumns(rows.slice(first))) return first + 1;
  // What seems to be a title may be the header of one column, whose text holds commas. A spreadsheet pads its title.
  const isUnderTitle = (widths[first - 1] ?? 0) > 0 && rows[first - 1]?.length !== rows[first]?.length;
  return isUnderTitle && !looksLikeNames(rows[first]) ? -1 : first;
}

export function layoutOf(text: string, idFlag: string | undefined, usual: string): Layout {
  const tries = SEPARATORS.map((delimiter) => {
    const { rows, brokenAt } = splitRows(text, delimiter, TOP_ROWS * 2);
    const withId = headerWithId(rows, idFlag);
    const top = withId === -1 ? headerWithoutId(rows) : withId;
    const start = rows.findIndex((row) => filledIn(row).length > 0);
    const below = rows.slice(top + 1).filter((row) => filledIn(row).length > 0);
    const fit = below.filter((row) => row.length === rows[top]?.length).length / (below.length || 1);
    const isSound = brokenAt === undefined;
    const isPossible = top !== -1 && (!delimiter.endsWith(" ") || (top === start && fit === 1 && isSound));
    return { delimiter, top, start, fit, isSound, isPossible, hasId: withId !== -1 };
  });
  const possible = tries.filter(({ isPossible }) => isPossible);
  const withId = possible.filter(({ hasId }) => hasId).sort((a, b) => a.top - b.top || b.fit - a.fit);
  const fitting = possible.filter(({ isSound, fit }) => isSound && fit > 0.5);
  fitting.sort((a, b) => b.fit - a.fit || a.top - b.top);
  const oneColumn = { delimiter: usual, top: Math.max(0, tries[0]?.start ?? 0) };
  return withId[0] ?? fitting[0] ?? possible.find(({ top, start }) => top === start) ?? oneColumn;
}
