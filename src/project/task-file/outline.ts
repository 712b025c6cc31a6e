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

/** A heading that later ones may be nested in. */
interface OpenHeading {
  depth: number;
  section: Section;
}

/** `above` are the headings that this one is nested in, outermost first. */
function sectionFor(heading: Block, name: string, isLabel: boolean, above: OpenHeading[]): Section {
  const { line, typed: typedHeading } = heading;
  const parent = above.at(-1)?.section;
  const kind = namedKind(name);
  // Below "Criteria", a subheading "Summary" names a part of the work.
  const namesPart = !kind || (kind === "objective" && !isLabel && above.length > 1);
  const section: Section = { kind, name, line, typedHeading, isLabel, path: [], blocks: [] };
  if (parent && holdsItems(parent.kind) && namesPart)
    return { ...section, kind: parent.kind, path: [...parent.path, name] };

  const label = splitLabel(name);
  if (!label?.rest || label.kind === "context") return section;
  if (holdsItems(label.kind)) return { ...section, path: [label.rest] };
  return { ...section, blocks: [{ ...heading, typed: label.rest, words: label.rest }] };
}

const namedKind = (name: string): SectionKind | undefined => splitLabel(name)?.kind ?? kindOf(name);

/** "Requirements" with "Objective" straight below it is the title of the whole file, and lists no criteria. */
function isTitleAbove(name: string, parent: Section, sections: Section[]): boolean {
  const isOnlyHeading = sections.length === 2 && parent === sections[1];
  return isOnlyHeading && parent.kind === "criteria" && parent.blocks.length === 0 && namedKind(name) === "objective";
}

/** The sections of a free-form task file, and the text that their nodes point into. */
export function outline(file: Source): { sections: Section[]; source: string } {
  const lines = markdownLines(file, kindOf);
  const source = lines.map((line) => line.text).join("\n");
  const sections: Section[] = [{ name: "", line: 1, typedHeading: "", isLabel: false, path: [], blocks: [] }];
  let open: OpenHeading[] = [];
  /** Criteria that a remark such as "Note: be brief" has interrupted. The next list continues them. */
  let interrupted: Section | undefined;

  for (const node of parse(source, "htmlFlow").children) {
    const hasLeadIn = sections.at(-1)?.blocks.at(-1)?.words.endsWith(":");
    if (interrupted && node.type === "list" && !hasLeadIn) {
      sections.push({ ...interrupted, blocks: [] });
      interrupted = undefined;
    }
    const current = sections.at(-1) as Section;
    if (node.type !== "heading") {
      const nodes = holdsItems(current.kind) ? unquoted(node) : [node];
      current.blocks.push(...nodes.map((one) => blockOf(one, lines, source)));
      continue;
    }

    const { isLabel = false, isRemark } = linesOf(node, lines)[0] ?? {};
    if (!isRemark) interrupted = undefined;
    else if (current.kind === "criteria") interrupted ??= current;

    const depth = isLabel ? LABEL_DEPTH : node.depth;
    open = open.filter((one) => one.depth < depth);
    const name = wordsOf(node, source);
    const parent = open.at(-1)?.section;
    if (parent && isTitleAbove(name, parent, sections)) parent.kind = "objective";
    const section = sectionFor(blockOf(node, lines, source), name, isLabel, open);
    sections.push(section);
    open.push({ depth, section });
  }
  return { sections, source };
}
