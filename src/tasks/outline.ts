import type { RootContent } from "mdast";
import { type Block, blockOf, linesOf, unquoted, wordsOf } from "./blocks.js";
import { type Line, markdownLines } from "./lines.js";
import { kindOf, type SectionKind, type Vocabulary } from "./names.js";
import { parse, type Source } from "./source.js";

/** A label, such as "Criteria:", is nested below every heading. */
export const LABEL_DEPTH = 7;

/** A heading or a label, and what follows it up to the next one. */
export interface Section {
  /** Empty before the first heading. */
  name: string;
  kind?: SectionKind;
  /** The line of its heading. A section that a remark interrupts goes on as a second one, with the same line. */
  line: number;
  typedHeading: string;
  depth: number;
  /** Whether its heading is the only one of the top level, and so names the whole file. */
  isTitle?: boolean;
  parent?: Section;
  /** In free form, the subheadings that lead here from the heading that gave the kind. */
  path: string[];
  blocks: Block[];
}

/** A Markdown file as its headings divide it. */
export interface Outline {
  sections: Section[];
  lines: Line[];
  /** The text that the nodes point into. */
  markdown: string;
}

/** What formats do differently as a file is divided. A remark is a label with its text, such as "Note: be brief". */
export interface OutlineRules {
  vocabulary: Vocabulary;
  /** Gives the section as the format understands it, from its heading and the sections before it. */
  interpret: (section: Section, heading: Block, earlier: Section[]) => Section;
  /** Whether a quotation in this section is read as the blocks that it holds. */
  unquotes: (section: Section) => boolean;
  /** The section that goes on after `remark`, if any. `waiting` is one that an earlier remark interrupted. */
  interruptedBy: (remark: Section, current: Section, waiting: Section | undefined) => Section | undefined;
  /** Whether the remark is over when `node` comes. */
  endsRemark: (node: RootContent, remark: Section) => boolean;
}

/** Each heading means what its own name says, and a remark has one paragraph. */
export const PLAIN_RULES: OutlineRules = {
  vocabulary: kindOf,
  interpret: (section) => section,
  unquotes: () => true,
  interruptedBy: (remark, current) => (remark.kind === "criteria" ? undefined : current),
  endsRemark: (_node, remark) => remark.blocks.length > 0,
};

/** A section, and then those that it is inside. */
export const lineageOf = (section: Section | undefined): Section[] =>
  section ? [section, ...lineageOf(section.parent)] : [];

export function outlineOf(source: Source, rules: OutlineRules): Outline {
  const lines = markdownLines(source, rules.vocabulary);
  const markdown = lines.map(({ text }) => text).join("\n");
  let current: Section = { name: "", line: 1, typedHeading: "", depth: 0, path: [], blocks: [] };
  const sections = [current];
  let interrupted: Section | undefined;
  for (const node of parse(markdown, "htmlFlow").children) {
    if (interrupted && rules.endsRemark(node, current)) {
      current = { ...interrupted, typedHeading: "", blocks: [] };
      sections.push(current);
      interrupted = undefined;
    }
    if (node.type !== "heading") {
      const nodes = rules.unquotes(current) ? unquoted(node) : [node];
      current.blocks.push(...nodes.map((one) => blockOf(one, lines, markdown)));
      continue;
    }
    const heading = blockOf(node, lines, markdown);
    const { isLabel, isRemark } = linesOf(node, lines)[0] as Line;
    const name = wordsOf(node, markdown);
    const depth = isLabel ? LABEL_DEPTH : node.depth;
    const parent = lineageOf(current).find((above) => above.depth < depth);
    const { line, typed: typedHeading } = heading;
    const kind = rules.vocabulary(name);
    const named: Section = { name, kind, line, typedHeading, depth, parent, path: [], blocks: [] };
    interrupted = isRemark ? rules.interruptedBy(named, current, interrupted) : undefined;
    current = rules.interpret(named, heading, sections);
    sections.push(current);
  }
  const topLines = new Set(sections.filter(({ depth }) => depth === 1).map(({ line }) => line));
  for (const section of sections) section.isTitle = section.depth === 1 && topLines.size === 1;
  return { sections, lines, markdown };
}
