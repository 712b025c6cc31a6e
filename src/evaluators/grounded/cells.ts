/** A full stop, another separator, or a comma before a space, at the end or inside a number, shows that a line is no header. */
const NO_HEADER = /[。;\t]|,(?:\s|$)|\d,\d{1,3}(?!\d)/;
/** Only a comma that matches alone parts cells. One in quotes, or in an amount with its sign, does not. */
const IN_ROW = /"[^"]*"|\p{Sc}\d{1,3}(?:,\d{3})+(?!\d)|,\d{3}(?:\.\d+)?[円元원]|,/gu;
const AMOUNT = / \d{1,3}(?:,\d\d)*(?:,\d{3})+(?!\d)/g;
const JSON_NUMBERS = /(?<=": ?|[[\]],? ?|^)\[[-\d.,\s]+\]/g;

const commasIn = (line: string): number => line.match(IN_ROW)?.filter((one) => one === ",").length ?? 0;

/** Puts a tab for each comma between the cells of CSV or the numbers of a JSON list, so that 10,200 is two numbers. */
export function withCellsApart(text: string): string {
  const lines = text.replace(JSON_NUMBERS, (list) => list.replaceAll(",", "\t")).split("\n");
  const counts = lines.map(commasIn);
  // Two lines in a row often have one comma each by chance, so a table of two columns must be the whole text.
  const fewestCommas = lines.every((line, index) => line.trim() === "" || counts[index] === 1) ? 1 : 2;
  let commasInHeader: number | undefined;
  const apart = lines.map((line, index) => {
    const commas = counts[index] as number;
    if (commas === commasInHeader) return line.replace(IN_ROW, (one) => (one === "," ? "\t" : one));
    // An address above one line such as "Total 1,234,567" is no table.
    const hasRows = lines[index + 1]?.replace(AMOUNT, "").includes(",") || counts[index + 2] === commas;
    commasInHeader = commas >= fewestCommas && hasRows && !NO_HEADER.test(line) ? commas : undefined;
    return line;
  });
  return apart.join("\n");
}
