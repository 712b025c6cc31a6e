import * as z from "zod";
import { wholeNumber } from "./validate.js";

/** When to stop trying. All count across restarts, and any can be raised to go on. A pass beats a limit. */
export interface Limits {
  /** Default: 3. */
  maxAttempts?: number;
  /** Under this cap, tokens reported with no `costUsd` pause the sprint. Default: none. */
  maxCostUsd?: number;
  /** Input and output tokens together. Default: none. */
  maxTokens?: number;
  /** Time spent running, not time spent paused. Default: none. */
  maxDurationMs?: number;
  /** Stop after this many reviews in a row that were no better than the best. Default: off. */
  stallAfter?: number;
}

/** For a step that breaks, not for work that fails. */
export interface RetryPolicy {
  /** Tries after the first. Default: 2. */
  retries?: number;
  /** The wait before the first retry; it doubles each time. Default: 1000. */
  minTimeoutMs?: number;
  /** The longest wait, apart from a `StepError`'s `retryAfterMs`. Default: 60000. */
  maxTimeoutMs?: number;
}

/** Which limit ended a sprint, or made it wait for a person. */
export type LimitReason = "max-attempts" | "stalled" | "max-cost" | "max-tokens" | "max-duration";

export const DEFAULT_MAX_ATTEMPTS = 3;

const cap = z.number({ error: "use a finite number above 0, or leave it out for no cap" }).positive();

export const limitsSchema: z.ZodType<Limits> = z.strictObject({
  maxAttempts: wholeNumber(1).optional(),
  maxCostUsd: cap.optional(),
  maxTokens: wholeNumber(1).optional(),
  maxDurationMs: cap.optional(),
  stallAfter: wholeNumber(1).optional(),
});

const waitMs = z.number({ error: "use a number of 0 or more" }).min(0);

export const retrySchema: z.ZodType<RetryPolicy> = z.strictObject({
  retries: wholeNumber(0).optional(),
  minTimeoutMs: waitMs.optional(),
  maxTimeoutMs: waitMs.optional(),
});
