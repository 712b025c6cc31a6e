import type { TaskFile } from "./contract.js";
import { holdsItems, kindOf, splitLabel } from "./names.js";

/** A heading, a bold line, or a short label with a colon. */
const HEADING = /^\s*(?:#{1,6}\s+(.+?)[\s#]*$|\*\*([^*]{2,80})\*\*|([A-Za-z][\w '-]{1,40}):)/;
const OF_A_REPORT =
  /reproduc|\brepro\b|^steps\b|^(expected|actual|current|observed)\b|what (happened|did you|is the (bug|expected|current))|describe the (bug|problem|issue)|^bug (report|description)/i;
const OF_A_TEMPLATE =
  /^(description|summary|problem|bug|issue|title|checklist|prerequisites|environment|versions?|is there an existing|code of conduct|additional)|\?$/i;
const EXPECTED = /expect|should happen|desired/i;
const TICK_BOX = /^\s*[-*+]\s+\[[ xX]\]\s/;
const LIST_ITEM = /^\s*([-*+]|\d+[.)])\s/;
const SAYS_WHAT_WENT_WRONG =
  /\b(instead|but (I |it )?(get|got|gives|returns)|expected|crash(es|ed)?|throws|stack trace|traceback|when I)\b/i;

const headingOf = (line: string): string | undefined =>
  HEADING.exec(line)
    ?.slice(1)
    .find(Boolean)
    ?.replace(/^\P{L}+|[*:\s]+$/gu, "");

/** The lines that the writer typed: not the template's comments, tick boxes and unanswered questions. */
function writtenLines(text: string): string[] {
  const [front = "", title] =
    /^---\n(?:[\w-]+:.*\n|\s.*\n)*?(?:title: *["']?(.*?)["']?\n(?:.*\n)*?)?---\n/.exec(text) ?? [];
  const body = text.slice(front.length).replace(/^(```[\s\S]*?^```)|<!--[\s\S]*?-->/gm, "$1");
  const lines = body.split("\n").filter((line) => !TICK_BOX.test(line) && !/^_No response_\s*$/.test(line));
  return [...(title ? [title, ""] : []), ...lines];
}

/** One line that says what is wrong: the report's own title, or else its first sentence. */
function titleOf(lines: readonly string[]): string {
  const texts = lines.map((line) => {
    const heading = headingOf(line) ?? "";
    const isLabel =
      heading.length < 50 && (OF_A_REPORT.test(heading) || OF_A_TEMPLATE.test(heading)) && !/^# /.test(line);
    const own = isLabel || /^bug report$/i.test(heading) ? line.replace(HEADING, "") : line;
    return own.replace(/^[\s#>*:]+|[\s*#]+$/g, "").replace(/^\[bug\]:?\s*/i, "");
  });
  return (
    texts.find((text) => /\p{L}{2}/u.test(text) && !text.startsWith("```"))?.split(/(?<=\w{2}[.!?])\s/, 1)[0] ?? ""
  );
}

function expectedIn(lines: readonly string[]): string {
  const start = lines.findIndex((line) => EXPECTED.test(headingOf(line) ?? "") && !/^# /.test(line));
  if (start < 0) return "";
  const end = lines.findIndex((line, index) => index > start && headingOf(line) !== undefined);
  const [heading = "", ...rest] = lines.slice(start, end < 0 ? undefined : end);
  return [heading.replace(HEADING, ""), ...rest].join("\n").replace(/^[\s:]+|\s+$/g, "");
}

/**
 * Reads a bug report, as prose or in a template. Its steps and tick boxes are not criteria: the one criterion is that
 * the bug is fixed. Undefined if the text is a task with criteria of its own, which `readTask` reads.
 */
export function readBugReport(text: string): TaskFile | undefined {
  const all = text.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n");
  const outsideCode = all.replace(/^```[\s\S]*?^```/gm, "").split("\n");
  const headings = outsideCode.flatMap((line) => headingOf(line) ?? []);
  const isTemplate = headings.some((heading) => OF_A_REPORT.test(heading));
  const ofItems = headings.filter((heading) => holdsItems(splitLabel(heading)?.kind ?? kindOf(heading)));
  // A template's "Checklist" or "Requirements" is for the person who reports.
  const hasCriteria = ofItems.some((heading) => !isTemplate || /criteria|done/i.test(heading));
  const isTask = outsideCode.some((line) => LIST_ITEM.test(line)) && !isTemplate && !SAYS_WHAT_WENT_WRONG.test(all);
  const lines = writtenLines(all);
  const title = titleOf(lines);
  if (hasCriteria || isTask || !title) return undefined;

  const body = lines
    .join("\n")
    .replace(/\n{3,}/g, "\n\n")
    .trim();
  const [first = "", ...rest] = body.split("\n");
  const objective = first.replace(/^#+\s*/, "") === title ? [title, ...rest].join("\n") : `${title}\n\n${body}`;
  const expected = expectedIn(lines);
  const description = [
    `The change fixes the bug in this report. The report's steps show the bug, and what they show must no longer happen.`,
    expected ? `The expected behaviour: ${expected}` : [],
    `The report:\n${objective}`,
  ];
  return {
    contract: { objective, criteria: [{ id: "objective", description: description.flat().join("\n") }] },
    notices: [],
  };
}
