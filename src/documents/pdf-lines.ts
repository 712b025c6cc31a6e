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
}

type Line = [Piece, ...Piece[]];

/** Gaps, as shares of the text's height. A tab keeps the figures of two columns from reading as one number. */
const [WORD_GAP, COLUMN_GAP] = [0.1, 0.65];

function placed(item: TextItem): Piece {
  const [a = 1, b = 0, , , x = 0, y = 0] = item.transform;
  const scale = Math.hypot(a, b) || 1;
  return { ...item, along: (x * a + y * b) / scale, across: (y * a - x * b) / scale };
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

/** A form often draws all its labels and then all their values. Each label is put before the next line at its height. */
function withLabelsJoined(lines: Line[]): Line[] {
  const rows = new Map<number, Line[]>();
  for (const line of lines) {
    const height = Math.round(line[0].across);
    rows
      .set(height, rows.get(height) ?? [])
      .get(height)
      ?.push(line);
  }
  const moved = new Set<Line>();
  const isLabel = (line: Line): boolean => line.length === 1 && line[0].str.endsWith(":");
  for (const row of rows.values()) {
    row.sort((one, other) => one[0].along - other[0].along);
    row.forEach((line, index) => {
      const next = row[index + 1];
      if (!next || !isLabel(line) || isLabel(next)) return;
      next.unshift(...line);
      moved.add(line);
    });
  }
  return lines.filter((line) => !moved.has(line));
}

/** A page's lines in the order in which they are drawn, which keeps a column of prose together. */
export function pageText(items: TextItem[]): string {
  const lines: Line[] = [];
  for (const piece of items.filter(({ str }) => str.trim() !== "").map(placed)) {
    const line = lines.at(-1);
    const isBeside = line && Math.abs(line[0].across - piece.across) < Math.max(line[0].height, piece.height) / 2;
    if (isBeside) line.push(piece);
    else lines.push([piece]);
  }
  return withLabelsJoined(lines).map(textOf).join("\n");
}
