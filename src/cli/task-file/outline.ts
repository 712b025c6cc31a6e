import type { Nodes, RootContent } from "mdast";
import { type Item, itemOf, tableOf, wordsOf } from "./items.js";
import { kindOf, type SectionKind, splitLabel } from "./sections.js";
import { type Line, parse, tidy } from "./tidy.js";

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

/** A heading and what follows it, up to the next heading. */
export interface Section {
  /** Its own, or that of the criteria or constraints that it is part of. Undefined for a name that is not known. */
  kind?: SectionKind;
  /** Empty before the first heading. */
  name: string;
  line: number;
  typedHeading: string;
  isLabel: boolean;
  /** The subheadings that lead here from the heading that gave the kind. */
  path: string[];
  blocks: Block[];
}

const LABEL_DEPTH = 7;

export const holdsItems = (kind?: SectionKind): boolean =>
  kind === "criteria" || kind === "optional" || kind === "constraints";

function linesOf(node: Nodes, lines: Line[]): Line[] {
  const { start, end } = node.position as NonNullable<Nodes["position"]>;
  return lines.slice(start.line - 1, end.line);
}

function blockOf(node: RootContent, lines: Line[], source: string): Block {
  const own = linesOf(node, lines);
  const block = { node, line: own[0]?.number ?? 0, typed: own.map(({ typed }) => typed).join("\n"), words: "" };
  if (node.type === "list") return { ...block, items: node.children.map((item) => itemOf(item, source)) };
  if (node.type !== "paragraph") return block;
  const table = tableOf(own.map(({ text }) => text));
  return table ? { ...block, words: table.lead, items: table.rows } : { ...block, words: wordsOf(node, source) };
}

const unquoted = (node: RootContent): RootContent[] =>
  node.type === "blockquote" ? node.children.flatMap(unquoted) : [node];

/** The sections of a task file, and the text that their nodes point into. */
export function outline(text: string): { sections: Section[]; source: string } {
  const lines = tidy(text);
  const source = lines.map((line) => line.text).join("\n");
  const sections: Section[] = [{ name: "", line: 1, typedHeading: "", isLabel: false, path: [], blocks: [] }];
  let open: { depth: number; section: Section }[] = [];
  let interrupted: Section | undefined;

  for (const node of parse(source, "htmlFlow").children) {
    // A remark in the midst of the criteria must not take the rest of them with it.
    if (interrupted && node.type === "list" && !sections.at(-1)?.blocks.at(-1)?.words.endsWith(":")) {
      sections.push({ ...interrupted, blocks: [] });
      interrupted = undefined;
    }
    const current = sections.at(-1) as Section;
    if (node.type !== "heading") {
      const nodes = holdsItems(current.kind) ? unquoted(node) : [node];
      current.blocks.push(...nodes.map((one) => blockOf(one, lines, source)));
      continue;
    }
    const heading = blockOf(node, lines, source);
    const { isLabel = false, isRemark } = linesOf(node, lines)[0] ?? {};
    interrupted = isRemark ? (interrupted ?? (current.kind === "criteria" ? current : undefined)) : undefined;
    const depth = isLabel ? LABEL_DEPTH : node.depth;
    open = open.filter((one) => one.depth < depth);
    const parent = open.at(-1)?.section;
    const name = wordsOf(node, source);
    const label = splitLabel(name);
    const named = label?.kind ?? kindOf(name);
    // "Requirements" above "Objective" is the title of the whole file.
    if (
      named === "objective" &&
      parent &&
      parent === sections[1] &&
      sections.length === 2 &&
      parent.blocks.length === 0
    ) {
      if (parent.kind === "criteria") parent.kind = "objective";
    }
    // Below "Criteria", a subheading "Summary" names a part of the work.
    const isPart = holdsItems(parent?.kind) && (!named || (named === "objective" && !isLabel && open.length > 1));
    const section: Section = {
      kind: isPart ? parent?.kind : named,
      name,
      line: heading.line,
      typedHeading: heading.typed,
      isLabel,
      path: isPart ? [...(parent?.path ?? []), name] : [],
      blocks: [],
    };
    if (label?.rest && !isPart && label.kind !== "context") {
      if (holdsItems(label.kind)) section.path = [label.rest];
      else section.blocks.push({ ...heading, typed: label.rest, words: label.rest });
    }
    sections.push(section);
    open.push({ depth, section });
  }
  return { sections, source };
}
