import { type Block, blockOf, linesOf, unquoted } from "./blocks.js";
import { wordsOf } from "./items.js";
import { type Line, markdownLines } from "./lines.js";
import { parse } from "./markdown.js";
import type { SectionKind, Vocabulary } from "./names.js";
import type { Source } from "./source.js";

/** Below every heading. */
export const LABEL_DEPTH = 7;

/** A heading or a label, and what follows it up to the next one. */
export interface Part {
  /** Empty before the first heading. */
  name: string;
  /** What its own name says that it is. */
  kind?: SectionKind;
  /** Of its heading. A part that a remark interrupts goes on as a second one, with the same line. */
  line: number;
  typedHeading: string;
  depth: number;
  /** The only heading of the top level, which names the whole file. */
  isTitle?: boolean;
  parent?: Part;
  blocks: Block[];
}

/** A task file as its headings divide it, with nothing guessed about what they mean. */
export interface Document {
  parts: Part[];
  lines: Line[];
  /** The text that the nodes point into. */
  markdown: string;
}

/** A part, and then those that it is inside. */
export const lineageOf = (part: Part | undefined): Part[] => (part ? [part, ...lineageOf(part.parent)] : []);

export function documentOf(source: Source, vocabulary: Vocabulary): Document {
  const lines = markdownLines(source, vocabulary);
  const markdown = lines.map(({ text }) => text).join("\n");
  let current: Part = { name: "", line: 1, typedHeading: "", depth: 0, blocks: [] };
  const parts = [current];
  let interrupted: Part | undefined;
  for (const node of parse(markdown, "htmlFlow").children) {
    if (node.type !== "heading") {
      current.blocks.push(...unquoted(node).map((one) => blockOf(one, lines, markdown)));
      // A remark, such as "Note: be brief", has one paragraph. What follows belongs where it would have without it.
      if (interrupted) {
        current = { ...interrupted, typedHeading: "", blocks: [] };
        parts.push(current);
        interrupted = undefined;
      }
      continue;
    }
    const { line, typed } = blockOf(node, lines, markdown);
    const { isLabel, isRemark } = linesOf(node, lines)[0] as Line;
    const name = wordsOf(node, markdown);
    const kind = vocabulary(name);
    const depth = isLabel ? LABEL_DEPTH : node.depth;
    const parent = lineageOf(current).find((part) => part.depth < depth);
    interrupted = isRemark && kind !== "criteria" ? current : undefined;
    current = { name, kind, line, typedHeading: typed, depth, parent, blocks: [] };
    parts.push(current);
  }
  const topLines = new Set(parts.filter(({ depth }) => depth === 1).map(({ line }) => line));
  for (const part of parts) part.isTitle = part.depth === 1 && topLines.size === 1;
  return { parts, lines, markdown };
}
