import { show } from "../../core/validate.js";
import { type Block, type Item, joined, negates, withDetail } from "../blocks.js";
import { contractOf, type TaskFile, uncheckedLine, uncheckedList } from "../contract.js";
import { holdsItems, kindOf, splitLabel } from "../names.js";
import { LABEL_DEPTH, lineageOf, type OutlineRules, outlineOf, type Section } from "../outline.js";
import { refusal, type Source } from "../source.js";

const OPTIONAL_PREFIX = /^(?:[([]optional[)\]]:?|optional:)\s+/i;
const SIGN_OFF = /^((many )?thanks|thank you|cheers|good luck)( in advance| a lot| very much)?\P{L}*$/iu;

/** "Requirements" with "Objective" straight below it is the title of the whole file, and lists no criteria. */
function isTitleAbove(parent: Section, earlier: Section[]): boolean {
  return earlier.length === 2 && parent === earlier[1] && parent.kind === "criteria" && parent.blocks.length === 0;
}

/** A subheading takes the kind of the criteria or constraints above it, and a heading may hold its own text. */
function interpret(section: Section, heading: Block, earlier: Section[]): Section {
  const { name, depth, parent } = section;
  const label = splitLabel(name);
  const kind = label?.kind ?? section.kind;
  if (parent && kind === "objective" && isTitleAbove(parent, earlier)) parent.kind = "objective";
  // Below "Criteria", a subheading "Summary" names a part of the work.
  const isNested = lineageOf(parent).filter((above) => above.depth > 0).length > 1;
  const namesPart = !kind || (kind === "objective" && depth < LABEL_DEPTH && isNested);
  if (parent && holdsItems(parent.kind) && namesPart)
    return { ...section, kind: parent.kind, path: [...parent.path, name] };
  if (!label?.rest || kind === "context") return { ...section, kind };
  if (holdsItems(kind)) return { ...section, kind, path: [label.rest] };
  return { ...section, kind, blocks: [{ ...heading, typed: label.rest, words: label.rest }] };
}

const RULES: OutlineRules = {
  vocabulary: kindOf,
  interpret,
  unquotes: ({ kind }) => holdsItems(kind),
  // Only criteria go on after a remark, with the next list that the remark does not introduce.
  interruptedBy: (_remark, current, waiting) => waiting ?? (current.kind === "criteria" ? current : undefined),
  endsRemark: (node, remark) => node.type === "list" && !remark.blocks.at(-1)?.words.endsWith(":"),
};

/** "All of the following:" adds nothing to the items below it, but "None of the following:" does. */
const onlyIntroduces = (words: string): boolean =>
  /\b(following|these|below)\b/i.test(words) && !/\b(not|never|no|none|one|any)\b/i.test(words);

/** With no heading that says so, the criteria are the only list. */
function markCriteria(sections: Section[], notices: string[]): Section[] {
  const runs = sections
    .filter(({ kind }) => kind === undefined || kind === "objective")
    .flatMap((section) =>
      section.blocks.flatMap((block, start) => {
        if (!block.items || section.blocks[start - 1]?.items) return [];
        const length = section.blocks.slice(start).findIndex(({ items }) => !items);
        const blocks = section.blocks.slice(start, length === -1 ? undefined : start + length);
        return [{ section, start, blocks, line: block.line, items: blocks.flatMap(({ items = [] }) => items) }];
      }),
    );
  const [run, ...others] = runs;
  const fix = 'Put a heading "## Criteria" above a list of what must be true.';
  if (!run) throw refusal(`There are no criteria. ${fix}`);
  if (others.length > 0) {
    const places = runs.slice(0, 5).map(({ line }) => line);
    throw refusal(`There are lists at lines ${places.join(", ")}, and no heading says which are criteria. ${fix}`);
  }
  if (run.items.some((item) => splitLabel(joined(item))?.kind === "criteria")) {
    throw refusal(`The list at line ${run.line} has the criteria as one of its items. ${fix}`);
  }
  notices.push(`No heading says "Criteria", so the list at line ${run.line} is taken as the criteria.`);
  const { section, start, blocks } = run;
  const lead = section.blocks[start - 1];
  const path = lead && negates(lead.words) ? [lead.words] : [];
  const rest = { ...section, blocks: section.blocks.filter((block) => !blocks.includes(block)) };
  return [...sections.map((one) => (one === section ? rest : one)), { ...section, kind: "criteria", path, blocks }];
}

/** The items of a section of criteria or constraints. Text that only introduces them goes to `context`. */
function itemsOf(section: Section, markdown: string, context: string[], notices: string[]): Item[] {
  const { blocks, name } = section;
  const items: Item[] = [];
  let lead: string[] = [];
  let isAfterRule = false;
  const add = (item: Item): void => {
    if (joined(item) === "") return;
    const heads = [...section.path, ...lead].map((words) => `${words.replace(/[:：]$/, "")}: `).join("");
    items.push({
      ...item,
      text: `${heads}${item.text.replace(OPTIONAL_PREFIX, "")}`,
      isOptional: item.isOptional || section.kind === "optional" || OPTIONAL_PREFIX.test(item.text),
    });
  };
  const hasList = blocks.some((block) => block.items);
  blocks.forEach((block, index) => {
    const { node, line, words, typed } = block;
    const last = items.at(-1);
    const place = `Line ${line} (${show(words)}), under ${show(name)},`;
    const isSignOff = node.type === "paragraph" && hasList && SIGN_OFF.test(words);
    const isLeadIn = blocks[index + 1]?.items && (/[:：]$/.test(words) || /^\*\*[^*]+\*\*$/.test(typed));
    if (block.items) {
      if (words) lead = [words];
      block.items.forEach(add);
    } else if (isSignOff) {
      // "Thanks!" below a list is neither an item nor context.
    } else if (node.type === "thematicBreak") {
      isAfterRule = true;
    } else if (node.type === "code" && last) {
      items[items.length - 1] = withDetail(last, node, markdown);
    } else if (isLeadIn) {
      if (section.depth === LABEL_DEPTH && last)
        throw refusal(`${place} could start a new section or more of the same. Make it a heading, or remove it.`);
      lead = onlyIntroduces(words) ? [] : [words];
    } else if (!isAfterRule && node.type === "paragraph" && !hasList) {
      if (typed.trim().includes("\n"))
        throw refusal(`${place} starts lines that could be one item or several. Begin each item with "- ".`);
      add({ text: words, detail: "" });
    } else if (!isAfterRule && last) {
      throw refusal(`${place} is not in the list. Begin it with "- " to include it, or move it under "## Notes".`);
    } else {
      context.push(typed);
      notices.push(uncheckedLine(line));
    }
  });
  return items;
}

function proseOf({ kind, name, typedHeading, blocks }: Section, isTitle: boolean): string[] {
  const [only] = blocks;
  // A sprint writes its objective as a code block where Markdown would otherwise act on it.
  if (kind === "objective" && blocks.length === 1 && only?.node.type === "code" && only.node.lang === "text") {
    return [only.node.value];
  }
  const body = blocks.filter(({ node }) => node.type !== "thematicBreak").map(({ typed }) => typed.trimEnd());
  if (kind === "objective") return body;
  return isTitle ? [name, ...body] : body.length > 0 ? [typedHeading, ...body] : [];
}

/**
 * Reads a task in no known format, and refuses rather than guess at what is a criterion. Release 0.1.0 read every file
 * this way, and `readTask` recognises its sprints by getting the same contract from here. Keep the results as they are.
 */
export function readFreeForm(source: Source): TaskFile {
  const notices: string[] = [];
  const { sections: found, markdown } = outlineOf(source, RULES);
  const sections = found.some(({ kind }) => kind === "criteria") ? found : markCriteria(found, notices);
  const [prose, context, criteria, constraints]: [string[], string[], Item[], Item[]] = [[], [], [], []];

  sections.forEach((section, index) => {
    const { kind, name, blocks } = section;
    if (holdsItems(kind)) {
      const items = itemsOf(section, markdown, context, notices);
      const isLeaf = (sections[index + 1]?.path.length ?? 0) <= section.path.length;
      // A heading with nothing below it says it all, as in "### The page loads in a second".
      if (items.length === 0 && isLeaf && section.path.length > 0) {
        items.push({ text: section.path.join(": "), detail: "", isOptional: kind === "optional" });
      }
      for (const item of items) (kind === "constraints" ? constraints : criteria).push(item);
      return;
    }
    prose.push(...proseOf(section, index === 1 && !kind && sections[0]?.blocks.length === 0));
    const list = blocks.find(({ items }) => items);
    if (list) notices.push(uncheckedList(list.line, name));
  });

  const objective = prose.filter(Boolean).join("\n\n").trim();
  if (criteria.length === 0) throw refusal('The criteria are empty. List what must be true, each after "- ".');
  if (objective === "") throw refusal("There is no objective. Say what is to be made, above the criteria.");
  return { contract: contractOf([objective, ...context].join("\n\n"), criteria, constraints), notices };
}
