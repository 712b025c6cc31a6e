import type Anthropic from "@anthropic-ai/sdk";
import type { Usage } from "../../core/usage.js";
import { withCost } from "../cost.js";
import type { Price } from "../prices.js";

/** Compatible servers leave out counts that they do not keep. */
export type Counts = Partial<
  Pick<
    Anthropic.Usage,
    "input_tokens" | "output_tokens" | "cache_read_input_tokens" | "cache_creation_input_tokens" | "cache_creation"
  >
>;

export function usageOf(counts: Counts, model: string, price: Price | undefined): Usage {
  const uncached = counts.input_tokens ?? 0;
  const outputTokens = counts.output_tokens ?? 0;
  const cacheReadTokens = counts.cache_read_input_tokens ?? 0;
  const cacheWriteTokens = counts.cache_creation_input_tokens ?? 0;
  const inputTokens = uncached + cacheReadTokens + cacheWriteTokens;
  const usage = { inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens, model };
  return withCost(usage, price, counts.cache_creation?.ephemeral_1h_input_tokens ?? 0);
}
