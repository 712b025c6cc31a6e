import type { Nodes, RootContent } from "mdast";
import { type Item, itemOf, tableOf, wordsOf } from "./items.js";
import type { Line } from "./lines.js";
import { positionOf } from "./markdown.js";

/** A paragraph, list, table or code block. */
export interface Block {
  node: RootContent;
  line: number;
  typed: string;
  /** Of a paragraph, or of the lines above a table. */
  words: string;
  /** Of a list or a table. */
  items?: Item[];
}

export function linesOf(node: Nodes, lines: Line[]): Line[] {
  const { start, end } = positionOf(node);
  return lines.slice(start.line - 1, end.line);
}

export function blockOf(node: RootContent, lines: Line[], source: string): Block {
  const own = linesOf(node, lines);
  const block = { node, line: own[0]?.number ?? 0, typed: own.map(({ typed }) => typed).join("\n"), words: "" };
  if (node.type === "list") return { ...block, items: node.children.map((item) => itemOf(item, source)) };
  if (node.type !== "paragraph") return block;
  const table = tableOf(own.map(({ text }) => text));
  return table ? { ...block, words: table.lead, items: table.rows } : { ...block, words: wordsOf(node, source) };
}

export const unquoted = (node: RootContent): RootContent[] =>
  node.type === "blockquote" ? node.children.flatMap(unquoted) : [node];

/** Whether the line above a list negates its items, as "It must never:" does. */
export const negates = (words: string): boolean => /\b(not|never|no|none|avoid)\b.*:$|n['’]t\b.*:$/i.test(words);
