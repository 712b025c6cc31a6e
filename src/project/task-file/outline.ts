import { type Block, blockOf, linesOf, unquoted } from "./blocks.js";
import { LABEL_DEPTH } from "./document.js";
import { wordsOf } from "./items.js";
import { markdownLines } from "./lines.js";
import { parse } from "./markdown.js";
import { holdsItems, kindOf, type SectionKind, splitLabel } from "./names.js";
import type { Source } from "./source.js";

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

/** The sections of a free-form task file, and the text that their nodes point into. */
export function outline(file: Source): { sections: Section[]; source: string } {
  const lines = markdownLines(file, kindOf);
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
