import * as z from "zod";
import type { Usage } from "../core/usage.js";
import { wholeNumber } from "../core/validate.js";

/** US dollars for a million tokens. */
export interface Price {
  input: number;
  output: number;
  /** To the five-minute cache. Default: 1.25 times `input`. */
  cacheWrite?: number;
  /** Default: a tenth of `input`. */
  cacheRead?: number;
  /** A request with more input than `aboveTokens` costs `times` as much. Default: none. */
  longPrompt?: { aboveTokens: number; times: number };
}

const OPUS_5_5: Price = { input: 4, output: 20, cacheWrite: 5, cacheRead: 0.2 };
const OPUS_4_6: Price = { input: 5, output: 25, cacheWrite: 6.25, cacheRead: 0.5 };

/** Claude's list prices by model, whichever adapter reaches it. A factory's `prices` option adds to them or replaces some. */
export const prices: Readonly<Record<string, Readonly<Price>>> = {
  "claude-opus-5-6": OPUS_5_5,
  "claude-sonnet-5-6": { input: 2, output: 10, cacheWrite: 2.5, cacheRead: 0.1 },
  "claude-fable-5-2": { input: 8, output: 40, cacheWrite: 10, cacheRead: 0.2 },
  "claude-haiku-5-5": {
    input: 0.1,
    output: 0.5,
    cacheWrite: 0.125,
    cacheRead: 0.01,
    longPrompt: { aboveTokens: 100_000, times: 5 },
  },
  "claude-sonnet-5-5": { input: 2, output: 10, cacheRead: 0.1 },
  "claude-sonnet-5": { input: 2, output: 10 },
  "claude-fable-5-1": { input: 10, output: 50, cacheRead: 0.25 },
  "claude-opus-5-5": OPUS_5_5,
  "claude-opus-5": OPUS_4_6,
  "claude-opus-4-8": OPUS_4_6,
  "claude-opus-4-7": OPUS_4_6,
  "claude-opus-4-6": OPUS_4_6,
  "claude-sonnet-4-6": { input: 3, output: 15, cacheWrite: 3.75, cacheRead: 0.3 },
  "claude-haiku-4-5": { input: 1, output: 5, cacheWrite: 1.25, cacheRead: 0.1 },
};

const dollars = z.number({ error: "use dollars per million tokens, 0 or more" }).min(0);

export const pricesOption = z.record(
  z.string(),
  z.strictObject({
    input: dollars,
    output: dollars,
    cacheWrite: dollars.optional(),
    cacheRead: dollars.optional(),
    longPrompt: z.strictObject({ aboveTokens: wholeNumber(0), times: z.number().positive() }).optional(),
  }),
);

/** Knows dated, Bedrock, Vertex and gateway spellings. It never guesses from a prefix: the next model may cost more. */
export function priceOf(model: string, overrides: Record<string, Price>): Price | undefined {
  const table = new Map(Object.entries({ ...prices, ...overrides }));
  const family = model.replace(/^(.*[./])?anthropic[./]/, "").replace(/([-@]\d{8})?(-v\d+(:\d+)?)?$/, "");
  return table.get(model) ?? table.get(family) ?? table.get(family.replace(/(?<=^claude-.*\d)\.(?=\d)/, "-"));
}

/** Usage that has yet to be priced. */
export interface Spend extends Usage {
  /** The part of `cacheWriteTokens` that went to Anthropic's dearer cache. */
  writtenForAnHour?: number;
}

export function withCost({ writtenForAnHour = 0, ...usage }: Spend, price: Price | undefined): Usage {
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
type PriceSource = { providerId: string } | { providerApiUrl: string };

async function listedCost(usage: Spend, model: string, priceSource: PriceSource): Promise<number | undefined> {
  const { calcPrice } = await import("@pydantic/genai-prices");
  const counts = {
    input_tokens: usage.inputTokens,
    output_tokens: usage.outputTokens,
    cache_read_tokens: usage.cacheReadTokens,
    cache_write_tokens: usage.cacheWriteTokens,
    cache_write_1h_tokens: usage.writtenForAnHour || undefined,
  };
  const [name = model, maker] = model.split("/").reverse();
  try {
    // A gateway that the list does not know is taken to charge what the model's maker does.
    const listed =
      calcPrice(counts, model, priceSource) ??
      calcPrice(counts, model) ??
      (maker ? (calcPrice(counts, name, { providerId: maker }) ?? calcPrice(counts, name)) : undefined);
    return listed?.total_price;
  } catch {
    // Counts that do not add up. The tokens are still reported, with no price.
    return undefined;
  }
}

/** Prices a model's calls by the caller's prices, then ours for Claude, then the genai-prices list. It never guesses 0. */
export function pricing(model: string, prices: Record<string, Price>, priceSource: PriceSource) {
  const price = priceOf(model, prices);
  return async (spend: Spend): Promise<Usage> => {
    const usage = withCost({ ...spend, model }, price);
    const costUsd = usage.costUsd ?? (await listedCost(spend, model, priceSource));
    return costUsd === undefined ? usage : { ...usage, costUsd };
  };
}
