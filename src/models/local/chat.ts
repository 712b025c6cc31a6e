// Tools are offered in the <tool_call> form, which most open models are trained on and the rest can follow.
import type { ChatHistoryItem } from "node-llama-cpp";
import type { ToolCall, TurnMessage, TurnReply, TurnRequest } from "../../core/model.js";
import { paragraphs } from "../fence.js";
import { toolInputOf } from "../reply.js";
import { withoutThinking } from "../thinking.js";

const TOOL_CALL = /<tool_call>(.*?)(?:<\/tool_call>|$)/gs;
/** Small models often put a call in a code block, or on a line of its own, instead. */
const UNTAGGED_CALL = /^```(?:json)?\n(\{.*?\})\n```$|^\{[^\n]*\}$/gms;

function toolsText({ tools }: TurnRequest): string {
  const lines = tools.map(({ name, description, schema }) => JSON.stringify({ name, description, parameters: schema }));
  return paragraphs(
    "### Tools",
    `You can call these functions:\n<tools>\n${lines.join("\n")}\n</tools>`,
    "To call one, write a JSON object with its name and arguments within <tool_call></tool_call> tags, and wait for " +
      'the result. Do not describe a call: make it.\n<tool_call>\n{"name": <function-name>, "arguments": <args-json-object>}\n</tool_call>',
  );
}

function itemOf(message: TurnMessage): ChatHistoryItem {
  if (message.role === "assistant") return { type: "model", response: [String(message.providerData ?? message.text)] };
  const texts = message.content.map((part) => {
    if (part.type === "tool-result") return `<tool_response>\n${part.text}\n</tool_response>\n`;
    return part.type === "text" ? part.text : "";
  });
  return { type: "user", text: texts.join("").trimEnd() };
}

export function historyOf(request: TurnRequest): ChatHistoryItem[] {
  const system = paragraphs(request.system, request.tools.length > 0 && toolsText(request));
  const opening: ChatHistoryItem[] = system ? [{ type: "system", text: system }] : [];
  return [...opening, ...request.messages.map(itemOf), { type: "model", response: [] }];
}

function callIn(json: string): ToolCall {
  const { name, arguments: input = {} } = Object(toolInputOf(json));
  const known = typeof name === "string" ? name : /"name"\s*:\s*"([\w-]+)"/.exec(json)?.[1];
  // A broken call goes on with its text as the arguments, so that the model is told and can try again.
  return { id: crypto.randomUUID(), name: known ?? "(none)", input: name === undefined ? json : input };
}

/** Splits a reply into its words and its tool calls. A call that the model only thought about is none. */
export function readReply(reply: string, { tools }: TurnRequest): Pick<TurnReply, "text" | "calls" | "providerData"> {
  const text = withoutThinking(reply);
  if (tools.length === 0) return { text, calls: [] };
  const tagged = text.includes("<tool_call>")
    ? text
    : text.replace(UNTAGGED_CALL, (block, json = block) => {
        const call = Object(toolInputOf(json));
        return "arguments" in call && tools.some(({ name }) => name === call.name)
          ? `<tool_call>\n${json}\n</tool_call>`
          : block;
      });
  const calls = [...tagged.matchAll(TOOL_CALL)].map(([, json = ""]) => callIn(json));
  return calls.length === 0
    ? { text, calls }
    : { text: tagged.replace(TOOL_CALL, "").trim(), calls, providerData: tagged };
}
