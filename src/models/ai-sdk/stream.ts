import type { LanguageModelV2Usage, LanguageModelV3StreamPart, LanguageModelV3Usage } from "@ai-sdk/provider";
import type { Usage } from "../../core/usage.js";
import { toolInputOf } from "../reply.js";
import type { AssistantContent } from "./prompt.js";

type Written = Extract<AssistantContent[number], { type: "text" | "reasoning" }>;

/** What a stream has given so far. */
export interface Received {
  /** Thinking included, with the provider's signatures, as the next turn must send it back. */
  content: AssistantContent;
  finish?: { unified: string; raw?: string };
  usage?: Usage;
  error?: unknown;
}

type Finish = Extract<LanguageModelV3StreamPart, { type: "finish" }>;

/** Under spec v2, the providers for Anthropic and Bedrock leave cached tokens out of the input. */
function withCachedInput(usage: Usage, { usage: counts, providerMetadata }: Finish): Usage {
  const { anthropic, bedrock } = providerMetadata ?? {};
  if (typeof counts.inputTokens === "object" || !(anthropic ?? bedrock)) return usage;
  const cacheWriteTokens = Number(
    anthropic?.cacheCreationInputTokens ?? Object(bedrock?.usage).cacheWriteInputTokens ?? 0,
  );
  const { inputTokens = 0, cacheReadTokens = 0 } = usage;
  return { ...usage, inputTokens: inputTokens + cacheReadTokens + cacheWriteTokens, cacheWriteTokens };
}

function usageOf(finish: Finish): Usage | undefined {
  const counts = finish.usage as LanguageModelV2Usage | LanguageModelV3Usage | undefined;
  const { inputTokens: input, outputTokens: output } = counts ?? {};
  const all = {
    inputTokens: typeof input === "object" ? input.total : input,
    outputTokens: typeof output === "object" ? output.total : output,
    cacheReadTokens: typeof input === "object" ? input.cacheRead : (counts as LanguageModelV2Usage)?.cachedInputTokens,
    cacheWriteTokens: typeof input === "object" ? input.cacheWrite : undefined,
  };
  const usage: Usage = Object.fromEntries(Object.entries(all).filter(([, count]) => Number.isFinite(count)));
  return usage.inputTokens || usage.outputTokens ? withCachedInput(usage, finish) : undefined;
}

/** Reads a stream to its end, or to its error: usage can still follow an error part. */
export async function receive(
  stream: ReadableStream<LanguageModelV3StreamPart>,
  { signal, onText, onRaw }: { signal: AbortSignal; onText?: (text: string) => void; onRaw?: (chunk: unknown) => void },
): Promise<Received> {
  const received: Received = { content: [] };
  const open = new Map<string, Written>();

  function write(part: LanguageModelV3StreamPart): void {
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
      received.content.push({
        type: "tool-call",
        toolCallId,
        toolName,
        input: toolInputOf(part.input),
        providerOptions,
      });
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
