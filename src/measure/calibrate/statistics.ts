import { wilson } from "../../core/wilson.js";

/** How often something happened. */
export interface Rate {
  count: number;
  /** The outcomes that are known. */
  of: number;
  /** The outcomes that are not. */
  unknown: number;
  /** `count / of`, or null if `of` is 0. */
  rate: number | null;
  /** The 95% Wilson interval, wide enough for the unknown outcomes to have gone either way. */
  low: number;
  high: number;
}

/**
 * Each group holds outcomes that are not independent, such as the repeats of one case; undefined is an unknown one.
 * The interval takes a group as one observation, by Kish's effective size where groups differ in length.
 */
export function rateOf(groups: (boolean | undefined)[][]): Rate {
  const outcomes = groups.flat();
  const total = outcomes.length;
  const count = outcomes.filter((outcome) => outcome === true).length;
  const unknown = outcomes.filter((outcome) => outcome === undefined).length;
  const of = total - unknown;
  const rate = of === 0 ? null : count / of;
  if (total === 0) return { count, of, unknown, rate, low: 0, high: 1 };
  const size = total ** 2 / groups.reduce((sum, { length }) => sum + length ** 2, 0);
  const [low] = wilson(count / total, size);
  const [, high] = wilson((count + unknown) / total, size);
  return { count, of, unknown, rate, low, high };
}

/** Cohen's kappa of two raters' yes-or-no answers. Undefined when both always give the same one answer. */
export function cohensKappa(pairs: [boolean, boolean][]): number | undefined {
  const total = pairs.length;
  const agreed = pairs.filter(([a, b]) => a === b).length;
  const first = pairs.filter(([a]) => a).length;
  const second = pairs.filter(([, b]) => b).length;
  // The sums stay whole numbers, so that the undefined case is found exactly.
  const byChance = first * second + (total - first) * (total - second);
  return byChance === total ** 2 ? undefined : (total * agreed - byChance) / (total ** 2 - byChance);
}
