import { inspect } from "node:util";
import * as z from "zod/mini";
import english from "zod/v4/locales/en.js";
import { HarnessError } from "./errors.js";
import { hideSecrets } from "./secrets.js";

const MAX_PROBLEMS_SHOWN = 5;

/** A value as it would be typed, kept short. */
export function show(value: unknown): string {
  if (value === undefined) return "missing";
  if (typeof value === "string") {
    // Before the cut, which could leave half of a secret that nothing recognises.
    const text = hideSecrets(value.slice(0, 10_000));
    return JSON.stringify(text.length > 60 ? `${text.slice(0, 60)}…` : text);
  }
  if (Array.isArray(value)) return value.length === 0 ? "empty" : `a list of ${value.length}`;
  // Not its contents: an options object can hold a key.
  if (typeof value === "object" && value !== null) return "an object";
  return inspect(value);
}

export function formatPath(path: readonly PropertyKey[]): string {
  return path
    .map((key, index) => (typeof key === "number" ? `[${key}]` : `${index > 0 ? "." : ""}${String(key)}`))
    .join("");
}

function describeIssue(issue: z.core.$ZodIssue, value: unknown, root: string[], ifUnknown: string): string {
  const path = [...root, ...issue.path];
  if (issue.code === "unrecognized_keys") {
    const names = issue.keys.slice(0, MAX_PROBLEMS_SHOWN).map((key) => formatPath([...path, key]));
    return `${names.join(", ")} ${names.length > 1 ? "are" : "is"} unknown; ${ifUnknown}.`;
  }
  const found = issue.path.reduce<unknown>((parent, key) => (parent as Record<PropertyKey, unknown>)?.[key], value);
  const fix = issue.message.replace(/^Invalid (input|option): /, "").replace(/\.$/, "");
  return `${formatPath(path) || "the argument"} is ${show(found)}; ${fix}.`;
}

/** One sentence for each problem: the field, its value and the fix. The default wording also suits a model's reply. */
export function describeIssues(
  error: z.core.$ZodError,
  value: unknown,
  name?: string,
  ifUnknown = "leave it out",
): string {
  const shown = error.issues.slice(0, MAX_PROBLEMS_SHOWN);
  const more = error.issues.length - shown.length;
  const sentences = shown.map((issue) => describeIssue(issue, value, name ? [name] : [], ifUnknown));
  return [...sentences, ...(more > 0 ? [`And ${more} more.`] : [])].join(" ");
}

const IN_ENGLISH = { error: english().localeError };

/** With messages in English, which zod/mini lacks. */
export function tryParse<T>(schema: z.core.$ZodType<T>, value: unknown): z.core.util.SafeParseResult<T> {
  return z.safeParse(schema, value, IN_ENGLISH);
}

/** Parses what a caller passed to `functionName`, or throws `INVALID_OPTIONS`. */
export function parseOptions<T>(functionName: string, schema: z.core.$ZodType<T>, value: unknown, name?: string): T {
  const parsed = tryParse(schema, value);
  if (parsed.success) return parsed.data;
  const problems = describeIssues(parsed.error, value, name, "check the spelling, or leave it out");
  throw new HarnessError("INVALID_OPTIONS", `${functionName}: ${problems}`);
}
