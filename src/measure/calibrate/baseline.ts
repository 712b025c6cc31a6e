import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import * as z from "zod";
import { HarnessError } from "../../core/errors.js";
import { describeIssues, parseOptions, score, show } from "../../core/validate.js";
import { readJson } from "../../jobs/batch/root.js";
import { filePath } from "./options.js";
import type { Agreement, Calibration } from "./types.js";

const FORMAT = "harness-kit-baseline";
const FORMAT_VERSION = 1;
/** This margin absorbs rounding, so that a change of exactly the tolerance is allowed. */
const ROUNDING = 1e-9;

const figuresSchema = z.object({ accuracy: score, falsePassRate: score.nullable(), errorRate: score });
const baselineSchema = z.object({
  format: z.literal(FORMAT),
  formatVersion: z.literal(FORMAT_VERSION),
  casesDigest: z.string(),
  overall: figuresSchema,
  byCriterion: z.record(z.string(), figuresSchema),
});

type Figures = z.output<typeof figuresSchema>;
type Baseline = z.output<typeof baselineSchema> & { path: string };

/** Thrown by `calibrate` when the judge does worse than its baseline, so that a test or a CI job fails. */
export class JudgeRegressed extends Error {
  override readonly name = "JudgeRegressed";
  /** One sentence for each figure that got worse. */
  readonly regressions: string[];
  /** The whole result, with its `disagreements`. */
  readonly calibration: Calibration;

  constructor(path: string, regressions: string[], calibration: Calibration) {
    super([`The judge does worse than its baseline, ${path}:`, ...regressions].join("\n- "));
    this.regressions = regressions;
    this.calibration = calibration;
  }
}

function figuresOf({ accuracy, falsePass, errorRate }: Agreement): Figures {
  return { accuracy, falsePassRate: falsePass.rate, errorRate };
}

/**
 * Writes the figures that later calls to `calibrate` must keep to, as JSON that holds no output. It replaces an
 * earlier baseline. Throws `INVALID_OPTIONS` if there is another file there, or if the judge gave no verdict at all.
 */
export async function saveBaseline(path: string, calibration: Calibration): Promise<void> {
  parseOptions("saveBaseline", filePath, path, "path");
  const refusal = (message: string) => new HarnessError("INVALID_OPTIONS", `saveBaseline: ${message}`);
  if (!calibration?.overall?.falsePass) throw refusal(`calibration is ${show(calibration)}; use calibrate's result.`);
  if (calibration.overall.errorRate === 1) {
    throw refusal("every verdict was an error, so any judge would match this baseline; see disagreements for why.");
  }
  const existing = readJson(path);
  if (existing !== undefined && existing?.format !== FORMAT) {
    throw refusal(`${path} exists and is not a baseline; use another path, or delete it.`);
  }
  const baseline: Omit<Baseline, "path"> = {
    format: FORMAT,
    formatVersion: FORMAT_VERSION,
    casesDigest: calibration.casesDigest,
    overall: figuresOf(calibration.overall),
    byCriterion: Object.fromEntries(Object.entries(calibration.byCriterion).map(([id, one]) => [id, figuresOf(one)])),
  };
  const partial = `${path}.${process.pid}.partial`;
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(partial, `${JSON.stringify(baseline, null, 2)}\n`);
  renameSync(partial, path);
}

const REMAKE = "run calibrate without it, look at the result, and give that to saveBaseline.";

const damaged = (path: string, why: string) =>
  new HarnessError("STATE_DAMAGED", `${path} is not a valid baseline (${why}); restore it, or ${REMAKE}`);

export function readBaseline(path: string, casesDigest: string): Baseline {
  const stored = readJson(path);
  if (stored === undefined) throw new HarnessError("NOT_FOUND", `There is no baseline at ${path}; ${REMAKE}`);
  if (stored?.format === FORMAT && Number(stored.formatVersion) > FORMAT_VERSION) {
    throw new HarnessError(
      "STATE_TOO_NEW",
      `${path} has format version ${stored.formatVersion}, newer than this release reads; upgrade harness-kit.`,
    );
  }
  const parsed = baselineSchema.safeParse(stored);
  if (!parsed.success) throw damaged(path, stored ? describeIssues(parsed.error, stored) : "it is not JSON");
  if (parsed.data.casesDigest !== casesDigest) {
    throw new HarnessError(
      "INPUT_CHANGED",
      `The baseline at ${path} is for other cases or labels, so its figures cannot be compared; ${REMAKE}`,
    );
  }
  return { ...parsed.data, path };
}

function regressionsIn(scope: string, now: Figures, before: Figures, tolerance: number): string[] {
  const percent = (share: number) => `${Number((share * 100).toFixed(2))}%`;
  const figures = [
    ["the false-pass rate rose", before.falsePassRate ?? 0, now.falsePassRate ?? 0, 1],
    ["accuracy fell", before.accuracy, now.accuracy, -1],
    ["the error rate rose", before.errorRate, now.errorRate, 1],
  ] as const;
  return figures
    .filter(([, from, to, worse]) => (to - from) * worse > tolerance + ROUNDING)
    .map(([change, from, to]) => `${scope}, ${change} from ${percent(from)} to ${percent(to)}.`);
}

export function assertNoRegression(calibration: Calibration, baseline: Baseline, tolerance: number): void {
  const saved = new Map(Object.entries(baseline.byCriterion));
  const regressions = [
    ...regressionsIn("Overall", figuresOf(calibration.overall), baseline.overall, tolerance),
    ...Object.entries(calibration.byCriterion).flatMap(([id, agreement]) => {
      const before = saved.get(id);
      if (!before) throw damaged(baseline.path, `it has no figures for ${show(id)}`);
      return regressionsIn(`On ${show(id)}`, figuresOf(agreement), before, tolerance);
    }),
  ];
  if (regressions.length > 0) throw new JudgeRegressed(baseline.path, regressions, calibration);
}
