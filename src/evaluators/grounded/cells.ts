/** A full stop, or a comma before a space, at the end or inside a number, shows that a line is no header. */
const NO_HEADER = /。|,(?:\s|$)|\d,\d{1,3}(?!\d)/;
/** Only a comma that matches alone parts cells. One in quotes, or in an amount with its sign, does not. */
const IN_ROW = /"[^"]*"|\p{Sc}\d{1,3}(?:,\d{3})+(?!\d)|,\d{3}(?:\.\d+)?[円元원]|,/gu;
const JSON_NUMBERS = /(?<=": ?|[[\]],? ?|^)\[[-\d.,\s]+\]/g;

const commasIn = (line: string): number => line.match(IN_ROW)?.filter((one) => one === ",").length ?? 0;

/** Puts a tab for each comma between the cells of CSV or the numbers of a JSON list, so that 10,200 is two numbers. */
export function withCellsApart(text: string): string {
  const lines = text.replace(JSON_NUMBERS, (list) => list.replaceAll(",", "\t")).split("\n");
  // Two lines in a row often have one comma each by chance, so a table of two columns must be the whole text.
  const fewestCommas = lines.every((line) => line.trim() === "" || commasIn(line) === 1) ? 1 : 2;
  let commasInHeader: number | undefined;
  const apart = lines.map((line) => {
    const commas = commasIn(line);
    if (commas === commasInHeader) return line.replace(IN_ROW, (one) => (one === "," ? "\t" : one));
    commasInHeader = commas >= fewestCommas && !NO_HEADER.test(line) ? commas : undefined;
    return line;
  });
  return apart.join("\n");
}
