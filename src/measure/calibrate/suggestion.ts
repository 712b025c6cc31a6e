import { agreementOf, type Judged } from "./agreement.js";
import type { Suggestion } from "./types.js";

/** This margin absorbs rounding, so that 10% of 30 allows 3. */
const ROUNDING = 1e-9;
const FAILED = { status: "fail" } as const;

/** The number with the fewest digits that is above `low` and at most `high`. */
function shortestBetween(low: number, high: number): number {
  for (let scale = 10; scale < 1e15; scale *= 10) {
    const candidate = (Math.floor(low * scale) + 1) / scale;
    if (candidate > low && candidate <= high) return candidate;
  }
  return high;
}

/** The lowest `minScore` that keeps false passes within the limit on these labels. Null if no score does. */
export function suggestMinScore(labels: Judged[], maxFalsePass: number, current = 0): Suggestion | null {
  const { of: judgedBad } = agreementOf(labels).falsePass;
  const isPass = ({ status }: Judged["items"][number]): boolean => status === "pass";
  const scoresOfPasses = (some: Judged[]): number[] =>
    some.flatMap(({ items }) => items.filter(isPass).map(({ score }) => score as number)).sort((a, b) => a - b);
  const [all, bad] = [scoresOfPasses(labels), scoresOfPasses(labels.filter(({ expected }) => expected === "fail"))];
  if (judgedBad === 0 || !all.every(Number.isFinite)) return null;
  const highestToFail = bad.at(-1 - Math.floor(maxFalsePass * judgedBad + ROUNDING));
  if (highestToFail === 1) return null;

  // Where the judge keeps to the limit as it is, this changes no verdict. A lower one might loosen a judge.
  let minScore = Math.max(current, Math.floor((all[0] ?? 0) * 100) / 100);
  if (highestToFail !== undefined)
    minScore = shortestBetween(highestToFail, all.find((score) => score > highestToFail) ?? 1);
  const underIt = labels.map((label) => ({
    ...label,
    items: label.items.map((item) => (isPass(item) && (item.score as number) < minScore ? FAILED : item)),
  }));
  const { falsePass, falseFail } = agreementOf(underIt);
  return { minScore, falsePass, falseFail };
}
