import { agreementOf, type Judged } from "./agreement.js";
import type { Suggestion } from "./types.js";

/** This margin absorbs rounding, so that 10% of 30 allows 3. */
const ROUNDING = 1e-9;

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
  const passScores = (some: Judged[]) =>
    some.flatMap(({ items }) => items.filter(({ status }) => status === "pass").map(({ score }) => score));
  const allScores = passScores(labels);
  if (judgedBad === 0 || allScores.includes(undefined)) return null;
  const badScores = (passScores(labels.filter(({ expected }) => expected === "fail")) as number[]).sort(
    (a, b) => b - a,
  );
  const highestToFail = badScores[Math.floor(maxFalsePass * judgedBad + ROUNDING)];
  if (highestToFail === 1) return null;

  // Where the judge keeps to the limit as it is, this changes no verdict. A lower one might loosen a judge.
  const lowestPass = (allScores as number[]).reduce((least, score) => Math.min(least, score), 1);
  let minScore = allScores.length === 0 ? current : Math.max(current, Math.floor(lowestPass * 100) / 100);
  if (highestToFail !== undefined) {
    const next = (allScores as number[]).reduce(
      (least, score) => (score > highestToFail ? Math.min(least, score) : least),
      1,
    );
    minScore = shortestBetween(highestToFail, next);
  }
  const underIt = labels.map((label) => ({
    ...label,
    items: label.items.map((item) =>
      item.status === "pass" && (item.score as number) < minScore ? { status: "fail" as const } : item,
    ),
  }));
  const { falsePass, falseFail } = agreementOf(underIt);
  return { minScore, falsePass, falseFail };
}
