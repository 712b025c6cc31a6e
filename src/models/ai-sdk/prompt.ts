import type { LanguageModelV3, LanguageModelV3Message, LanguageModelV3Prompt } from "@ai-sdk/provider";
import type { ModelAttachment, TurnMessage, UserPart } from "../../core/model.js";
import type { ProviderRequest } from "../quirks.js";

type ContentOf<Role> = Extract<LanguageModelV3Message, { role: Role }>["content"];
export type AssistantMessage = Extract<LanguageModelV3Message, { role: "assistant" }>;

/** Anthropic caches only up to a mark. Other providers cache by themselves, and ignore it. */
const CACHE_MARK = { anthropic: { cacheControl: { type: "ephemeral" } } };

function attachmentParts({ name, mediaType, data }: ModelAttachment, version: string): ContentOf<"user"> {
  // This is the only difference between the specs that affects our prompts.
  const content = (version === "v4" ? { type: "data", data } : data) as Uint8Array;
  return [
    { type: "text", text: `Attached: ${JSON.stringify(name)}` },
    { type: "file", mediaType, data: content, filename: name },
  ];
}

/** Texts that follow each other are joined, since servers differ in what they put between them. */
function userContent(parts: readonly UserPart[], version: string, marksCache: boolean): ContentOf<"user"> {
  const content: ContentOf<"user"> = [];
  for (const part of parts) {
    const last = content.at(-1);
    // Few providers take an image inside a tool's result, and all take one just after it.
    if (part.type === "tool-result") content.push(...part.attachments.flatMap((one) => attachmentParts(one, version)));
    else if (part.type === "attachment") content.push(...attachmentParts(part.attachment, version));
    else if (last?.type === "text" && !last.providerOptions) last.text += part.text;
    else if (part.text.trim()) {
      const mark = marksCache && part.endsPrefix && { providerOptions: CACHE_MARK };
      content.push({ type: "text", text: part.text, ...mark });
    }
  }
  return content;
}

function convert(message: TurnMessage, version: string, marksCache: boolean): LanguageModelV3Message[] {
  if (message.role === "assistant") return [{ ...(message.providerData as AssistantMessage) }];
  const results = message.content.flatMap((part): ContentOf<"tool"> => {
    if (part.type !== "tool-result") return [];
    const output = { type: part.isError ? "error-text" : "text", value: part.text } as const;
    return [{ type: "tool-result", toolCallId: part.call.id, toolName: part.call.name, output }];
  });
  const both: LanguageModelV3Message[] = [
    { role: "tool", content: results },
    { role: "user", content: userContent(message.content, version, marksCache) },
  ];
  return both.filter(({ content }) => content.length > 0);
}

/** This stands between a tool's result and a user's message, for a server that wants the assistant to speak next. */
const BRIDGE: AssistantMessage = { role: "assistant", content: [{ type: "text", text: "I have the results." }] };

export function promptOf(request: ProviderRequest, model: LanguageModelV3): LanguageModelV3Prompt {
  const { system, messages, tools, userAfterTool } = request;
  const marksCache = model.provider.includes("anthropic");
  const prompt = messages
    .flatMap((message) => convert(message, model.specificationVersion, marksCache))
    .flatMap((message, at, all) =>
      !userAfterTool && message.role === "user" && all[at - 1]?.role === "tool" ? [BRIDGE, message] : message,
    );
  const last = prompt.at(-1);
  if (last && marksCache && tools.length > 0) last.providerOptions = CACHE_MARK;
  return system ? [{ role: "system", content: system }, ...prompt] : prompt;
}
