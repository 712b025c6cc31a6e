// Reads what a model wrote. Wrapping is forgiven; nothing is ever repaired or guessed.

const LEADING_THINKING = /^\s*(?:<(think|thinking|thought)>.*?(?:<\/\1>|$)|\[THINK\].*?(?:\[\/THINK\]|$))\s*/is;
/** Some chat templates open the tag themselves, so that the reply only closes it. */
const UNOPENED_THINKING =
  /^(?!\s*[{[]\s*["{])(?:(?!<think>|```).)*?(?:^|\n|(?<=[^\s`"'>]))<\/think>[ \t]*(?:\n\s*|$|(?=[^\s`"'.,)]))/s;
const HARMONY_THINKING = /^\s*<\|channel\|>analysis<\|message\|>.*?(?:<\|channel\|>final<\|message\|>|$)/s;
/** A code block is matched so that a tag shown inside it is kept. */
const LATER_THINKING = /(^```.*?^```)|^<think>.*?(?:<\/think>\s*|(?!.))/gms;

/** A reply without the thinking that open models write into their text. Thinking that never ends leaves nothing. */
export function withoutThinking(reply: string): string {
  let text = reply.replace(HARMONY_THINKING, "");
  while (LEADING_THINKING.test(text)) text = text.replace(LEADING_THINKING, "");
  if (text === reply && text.includes("</think>")) text = text.replace(UNOPENED_THINKING, "");
  return text.includes("<think>") ? text.replace(LATER_THINKING, "$1") : text;
}

export interface FoundJson {
  value: unknown;
  /** As it was written. */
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

function parsed(json: string): { value: unknown } | undefined {
  try {
    return { value: JSON.parse(json) };
  } catch {
    return undefined;
  }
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
  const whole = parsed(text);
  if (whole) return { ...whole, json: text, beside: "" };
  const [before = "", block = "", after = "", ...more] = text.split(/^[ \t]*```\w*[ \t]*\r?$/m);
  // Numbers, strings and lists of them cannot be told from prose, except in a block of their own.
  const fenced = more.length === 0 && !/[{[]/.test(before + after) && parsed(block);
  const all = fenced ? [{ ...fenced, json: block, beside: before + after }] : jsonIn(text);
  const answers = all.length > 1 ? all.filter((found) => !isSchemaEcho(found)) : all;
  if (!answers[0]) throw new Error("it holds no JSON");
  if (answers.length > 1) throw new Error(`it holds ${answers.length} JSON values, and must hold one`);
  return answers[0];
}
