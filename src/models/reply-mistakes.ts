import type * as z from "zod";
import { formatPath, show } from "../core/validate.js";

const MAX_MISTAKES_SHOWN = 5;

function describeMistake(issue: z.core.$ZodIssue, value: unknown): string {
  if (issue.code === "unrecognized_keys") {
    const names = issue.keys.slice(0, MAX_MISTAKES_SHOWN).map((key) => formatPath([...issue.path, key]));
    return `${names.join(", ")} ${names.length > 1 ? "were" : "was"} not asked for`;
  }
  const found = issue.path.reduce<unknown>((parent, key) => (parent as Record<PropertyKey, unknown>)?.[key], value);
  const fact = `${formatPath(issue.path) || "the whole"} is ${show(found)}`;
  if (found === undefined) return fact;
  if (issue.code === "invalid_type") return `${fact}, and not of type ${issue.expected}`;
  if (issue.code === "invalid_value") return `${fact}, and not one of ${issue.values.map(show).join(", ")}`;
  return issue.code === "custom" ? `${fact}, but ${issue.message}` : `${fact}, which is not allowed`;
}

/**
 * What is wrong with JSON that a model or an agent wrote, for the user to read. Unlike `describeIssues` it gives no
 * orders, since the user cannot correct it.
 */
export function describeMistakes(error: z.core.$ZodError, value: unknown): string {
  const shown = error.issues.slice(0, MAX_MISTAKES_SHOWN).map((issue) => describeMistake(issue, value));
  const more = error.issues.length - shown.length;
  return `${[...shown, ...(more > 0 ? [`and ${more} more`] : [])].join("; ")}.`;
}
