import readWorkbook from "read-excel-file/universal";
import { textCounter, tooLarge } from "./limits.js";
import { type Entries, repacked, xmlOf } from "./unzip.js";

const MAX_CELLS = 20_000_000;
const PLACE = /<(?:\w+:)?(?:c|row)\s[^<>]*?\br=["']([A-Z]*)(\d+)["'][^<>]*>/g;

/** The library fills in the whole rectangle up to the last row and column, however few cells there are. */
function cellsSpanned(xml: string): number {
  let [rows, columns] = [0, 1];
  for (const [tag, letters = "", row] of xml.matchAll(PLACE)) {
    rows = Math.max(rows, Number(row));
    const column = [...letters].reduce((sum, letter) => sum * 26 + letter.charCodeAt(0) - 64, 0);
    if (!tag.endsWith("/>")) columns = Math.max(columns, column);
  }
  return rows * columns;
}

/** The fifteen digits that Excel shows, so that 0.1 + 0.2 is 0.3. */
const parseNumber = (stored: string): number => Number(Number(stored).toPrecision(15));

function cellText(cell: unknown): string {
  if (!(cell instanceof Date)) return String(cell ?? "").replace(/\s*[\t\r\n]\s*/g, " ");
  // A time is stored as a fraction of a day, so it can fall just short of its second.
  const [date = "", time = ""] = new Date(Math.round(cell.getTime() / 1000) * 1000).toISOString().split(/[T.]/);
  if (date < "1900") return time;
  return time === "00:00:00" ? date : `${date} ${time}`;
}

/** Each sheet as its name and then a line for each row, with tabs between the cells. An empty sheet has no text. */
export async function readXlsx(entries: Entries): Promise<{ name: string; text: string }[]> {
  const cells = Object.values(entries).reduce((sum, entry) => sum + cellsSpanned(xmlOf(entry)), 0);
  if (cells > MAX_CELLS) throw tooLarge("its sheets span over 20 million cells");
  const counted = textCounter();
  return (await readWorkbook(repacked(entries), { parseNumber })).map(({ sheet: name, data }) => {
    const rows = data
      .map((row) =>
        row
          .map((cell) => counted(cellText(cell)))
          .join("\t")
          .trimEnd(),
      )
      .filter(Boolean);
    return { name, text: rows.length > 0 ? [name, ...rows].join("\n") : "" };
  });
}
