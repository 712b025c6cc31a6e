// Bounds one request to a provider, in time and in size, and prices what it spent.
import { StepError } from "../core/errors.js";
import type { TakeTurn } from "../core/model.js";
import { LONGEST_TIMER_MS } from "../core/timers.js";
import type { Usage } from "../core/usage.js";

/** A model on the user's own machine can read a long prompt for many minutes, and sends nothing meanwhile. */
export const SILENCE_MS = { hosted: 15 * 60_000, local: 60 * 60_000 };

/** This is about four times the longest reply that any model is allowed. */
const MAX_REPLY_LENGTH = 2_000_000;
/** The estimate is low, at over six characters to a token, so that the provider's own count nearly always covers it. */
const ESTIMATE = { characters: 16_000, outputTokens: 2500 };

export interface Bounds {
  maxSilenceMs: number;
  /** Adds `model` and, where it is known, `costUsd`. */
  price: (usage: Usage) => Promise<Usage>;
}

export function endlessReply(size: string): StepError {
  const message = `The model's reply passed ${size} with no end, so it was cut off. Set maxOutputTokens, or use another model.`;
  return new StepError(message, { retryable: false, code: "cut-off" });
}

/** Takes what was reported ahead out of `usage`, and out of `ahead`, so that nothing is counted twice. */
function settle(usage: Usage, ahead: { outputTokens: number; costUsd: number }): Usage {
  const rest = { ...usage };
  for (const key of ["outputTokens", "costUsd"] as const) {
    const covered = Math.min(ahead[key], usage[key] ?? 0);
    if (covered > 0) rest[key] = (usage[key] as number) - covered;
    ahead[key] -= covered;
  }
  return rest;
}

/**
 * Ends a request that falls silent, or whose reply has no end. Providers count a reply only when it is over, so a long
 * one is reported ahead by estimate, which lets a cap on tokens or cost stop it.
 */
export function bounded(takeTurn: TakeTurn, name: string, { maxSilenceMs, price }: Bounds): TakeTurn {
  return async (request) => {
    request.signal.throwIfAborted();
    const stop = new AbortController();
    // AbortSignal.any would keep a little of each request for as long as a long step's signal lives.
    const follow = (): void => stop.abort(request.signal.reason);
    request.signal.addEventListener("abort", follow);
    const silence = `${name} sent nothing for ${maxSilenceMs / 1000} seconds. If it is only slow, raise maxSilenceMs.`;
    const onSilence = (): void => stop.abort(new StepError(silence, { code: "unavailable" }));
    const timer = setTimeout(onSilence, Math.min(maxSilenceMs, LONGEST_TIMER_MS));

    const ahead = { outputTokens: 0, costUsd: 0 };
    let reporting: Promise<void> | undefined;
    async function reportAhead(earlier: typeof reporting): Promise<void> {
      await earlier;
      const usage = await price({ outputTokens: ESTIMATE.outputTokens });
      ahead.outputTokens += ESTIMATE.outputTokens;
      ahead.costUsd += usage.costUsd ?? 0;
      request.recordUsage(usage);
    }

    let [length, estimated] = [0, 0];
    function onProgress(characters: number): void {
      if (characters === 0 || stop.signal.aborted) return;
      timer.refresh();
      length += characters;
      if (length > MAX_REPLY_LENGTH) stop.abort(endlessReply(`${MAX_REPLY_LENGTH.toLocaleString("en")} characters`));
      // A large piece counts once, since it may be a whole reply, whose true count comes with it.
      else if (length - estimated >= ESTIMATE.characters) {
        estimated = length;
        reporting = reportAhead(reporting);
        reporting.catch((thrown) => stop.abort(thrown));
      }
    }

    const counted: Usage[] = [];
    try {
      return await takeTurn({ ...request, signal: stop.signal, onProgress, recordUsage: (one) => counted.push(one) });
    } finally {
      clearTimeout(timer);
      request.signal.removeEventListener("abort", follow);
      await reporting;
      for (const usage of counted) request.recordUsage(settle(await price(usage), ahead));
    }
  };
}
