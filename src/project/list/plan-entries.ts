import { stripVTControlCharacters } from "node:util";
import { HarnessError, messageOf } from "../../core/errors.js";
import { assertEveryBoxRead, BOX_LINE, type Box, boxesIn } from "../task-file/boxes.js";
import { documentOf, LABEL_DEPTH, lineageOf } from "../task-file/document.js";
import { kindOf } from "../task-file/names.js";
import { MAX_TASK_BYTES, TOO_LARGE } from "../task-file/read-task.js";
import { LINE_END, sourceOf } from "../task-file/source.js";
import type { Entry, Slot } from "./entry.js";

function boxesOf(path: string, text: string): Box[] {
  try {
    if (Buffer.byteLength(text) > MAX_TASK_BYTES) throw new Error(TOO_LARGE);
    if (text.includes("\0")) throw new Error("It is not UTF-8 text. Save it as UTF-8.");
    const source = sourceOf(stripVTControlCharacters(text).replace(/^\ufeff/, ""));
    const boxes = boxesIn(documentOf(source, kindOf));
    assertEveryBoxRead(boxes, source);
    if (boxes.length === 0) throw new Error('It has no checkboxes. Begin the line of each feature with "- [ ]".');
    return boxes.filter((box) => box.text !== "" || box.details.length > 0);
  } catch (cause) {
    throw new HarnessError("INVALID_FILE", `${path}: ${messageOf(cause)}`, { cause });
  }
}

/** The headings and the items that a box is under, outermost first, less the file's title. */
function placeOf({ part, parent }: Box): string[] {
  const headings = lineageOf(part).filter(({ name, depth, isTitle }) => name && depth < LABEL_DEPTH && !isTitle);
  const items: string[] = [];
  for (let above = parent; above; above = above.parent) items.unshift(above.text);
  return [...headings.map(({ name }) => name).reverse(), ...items];
}

/** A feature for each checkbox of a Markdown plan. A box waits for those that are nested in it. */
export function planEntries(path: string, text: string): Entry[] {
  const boxes = boxesOf(path, text);
  const lineStarts = [0, ...Array.from(text.matchAll(LINE_END), ({ 0: end, index }) => index + end.length)];
  // Stands for a box among dependencies. No id has a space in it.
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
    if (before === undefined) {
      throw new HarnessError(
        "INVALID_FILE",
        `${path}: The box on line ${line} has a comment or a code before it. Remove that.`,
      );
    }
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
