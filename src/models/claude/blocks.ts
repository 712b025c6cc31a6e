import type Anthropic from "@anthropic-ai/sdk";
import type { ModelAttachment, TurnMessage, TurnRequest, UserPart } from "../../core/model.js";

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

export function conversationOf({
  system,
  messages,
  tools,
}: TurnRequest): Pick<Anthropic.MessageStreamParams, "system" | "messages" | "tools"> {
  const converted = messages.map(convert);
  if (tools.length === 0) return { system, messages: converted };
  const definitions = tools.map(({ name, description, schema }) => ({
    name,
    description,
    input_schema: schema as Anthropic.Tool.InputSchema,
  }));
  return { system, messages: withRollingCache(converted), tools: definitions };
}
