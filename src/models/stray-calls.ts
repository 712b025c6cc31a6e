// A server that cannot parse a model's tool call leaves it in the text, where it looks like a final answer.
import { tryParseJson } from "./reply.js";

export const STRAY_CALL =
  "Your last reply held a tool call as plain text, so no tool ran. Make the call again as a real tool call. If you " +
  "meant no call, give your answer without it.";

/** How Qwen, Llama, Mistral, Gemma, DeepSeek, Kimi, gpt-oss and Claude mark a call. */
const CALL_MARK =
  /<\/?tool_call>|<function=|<\|python_tag\|>|\[TOOL_CALLS\]|<[|｜]tool[_▁]call|\bto=functions\.|<(?:[\w｜]+:?)?invoke name=|^```tool_(?:code|call)/m;
const CODE_BLOCK = /^```.*?^```/gms;
/** A mark between quotation marks or backticks is being talked about. */
const QUOTED = /"(?:[^"\\\n]|\\.){0,2000}"|`[^`\n]+`/g;

export function holdsStrayCall(text: string, tools: readonly { name: string }[]): boolean {
  if (tools.length === 0) return false;
  const names = `(?:${tools.map(({ name }) => name.replace(/\W/g, "\\$&")).join("|")})`;
  const asJson = new RegExp(
    `^[ \\t]*(?:\\[\\s*)?\\{[^{}]{0,80}(?:\\{\\s*)?"(?:name|tool)":\\s*"${names}",\\s*"(?:arguments|parameters|args|input)":`,
    "m",
  );
  if (asJson.test(text) || new RegExp(`^\\s*\\[?${names}\\(\\w+=.*\\)\\]?\\s*$`, "s").test(text)) return true;
  if (tryParseJson(text) !== undefined) return false;
  const hasMark = (part: string): boolean => CALL_MARK.test(part.replace(QUOTED, ""));
  // A code block may be the work itself, so it counts only if it names one of these tools.
  const callsTool = new RegExp(`[="]${names}[">]|\\b${names}\\(`);
  const blocks = text.match(CODE_BLOCK) ?? [];
  return hasMark(text.replace(CODE_BLOCK, "")) || blocks.some((block) => hasMark(block) && callsTool.test(block));
}
