// Reads what a model wrote. Wrapping is forgiven; nothing is ever repaired or guessed.

import type * as z from "zod";
import { tryRead } from "../core/errors.js";
import { firstFew } from "../core/lists.js";
import { formatPath, show } from "../core/validate.js";
import { withoutThinking } from "./thinking.js";

export interface FoundJson {
  value: unknown;
  /** The JSON as the model wrote it. */
  json: string;
  /** The rest of the reply. */
  beside: string;
}

/** Where the brackets that open at `start` close, or undefined if they never do. */
function endOfJson(text: string, start: number): number | undefined {
  for (let at = start, depth = 0, isInString = false; at < text.length; at++) {
    const character = text[at] as string;
    if (isInString && character === "\\") at++;
    else if (character === '"') isInString = !isInString;
    else if (!isInString && "{[".includes(character)) depth++;
    else if (!isInString && "}]".includes(character) && --depth === 0) return at + 1;
  }
  return undefined;
}

/** Undefined for text that is not JSON. */
export const tryParseJson = <T = unknown>(json: string): T | undefined => tryRead(() => JSON.parse(json));

/** Arguments that are not JSON go on as text, so that the tool tells the model what is wrong with them. */
export function toolInputOf(json: string): unknown {
  return tryParseJson(json.trim() || "{}") ?? json;
}

/** Every object, and list of objects or strings, that stands in a text. Throws if one is broken or cut off. */
function jsonIn(text: string): FoundJson[] {
  const found: FoundJson[] = [];
  const opening = /(?:\[\s*)?\{\s*(?:["'}]|\w+\s*:\s*[[{"])|\[\s*"/g;
  for (let match = opening.exec(text); match; match = opening.exec(text)) {
    const start = match.index;
    const end = endOfJson(text, start);
    if (end === undefined) throw new Error("its JSON breaks off before the end");
    const json = text.slice(start, end);
    const value = JSON.parse(json);
    // A sentence that runs on past the JSON is talking about it, and may well disagree.
    if (/^`?[ \t]*[,;a-z]/.test(text.slice(end, end + 20)))
      throw new Error("its JSON stands in the middle of a sentence");
    found.push({ value, json, beside: text.slice(0, start) + text.slice(end) });
    opening.lastIndex = end;
  }
  return found;
}

function isSchemaEcho({ value }: FoundJson): boolean {
  const { type, properties } = Object(value);
  return type === "object" && typeof properties === "object";
}

/**
 * The one JSON value in a reply: bare, in a code block, or with sentences or an echo of the schema beside it. Throws
 * with the reason if there is none, or more than one.
 */
export function readJsonReply(reply: string): FoundJson {
  const text = withoutThinking(reply).trim();
  const whole = tryParseJson(text);
  if (whole !== undefined) return { value: whole, json: text, beside: "" };
  const [before = "", block = "", after = "", ...more] = text.split(/^[ \t]*```\w*[ \t]*\r?$/m);
  // Numbers, strings and lists of them cannot be told from prose, except in a block of their own.
  const fenced = more.length === 0 && !/[{[]/.test(before + after) ? tryParseJson(block) : undefined;
  const all = fenced === undefined ? jsonIn(text) : [{ value: fenced, json: block, beside: before + after }];
  const answers = all.length > 1 ? all.filter((found) => !isSchemaEcho(found)) : all;
  if (!answers[0]) throw new Error("it holds no JSON");
  if (answers.length > 1) throw new Error(`it holds ${answers.length} JSON values, and must hold one`);
  return answers[0];
}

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
  const mistakes = error.issues.map((issue) => describeMistake(issue, value));
  return `${firstFew(mistakes, MAX_MISTAKES_SHOWN).join("; ")}.`;
}
