import { printable } from "../../../core/text.js";

// Only where Markdown would act on it, so that snake_case and "a < b" stay readable in a plain editor.
const INLINE_MARKUP = /[\\`*~]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])|<(?=\S)|\](?=[(:[])|&(?=#?\w+;)/gu;
const BLOCK_MARKUP = /^(?:[#>+=|-]|\d+(?=[.)](?: |$)))/;

const oneLine = (text: string): string => printable(text).replace(/\s+/g, " ").trim();

function backticksLongerThanIn(text: string, least: number): string {
  const longest = (text.match(/`+/g) ?? []).reduce((length, run) => Math.max(length, run.length), 0);
  return "`".repeat(Math.max(least, longest + 1));
}

/** Text from a user or a model, on one line, with no power to format, link or embed. */
export function inline(text: string): string {
  return oneLine(text)
    .replace(INLINE_MARKUP, "\\$&")
    .replace(BLOCK_MARKUP, (start) => (/\d/.test(start) ? `${start}\\` : `\\${start}`));
}

export function code(text: string): string {
  const line = oneLine(text);
  const ticks = backticksLongerThanIn(line, 1);
  return ticks.length > 1 ? `${ticks} ${line} ${ticks}` : `${ticks}${line}${ticks}`;
}

/** Text as it was written: a paragraph if it is plain prose, and a fenced block if not. */
export function block(text: string, label = ""): string {
  const shown = printable(text).trimEnd();
  const lead = label && `**${label}:**`;
  if (inline(shown) === shown) return `${lead} ${shown}`.trim();
  const fence = backticksLongerThanIn(shown, 3);
  return `${lead}\n\n${fence}text\n${shown}\n${fence}`.trimStart();
}

export function bullets(lines: string[]): string {
  return lines.map((line) => `- ${line}`).join("\n");
}

/** A heading and its body, or nothing if there is no body. */
export function section(heading: string, ...body: string[]): string {
  const parts = body.filter(Boolean);
  return parts.length > 0 ? [`## ${heading}`, ...parts].join("\n\n") : "";
}

export function page(...parts: string[]): string {
  return `${parts.filter(Boolean).join("\n\n")}\n`;
}
