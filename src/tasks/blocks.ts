import type { ListItem, Nodes, RootContent } from "mdast";
import { toString as plainText } from "mdast-util-to-string";
import type { Line } from "./lines.js";
import { parse, positionOf } from "./source.js";

/** One list item or table row. */
export interface Item {
  text: string;
  /** Nested bullets, further paragraphs and code. */
  detail: string;
  id?: string;
  isOptional?: boolean;
}

const CHECKBOX = /^(?:\[[ xX✓✔~-]?\](?!\()|[☐☑☒✅⬜]\ufe0f?)\s*/;
const TABLE_RULE = /^\s*\|?(\s*:?-+:?\s*\|)+(\s*:?-+:?\s*)?$/;

/** The words of inline Markdown. Code, link targets and stars that are part of a word (a glob, 2*3*4) are kept. */
export function wordsOf(node: Nodes, source: string): string {
  const { start, end } = positionOf(node);
  const [from = 0, to = 0] = [start.offset, end.offset];
  const inner = () => ("children" in node ? node.children.map((child) => wordsOf(child, source)).join("") : "");
  switch (node.type) {
    case "break":
      return " ";
    case "inlineCode":
    case "image":
      return source.slice(from, to);
    case "link":
      return plainText(node) === node.url ? node.url : `${inner()} (${node.url})`;
    case "emphasis":
    case "strong": {
      const standsAlone = /^[\s(]?$/.test(source[from - 1] ?? "") && /^[\s.,:;!?)]?$/.test(source[to] ?? "");
      return standsAlone && source[from] === "*" ? inner() : source.slice(from, to);
    }
    case "paragraph":
    case "heading":
      return inner().replace(/\s+/g, " ").trim();
    default:
      return plainText(node);
  }
}

export function joined({ text, detail }: Item): string {
  return `${text}${text && detail && !/[:.!?]$/.test(text) ? ":" : ""} ${detail}`.trim();
}

export function detailOf(node: Nodes, source: string): string {
  if (node.type === "code") return `\n\`\`\`\n${node.value}\n\`\`\`\n`;
  if (node.type === "blockquote") return node.children.map((child) => detailOf(child, source)).join(" ");
  if (node.type !== "list") return wordsOf(node, source);
  const nested = node.children.map((child) => itemOf(child, source));
  return nested
    .map((item) => (item.detail ? `${item.text} (${item.detail})` : item.text))
    .filter(Boolean)
    .join("; ");
}

export function withDetail(item: Item, node: Nodes, source: string): Item {
  return { ...item, detail: `${item.detail} ${detailOf(node, source)}`.trim() };
}

export function itemOf({ children }: ListItem, source: string): Item {
  const [first] = children;
  const hasText = first?.type === "paragraph";
  const words = hasText ? wordsOf(first, source) : "";
  const item = { text: words.replace(CHECKBOX, ""), detail: "" };
  return children.slice(hasText ? 1 : 0).reduce<Item>((sum, child) => withDetail(sum, child, source), item);
}

function cellsOf(row: string): string[] {
  const cells = row
    .trim()
    .replace(/^\||(?<!\\)\|$/g, "")
    .split(/(?<!\\)\|/);
  return cells.map((cell) => {
    const text = cell.trim().replaceAll("\\|", "|");
    const [node] = parse(text, "htmlFlow").children;
    return node?.type === "paragraph" ? wordsOf(node, text) : text;
  });
}

/** A table's rows, and any lines above it. Undefined if the lines hold no table. */
function tableOf(lines: string[]): { lead: string; rows: Item[] } | undefined {
  const rule = lines.findIndex((line) => TABLE_RULE.test(line));
  if (rule < 1) return undefined;
  const names = cellsOf(lines[rule - 1] as string);
  const column = (pattern: RegExp) => names.findIndex((name) => pattern.test(name));
  const [id, required, optional] = [column(/^id$/i), column(/^required\??$/i), column(/^optional\??$/i)];
  const counter = column(/^(#|no\.?)$/i);
  const rows = lines.slice(rule + 1).map((line): Item => {
    const cells = cellsOf(line);
    const [main, ...others] = cells
      .map((cell, index) => ({ cell, index }))
      .filter(({ cell, index }) => cell !== "" && ![id, required, optional, counter].includes(index));
    const remarks = others.map(({ cell, index }) => (names[index] ? `${names[index]}: ${cell}` : cell));
    return {
      text: `${main?.cell ?? ""}${remarks.length > 0 ? ` (${remarks.join("; ")})` : ""}`,
      detail: "",
      id: cells[id]?.replaceAll("`", "") || undefined,
      isOptional: /^(no|false|optional)$/i.test(cells[required] ?? "") || /^(yes|true)$/i.test(cells[optional] ?? ""),
    };
  });
  const above = lines.slice(0, rule - 1);
  return { lead: above.join(" ").trim(), rows };
}

/** A paragraph, list, table or code block. */
export interface Block {
  node: RootContent;
  line: number;
  typed: string;
  /** The words of a paragraph, or of the lines above a table. */
  words: string;
  /** The items of a list, or the rows of a table. */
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
