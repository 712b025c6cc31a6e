import { StepError } from "../core/errors.js";
import { isUncounted, type Usage } from "../core/usage.js";

/** A count as a provider or a program reported it, which may be missing or malformed. */
export const amount = (value: unknown): number => (Number.isFinite(value) ? Math.max(0, value as number) : 0);

export const COUNTS = ["inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens", "costUsd"] as const;

/** Adds up reports. A count that none of them gives is left out, since it is unknown and not 0. */
export function sumUsage(usages: readonly Usage[]): Usage {
  const total: Usage = {};
  for (const usage of usages) {
    for (const key of COUNTS) if (usage[key] !== undefined) total[key] = amount(total[key]) + usage[key];
  }
  return total;
}

/** Reads counts whose `input` leaves out the cached tokens, as Anthropic's and opencode's do. */
export function usageOfParts(input: unknown, output: unknown, cacheRead: unknown, cacheWrite: unknown): Usage {
  const [cacheReadTokens, cacheWriteTokens] = [amount(cacheRead), amount(cacheWrite)];
  const inputTokens = amount(input) + cacheReadTokens + cacheWriteTokens;
  return { inputTokens, outputTokens: amount(output), cacheReadTokens, cacheWriteTokens };
}

/** Reads the `usage` of a message of Anthropic's API. */
export function anthropicUsage(usage: object | undefined): Usage {
  const { input_tokens, output_tokens, cache_read_input_tokens, cache_creation_input_tokens } = Object(usage);
  return usageOfParts(input_tokens, output_tokens, cache_read_input_tokens, cache_creation_input_tokens);
}

/** Each match takes at least one token: a few characters of an unspaced script, a word, three digits, or a run of signs. */
const PIECE =
  /\p{sc=Han}{1,2}|[\p{sc=Hira}\p{sc=Kana}\p{sc=Thai}]{1,5}|[!-/:-@[-`]?[\p{L}\p{M}]{1,20}|\p{N}{1,3}|[^\s\p{L}\p{N}]{1,128}/gu;
/** No real context is smaller than this, so a lower count is made up, as a test double's is. */
const LEAST_REAL_COUNT = 256;
/** Every context holds a prompt of this many tokens. */
const ALWAYS_FITS = 1024;
/** Some gateways only estimate their count, at about four characters to a token. */
const CHARACTERS_PER_TOKEN = 5;
const FAR_BELOW = 0.75;

function leastTokensIn(text: string): number {
  let count = 0;
  for (const _piece of text.matchAll(PIECE)) count++;
  return count;
}

/** Cached tokens are part of `inputTokens`. Where they outnumber it, the provider has left them out. */
function tokensRead({ inputTokens = 0, cacheReadTokens = 0, cacheWriteTokens = 0 }: Usage): number {
  const cached = cacheReadTokens + cacheWriteTokens;
  return cached > inputTokens ? cached + inputTokens : inputTokens;
}

function wasCut(sent: string, read: number): boolean {
  if (read < LEAST_REAL_COUNT) return false;
  const least = leastTokensIn(sent);
  // A server cuts to its context size or to half of that, so a count at a power of two needs no margin.
  const isAtLimit = Math.abs(read - 2 ** Math.round(Math.log2(read))) <= 4;
  const expected = isAtLimit ? least : FAR_BELOW * Math.min(least, sent.length / CHARACTERS_PER_TOKEN);
  return expected > Math.max(read, ALWAYS_FITS);
}

/** Runs a call that sends the text `sent`. Throws if its usage shows that the server dropped part of that. */
export async function refusingCutPrompt<T>(
  sent: string,
  recordUsage: (usage: Usage) => void,
  call: (recordUsage: (usage: Usage) => void) => Promise<T>,
): Promise<T> {
  let read = 0;
  const result = await call((usage) => {
    read = Math.max(read, tokensRead(usage));
    recordUsage(usage);
  });
  if (!wasCut(sent, read)) return result;
  throw new StepError(
    `The model read only ${read} tokens of a prompt of ${sent.length} characters, so its server cut the prompt and ` +
      "the reply is not used. Raise the server's context size (OLLAMA_CONTEXT_LENGTH for Ollama), or give it less.",
    { retryable: false, code: "input-too-large" },
  );
}

const emptyReports = new WeakMap<object, Usage>();

/**
 * Runs one call of `model`, and throws if its usage shows that `prompt` was cut. If it reports no usage, an empty report
 * is recorded, to warn that no cap can count it.
 */
export async function withUsageReport<T>(
  model: object,
  prompt: string,
  recordUsage: (usage: Usage) => void,
  call: (recordUsage: (usage: Usage) => void) => Promise<T>,
): Promise<T> {
  let isCounted = false;
  const record = (usage: Usage): void => {
    if (isUncounted(usage)) return;
    isCounted = true;
    recordUsage(usage);
  };
  const result = await refusingCutPrompt(prompt, record, call);
  if (!emptyReports.has(model)) emptyReports.set(model, {});
  if (!isCounted) recordUsage?.(emptyReports.get(model) as Usage);
  return result;
}
