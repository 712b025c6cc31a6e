import type Anthropic from "@anthropic-ai/sdk";
import { blocksOf, type Prefix, signThinking } from "./prompt.js";

const MAX_BREAKPOINTS = 4;
const UNSUPPORTED_KEYWORDS = [
  ...["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength"],
  ...["maxItems", "uniqueItems", "oneOf", "not", "propertyNames", "patternProperties"],
];

/** What earlier replies allow a later request to do. */
export interface Sent {
  /** The histories that were answered with `pause_turn`, which may come back with an assistant turn on the end. */
  paused: Set<string>;
  /** Raw bodies, whose thinking blocks carry signatures that were made elsewhere. */
  raw: string[];
}

function unpairedToolCall(messages: Anthropic.MessageParam[]): string | undefined {
  let open: string[] = [];
  for (const [index, { content }] of [...messages, { content: [] }].entries()) {
    const blocks = blocksOf(content);
    const answered = blocks.flatMap((block) => (block.type === "tool_result" ? [block.tool_use_id] : []));
    const unanswered = open.find((id) => !answered.includes(id));
    if (unanswered) return `messages.${index - 1}: tool_use ${unanswered} has no tool_result in the next message`;
    const unasked = answered.find((id) => !open.includes(id));
    if (unasked) return `messages.${index}: tool_result ${unasked} has no tool_use in the message before`;
    if (blocks.slice(0, answered.length).some(({ type }) => type !== "tool_result")) {
      return `messages.${index}: tool_result blocks must come first`;
    }
    open = blocks.flatMap((block) => (block.type === "tool_use" ? [block.id] : []));
  }
  return undefined;
}

function emptyContent(messages: Anthropic.MessageParam[]): string | undefined {
  const index = messages.findIndex(({ content }) => {
    const blocks = blocksOf(content);
    return blocks.length === 0 || blocks.some((block) => block.type === "text" && !block.text.trim());
  });
  return index < 0 ? undefined : `messages.${index}: content and its text blocks must not be empty`;
}

function prefill(messages: Anthropic.MessageParam[], prefixes: Prefix[], sent: Sent): string | undefined {
  const last = messages.at(-1);
  if (last?.role !== "assistant") return undefined;
  const before = prefixes.at(-1 - blocksOf(last.content).length);
  return before && sent.paused.has(before.hash) ? undefined : "prefill is not supported: end with a user message";
}

function editedHistory(prefixes: Prefix[], sent: Sent): string | undefined {
  const edited = prefixes.some((prefix, index) => {
    const block = prefix.block as Anthropic.ContentBlockParam;
    if (block.type !== "thinking" || block.signature === signThinking(prefixes[index - 1], block.thinking))
      return false;
    return !block.signature || !sent.raw.some((body) => body.includes(block.signature));
  });
  return edited ? "invalid signature in a thinking block: the block or the history before it was edited" : undefined;
}

function unsupportedSchema(node: unknown): string | undefined {
  if (typeof node !== "object" || node === null) return undefined;
  const schema = node as Record<string, unknown>;
  const keyword = UNSUPPORTED_KEYWORDS.find((name) => name in schema);
  if (keyword) return `output_config.format.schema: ${keyword} is not supported`;
  if (schema.$ref === "#") return "output_config.format.schema: recursion is not supported";
  if (schema.type === "object" && schema.additionalProperties !== false) {
    return "output_config.format.schema: additionalProperties must be false";
  }
  const groups = [schema.properties, schema.$defs, schema.definitions, schema.anyOf, schema.allOf];
  return [schema.items, ...groups.flatMap((group) => Object.values(group ?? {}))].map(unsupportedSchema).find(Boolean);
}

/** Why the real API would answer this request with a 400, if it would. */
export function whyRejected(body: Anthropic.MessageCreateParams, prefixes: Prefix[], sent: Sent): string | undefined {
  const { model, max_tokens, messages, tool_choice, output_config } = body;
  if (!model || !max_tokens || messages.length === 0) return "model, max_tokens and messages are required";
  if (tool_choice?.type === "any" || tool_choice?.type === "tool") return "a forced tool_choice is not supported";
  if (prefixes.filter(({ marked }) => marked).length > MAX_BREAKPOINTS) {
    return `at most ${MAX_BREAKPOINTS} blocks may have cache_control`;
  }
  return (
    unpairedToolCall(messages) ??
    prefill(messages, prefixes, sent) ??
    emptyContent(messages) ??
    editedHistory(prefixes, sent) ??
    unsupportedSchema(output_config?.format?.schema)
  );
}
