import { type Block, linesOf } from "./blocks.js";
import { assertEveryBoxRead, BOX_LINE, type Box, boxesIn } from "./boxes.js";
import { contractOf, type TaskFile, withUniqueIds } from "./contract.js";
import { type Document, documentOf, lineageOf, type Part } from "./document.js";
import type { Item } from "./items.js";
import { holdsItems, kindOf, type SectionKind, splitLabel } from "./names.js";
import type { Source } from "./source.js";

/** The kind of the nearest heading that names criteria or constraints. */
function listKindOf(part: Part): SectionKind | undefined {
  const headings = lineageOf(part).filter(({ isTitle }) => !isTitle);
  return headings.map(({ name, kind }) => kind ?? splitLabel(name)?.kind).find(holdsItems);
}

/** The items of a block that hold no box. In a section with no list, a paragraph is one. */
function plainItems({ node, words, items }: Block, part: Part, { lines }: Document, boxLines: Set<number>): Item[] {
  if (!items) {
    const isItem = listKindOf(part) && words && !words.endsWith(":") && !part.blocks.some((block) => block.items);
    return isItem ? [{ text: words, detail: "" }] : [];
  }
  const rows = node.type === "list" ? node.children.map((item) => linesOf(item, lines)) : [];
  return items.filter(({ text }, index) => text && !rows[index]?.some(({ number }) => boxLines.has(number)));
}

function isPlan(document: Document, boxes: Box[], boxLines: Set<number>): boolean {
  const { parts } = document;
  const loose = boxes.filter(({ part }) => !listKindOf(part));
  if (loose.length === 0) return false;
  // A task with a section of criteria may have one to-do list as well.
  if (parts.some((part) => listKindOf(part) === "criteria")) {
    return new Set(loose.map(({ part }) => part.line)).size > 1 || loose.some(({ id }) => id);
  }
  const listed = parts.filter(
    ({ kind, blocks }) => (!kind || kind === "objective") && blocks.some(({ items }) => items),
  );
  const [only] = listed.length === 1 ? listed : [];
  const lists = only?.blocks.filter(({ items }, index) => items && !only.blocks[index - 1]?.items);
  if (!only || lists?.length !== 1) return true;
  // A file's only list is its criteria in free form too, where the items with no box count as well.
  const isMixed = only.blocks.some((block) => plainItems(block, only, document, boxLines).length > 0);
  return !isMixed && boxes.some(({ id, parent, skipped, part }) => id || parent || skipped || part !== only);
}

/** Reads a plan of checkboxes, such as a tasks.md or a fix_plan.md. Undefined for any other file. */
export function readPlan(source: Source): TaskFile | undefined {
  if (!source.lines.some((line) => BOX_LINE.test(line))) return undefined;
  const document = documentOf(source, kindOf);
  const boxes = boxesIn(document);
  const boxLines = new Set(boxes.map(({ line }) => line));
  if (!isPlan(document, boxes, boxLines)) return undefined;
  assertEveryBoxRead(boxes, source);

  const notices = ["This is a plan of checkboxes, so each box is a criterion, ticked or not."];
  const [criteria, constraints]: [Item[], Item[]] = [[], []];
  for (const { id, text, details, skipped, line, part } of boxes) {
    const item = { id, text, detail: details.join("; "), isOptional: skipped === "optional" };
    if (skipped && !item.isOptional) notices.push(`The box on line ${line} is ${skipped}, so it is not checked.`);
    else if (text || item.detail) (listKindOf(part) === "constraints" ? constraints : criteria).push(item);
  }

  const unchecked: number[] = [];
  for (const part of document.parts) {
    const kind = listKindOf(part);
    for (const block of part.blocks) {
      const items = plainItems(block, part, document, boxLines);
      if (kind === "constraints") constraints.push(...items);
      else if (kind) criteria.push(...items.map((item) => ({ ...item, isOptional: kind === "optional" })));
      else if (items.length > 0) unchecked.push(block.line);
    }
  }
  if (unchecked.length > 0) {
    notices.push(
      `Items with no box go to the generator and are not checked: see the lists at lines ${unchecked.join(", ")}.`,
    );
  }

  // The whole plan, since its headings say what each box is about. Ticking a box does not make it another job.
  const unticked = source.lines.map((line, index) => (boxLines.has(index + 1) ? line.replace(BOX_LINE, "$1 ]") : line));
  const objective = unticked
    .map((line) => line.trimEnd())
    .join("\n")
    .replace(/\n{3,}/g, "\n\n")
    .trim();
  return { contract: contractOf(objective, withUniqueIds(criteria), constraints), notices };
}
