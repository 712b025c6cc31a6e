import { inspect } from "node:util";
import * as z from "zod";
import { HarnessError } from "./errors.js";
import { hideSecrets } from "./secrets.js";
import type { SprintStore } from "./store.js";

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

/** Parses what a caller passed to `functionName`, or throws `INVALID_OPTIONS`. */
export function parseOptions<T>(functionName: string, schema: z.core.$ZodType<T>, value: unknown, name?: string): T {
  const parsed = z.safeParse(schema, value);
  if (parsed.success) return parsed.data;
  const problems = describeIssues(parsed.error, value, name, "check the spelling, or leave it out");
  throw new HarnessError("INVALID_OPTIONS", `${functionName}: ${problems}`);
}

export const wholeNumber = (least: number): z.ZodNumber =>
  z
    .number({ error: `use a whole number of ${least} or more` })
    .int()
    .min(least);

export const positiveNumber = z.number({ error: "use a number above 0" }).positive();
export const someText = z.string({ error: "use some text" }).regex(/\S/, { error: "use some text" });
export const optionalText = z.string().optional();
export const trueOrFalse = z.boolean({ error: "use true or false" });
export const score = z.number({ error: "use a number from 0 to 1" }).min(0).max(1);
export const pathSchema = z.string({ error: "use the path of a directory" }).regex(/^[^\0]+$/);
export const abortSignal = z.instanceof(AbortSignal, { error: "use an AbortSignal" });

export function aFunction<F>(): z.ZodType<F> {
  return z.custom<F>((value) => typeof value === "function", { error: "use a function" });
}

/** Checks for an object with these functions and passes it through as it is, so a class keeps its `this`. */
export function implementing<T>(...members: string[]): z.ZodType<T> {
  const hasAll = (value: unknown) =>
    members.every((name) => typeof (value as Record<string, unknown>)?.[name] === "function");
  const error = `use an object with the function${members.length > 1 ? "s" : ""} ${members.join(" and ")}`;
  return z.custom<T>(hasAll, { error });
}

export const storeSchema = implementing<SprintStore>("acquire", "read");
