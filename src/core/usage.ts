import * as z from "zod";

/** What one call spent. Report each call once: the harness adds them up. */
export interface Usage {
  /** All input, cached or not. */
  inputTokens?: number;
  outputTokens?: number;
  /** Leave it out when the price is unknown, and give 0 when the call was free. */
  costUsd?: number;
  /** The part of `inputTokens` that was read from a prompt cache. */
  cacheReadTokens?: number;
  /** The part of `inputTokens` that was written to a prompt cache. */
  cacheWriteTokens?: number;
  model?: string;
}

/** Usage added up. */
export interface UsageTotal {
  inputTokens: number;
  outputTokens: number;
  costUsd: number;
}

const amount = z.number({ error: "use a number of 0 or more" }).min(0).optional();

const usageFields = z.object({
  inputTokens: amount,
  outputTokens: amount,
  costUsd: amount,
  cacheReadTokens: amount,
  cacheWriteTokens: amount,
  model: z.string().optional(),
});

/** Drops a provider's extra fields, but refuses a report made only of those: it would count as free. */
export const usageSchema: z.ZodType<Usage> = z.pipe(
  z.looseObject({}).check(
    z.refine((usage) => Object.keys(usage).length === 0 || Object.keys(usage).some((key) => key in usageFields.shape), {
      error: "name its fields inputTokens, outputTokens and costUsd",
    }),
  ),
  usageFields,
);

export const NO_USAGE: Readonly<UsageTotal> = { inputTokens: 0, outputTokens: 0, costUsd: 0 };

export function addUsage(total: UsageTotal, usage: Usage): UsageTotal {
  return {
    inputTokens: total.inputTokens + (usage.inputTokens ?? 0),
    outputTokens: total.outputTokens + (usage.outputTokens ?? 0),
    // Rounded, or ten calls of $0.10 would stay just under a cap of $1.
    costUsd: Math.round((total.costUsd + (usage.costUsd ?? 0)) * 1e12) / 1e12,
  };
}

export function isUnpriced({ inputTokens = 0, outputTokens = 0, costUsd }: Usage): boolean {
  return costUsd === undefined && inputTokens + outputTokens > 0;
}

/** An empty report says that a model was called and gave no counts. */
export function isUncounted(usage: Usage): boolean {
  return Object.values(usage).every((value) => value === undefined);
}

/** A model sends the same report object each time, so a batch warns once, as does a sprint with two such models. */
const warnedOf = new WeakSet<object>();

export function warnOfUncountedUsage(report: Usage, caps: { maxCostUsd?: number; maxTokens?: number }): void {
  const names = (["maxCostUsd", "maxTokens"] as const).filter((name) => caps[name] !== undefined);
  if (names.length === 0) return;
  const hasWarned = warnedOf.has(report) || warnedOf.has(caps);
  warnedOf.add(report).add(caps);
  if (hasWarned) return;
  process.emitWarning(
    `A model reported no usage, so its calls do not count towards ${names.join(" or ")}. Have it report usage, or ` +
      "cap the attempts or the time instead.",
    { code: "HARNESS_KIT_NO_USAGE" },
  );
}
