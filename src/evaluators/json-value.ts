import { type ParseError, printParseErrorCode, visit } from "jsonc-parser";
import { plural } from "../core/text.js";
import type { Verdict } from "./verdict.js";

const MAX_PREVIEW = 80;

export type Path = readonly PropertyKey[];

/** `lines[2].amount`, or `the output` for the whole. */
export function describePath(path: Path): string {
  const steps = path.map((key) => {
    if (typeof key === "number") return `[${key}]`;
    return /^[\p{L}_$][\p{L}\p{N}_$-]{0,79}$/u.test(String(key)) ? `.${String(key)}` : `[${preview(String(key))}]`;
  });
  return steps.join("").replace(/^\./, "") || "the output";
}

/** A value as JSON, kept short. */
export function preview(value: unknown): string {
  if (value === undefined) return "nothing";
  if (typeof value === "number") return String(value);
  const json = JSON.stringify(value);
  if (json.length <= MAX_PREVIEW) return json;
  if (Array.isArray(value)) return `an array of ${plural(value.length, "item")}`;
  return `${json.slice(0, MAX_PREVIEW).replace(/[\ud800-\udbff]$/, "")}…`;
}

/** Node 20's own message gives an offset at best, and a model needs the line. */
function locateSyntaxError(text: string): string | undefined {
  let found: string | undefined;
  const onError = (code: ParseError["error"], offset: number, _length: number, line: number, column: number) => {
    const problem = printParseErrorCode(code).replace(/\B[A-Z]/g, " $&");
    const near = preview(text.slice(Math.max(0, offset - 20), offset + 20));
    found = `${problem.toLowerCase()} at line ${line + 1}, column ${column + 1}, near ${near}`;
    throw new Error("The first error is enough.");
  };
  try {
    visit(text, { onError }, { disallowComments: true });
  } catch {}
  return found;
}

/** The value, or the `fail` that says why `subject` is not JSON. */
export function parseJson(text: string, subject: string): { value: unknown } | Verdict {
  const json = text.replace(/^\ufeff/, "");
  try {
    return { value: JSON.parse(json) };
  } catch (error) {
    const cause = json.trim() === "" ? "it is empty" : (locateSyntaxError(json) ?? (error as Error).message);
    return {
      status: "fail",
      evidence: `${subject} is not valid JSON: ${cause}.`,
      fix: "Give one JSON value and nothing else: no Markdown fence, comment, trailing comma or text around it.",
    };
  }
}
