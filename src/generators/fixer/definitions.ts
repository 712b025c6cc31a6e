// Finds functions and classes in source by their layout, well enough for JavaScript, Python, Go and Rust.

const MODIFIERS = String.raw`(?:(?:export|default|async|pub(?:\(\w+\))?|static|private|public|protected|unsafe|const(?= fn)) +)*`;
const STARTS = [
  String.raw`(?:function *\*?|def|class|fn|struct|enum|type|interface|func(?: *\([^)]*\))?) +(\w+)`,
  String.raw`(?:const|let|var) +(\w+)(?: *:[^=]+)? *=`,
  String.raw`((?:[\w$]+\.)+[\w$]+) *=(?!=)`,
  String.raw`(?!(?:if|for|while|switch|catch|with|return|function)\b)(\w+) *\([^()]*\)(?: *:[^{]+)? *\{\s*$`,
  String.raw`([A-Z_][A-Z\d_]+) *=(?!=)`,
].map((start) => new RegExp(String.raw`^\s*${MODIFIERS}${start}`));
const NOT_CODE =
  /"""[\s\S]*?"""|'''[\s\S]*?'''|\/\*[\s\S]*?\*\/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]*`|(?<!\S)(?:\/\/|# ).*|\\./g;
const IS_FUNCTION = /\b(function|def|class|fn|func)\b|=>|\{\s*$/;
const LEADS_UP = /^\s*(\/\/|\/\*|\*|#|@)/;

/** Lines are counted from 0, and `end` is the line after its last. */
export interface Definition {
  name: string;
  start: number;
  end: number;
  /** Where its comments and decorators begin. */
  lead: number;
}

export const indentOf = (line: string): string => /^[ \t]*/.exec(line)?.[0] ?? "";

/** It ends where its brackets are closed and the next line is no further in. */
function endOf(code: readonly string[], start: number): number {
  const indent = indentOf(code[start] ?? "").length;
  let [depth, end, byIndent] = [0, start + 1, 0];
  for (let at = start; at < code.length; at++) {
    const line = code[at] as string;
    if (!line.trim()) continue;
    const isOut = at > start && indentOf(line).length <= indent && !/^\s*(\{|where\b)/.test(line);
    if (isOut && depth <= 0) return end;
    if (isOut) byIndent ||= /^\s*[)\]}]/.test(line) ? at + 1 : end;
    depth += (line.match(/[([{]/g)?.length ?? 0) - (line.match(/[)\]}]/g)?.length ?? 0);
    end = at + 1;
  }
  // A bracket in a regular expression can leave the count open.
  return depth > 0 && byIndent ? byIndent : end;
}

/** Every definition, outer ones first. A variable counts only at the top level. */
export function definitionsIn(text: string): Definition[] {
  const lines = text.split("\n");
  // The inside of a long string or comment is filled with spaces, so that it neither starts nor ends anything.
  const code = text
    .replace(NOT_CODE, (found) => (/^(\/|#)/.test(found) ? " " : "0") + found.slice(1).replace(/[^\n]/g, " "))
    .split("\n");
  const top = indentOf(code.find((line) => line.trim()) ?? "").length;
  return code.flatMap((line, start) => {
    const name = line.length < 500 ? STARTS.map((form) => form.exec(line)?.[1]).find(Boolean) : undefined;
    if (!name || (indentOf(line).length > top && !IS_FUNCTION.test(line))) return [];
    let lead = start;
    while (lead > 0 && lines[lead - 1]?.trim() && (LEADS_UP.test(lines[lead - 1] ?? "") || !code[lead - 1]?.trim()))
      lead--;
    return { name, start, end: endOf(code, start), lead };
  });
}

export const outermost = (definitions: readonly Definition[]): Definition[] => {
  let reached = 0;
  return definitions.filter(({ start, end }) => {
    if (start < reached) return false;
    reached = end;
    return true;
  });
};
