// Open models write their thinking into their text, between marks that differ by family.

/** The marks that open and close thinking. Letter case does not matter. */
export const THINKING_MARKS: readonly (readonly [opens: string, closes: string])[] = [
  ["<think>", "</think>"],
  ["<thinking>", "</thinking>"],
  ["<thought>", "</thought>"],
  ["[think]", "[/think]"],
  ["<seed:think>", "</seed:think>"],
  ["◁think▷", "◁/think▷"],
  ["<|start_thinking|>", "<|end_thinking|>"],
  // Gemma, and then gpt-oss.
  ["<|channel>", "<channel|>"],
  ["<|channel|>analysis", "<|channel|>final<|message|>"],
];

export const asPattern = (mark: string): string => mark.replace(/[[\]|]/g, "\\$&");

const BLOCKS = THINKING_MARKS.map(([opens, closes]) => `${asPattern(opens)}.*?(?:${asPattern(closes)}|$)`);
const LEADING_THINKING = new RegExp(`^\\s*(?:${BLOCKS.join("|")})\\s*`, "is");
/** Some chat templates open the tag themselves, so that the reply only closes it. */
const UNOPENED_THINKING =
  /^(?!\s*[{[]\s*["{])(?:(?!<think>|<\|channel>|```).)*?(?:^|\n|(?<=[^\s`"'>]))(?:<\/think>|<channel\|>)[ \t]*(?:\n\s*|$|(?=[^\s`"'.,)]))/s;
/** A code block is matched so that a tag shown inside it is kept. */
const LATER_THINKING =
  /(^```.*?^```)|^<think>.*?(?:<\/think>\s*|(?!.))|(?<![`"'])<\|channel>thought.*?(?:<channel\|>\s*|(?!.))/gms;

/** A reply without its thinking. Thinking that never ends leaves nothing. */
export function withoutThinking(reply: string): string {
  let text = reply;
  while (LEADING_THINKING.test(text)) text = text.replace(LEADING_THINKING, "");
  if (text === reply && /<\/think>|<channel\|>/.test(text)) text = text.replace(UNOPENED_THINKING, "");
  return /<think>|<\|channel>/.test(text) ? text.replace(LATER_THINKING, "$1") : text;
}

/** Providers refuse an earlier reply that ends in thinking, so that part is not sent back. Undefined if nothing is left. */
export function withoutLastThinking<Part extends { type: string }>(content: readonly Part[]): Part[] | undefined {
  const end = content.findLastIndex(({ type }) => !/thinking|reasoning/.test(type)) + 1;
  return end > 0 ? content.slice(0, end) : undefined;
}
