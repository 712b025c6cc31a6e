// Cuts an output into the pieces that are checked one by one.
import { groupBy } from "../../core/lists.js";
import { sourceText } from "../../core/sources.js";
import { type Block, render } from "../text/render.js";
import { sentencesOf } from "../text/sentences.js";
import { countWords } from "../text/words.js";

/** "Yes!" or "It did." means nothing without its neighbour. */
const MIN_WORDS = 4;

function sentencesIn(text: string, locale: string): string[] {
  const isShort = (sentence = ""): boolean => countWords(sentence, locale) < MIN_WORDS;
  const joined: string[] = [];
  for (const sentence of sentencesOf(text.replace(/\s+/g, " "), locale)) {
    joined.push(joined.length > 0 && isShort(joined.at(-1)) ? `${joined.pop()} ${sentence}` : sentence);
  }
  if (joined.length > 1 && isShort(joined.at(-1))) joined.push(joined.splice(-2).join(" "));
  return joined;
}

/** A table's row is one statement, in which each cell has the name of its column. */
function rowText(cells: readonly Block[], header: readonly Block[]): string {
  // An empty cell is no block, so a row with one cannot be matched to the header.
  const isWhole = cells.length === header.length;
  return cells.map(({ text }, column) => (isWhole ? `${header[column]?.text}: ${text}` : text)).join("; ");
}

function statementsInProse(markdown: string, locale: string): string[] {
  const statements: string[] = [];
  let [headings, header]: [string[], Block[] | undefined] = [[], undefined];
  const lines = [...groupBy(render(markdown).blocks, ({ line }) => line).values()];
  for (const [index, blocks] of lines.entries()) {
    const [{ kind, text }] = blocks as [Block];
    if (kind !== "cell") header = undefined;
    if (kind === "heading") headings.push(text);
    else if (kind === "cell" && !header && lines[index + 1]?.[0]?.kind === "cell") header = blocks;
    else {
      // A heading can claim something, but one such as "Summary" says nothing without what follows.
      for (const statement of kind === "cell" ? [rowText(blocks, header ?? [])] : sentencesIn(text, locale)) {
        statements.push([...headings, statement].join(": "));
        headings = [];
      }
    }
  }
  return headings.length > 0 ? [...statements, headings.join(": ")] : statements;
}

/** The sentences of Markdown as a reader sees it, or those of each field of data. */
export function statementsOf(output: unknown, locale = "en"): string[] {
  if (typeof output === "string") return [...new Set(statementsInProse(output, locale))];
  const lines = sourceText(output).split("\n");
  return [...new Set(lines.flatMap((line) => sentencesIn(line, locale)))];
}
