import type { List, ListItem } from "mdast";
import { detailOf, itemOf, joined, linesOf, negates } from "./blocks.js";
import { STRUCK_OUT } from "./contract.js";
import type { Line } from "./lines.js";
import { lineageOf, type Outline, type Section } from "./outline.js";
import { refusal, type Source } from "./source.js";

/** A line that starts with a box. Between the brackets, Kiro writes "-" or "~" for a task that is under way. */
export const BOX_LINE = /^([\s>#|]*(?:[-*+•◦]|\d{1,9}[.)])?\s*\[)([xX ]|[^\p{L}\p{N}[\]]\ufe0f?|)\](?![(:[])/u;
const BOX_LEFT_IN_TEXT = /^\[[^\p{L}\p{N}[\]]{1,2}\]\s*/u;
const TASK_ID = /^(T-?\d+[a-z]?|\d+(?:\.\d+)+|\d+(?=\.))[.:]?\s+(?=\S)/;
const NOT_WANTED = /^\P{L}*(out of scope|non.?goals?|won['’]?t (do|fix)|cancell?ed)\P{L}*(\(.*)?$/iu;
const PUT_OFF = /^\P{L}*(deferred|postponed)\P{L}*(\(.*)?$/iu;

/** One checkbox of a plan. */
export interface Box {
  line: number;
  /** The plan's own, such as "T001" or "2.1". */
  id?: string;
  text: string;
  /** What is nested in it, other than boxes. */
  details: string[];
  /** What is between its brackets. */
  mark: string;
  isTicked: boolean;
  /** Why it need not be done. */
  skipped?: "cancelled" | "deferred" | "optional";
  section: Section;
  /** The box or bullet that it is nested in. */
  parent?: Box;
}

function skippedUnder(section: Section): Box["skipped"] {
  for (const { name, kind } of lineageOf(section)) {
    if (NOT_WANTED.test(name)) return "cancelled";
    if (PUT_OFF.test(name)) return "deferred";
    if (kind === "optional") return "optional";
  }
  return undefined;
}

/** "2.5 seconds at most" starts with no id, so ids count only where most boxes have one. */
function takeIds(boxes: Box[]): void {
  const matches = boxes.map(({ text }) => TASK_ID.exec(text));
  if (matches.filter(Boolean).length * 2 <= boxes.length) return;
  boxes.forEach((box, index) => {
    const [prefix = "", id] = matches[index] ?? [];
    Object.assign(box, { id, text: box.text.slice(prefix.length) });
  });
}

/** Every checkbox that starts a list item, in the file's order. */
export function boxesIn({ sections, lines, markdown }: Outline): Box[] {
  const boxes: Box[] = [];
  const firstLineOf = (item: ListItem): Line => linesOf(item, lines)[0] as Line;
  const holdsBox = (item: ListItem): boolean =>
    BOX_LINE.test(firstLineOf(item).typed) ||
    item.children.some((child) => child.type === "list" && child.children.some(holdsBox));

  const collect = (list: List, section: Section, lead: string, parent?: Box): void => {
    for (const item of list.children.filter(holdsBox)) {
      const { typed, number } = firstLineOf(item);
      const [, , mark] = BOX_LINE.exec(typed) ?? [];
      const firstParagraph = itemOf({ ...item, children: item.children.slice(0, 1) }, markdown);
      const words = firstParagraph.text.replace(BOX_LEFT_IN_TEXT, "");
      // Kiro marks an optional task with a star after its box.
      const isStarred = /^\*\s/.test(words);
      const text = isStarred ? words.slice(1).trim() : words;
      const isOptional = isStarred || /[([]optional[)\]]\.?$|^[([]?optional[)\]:]/i.test(text);
      const details = item.children
        .slice(1)
        .flatMap((child) =>
          child.type === "list"
            ? child.children.filter((one) => !holdsBox(one)).map((one) => joined(itemOf(one, markdown)))
            : detailOf(child, markdown).trim(),
        );
      const inherited = parent?.skipped ?? skippedUnder(section) ?? (isOptional ? "optional" : undefined);
      const box: Box = {
        line: number,
        text: `${lead}${text}`,
        details: details.filter(Boolean),
        mark: mark ?? "",
        isTicked: /[xX✓✔✅]/.test(mark ?? ""),
        skipped: STRUCK_OUT.test(text.replace(TASK_ID, "")) ? "cancelled" : inherited,
        section,
        parent,
      };
      if (mark !== undefined) boxes.push(box);
      for (const child of item.children) if (child.type === "list") collect(child, section, lead, box);
    }
  };
  for (const section of sections) {
    section.blocks.forEach(({ node }, index) => {
      const above = section.blocks[index - 1]?.words ?? "";
      // Only a short line is about the items. A plan's remarks, such as "No work can begin until…:", are not.
      const negatesItems = negates(above) && above.split(" ").length <= 8;
      if (node.type === "list") collect(node, section, negatesItems ? `${above} ` : "");
    });
  }
  takeIds(boxes);
  return boxes;
}

/** A box that was not read would be work that is silently left out. */
export function assertEveryBoxRead(boxes: Box[], { lines, verbatim }: Source): void {
  const read = new Set(boxes.map(({ line }) => line));
  const missed = lines.findIndex(
    (text, index) => BOX_LINE.test(text) && !read.has(index + 1) && !verbatim.has(index + 1),
  );
  if (missed !== -1)
    throw refusal(`The box on line ${missed + 1} does not start a list item. Begin its line with "- [ ]".`);
}
