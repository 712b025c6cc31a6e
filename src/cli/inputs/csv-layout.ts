// Finds the separator and the header of a CSV. A title can stand above the header, and text is full of commas.
import Papa from "papaparse";
import { idColumnAmong, isAnswerName, plain } from "./tables.js";

/** Where several fit, the first is taken: a comma is the likeliest to be part of a cell. */
const SEPARATORS = ["\t", ";", "; ", "|", ",", ", "];
/** How far down a header is looked for. */
const TOP_ROWS = 20;
/** More rows than this, as wide as the table, are part of it. */
const TITLE_ROWS = 4;
/** Only a program that quotes its cells writes this. */
const DOUBLED_QUOTE = /(^|\t)"[^"]+""/m;
const YEAR = /\b(19|20)\d\d\b/;
const DATE = /\d[-/.]\d\d?[-/.]\d|\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]* (\d\d?, )?\d{4}/i;

export interface Layout {
  delimiter: string;
  /** The index of the header. */
  top: number;
}

export const filledIn = (row: string[] = []): string[] => row.map((cell) => cell.trim()).filter(Boolean);

/** Whether the lines that this row spans could each be a row of a TSV. */
function joinsRows(row: string[]): boolean {
  const [first = [], ...more] = row
    .join("\t")
    .split(/\n+/)
    .map((line) => line.split("\t"));
  return more.every((cells) => cells.length === first.length && (cells[0] !== "" || first[0] === ""));
}

/**
 * `brokenAt` is the index of a row with a misplaced quotation mark. A spreadsheet quotes the cells of a TSV, but most
 * programs do not, so a TSV is read without quoting where that would break it or join its rows.
 */
export function splitRows(
  text: string,
  delimiter: string,
  preview = 0,
): { rows: string[][]; brokenAt?: number; remark?: string } {
  const { data, errors } = Papa.parse<string[]>(text, { delimiter, preview, newline: "\n" });
  if (delimiter !== "\t") return { rows: data, brokenAt: errors[0] && (errors[0].row ?? 0) };
  const unquoted = () => text.split("\n", preview || undefined).map((line) => line.split("\t"));
  if (errors.length > 0) return { rows: unquoted() };
  const spanning = data.filter((row) => row.some((cell) => cell.includes("\n") && cell.includes("\t")));
  if (!spanning[0]) return { rows: data };
  const isQuoted = DOUBLED_QUOTE.test(text) || !spanning.some(joinsRows);
  const remark = `the lines quoted from row ${data.indexOf(spanning[0]) + 1} on are read as ${isQuoted ? "one cell" : "rows"}`;
  return { rows: isQuoted ? data : unquoted(), remark };
}

const isComment = ([first = ""]: string[]): boolean => /^#\s+\S/.test(first);

/** pandas leaves the first column without a name. */
const isWide = (row: string[]): boolean => filledIn(row).length > 1 || (row[0] === "" && !!row[1]?.trim());

const isName = (cell: string): boolean => /^[\p{L}_#]/u.test(cell) && !/[.!?]$/.test(cell) && cell.length <= 40;

const looksLikeNames = (row: string[] = []): boolean => row.every((cell) => cell === "" || isName(cell));

const isSentence = (cell = ""): boolean => !isName(cell) && /\S \S+ \S/.test(cell);

/** "No." can name a column, and a survey's columns are named by its questions. */
const looksLikeData = (row: string[] = []): boolean =>
  (isSentence(row[0]) && !row[1]?.endsWith("?")) || row.some((cell) => /^-?[\d.,]+$/.test(cell) && !YEAR.test(cell));

/** An empty row above it, and none below: some files have one after every row. */
const opensBlock = (rows: string[][], index: number): boolean =>
  filledIn(rows[index - 1]).length === 0 && filledIn(rows[index + 1]).length > 0;

/** Whether a row is the header, though one as wide is above: that has a date, or this names answers or numbers. */
function outranksTitle(rows: string[][], index: number): boolean {
  const [row = [], ...below] = rows.slice(index).filter((one) => filledIn(one).length > 0);
  const title = rows.findLast((one, at) => at < index && isWide(one) && !isWide(rows[at - 1] ?? [])) ?? [];
  const last = rows.slice(0, index).findLast(isWide) ?? [];
  const isNumber = (cell = "") => /^[^\s\d]*\d\S*$/.test(cell);
  const namesNumbers = (name: string, column: number) =>
    !!name && ![name, last[column]].some(isNumber) && below.length > 0 && below.every((one) => isNumber(one[column]));
  const namesAnswers = row.some(isAnswerName) && !title.some(isAnswerName);
  return looksLikeNames(row) && (title.some((cell) => DATE.test(cell)) || namesAnswers || row.some(namesNumbers));
}

/** The index of a row that is read as data and could as well be the header, or -1. */
export function rivalHeader(rows: string[][], top: number): number {
  if (idColumnAmong(rows[top] ?? []) !== undefined) return -1;
  const standsOut = (row: string[], index: number) => opensBlock(rows, index) || row.map(plain).includes("id");
  return rows
    .slice(0, TOP_ROWS)
    .findIndex((row, index) => index > top && isWide(row) && looksLikeNames(row) && standsOut(row, index));
}

function headerWithId(rows: string[][], idFlag: string | undefined): number {
  const filled = rows.slice(0, TOP_ROWS).map(filledIn);
  return filled.findIndex((row, index) => {
    const id = row.length > 1 ? idColumnAmong(row, idFlag) : undefined;
    if (id === undefined) return false;
    if (idFlag !== undefined || (plain(id) === "id" && outranksTitle(rows, index))) return true;
    // "Lost ID", or the "ID" of Idaho, may be a cell of a table that began above.
    const above = rows.slice(0, index);
    const isNarrower = (other: string[]) => isComment(other) || filledIn(other).length < row.length;
    const followsTitle = opensBlock(rows, index) && (looksLikeNames(row) || plain(row[0] ?? "") === "id");
    return followsTitle || (above.every(isNarrower) && !isPandas(rows.slice(0, index + 1)));
  });
}

const isPandas = ([header = [], next = []]: string[][]): boolean => header[0] === "" && /^\d+$/.test(next[0] ?? "");

/** A row with gaps, above a full row of names, above numbers: the first only groups the columns. */
function groupsColumns([groups = [], names = [], data = []]: string[][]): boolean {
  const hasGaps = filledIn(groups).length < filledIn(names).length && groups.length === names.length;
  return hasGaps && names.every(isName) && data.some((cell) => /^-?\d/.test(cell));
}

/** The first row of several cells, unless it is among the details of an export, above an empty row and the table. */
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
  const second = widths.findIndex((width, index) => index > first && width > 0 && widths[index - 1] === 0);
  const isAsWide = second !== -1 && second <= first + TITLE_ROWS && widths[second] === widths[first];
  if (isAsWide && opensBlock(rows, second) && outranksTitle(rows, second)) return second;
  if (groupsColumns(rows.slice(first))) return first + 1;
  // What seems to be a title may be the header of one column, whose text holds commas. A spreadsheet pads its title.
  if (!widths[first - 1] || looksLikeNames(rows[first])) return first;
  if (rows[first - 1]?.length !== rows[first]?.length) return -1;
  return looksLikeData(rows[first]) ? widths.findIndex(Boolean) : first;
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
