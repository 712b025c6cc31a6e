// Our turns as messages of Anthropic's API, and its messages as our replies.
import type Anthropic from "@anthropic-ai/sdk";
import { StepError } from "../../core/errors.js";
import type { ModelAttachment, TurnMessage, TurnReply, TurnRequest, UserPart } from "../../core/model.js";
import { refusal } from "../failures.js";
import type { Spend } from "../prices.js";
import { withoutLastThinking } from "../thinking.js";
import { anthropicUsage } from "../usage.js";

type InputBlock = Anthropic.TextBlockParam | Anthropic.ImageBlockParam | Anthropic.DocumentBlockParam;

interface Message {
  role: "user" | "assistant";
  content: Anthropic.ContentBlockParam[];
}

/** The API refuses a blank block, and half of a surrogate pair. */
function textBlocks(text: string): Anthropic.TextBlockParam[] {
  return text.trim() === "" ? [] : [{ type: "text", text: text.replace(/\p{Surrogate}/gu, "\ufffd") }];
}

function attachmentBlocks({ name, mediaType, data }: ModelAttachment): InputBlock[] {
  const source = { type: "base64", data: Buffer.from(data).toString("base64") } as const;
  return [
    ...textBlocks(`Attached: ${JSON.stringify(name)}`),
    mediaType === "application/pdf"
      ? { type: "document", source: { ...source, media_type: mediaType } }
      : { type: "image", source: { ...source, media_type: mediaType } },
  ];
}

function withBreakpoint<Block extends object>(blocks: readonly Block[]): Block[] {
  return blocks.map((block, index) =>
    index === blocks.length - 1 ? { ...block, cache_control: { type: "ephemeral" } } : block,
  );
}

function blocksOf(part: UserPart): Anthropic.ContentBlockParam[] {
  if (part.type === "text") return textBlocks(part.text);
  if (part.type === "attachment") return attachmentBlocks(part.attachment);
  const content = [...textBlocks(part.text), ...part.attachments.flatMap(attachmentBlocks)];
  return [{ type: "tool_result", tool_use_id: part.call.id, content, ...(part.isError && { is_error: true }) }];
}

function convert(message: TurnMessage): Message {
  if (message.role === "assistant") return { role: "assistant", content: message.providerData as Message["content"] };
  const prefixEnd = message.content.findIndex((part) => part.type === "text" && part.endsPrefix) + 1;
  const prefix = withBreakpoint(message.content.slice(0, prefixEnd).flatMap(blocksOf));
  return { role: "user", content: [...prefix, ...message.content.slice(prefixEnd).flatMap(blocksOf)] };
}

/** Marks the last two user turns: the API looks back only 20 blocks, and one turn of tool calls can be longer. */
function withRollingCache(messages: readonly Message[]): Message[] {
  const latest = messages.filter(({ role }) => role === "user").slice(-2);
  return messages.map((message) =>
    latest.includes(message) ? { ...message, content: withBreakpoint(message.content) } : message,
  );
}

export function conversationOf({ system, messages, tools }: TurnRequest) {
  const converted = messages.map(convert);
  if (tools.length === 0) return { system, messages: converted };
  const definitions = tools.map(({ name, description, schema }) => ({
    name,
    description,
    input_schema: schema as Anthropic.Tool.InputSchema,
  }));
  return { system, messages: withRollingCache(converted), tools: definitions };
}

const FINISHES = new Map<unknown, TurnReply["finish"]>([
  ["end_turn", "stopped"],
  ["stop_sequence", "stopped"],
  ["tool_use", "stopped"],
  ["pause_turn", "paused"],
  ["max_tokens", "cut-off"],
  ["model_context_window_exceeded", "full"],
]);

export function replyOf(message: Anthropic.Message, { tools }: TurnRequest): TurnReply {
  const { stop_reason: reason, stop_details: details } = message;
  if (reason === "refusal") throw refusal("Claude", details?.explanation ?? details?.category ?? undefined);
  const finish = FINISHES.get(reason);
  if (!finish) throw new StepError(`Claude's reply cannot be used: its stop reason is ${reason}.`);
  const content = message.content.filter((block) => block.type !== "text" || block.text.trim() !== "");
  const calls = content.filter((block) => block.type === "tool_use");
  if (reason === "tool_use" && (calls.length === 0 || tools.length === 0)) {
    throw new StepError("Claude's reply cannot be used: it stopped to call a tool, but there was none to run.");
  }
  const { inputTokens = 0, outputTokens = 0 } = anthropicUsage(message.usage);
  return {
    finish,
    text: message.content.map((block) => (block.type === "text" ? block.text : "")).join(""),
    calls: calls.map(({ id, name, input }) => ({ id, name, input })),
    contextTokens: inputTokens + outputTokens,
    providerData: withoutLastThinking(content),
  };
}

/** What a message spent, and then what its compaction spent, which the message's own counts leave out. */
export function spendOf(usage: Anthropic.Usage): Spend[] {
  const { iterations } = usage as Partial<Anthropic.Beta.BetaUsage>;
  return [usage, ...(iterations?.filter(({ type }) => type === "compaction") ?? [])].map((counts) => ({
    ...anthropicUsage(counts),
    writtenForAnHour: counts.cache_creation?.ephemeral_1h_input_tokens,
  }));
}
