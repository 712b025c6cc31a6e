import type { Usage } from "../core/usage.js";
import { type Price, priceOf } from "./prices.js";

/** `writtenForAnHour` is the part of `cacheWriteTokens` that went to Anthropic's dearer cache. */
export function withCost(usage: Usage, price: Price | undefined, writtenForAnHour = 0): Usage {
  if (!price) return usage;
  const { inputTokens = 0, outputTokens = 0, cacheReadTokens = 0, cacheWriteTokens = 0 } = usage;
  const { input, output, cacheWrite = input * 1.25, cacheRead = input / 10, longPrompt } = price;
  const millionths =
    Math.max(0, inputTokens - cacheReadTokens - cacheWriteTokens) * input +
    outputTokens * output +
    cacheReadTokens * cacheRead +
    (cacheWriteTokens - writtenForAnHour) * cacheWrite +
    writtenForAnHour * input * 2;
  const times = longPrompt && inputTokens > longPrompt.aboveTokens ? longPrompt.times : 1;
  return { ...usage, costUsd: (millionths * times) / 1e6 };
}

/** Who serves a model, which decides its price. */
export type PriceSource = { providerId: string } | { providerApiUrl: string };

async function listedCost(usage: Usage & { model: string }, priceSource: PriceSource): Promise<number | undefined> {
  const { calcPrice } = await import("@pydantic/genai-prices");
  const counts = {
    input_tokens: usage.inputTokens,
    output_tokens: usage.outputTokens,
    cache_read_tokens: usage.cacheReadTokens,
    cache_write_tokens: usage.cacheWriteTokens,
  };
  try {
    // A gateway that the list does not know is taken to charge what the model's maker does.
    return (calcPrice(counts, usage.model, priceSource) ?? calcPrice(counts, usage.model))?.total_price;
  } catch {
    // Counts that do not add up. The tokens are still reported, with no price.
    return undefined;
  }
}

/** Prices a call by the caller's prices, then ours for Claude, then the genai-prices list. It never guesses 0. */
export async function priced(
  usage: Usage & { model: string },
  prices: Record<string, Price>,
  priceSource: PriceSource,
): Promise<Usage> {
  const price = priceOf(usage.model, prices);
  if (price) return withCost(usage, price);
  const costUsd = await listedCost(usage, priceSource);
  return costUsd === undefined ? usage : { ...usage, costUsd };
}
