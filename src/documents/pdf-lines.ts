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
/** A column of prose has at least this many lines of this many characters. */
const PROSE = { lines: 4, characters: 24 };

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

const areLevel = (one: Piece, other: Piece): boolean =>
  Math.abs(one.across - other.across) < Math.max(one.height, other.height) / 2;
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
    const texts = block.map(textOf);
    const isRows = texts.length === 1 || texts.some((text) => text.includes("\t"));
    // A label's value may be under it.
    const wantsValue = (index: number): boolean =>
      [texts[index], texts[index + 1] ?? ":"].every((text) => text?.endsWith(":"));
    return block.map((line, index) => ({ line, block, isRows, wantsValue: wantsValue(index) }));
  });
  all.sort((one, other) => other.line[0].across - one.line[0].across);
  const moved = new Set<Line>();
  for (const row of runsOf(all, ([first], { line }) => areLevel(first.line[0], line[0]))) {
    row.sort((one, other) => startOf(one.line) - startOf(other.line));
    const parts = row.filter(({ isRows, wantsValue }, index) => isRows || wantsValue || row[index - 1]?.wantsValue);
    const [home, ...others] = parts.sort((one, other) => other.block.length - one.block.length);
    for (const { line } of others) {
      for (const piece of line) home?.line.push(piece);
      moved.add(line);
    }
  }
  return blocks.map((block) => block.filter((line) => !moved.has(line))).filter((block) => block.length > 0);
}

function hasColumnsOfProse(blocks: Block[]): boolean {
  const isProse = (text: string): boolean => text.length >= PROSE.characters && !text.includes("\t");
  const spans = blocks
    .filter((block) => block.map(textOf).filter(isProse).length >= PROSE.lines)
    .map((block) => ({ top: block[0][0].across, bottom: (block.at(-1) as Line)[0].across }))
    .sort((one, other) => other.top - one.top);
  return spans.some(({ top }, index) => top > (spans[index - 1]?.bottom ?? Infinity));
}

/** A page's blocks from top to bottom. Columns of prose stay in the order in which they are drawn. */
export function pageText(items: TextItem[]): string {
  const pieces = items.filter(({ str }) => str.trim() !== "").map(placed);
  const lines = [...groupBy(pieces, ({ turn }) => turn).values()].flatMap((alike) => {
    const blocks = runsOf(
      runsOf(alike, ([first], piece) => areLevel(first, piece)),
      isBelow,
    );
    if (hasColumnsOfProse(blocks)) return blocks.flat();
    const topOf = (block: Line[]): number => (block[0] as Line)[0].across;
    return withRowsJoined(blocks)
      .sort((one, other) => topOf(other) - topOf(one))
      .flat();
  });
  return lines.map(textOf).join("\n");
}
