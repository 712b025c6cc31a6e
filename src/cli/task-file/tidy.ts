import type { Nodes, Root } from "mdast";
import { fromMarkdown } from "mdast-util-from-markdown";
import { Misuse } from "../misuse.js";
import { kindOf, splitLabel } from "./sections.js";

/** One line as the parser gets it, and as it was typed. */
export interface Line {
  text: string;
  typed: string;
  number: number;
  /** A line such as "Criteria:", which is given to the parser as a heading. */
  isLabel?: boolean;
  /** A label with its text on the same line, such as "Note: be brief". */
  isRemark?: boolean;
}

const FRONT_MATTER = /^\s*(---|\+\+\+)[ \t]*\n(?=(?:#.*\n|\n)*[\w-]+ *[:=])[\s\S]*?\n(?:\1|\.\.\.)[ \t]*(?=\n|$)/;
const SPRINT_OPENING = "# Task\n\n## Objective\n\n";
const SPRINT_OBJECTIVE_LINE = 5;
const MAX_LINES = 3000;
const MAX_MARKS = 6000;
const TOO_DEEP = /^(?:[ \t]*(?:>|[-*+] |\d{1,9}[.)] )){51}|^[ \t]{200}\S/;

/** Ways of starting a list item that people use and Markdown lacks. The first group is the indent. */
const BULLETS = [
  /^(\s*)[•◦▪▫‣⁃●○■□☐☑☒✓✔✅➤►▶→・\uf0b7]\ufe0f?\s*/,
  /^(\s*)(?:[–—·]|\(?(?:[a-zA-Z]|[ivx]{2,4}|[IVX]{2,4})\)|\(\d{1,3}\)|\d{1,3}(?::| [-–]|\.\d{1,2}\.))\s+/,
  /^(\s*)(?=\[[ xX]?\]\s)/,
  /^(\s*)(?:[-*+]|\d{1,3}[.)])[\u00a0\u3000]+/,
  /^()(?:[-+]|\*(?!.*\*)|\d{1,3}[.)、])(?=[\p{L}[`"])/u,
];
/** These also begin wrapped lines ("J. Smith", "2.5 seconds"), so they count only in a run that starts at the first. */
const SERIES = [
  { first: /^\s*[aAiI]\.\s/, any: /^(\s*)(?:[a-zA-Z]|[ivx]{2,4}|[IVX]{2,4})\.\s+/ },
  { first: /^\s*\d{1,2}\.1\s/, any: /^(\s*)\d{1,2}\.\d{1,2}\s+/ },
];

/** "- > 5 rows" and "- # of rows" hold no quotation and no heading. */
const SIGN_AFTER_BULLET = /^(\s*(?:[-*+]|\d+[.)]) +(?:\d+(?=[.)] ))?)(?=[>#]|(?<=\d)[.)] )/;

export function parse(text: string, ...disabled: string[]): Root {
  // People indent lists without meaning code, and "[x]: done" is no link definition.
  return fromMarkdown(text, { extensions: [{ disable: { null: ["codeIndented", "definition", ...disabled] } }] });
}

function blocksOf(node: Nodes): Nodes[] {
  return "children" in node && node.type !== "paragraph" ? node.children.flatMap(blocksOf) : [node];
}

const blanked = (text: string): string => text.replace(/[^\n]/g, "");

function withoutFrontMatter(text: string): string {
  const [matter = ""] = FRONT_MATTER.exec(text) ?? [];
  const key = [...matter.matchAll(/^([\w -]+?) *[:=]/gm)]
    .map(([, name = ""]) => name)
    .find((name) => ["criteria", "optional", "constraints"].includes(kindOf(name) ?? "") || /^objective$/i.test(name));
  if (key) throw new Misuse(`The front matter has "${key}", but front matter is not read. Move it under a heading.`);
  return blanked(matter) + text.slice(matter.length);
}

function tidyLine(line: Line, before: string, after: string, bullets: RegExp[]): Line[] {
  const { text } = line;
  const isAfterBlank = before.trim() === "";
  const mayBeLabel = (isAfterBlank || /^\S/.test(text)) && /^\s*(?:[*_]{1,3}(?=\S)|\p{L})/u.test(text);
  const isUnderlined = /^\s*(=+|-{2,})\s*$/.test(after);
  const bullet = bullets.find((pattern) => pattern.test(text));
  const label = mayBeLabel && !isUnderlined && !bullet ? splitLabel(text) : undefined;
  // The end of a wrapped sentence can be a section's name too.
  const isWrapped = !isAfterBlank && /^\p{Ll}/u.test(text) && (!text.includes(":") || label?.rest !== "");
  if (label && !(isWrapped && (label.kind === "objective" || label.kind === "context" || !text.includes(":")))) {
    const rest = label.rest ? [{ ...line, text: label.rest, typed: label.rest }] : [];
    return [
      { ...line, text: `## ${label.name}`, typed: `${label.name}:`, isLabel: true, isRemark: rest.length > 0 },
      ...rest,
    ];
  }
  if (bullet) return [{ ...line, text: text.replace(bullet, "$1- ") }];
  const spaced = text
    .replace(/^(#{1,6})[\u00a0\u3000]*(?=\p{L})/u, (hashes) =>
      isAfterBlank || splitLabel(text) ? `${hashes.trim()} ` : hashes,
    )
    // Only "1." can start a list straight after a line of text.
    .replace(/^(\s*)\d{1,3}(?=[.)]\s)/, (number, indent) => (before.trimEnd().endsWith(":") ? `${indent}1` : number));
  return [{ ...line, text: spaced }];
}

/** The parser's time grows faster than any of these. */
function assertWithinLimits(text: string): void {
  const lines = text.split("\n");
  const fix = "Keep source material in files of its own, or use a config.";
  if (lines.length > MAX_LINES) throw new Misuse(`It has over ${MAX_LINES} lines. ${fix}`);
  if (text.replace(/[^*_[]/g, "").length > MAX_MARKS)
    throw new Misuse(`It has over ${MAX_MARKS} of *, _ and [. ${fix}`);
  const tooDeep = lines.findIndex((line) => TOO_DEEP.test(line));
  if (tooDeep !== -1) throw new Misuse(`Line ${tooDeep + 1} is nested too deeply to read.`);
}

/** Rewrites what people type as the Markdown that they mean, line by line, and leaves code blocks alone. */
export function tidy(source: string): Line[] {
  let text = withoutFrontMatter(source.replace(/\r\n?|[\u2028\u2029]/g, "\n"));
  assertWithinLimits(text);

  const verbatim = new Set(text.startsWith(SPRINT_OPENING) && /^- `/m.test(text) ? [SPRINT_OBJECTIVE_LINE] : []);
  for (const node of /```|~~~|<!--/.test(text) ? blocksOf(parse(text)).reverse() : []) {
    const { start, end } = node.position as NonNullable<Nodes["position"]>;
    if (node.type === "code") {
      if (!/(```|~~~)\s*$/.test(text.slice(start.offset, end.offset)) || start.line === end.line) {
        throw new Misuse(`The code block at line ${start.line} is never closed, so it hides the rest. Close it.`);
      }
      for (let number = start.line; number <= end.line; number++) verbatim.add(number);
    } else if (node.type === "html" && node.value.trimStart().startsWith("<!--")) {
      if (!node.value.includes("-->")) throw new Misuse(`The comment at line ${start.line} is never closed. Add -->.`);
      const html = text.slice(start.offset, end.offset).replace(/<!--[\s\S]*?-->/, blanked);
      text = text.slice(0, start.offset) + html + text.slice(end.offset);
    }
  }

  const typed = text.split("\n");
  const series = SERIES.filter(
    ({ first, any }) => typed.some((line) => first.test(line)) && typed.filter((line) => any.test(line)).length > 1,
  );
  const bullets = [...BULLETS, ...series.map(({ any }) => any)];
  return typed.flatMap((one, index) => {
    const line = { text: one, typed: verbatim.has(index + 1) ? one : one.trimEnd(), number: index + 1 };
    if (verbatim.has(line.number)) return [line];
    const tidied = tidyLine(line, typed[index - 1] ?? "", typed[index + 1] ?? "", bullets);
    return tidied.map((each) => ({ ...each, text: each.text.replace(SIGN_AFTER_BULLET, "$1\\") }));
  });
}
