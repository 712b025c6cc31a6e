import { groupBy } from "../core/lists.js";

/** A run of text as PDF.js gives it. */
export interface TextItem {
  str: string;
  dir: string;
  transform: number[];
  width: number;
  height: number;
}

/** A run with its place along and across the direction of writing, so that a turned page reads like any other. */
interface Piece extends TextItem {
  along: number;
  across: number;
  /** The direction of writing, in quarter turns. */
  turn: number;
}

type Line = [Piece, ...Piece[]];
/** Lines that are drawn one under another, as those of an address or a paragraph are. */
type Block = [Line, ...Line[]];

/** Gaps, as shares of the text's height. A tab keeps the figures of two columns from reading as one number. */
const [WORD_GAP, COLUMN_GAP] = [0.1, 0.65];
/** Lines of one block are at most this many times their height apart. */
const LINE_SPACING = 2.2;
/** A line of this many characters, with no gap in it, is prose. */
const PROSE_LENGTH = 24;
/** A page that goes back up after more than this share of its lines is drawn in no order for reading. */
const MAX_SHARE_UPWARDS = 0.25;

function placed(item: TextItem): Piece {
  const [a = 1, b = 0, , , x = 0, y = 0] = item.transform;
  const scale = Math.hypot(a, b) || 1;
  const turn = Math.round((2 * Math.atan2(b, a)) / Math.PI);
  return { ...item, turn, along: (x * a + y * b) / scale, across: (y * a - x * b) / scale };
}

function textOf(line: Line): string {
  const isRightToLeft = line.some(({ dir }) => dir === "rtl");
  const pieces = isRightToLeft ? line : line.toSorted((one, other) => one.along - other.along);
  const texts = pieces.map((piece, index) => {
    const last = pieces[index - 1];
    if (!last) return piece.str;
    const gap = Math.max(piece.along - last.along - last.width, last.along - piece.along - piece.width) / piece.height;
    if (gap > COLUMN_GAP || gap < -COLUMN_GAP) return `\t${piece.str}`;
    // Otherwise "10²" would become the number 102.
    const isRaised = piece.across - last.across > last.height / 5 && /^\d\d$/.test(last.str.slice(-1) + piece.str[0]);
    return (gap > WORD_GAP ? " " : isRaised ? "^" : "") + piece.str;
  });
  return texts.join("");
}

const areLevel = (one: Piece, other: Piece, height = Math.max(one.height, other.height)): boolean =>
  Math.abs(one.across - other.across) < height / 2;
const startOf = (line: Line): number => line.reduce((least, { along }) => Math.min(least, along), Infinity);
const endOf = (line: Line): number => line.reduce((most, { along, width }) => Math.max(most, along + width), -Infinity);

/** Splits a list wherever an item does not go on from the run before it. */
function runsOf<T>(items: T[], goesOn: (run: [T, ...T[]], item: T) => boolean): [T, ...T[]][] {
  const runs: [T, ...T[]][] = [];
  for (const item of items) {
    const run = runs.at(-1);
    if (run && goesOn(run, item)) run.push(item);
    else runs.push([item]);
  }
  return runs;
}

function isBelow(block: Block, line: Line): boolean {
  const last = block.at(-1) as Line;
  const drop = (last[0].across - line[0].across) / Math.max(last[0].height, line[0].height);
  return drop > 0 && drop < LINE_SPACING && startOf(line) < endOf(last) && startOf(last) < endOf(line);
}

/**
 * A form draws its labels and its values in any order. So what is at one height becomes one line, unless that would
 * cut into an address or a paragraph.
 */
function withRowsJoined(blocks: Block[]): Line[][] {
  const all = blocks.flatMap((block) => {
    const texts = block.map((line) => textOf(line).replace(/^\W\t/u, ""));
    const isRows = texts.length === 1 || texts.filter((text) => text.includes("\t")).length * 2 >= texts.length;
    const labels = texts.filter((text) => text.endsWith(":")).length;
    return block.map((line, index) => {
      const text = texts[index] as string;
      const isLabel = text.endsWith(":");
      const isProse = !isLabel && text.length >= PROSE_LENGTH && !text.includes("\t");
      // A block's only label has its value under it.
      const wantsValue = isLabel && (labels > 1 || line === block.at(-1));
      return { line, first: line[0], block, isRows, isProse, isLabel, wantsValue };
    });
  });
  all.sort((one, other) => other.first.across - one.first.across);
  const moved = new Set<Line>();
  // By the smaller height, lest a large stamp gather the rows that it covers.
  const rows = runsOf(all, ([{ first }], next) =>
    areLevel(first, next.first, Math.min(first.height, next.first.height)),
  );
  for (const row of rows) {
    row.sort((one, other) => startOf(one.line) - startOf(other.line));
    const hasColumnsOfProse = row.filter(({ isProse }) => isProse).length > 1;
    const takesNext = (index: number): boolean => !!row[index]?.wantsValue && row[index + 1]?.isLabel === false;
    const parts = row.filter(
      ({ isRows }, index) => (isRows && !hasColumnsOfProse) || takesNext(index) || takesNext(index - 1),
    );
    const [home, ...others] = parts.sort((one, other) => other.block.length - one.block.length);
    for (const { line } of others) {
      for (const piece of line) home?.line.push(piece);
      moved.add(line);
    }
  }
  return blocks.map((block) => block.filter((line) => !moved.has(line))).filter((block) => block.length > 0);
}

/** A page's blocks in the order in which they are drawn, which keeps a column together, or else from top to bottom. */
export function pageText(items: TextItem[]): string {
  const pieces = items.filter(({ str }) => str.trim() !== "").map(placed);
  const inOrder = [...groupBy(pieces, ({ turn }) => turn).values()].flatMap((alike) => {
    const lines = runsOf(alike, ([first], piece) => areLevel(first, piece));
    const upwards = lines.filter(([{ across }], index) => across > (lines[index - 1]?.[0].across ?? Infinity));
    const blocks = withRowsJoined(runsOf(lines, isBelow));
    const topOf = ([first]: Line[]): number => (first as Line)[0].across;
    if (upwards.length > MAX_SHARE_UPWARDS * lines.length) blocks.sort((one, other) => topOf(other) - topOf(one));
    return blocks.flat();
  });
  return inOrder.map(textOf).join("\n");
}
