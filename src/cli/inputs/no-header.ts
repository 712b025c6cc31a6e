// Tells a table that has no header, whose first row would be lost as one.

const SAMPLE_ROWS = 50;

/** What sets a value apart from the name of a column. A year can be either. */
const SHAPES = {
  number: /^(?!(19|20)\d\d(\d\d)?$|\d\d\.20\d\d$)[-+]?\p{Sc}?\d[\d.,]*%?$/u,
  date: /^\d+[-/.]\d+[-/.]\d|^\d\d? \p{L}+ \d{4}$/u,
  address: /^\S+@\S|^https?:/,
  question: /\s.*[?؟]$|？$/s,
  statement: /\s.*[.!]$|[。！]$/s,
};

const shapeOf = (cell = ""): string | undefined =>
  Object.entries(SHAPES).find(([, shape]) => shape.test(cell.trim().slice(-200)))?.[0];

/** The columns of a wide table are often numbered, as those that pandas was given no names for are. */
function isNumbered(header: string[]): boolean {
  const numbers = header.filter((name) => /^\d+$/.test(name)).map(Number);
  const rises = numbers.every((number, index) => index === 0 || number > (numbers[index - 1] as number));
  return rises && (numbers.length > 2 || numbers[0] === 0);
}

/** Whether the first row is shaped as those below it are, and in no column stands out as a name would. */
export function lacksHeader(header: string[], below: { cells: string[] }[]): boolean {
  const sample = below.slice(0, SAMPLE_ROWS);
  const columns = header.map((name, column) => {
    const [own, shapes] = [shapeOf(name), sample.map(({ cells }) => shapeOf(cells[column]))];
    const share = (among: unknown[]) => among.length / shapes.length;
    if (!own) return share(shapes.filter(Boolean)) > 0.5 ? "name" : "either";
    // A survey's later columns are named by its questions.
    if (column > 0 && ["question", "statement"].includes(own)) return "either";
    return share(shapes.filter((shape) => shape === own)) > 0.3 ? "value" : "either";
  });
  return columns.includes("value") && !columns.includes("name") && !isNumbered(header);
}
