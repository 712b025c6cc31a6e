import { groupBy, mapAll } from "../../core/lists.js";
import type { Evaluator, ReviewItem } from "../../core/roles.js";
import { addUsage, isUnpriced, NO_USAGE, type Usage } from "../../core/usage.js";
import { parseOptions } from "../../core/validate.js";
import { assertCovered, evaluatorSchema } from "../../core/verdict.js";
import { runEvaluator } from "../run-evaluator.js";
import { agreementOf, isVerdict, type Judged } from "./agreement.js";
import { assertNoRegression, readBaseline } from "./baseline.js";
import { settingsFrom } from "./options.js";
import { suggestMinScore } from "./suggestion.js";
import { renderCalibration } from "./table.js";
import type { Agreement, CalibrateOptions, Calibration, CalibrationCase, Disagreement } from "./types.js";

function disagreementOn({ index, criterionId, expected, items }: Judged, id: string | undefined): Disagreement[] {
  const misses = items.filter(({ status }) => status !== expected);
  const miss = misses.find(isVerdict) ?? misses[0];
  if (!miss) return [];
  const { status: actual, evidence } = miss;
  return [{ index, id, criterionId, expected, actual, evidence, statuses: items.map(({ status }) => status) }];
}

/**
 * Measures an evaluator against labelled cases, judging each by the loop's own rules. Where cases have their own
 * sources, pass a function that makes each one's evaluator; it is not shown the labels.
 *
 * Bad options, and a `baseline` that is missing, damaged or for other cases, throw a `HarnessError` before any case
 * is judged. A judge that does worse than the baseline throws `JudgeRegressed`.
 */
export async function calibrate<Output>(
  evaluator: Evaluator<Output> | ((which: { index: number; id?: string }) => Evaluator<Output>),
  options: CalibrateOptions<NoInfer<Output>>,
): Promise<Calibration> {
  const settings = settingsFrom(options);
  const { criteria, repeats, concurrency, casesDigest, maxFalsePass, signal } = settings;
  const cases = settings.cases as CalibrationCase<Output>[];
  const evaluators = cases.map(({ id }, index) => {
    const made = typeof evaluator === "function" ? evaluator({ index, id }) : evaluator;
    parseOptions("calibrate", evaluatorSchema, made, "evaluator");
    assertCovered("calibrate", made, criteria);
    return made;
  });
  const baseline = settings.baseline === undefined ? undefined : readBaseline(settings.baseline, casesDigest);

  let usage = { ...NO_USAGE };
  let unpriced = false;
  const recordUsage = (spent: Usage): void => {
    usage = addUsage(usage, spent);
    unpriced ||= isUnpriced(spent);
  };
  async function judge([index, { output, files, sources, expected }]: [number, CalibrationCase<Output>]) {
    const items: ReviewItem[] = [];
    for (let repeat = 0; repeat < repeats; repeat++) {
      signal?.throwIfAborted();
      const submission = { criteria, output, files, sources, signal, recordUsage };
      items.push(...(await runEvaluator(evaluators[index] as Evaluator<Output>, submission)).items);
    }
    return Object.entries(expected).map(([id, label]): Judged => {
      return { index, criterionId: id, expected: label, items: items.filter(({ criterionId }) => criterionId === id) };
    });
  }

  const labels = (await mapAll([...cases.entries()], concurrency, judge)).flat();
  const byCriterion = [...groupBy(labels, ({ criterionId }) => criterionId)];
  const minScores = new Map(criteria.map(({ id, minScore }) => [id, minScore]));
  const measure = (some: Judged[], minScore?: number): Agreement => ({
    ...agreementOf(some),
    ...(maxFalsePass !== undefined && { suggestion: suggestMinScore(some, maxFalsePass, minScore) }),
  });
  const figures = {
    overall: measure(labels, criteria.length === 1 ? criteria[0]?.minScore : undefined),
    byCriterion: Object.fromEntries(
      byCriterion.map(([id, ofCriterion]) => [id, measure(ofCriterion, minScores.get(id))]),
    ),
    disagreements: labels.flatMap((label) => disagreementOn(label, cases[label.index]?.id)),
    usage,
    unpriced,
    casesDigest,
  };
  const calibration = { ...figures, table: renderCalibration(figures, maxFalsePass) };
  if (baseline) assertNoRegression(calibration, baseline, settings.tolerance ?? 0);
  return calibration;
}
