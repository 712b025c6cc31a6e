import type Anthropic from "@anthropic-ai/sdk";
import type { ModelAttachment } from "../core/model.js";

export type InputBlock = Anthropic.TextBlockParam | Anthropic.ImageBlockParam | Anthropic.DocumentBlockParam;

export interface Message {
  role: "user" | "assistant";
  content: Anthropic.ContentBlockParam[];
}

/** The API refuses a blank block, and half of a surrogate pair. */
export function textBlocks(text: string): Anthropic.TextBlockParam[] {
  return text.trim() === "" ? [] : [{ type: "text", text: text.replace(/\p{Surrogate}/gu, "\ufffd") }];
}

export function attachmentBlocks({ name, mediaType, data }: ModelAttachment): InputBlock[] {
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

/** The one message of a fresh context, with a cache breakpoint after the part that never changes. */
export function openingMessage(stable: string, changing: string, attachments: readonly ModelAttachment[]): Message {
  const attached = (isStable: boolean) =>
    attachments.filter(({ stable = false }) => stable === isStable).flatMap(attachmentBlocks);
  const prefix = withBreakpoint([...attached(true), ...textBlocks(stable)]);
  return { role: "user", content: [...prefix, ...attached(false), ...textBlocks(changing)] };
}

/** Marks the last two user turns: the API looks back only 20 blocks, and one turn of tool calls can be longer. */
export function withRollingCache(messages: readonly Message[]): Message[] {
  const latest = messages.filter(({ role }) => role === "user").slice(-2);
  return messages.map((message) =>
    latest.includes(message) ? { ...message, content: withBreakpoint(message.content) } : message,
  );
}
