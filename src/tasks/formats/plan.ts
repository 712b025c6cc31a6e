import { stripVTControlCharacters } from "node:util";
import { type Block, type Item, linesOf } from "../blocks.js";
import { assertEveryBoxRead, BOX_LINE, type Box, boxesIn } from "../boxes.js";
import { contractOf, type TaskFile, withUniqueIds } from "../contract.js";
import type { Entry, Slot } from "../features.js";
import { holdsItems, type SectionKind, splitLabel } from "../names.js";
import { LABEL_DEPTH, lineageOf, type Outline, outlineOf, PLAIN_RULES, type Section } from "../outline.js";
import { LINE_END, MAX_TASK_BYTES, NOT_UTF8, refusal, type Source, sourceOf, TOO_LARGE } from "../source.js";

/** The kind of the nearest heading that names criteria or constraints. */
function listKindOf(section: Section): SectionKind | undefined {
  const headings = lineageOf(section).filter(({ isTitle }) => !isTitle);
  return headings.map(({ name, kind }) => kind ?? splitLabel(name)?.kind).find(holdsItems);
}

/** The items of a block that hold no box. In a section with no list, a paragraph is one. */
function plainItems(block: Block, section: Section, { lines }: Outline, boxLines: Set<number>): Item[] {
  const { node, words, items } = block;
  if (!items) {
    const isItem = listKindOf(section) && words && !words.endsWith(":") && !section.blocks.some((one) => one.items);
    return isItem ? [{ text: words, detail: "" }] : [];
  }
  const rows = node.type === "list" ? node.children.map((item) => linesOf(item, lines)) : [];
  return items.filter(({ text }, index) => text && !rows[index]?.some(({ number }) => boxLines.has(number)));
}

function isPlan(outline: Outline, boxes: Box[], boxLines: Set<number>): boolean {
  const { sections } = outline;
  const loose = boxes.filter(({ section }) => !listKindOf(section));
  if (loose.length === 0) return false;
  // A task with a section of criteria may have one to-do list as well.
  if (sections.some((section) => listKindOf(section) === "criteria")) {
    return new Set(loose.map(({ section }) => section.line)).size > 1 || loose.some(({ id }) => id);
  }
  const listed = sections.filter(
    ({ kind, blocks }) => (!kind || kind === "objective") && blocks.some(({ items }) => items),
  );
  const [only] = listed.length === 1 ? listed : [];
  const lists = only?.blocks.filter(({ items }, index) => items && !only.blocks[index - 1]?.items);
  if (!only || lists?.length !== 1) return true;
  // A file's only list is its criteria in free form too, where the items with no box count as well.
  const isMixed = only.blocks.some((block) => plainItems(block, only, outline, boxLines).length > 0);
  return !isMixed && boxes.some(({ id, parent, skipped, section }) => id || parent || skipped || section !== only);
}

/** Reads a plan of checkboxes, such as a tasks.md or a fix_plan.md. Undefined for any other file. */
export function readPlan(source: Source): TaskFile | undefined {
  if (!source.lines.some((line) => BOX_LINE.test(line))) return undefined;
  const outline = outlineOf(source, PLAIN_RULES);
  const boxes = boxesIn(outline);
  const boxLines = new Set(boxes.map(({ line }) => line));
  if (!isPlan(outline, boxes, boxLines)) return undefined;
  assertEveryBoxRead(boxes, source);

  const notices = ["This is a plan of checkboxes, so each box is a criterion, ticked or not."];
  const [criteria, constraints]: [Item[], Item[]] = [[], []];
  for (const { id, text, details, skipped, line, section } of boxes) {
    const item = { id, text, detail: details.join("; "), isOptional: skipped === "optional" };
    if (skipped && !item.isOptional) notices.push(`The box on line ${line} is ${skipped}, so it is not checked.`);
    else if (text || item.detail) (listKindOf(section) === "constraints" ? constraints : criteria).push(item);
  }

  const unchecked: number[] = [];
  for (const section of outline.sections) {
    const kind = listKindOf(section);
    for (const block of section.blocks) {
      const items = plainItems(block, section, outline, boxLines);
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

  // The objective is the whole plan, since its headings say what each box is about.
  // Its ticks are taken out, so that ticking a box does not make it another job.
  const unticked = source.lines.map((line, index) => (boxLines.has(index + 1) ? line.replace(BOX_LINE, "$1 ]") : line));
  const objective = unticked
    .map((line) => line.trimEnd())
    .join("\n")
    .replace(/\n{3,}/g, "\n\n")
    .trim();
  return { contract: contractOf(objective, withUniqueIds(criteria), constraints), notices };
}

function boxesOf(text: string): Box[] {
  if (Buffer.byteLength(text) > MAX_TASK_BYTES) throw refusal(TOO_LARGE);
  if (text.includes("\0")) throw refusal(NOT_UTF8);
  const source = sourceOf(stripVTControlCharacters(text).replace(/^\ufeff/, ""));
  const boxes = boxesIn(outlineOf(source, PLAIN_RULES));
  assertEveryBoxRead(boxes, source);
  if (boxes.length === 0) throw refusal('It has no checkboxes. Begin the line of each feature with "- [ ]".');
  return boxes.filter((box) => box.text !== "" || box.details.length > 0);
}

/** The headings and the items that a box is under, outermost first, less the file's title. */
function placeOf({ section, parent }: Box): string[] {
  const headings = lineageOf(section).filter(({ name, depth, isTitle }) => name && depth < LABEL_DEPTH && !isTitle);
  const items: string[] = [];
  for (let above = parent; above; above = above.parent) items.unshift(above.text);
  return [...headings.map(({ name }) => name).reverse(), ...items];
}

/** A feature for each checkbox of a Markdown plan. A box waits for those that are nested in it. */
export function planEntries(text: string): Entry[] {
  const boxes = boxesOf(text);
  const lineStarts = [0, ...Array.from(text.matchAll(LINE_END), ({ 0: end, index }) => index + end.length)];
  // A box goes by this name among dependencies. It cannot clash with an id, which has no space.
  const nameOf = ({ line }: Box): string => `line ${line}`;
  const nested = new Map<Box, string[]>(boxes.map((box) => [box, []]));
  for (const box of boxes.filter(({ skipped }) => !skipped)) {
    for (let above = box.parent; above; above = above.parent) nested.get(above)?.push(nameOf(box));
  }
  const ticks = boxes.map(({ mark }) => mark);
  const passing = ticks.includes("X") && !ticks.includes("x") ? "X" : "x";

  return boxes.map((box): Entry => {
    const { id, line, details, mark, isTicked, skipped } = box;
    const start = lineStarts[line - 1] as number;
    const [, before] = BOX_LINE.exec(text.slice(start, lineStarts[line])) ?? [];
    if (before === undefined) throw refusal(`The box on line ${line} has a comment or a code before it. Remove that.`);
    const slot: Slot = { offset: start + before.length, length: mark.length, prefix: "", passing, failing: " " };
    const partOf = placeOf(box).join(" > ");
    const fields = {
      description: box.text || (details[0] as string),
      steps: details,
      passes: isTicked,
      ...(partOf && { partOf }),
      // A tick on a cancelled box closes it, and claims no work.
      ...(skipped && (!isTicked || skipped === "cancelled") && { skipped, passes: false }),
    };
    return { offset: start, fields, id, names: [nameOf(box)], needs: nested.get(box) ?? [], keySteps: details, slot };
  });
}
