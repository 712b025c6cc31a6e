import type { Nodes, Root } from "mdast";
import { fromMarkdown } from "mdast-util-from-markdown";
import { HarnessError } from "../core/errors.js";
import { holdsItems, kindOf } from "./names.js";

export function parse(text: string, ...disabled: string[]): Root {
  // People indent lists without meaning code, and "[x]: done" is no link definition.
  return fromMarkdown(text, { extensions: [{ disable: { null: ["codeIndented", "definition", ...disabled] } }] });
}

/** The parser gives every node a position, although its types leave that optional. */
export const positionOf = (node: Nodes): NonNullable<Nodes["position"]> =>
  node.position as NonNullable<Nodes["position"]>;

/** What is wrong with a task file. Whoever knows its path puts that in front. */
export const refusal = (problem: string): HarnessError => new HarnessError("INVALID_FILE", problem);

export const LINE_END = /\r\n?|[\n\u2028\u2029]/g;
export const MAX_TASK_BYTES = 200_000;
export const TOO_LARGE = `It is over ${MAX_TASK_BYTES / 1000} KB. Keep source material in files of its own.`;
export const NOT_UTF8 = "It is not UTF-8 text. Save it as UTF-8.";
const MAX_LINES = 3000;
const MAX_MARKS = 6000;
const TOO_DEEP = /^(?:[ \t]*(?:>|[-*+] |\d{1,9}[.)] )){51}|^[ \t]{200}\S/;
const FRONT_MATTER = /^\s*(---|\+\+\+)[ \t]*\n(?=(?:#.*\n|\n)*[\w-]+ *[:=])[\s\S]*?\n(?:\1|\.\.\.)[ \t]*(?=\n|$)/;
/** How the task.md that a sprint writes begins. Its objective is on the next line. */
const SPRINT_OPENING = "# Task\n\n## Objective\n\n";
const SPRINT_OBJECTIVE_LINE = 5;

/** A task file with its front matter and comments made blank, so that every line keeps its number. */
export interface Source {
  lines: string[];
  /** The numbers, from 1, of the lines that mean just what they say, such as code. */
  verbatim: Set<number>;
}

const blanked = (text: string): string => text.replace(/[^\n]/g, "");

function withoutFrontMatter(text: string): string {
  const [matter = ""] = FRONT_MATTER.exec(text) ?? [];
  const key = [...matter.matchAll(/^([\w -]+?) *[:=]/gm)]
    .map(([, name = ""]) => name)
    .find((name) => holdsItems(kindOf(name)) || /^objective$/i.test(name));
  if (key) throw refusal(`The front matter has "${key}", but front matter is not read. Move it under a heading.`);
  return blanked(matter) + text.slice(matter.length);
}

/** The parser's time grows faster than linearly with lines, marks and nesting, so each has a limit. */
function assertWithinLimits(text: string): void {
  const lines = text.split("\n");
  const fix = "Keep source material in files of its own, or split the work.";
  if (lines.length > MAX_LINES) throw refusal(`It has over ${MAX_LINES} lines. ${fix}`);
  if (text.replace(/[^*_[]/g, "").length > MAX_MARKS) throw refusal(`It has over ${MAX_MARKS} of *, _ and [. ${fix}`);
  const tooDeep = lines.findIndex((line) => TOO_DEEP.test(line));
  if (tooDeep !== -1) throw refusal(`Line ${tooDeep + 1} is nested too deeply to read. Indent it less.`);
}

function innermostBlocks(node: Nodes): Nodes[] {
  return "children" in node && node.type !== "paragraph" ? node.children.flatMap(innermostBlocks) : [node];
}

/** Refuses a file that is past the limits, or in which an unclosed code block or comment would hide the rest. */
export function sourceOf(file: string): Source {
  let text = withoutFrontMatter(file.replace(LINE_END, "\n"));
  assertWithinLimits(text);
  const isSprintsOwn = text.startsWith(SPRINT_OPENING) && /^- `/m.test(text);
  const verbatim = new Set(isSprintsOwn ? [SPRINT_OBJECTIVE_LINE] : []);

  // The nodes are taken last to first, so that blanking a comment moves nothing that is still to come.
  for (const node of /```|~~~|<!--/.test(text) ? innermostBlocks(parse(text)).reverse() : []) {
    const { start, end } = positionOf(node);
    const written = text.slice(start.offset, end.offset);
    if (node.type === "code") {
      const isClosed = end.line > start.line && /(```|~~~)\s*$/.test(written);
      if (!isClosed)
        throw refusal(`The code block at line ${start.line} is never closed, so it hides the rest. Close it.`);
      for (let number = start.line; number <= end.line; number++) verbatim.add(number);
    } else if (node.type === "html" && node.value.trimStart().startsWith("<!--")) {
      if (!node.value.includes("-->")) throw refusal(`The comment at line ${start.line} is never closed. Add -->.`);
      text = text.slice(0, start.offset) + written.replace(/<!--[\s\S]*?-->/, blanked) + text.slice(end.offset);
    }
  }
  return { lines: text.split("\n"), verbatim };
}
