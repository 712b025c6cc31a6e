import markdownIt, { type Env, type MarkdownIt, type Token } from "markdown-it";

/** The parser skips the rest of a text at this depth. */
const MAX_NESTING = 100;
/** Each token takes a few hundred bytes. An ordinary text of the greatest length has about a million. */
const MAX_TOKENS = 2_000_000;
/** Starts a list item in the rendered text, so that no phrase runs on from one item into the next. */
export const ITEM_MARK = "• ";

const FRONT_MATTER = /^---\n(?:#.*\n)*[\w-]+:.*\n(?:(?:[\w-]+:|[ \t#]|- ).*\n|\n){0,500}?---(?=\n|$)/;
const TYPED_BULLET = /^([ \t]*)[•◦▪‣●][ \t]/gm;
const CHECKBOX = /^\[[ xX]\]\s/;
const BREAKING_TAG = /^<\/?(?:br|hr|p|div|li|[ou]l|d[dlt]|t[dhr]|h\d|blockquote|pre|section|summary|title)\b/i;
const HIDDEN_ELEMENT = /<(script|style)\b[\s\S]*?(?:<\/\1>|$)/gi;
const COMMENT = /<!--[\s\S]*?(?:-->|$)/g;

/** A run of text that a reader sees as one piece. */
export interface Block {
  kind: "paragraph" | "heading" | "item" | "cell" | "code";
  /** From 1. */
  line: number;
  text: string;
  /** The level of a heading. One inside a list or a quotation has none. */
  depth?: number;
}

export interface Rendered {
  blocks: Block[];
  /** The line of each list item. */
  itemLines: number[];
  /** What a reader sees, with each block on the line that it has in the Markdown. */
  text: string;
}

/** The text is past a limit of the parser, so no verdict would be on the whole of it. */
export class TooComplex extends Error {}

function counted(token: Token, env: Env): Token {
  env.tokens = Number(env.tokens ?? 0) + 1;
  if (Number(env.tokens) <= MAX_TOKENS) return token;
  throw new TooComplex(`The Markdown has over ${MAX_TOKENS} pieces of text and markup, which is too many to check.`);
}

let parser: MarkdownIt | undefined;

/** Call it before a timed check: the parser sets itself up on first use, which must not be interrupted. */
function getParser(): MarkdownIt {
  if (parser) return parser;
  parser = markdownIt({ html: true, maxNesting: MAX_NESTING });
  // No link is ever followed, so every address will do as it is.
  parser.validateLink = () => true;
  parser.normalizeLink = (address) => address;
  parser.block.State = class extends parser.block.State {
    override push(type: string, tag: string, nesting: Token["nesting"]): Token {
      return counted(super.push(type, tag, nesting), this.env);
    }
  };
  parser.inline.State = class extends parser.inline.State {
    override push(type: string, tag: string, nesting: Token["nesting"]): Token {
      return counted(super.push(type, tag, nesting), this.env);
    }
  };
  parser.parse("*a*", {});
  return parser;
}

const lineEndsOf = (text: string): string => text.replace(/[^\n]+/g, "");

/** The Markdown, line for line, less all that may be a comment. Where `<!--` is only text, `render` still shows it. */
export const withoutComments = (markdown: string): string => markdown.replace(COMMENT, lineEndsOf);

function textOf({ type, content, children }: Token): string {
  if (type === "softbreak" || type === "hardbreak") return "\n";
  if (type === "html_inline") return BREAKING_TAG.test(content) ? " " : "";
  if (type === "image") return "";
  return children ? children.map(textOf).join("") : content;
}

function textOfHtml(html: string): string {
  const shown = html.replace(COMMENT, "").replace(HIDDEN_ELEMENT, lineEndsOf);
  return getParser().parseInline(shown, {}).map(textOf).join("");
}

function laidOut(blocks: Block[], itemLines: number[]): string {
  const startsItem = new Set(itemLines);
  let [text, line] = ["", 1];
  for (const block of blocks) {
    const gap = block.line > line ? "\n".repeat(block.line - line) : text && " | ";
    text += `${gap}${startsItem.has(block.line) ? ITEM_MARK : ""}${block.text}`;
    line = Math.max(line, block.line) + lineEndsOf(block.text).length;
  }
  return text;
}

/** Renders CommonMark, with GitHub's tables and strikethrough. Front matter, comments and images show nothing. */
export function render(markdown: string): Rendered {
  const source = markdown.replace(FRONT_MATTER, lineEndsOf).replace(TYPED_BULLET, "$1- ");
  const blocks: Block[] = [];
  const itemLines: number[] = [];
  const open: Token[] = [];
  let line = 1;
  let isInComment = false;
  const add = (kind: Block["kind"], text: string, depth?: number): void => {
    if (!isInComment && text.trim() !== "") blocks.push({ kind, line, text, depth });
  };

  for (const token of getParser().parse(source, {})) {
    const { type, content } = token;
    if (token.map) line = token.map[0] + (type === "fence" ? 2 : 1);
    if (token.nesting === 1 && open.push(token) >= MAX_NESTING) {
      throw new TooComplex(`The Markdown on line ${line} is nested too deeply to check.`);
    }
    if (token.nesting === -1) open.pop();
    const parent = open.at(-1)?.tag ?? "";

    if (type === "list_item_open" && !isInComment) itemLines.push(line);
    else if (type === "fence") add("code", content.trimEnd());
    // Indented HTML is code to the parser, and a browser would still hide its comments.
    else if (type === "code_block") add("code", withoutComments(content).trimEnd());
    else if (type === "html_block") add("paragraph", textOfHtml(content).trimEnd());
    else if (type === "inline") {
      const text = textOf(token);
      if (/^h\d$/.test(parent)) add("heading", text, open.length === 1 ? Number(parent[1]) : undefined);
      else if (parent !== "p") add("cell", text);
      else if (open.some(({ tag }) => tag === "li")) add("item", text.replace(CHECKBOX, ""));
      else add("paragraph", text);
    }
    // A comment that opens inside other HTML can outlast the block, which ends at a blank line.
    if (type === "html_block" || isInComment) {
      const [opens, closes] = [content.lastIndexOf("<!--"), content.lastIndexOf("-->")];
      if (opens !== closes) isInComment = opens > closes;
    }
  }
  return { blocks, itemLines, text: laidOut(blocks, itemLines) };
}

/** Builds the parser now. It is not returned, since markdown-it's types are not installed with the package. */
export const loadParser = (): void => void getParser();
