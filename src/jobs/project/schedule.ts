import { DEFAULT_MAX_ATTEMPTS, type LimitReason, type Limits } from "../../core/limits.js";
import { nameSome, plural } from "../../core/text.js";
import type { ListedFeature } from "../../tasks/feature-list.js";
import type { Settings } from "./options.js";
import type { ProjectState } from "./state/state.js";
import type { ProjectEnding } from "./types.js";

/** The next sprint. Where it builds a feature, that one comes first, and the rest are checked again. */
export interface Job {
  /** `repair` fixes a regression, `sample` checks a sample for one, and `final` checks a part of the whole list. */
  kind: "feature" | "repair" | "sample" | "final";
  features: ListedFeature[];
}

const LIMIT_OF: Record<LimitReason, keyof Limits> = {
  "max-attempts": "maxAttempts",
  stalled: "stallAfter",
  "max-cost": "maxCostUsd",
  "max-tokens": "maxTokens",
  "max-duration": "maxDurationMs",
};

/** Like a sprint, a feature that failed stays failed until the limit that stopped it is raised. */
function hasFailed(state: ProjectState, key: string, { limits, maxMends }: Settings): boolean {
  if (state.broken.has(key) && (state.fixCounts.get(key) ?? 0) >= maxMends) return true;
  const { reason, limits: before } = state.gaveUp.get(key) ?? {};
  if (!before) return false;
  if (!reason || reason === "rejected" || reason === "files-changed") return true;
  const name = LIMIT_OF[reason];
  const unset = name === "maxAttempts" ? DEFAULT_MAX_ATTEMPTS : Infinity;
  return (limits[name] ?? unset) <= (before[name] ?? unset);
}

/** Those that passed longest ago, so that samples rotate, and a `passes` that no verdict set comes first. */
function leastRecentlyPassed(state: ProjectState, features: readonly ListedFeature[], count: number): ListedFeature[] {
  const age = ({ key }: ListedFeature): number => state.lastPassed.get(key) ?? 0;
  return features.toSorted((a, b) => age(a) - age(b)).slice(0, count);
}

function nextToBuild(
  state: ProjectState,
  all: readonly ListedFeature[],
  settings: Settings,
): ListedFeature | undefined {
  const unfinished = all.filter(({ passes, key }) => !passes && !state.accepted.has(key));
  const ids = new Set(unfinished.map(({ id }) => id));
  const ready = unfinished.filter(
    ({ key, skipped, dependsOn }) =>
      !skipped && !dependsOn.some((id) => ids.has(id)) && !hasFailed(state, key, settings),
  );
  const broken = ready.filter(({ key }) => state.broken.has(key));
  const begun = ready.filter(({ key }) => state.carried.has(key));
  const rank = ({ priority = Infinity }: ListedFeature): number => priority;
  return [broken, begun, ready]
    .find((features) => features.length > 0)
    ?.reduce((first, feature) => (rank(feature) < rank(first) ? feature : first));
}

function endingOf(state: ProjectState, all: readonly ListedFeature[]): ProjectEnding {
  const open = all.filter(({ passes, skipped }) => !passes && !skipped);
  const skipped = all.filter(({ skipped }) => skipped).map(({ id, skipped }) => `${id} (${skipped})`);
  const wanted = all.length - skipped.length;
  const left = skipped.length > 0 ? ` Not built: ${nameSome(skipped)}.` : "";
  if (open.length === 0) {
    return { status: "passed", message: `${plural(wanted, "feature")} passed on the final commit.${left}` };
  }
  const lead = `${wanted - open.length} of ${wanted} features pass, and these do not: ${nameSome(open.map(({ id }) => id))}.${left}`;
  if (open.every(({ key }) => state.accepted.has(key))) {
    const advice = "A person accepted them. To have one judged again, set it to passing in the list.";
    return { status: "failed", reason: "unverified", message: `${lead} ${advice}` };
  }
  const advice = "To try again, raise the limit that stopped them, or commit a change to the project or its list.";
  return { status: "failed", reason: "features-failed", message: `${lead} ${advice}` };
}

/** The next sprint, or the ending: a pure function of the state and the list. */
export function nextJob(state: ProjectState, all: readonly ListedFeature[], settings: Settings): Job | ProjectEnding {
  const passing = all.filter(({ passes }) => passes);
  const feature = nextToBuild(state, all, settings);
  if (feature) {
    const sample = state.regressionSample ? [] : leastRecentlyPassed(state, passing, settings.regressionSample);
    if (sample.length > 0) return { kind: "sample", features: sample };
    // The same sample, so that a feature is never blamed for what was broken before it.
    const sampled = new Set(state.regressionSample);
    const rechecked = passing.filter(({ key }) => sampled.has(key));
    return { kind: state.broken.has(feature.key) ? "repair" : "feature", features: [feature, ...rechecked] };
  }
  const unchecked = passing.filter(({ key }) => !state.passedFinalCheck.has(key));
  if (unchecked.length > 0)
    return { kind: "final", features: leastRecentlyPassed(state, unchecked, settings.checkSize) };
  return endingOf(state, all);
}
