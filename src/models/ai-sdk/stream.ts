import type { LanguageModelV3StreamPart } from "@ai-sdk/provider";
import type { TurnRequest } from "../../core/model.js";
import type { Usage } from "../../core/usage.js";
import { toolInputOf } from "../reply.js";
import type { AssistantMessage } from "./prompt.js";
import { usageOf } from "./usage.js";

type AssistantContent = AssistantMessage["content"];
type Written = Extract<AssistantContent[number], { type: "text" | "reasoning" }>;

/** What a stream has given so far. */
export interface Received {
  /** Thinking included, with the provider's signatures, as the next turn must send it back. */
  content: AssistantContent;
  finish?: { unified: string; raw?: string };
  usage?: Usage;
  error?: unknown;
}

/** Reads a stream to its end, or to its error: usage can still follow an error part. */
export async function receive(
  stream: ReadableStream<LanguageModelV3StreamPart>,
  { signal, onText, onProgress, onRaw }: TurnRequest & { onRaw?: (chunk: unknown) => void },
): Promise<Received> {
  const received: Received = { content: [] };
  const open = new Map<string, Written>();
  const streamedCalls = new Set<string>();

  function write(part: LanguageModelV3StreamPart): void {
    // Some providers hide their thinking, and show only that a piece of it has begun.
    onProgress?.("delta" in part ? part.delta.length : Number(part.type === "reasoning-start"));
    if (part.type === "tool-input-delta") streamedCalls.add(part.id);
    if (part.type === "tool-call" && !streamedCalls.delete(part.toolCallId)) onProgress?.(part.input.length + 1);
    if (/^(text|reasoning)-/.test(part.type) && "id" in part) {
      const type = part.type.startsWith("text") ? "text" : "reasoning";
      const key = `${type} ${part.id}`;
      const written: Written = open.get(key) ?? { type, text: "" };
      if (!open.has(key)) received.content.push(written);
      open.set(key, written);
      if ("delta" in part) written.text += part.delta;
      if ("providerMetadata" in part && part.providerMetadata) written.providerOptions = part.providerMetadata;
    }
    if (part.type === "text-delta") onText?.(part.delta);
    else if (part.type === "raw") onRaw?.(part.rawValue);
    else if (part.type === "error") received.error ??= part.error;
    else if (part.type === "tool-call" && !part.providerExecuted) {
      const { toolCallId, toolName, providerMetadata: providerOptions } = part;
      const input = toolInputOf(part.input);
      received.content.push({ type: "tool-call", toolCallId, toolName, input, providerOptions });
    } else if (part.type === "finish") {
      // Spec v2 gives the reason as a word.
      received.finish = typeof part.finishReason === "string" ? { unified: part.finishReason } : part.finishReason;
      received.usage = usageOf(part);
    }
  }

  try {
    await stream.pipeTo(new WritableStream({ write }), { signal });
  } catch (thrown) {
    received.error ??= thrown;
  }
  received.content = received.content.filter((part) => part.type !== "text" || part.text !== "");
  return received;
}
