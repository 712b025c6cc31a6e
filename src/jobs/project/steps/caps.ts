import type { Limits } from "../../../core/limits.js";
import type { Run } from "../run.js";
import type { ProjectEnding } from "../types.js";

const CAPS = [
  { name: "maxCostUsd", reason: "max-cost" },
  { name: "maxTokens", reason: "max-tokens" },
  { name: "maxDurationMs", reason: "max-duration" },
] as const;

type Cap = (typeof CAPS)[number];

/** What the project's caps leave for the open sprint. */
function remainingUnder({ state: { usage, activeMs }, settings }: Run, { name }: Cap): number {
  const spent = {
    maxCostUsd: usage.costUsd,
    maxTokens: usage.inputTokens + usage.outputTokens,
    maxDurationMs: activeMs,
  };
  // Rounded as sums of cost are.
  return Math.round(((settings.projectLimits[name] ?? Infinity) - spent[name]) * 1e12) / 1e12;
}

export function atLimit(name: string, reason: Cap["reason"] | "max-sprints"): ProjectEnding {
  return { status: "failed", reason, message: `The project reached projectLimits.${name}. Raise it to go on.` };
}

export function reachedProjectCap(run: Run): ProjectEnding | undefined {
  const cap = CAPS.find((candidate) => remainingUnder(run, candidate) <= 0);
  return cap && atLimit(cap.name, cap.reason);
}

/** A sprint's own limits, lowered to what the project has left. */
export function withinCaps(run: Run, own: Limits): Limits {
  const lowered = CAPS.filter((cap) => remainingUnder(run, cap) < (own[cap.name] ?? Infinity));
  return { ...own, ...Object.fromEntries(lowered.map((cap) => [cap.name, remainingUnder(run, cap)])) };
}

/** The project's ending, if the limit that stopped a sprint was the project's and not its own. */
export function projectCapThatStopped(run: Run, own: Limits, reason: string | undefined): ProjectEnding | undefined {
  const cap = CAPS.find((candidate) => candidate.reason === reason);
  return cap && remainingUnder(run, cap) < (own[cap.name] ?? Infinity) ? atLimit(cap.name, cap.reason) : undefined;
}
