// Providers disagree on whether their counts include cached and thinking tokens. Ours always do.
import type { LanguageModelV2Usage, LanguageModelV3StreamPart, LanguageModelV3Usage } from "@ai-sdk/provider";
import type { Usage } from "../../core/usage.js";
import { amount } from "../usage.js";

type Finish = Extract<LanguageModelV3StreamPart, { type: "finish" }>;

interface Counts extends Usage {
  thinking?: number;
  total?: number;
}

/** Under spec v2, the providers for Anthropic and Bedrock leave the cache out of the input. */
function countsOfV2(usage: LanguageModelV2Usage, { anthropic, bedrock }: Finish["providerMetadata"] = {}): Counts {
  const { inputTokens, outputTokens, cachedInputTokens: cacheReadTokens, reasoningTokens: thinking } = usage;
  const counts = { inputTokens, outputTokens, cacheReadTokens, thinking, total: usage.totalTokens };
  if (!(anthropic ?? bedrock) && amount(cacheReadTokens) <= amount(inputTokens)) return counts;
  const cacheWriteTokens = amount(anthropic?.cacheCreationInputTokens ?? Object(bedrock?.usage).cacheWriteInputTokens);
  return { ...counts, inputTokens: amount(inputTokens) + amount(cacheReadTokens) + cacheWriteTokens, cacheWriteTokens };
}

function countsOfV3({ inputTokens: input, outputTokens: output, raw }: LanguageModelV3Usage): Counts {
  const { total_tokens, prompt_tokens_details, prompt_cache_hit_tokens } = Object(raw);
  return {
    inputTokens: input.total,
    outputTokens: output?.total,
    // DeepSeek and OpenRouter have names for these that the SDK's reader of OpenAI's protocol does not know.
    cacheReadTokens: input.cacheRead || (prompt_cache_hit_tokens ?? input.cacheRead),
    cacheWriteTokens: input.cacheWrite ?? prompt_tokens_details?.cache_write_tokens,
    thinking: output?.reasoning,
    total: total_tokens,
  };
}

/** Gemini and Grok leave thinking out of the output. Their total shows it, or else thinking that outnumbers the output. */
function wholeOutput({ inputTokens, outputTokens, thinking, total }: Counts): number | undefined {
  const output = amount(outputTokens);
  if (inputTokens && amount(total) - inputTokens > output) return amount(total) - inputTokens;
  return amount(thinking) > output ? output + amount(thinking) : outputTokens;
}

export function usageOf({ usage, providerMetadata }: Finish): Usage | undefined {
  if (!usage) return undefined;
  const isV3 = typeof usage.inputTokens === "object" && usage.inputTokens !== null;
  const counts = isV3 ? countsOfV3(usage) : countsOfV2(usage as never, providerMetadata ?? {});
  const { inputTokens, cacheReadTokens, cacheWriteTokens } = counts;
  const all = { inputTokens, outputTokens: wholeOutput(counts), cacheReadTokens, cacheWriteTokens };
  const known: Usage = Object.fromEntries(Object.entries(all).filter(([, count]) => Number.isFinite(count)));
  return known.inputTokens || known.outputTokens ? known : undefined;
}
