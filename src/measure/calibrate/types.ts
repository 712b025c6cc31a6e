import type { Criterion } from "../../core/contract.js";
import type { ReviewItem } from "../../core/roles.js";
import type { Sources } from "../../core/sources.js";
import type { UsageTotal } from "../../core/usage.js";
import type { Files } from "../run-evaluator.js";
import type { Rate } from "./statistics.js";

export type Label = "pass" | "fail";

/** An output whose right verdicts are known. */
export interface CalibrationCase<Output = unknown> {
  output: Output;
  /** By criterion id. A criterion that is left out is judged, but not counted. */
  expected: Record<string, Label>;
  /** Names the case in `disagreements`. The evaluator never sees it. */
  id?: string;
  /** What is in `outputDir`. Default: nothing. */
  files?: Files;
  /** What the evaluator gets as the sprint's sources. Default: none. */
  sources?: Sources;
  /** For people. The evaluator never sees it. */
  note?: string;
}

/** The options of `calibrate`. */
export interface CalibrateOptions<Output> {
  criteria: Criterion[];
  cases: readonly CalibrationCase<Output>[];
  /** How often each case is judged. Default: 1. */
  repeats?: number;
  /** How many cases are judged at once. Default: 1. */
  concurrency?: number;
  /** A file from `saveBaseline`. A judge that does worse makes the call throw `JudgeRegressed`. Default: none. */
  baseline?: string;
  /** How much worse than the baseline a rate may be: 0.02 is two points. Default: 0. */
  tolerance?: number;
  /** The share of bad work that may pass: 0.05 is 5%. Each criterion then gets a `suggestion`. Default: none. */
  maxFalsePass?: number;
  /** Rejects the call with its reason. */
  signal?: AbortSignal;
}

/** A `minScore`, and what it would have done to the same verdicts. */
export interface Suggestion {
  minScore: number;
  /** The bad work that would still pass. */
  falsePass: Rate;
  /** The good work that would be sent back. */
  falseFail: Rate;
}

/** How well verdicts agree with labels. Each label is asked for one verdict in each repeat. */
export interface Agreement {
  /** Cases with a label. */
  cases: number;
  /** Labels times repeats: the denominator of `accuracy` and `errorRate`. */
  verdicts: number;
  /** An `error` or `skipped` counts as the wrong verdict. */
  accuracy: number;
  /** Cohen's kappa, counted in the same way. It is 0 where `kappaDefined` is false. */
  kappa: number;
  /** False when all labels and all verdicts are the same, so that chance alone explains the agreement. */
  kappaDefined: boolean;
  /** Passes among the verdicts on "fail" labels. */
  falsePass: Rate;
  /** Fails among the verdicts on "pass" labels. */
  falseFail: Rate;
  /** The share of `verdicts` that were `error` or `skipped`. */
  errorRate: number;
  /** Of the labels that got two or more passes or fails, the share that got both. Null if there are none. */
  flipRate: number | null;
  /** With `maxFalsePass`: the lowest `minScore` that keeps to it on these cases, or null if none does. */
  suggestion?: Suggestion | null;
}

/** A label that at least one repeat did not match. */
export interface Disagreement {
  /** The case's place in `cases`, from 0. */
  index: number;
  id?: string;
  criterionId: string;
  expected: Label;
  /** The opposite verdict if any repeat gave it, and otherwise `error` or `skipped`. */
  actual: ReviewItem["status"];
  /** What the evaluator said with `actual`. */
  evidence?: string;
  /** One for each repeat. */
  statuses: ReviewItem["status"][];
}

/** Plain JSON. */
export interface Calibration {
  /** Over all labels of all criteria. */
  overall: Agreement;
  /** Only the criteria that have a label. */
  byCriterion: Record<string, Agreement>;
  /** In the order of the cases. */
  disagreements: Disagreement[];
  /** What the evaluator reported, over all cases and repeats. */
  usage: UsageTotal;
  /** Some tokens had no price, so `usage.costUsd` is too low. */
  unpriced: boolean;
  /** A hash of the cases' outputs, files and labels, in any order. */
  casesDigest: string;
  /** The figures, and any suggestions, as Markdown. */
  table: string;
}
