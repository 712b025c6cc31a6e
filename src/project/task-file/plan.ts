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

/** A task with a section of criteria may have a to-do list as well, and one plain list needs no more than free form. */
function isPlan({ parts }: Document, boxes: Box[]): boolean {
  const loose = boxes.filter(({ part }) => !listKindOf(part));
  if (loose.length === 0) return false;
  if (parts.some((part) => listKindOf(part) === "criteria")) {
    return new Set(loose.map(({ part }) => part.line)).size > 1 || loose.some(({ id }) => id);
  }
  const lists = parts.flatMap(({ blocks }) => blocks.filter(({ items }) => items));
  return lists.length > 1 || boxes.some(({ id, parent, skipped }) => id || parent || skipped);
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

/** Reads a plan of checkboxes, such as a tasks.md or a fix_plan.md. Undefined for any other file. */
export function readPlan(source: Source): TaskFile | undefined {
  if (!source.lines.some((line) => BOX_LINE.test(line))) return undefined;
  const document = documentOf(source, kindOf);
  const boxes = boxesIn(document);
  if (!isPlan(document, boxes)) return undefined;
  assertEveryBoxRead(boxes, source);

  const notices = ["This is a plan of checkboxes, so each box is a criterion, ticked or not."];
  const [criteria, constraints]: [Item[], Item[]] = [[], []];
  for (const { id, text, details, skipped, line, part } of boxes) {
    const item = { id, text, detail: details.join("; "), isOptional: skipped === "optional" };
    if (skipped && !item.isOptional) notices.push(`The box on line ${line} is ${skipped}, so it is not checked.`);
    else if (text || item.detail) (listKindOf(part) === "constraints" ? constraints : criteria).push(item);
  }

  const boxLines = new Set(boxes.map(({ line }) => line));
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
