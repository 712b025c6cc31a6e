import type { Page } from "playwright";
import * as z from "zod";
import type { Criterion } from "../core/contract.js";
import { fingerprintOf } from "../core/fingerprint.js";
import { firstFew } from "../core/lists.js";
import type { ReviewItem } from "../core/roles.js";
import { parseOptions } from "../core/validate.js";
import type { DialogAnswer, DialogRecord } from "./dialogs.js";
import { type AppOptions, visitShape } from "./options.js";

const MAX_LISTED = 10;

/** What a check is given beside the loaded page. The lists grow as the page runs. */
export interface Visit {
  criterion: Criterion;
  /** Every native dialog so far, oldest first. */
  dialogs: readonly DialogRecord[];
  /** How to answer dialogs from now on. */
  answerDialogs: (answer: DialogAnswer) => void;
  /** Console errors, uncaught exceptions and failed requests so far. */
  errors: readonly string[];
  /** Saves a PNG in `evidenceDir` and attaches it to the verdict. A full page is cut at 4,000 pixels. */
  screenshot: (name?: string, options?: { fullPage?: boolean }) => Promise<void>;
  /** Aborted when the check ends, runs out of time, or the review is aborted. */
  signal: AbortSignal;
}

/** `true` passes. `false` or a message fails. */
export type CheckResult = boolean | string | Omit<ReviewItem, "criterionId">;

/** Judges a loaded page. A throw is `error`; use `flow` where a throw should be `fail`. */
export type CheckFunction = (page: Page, visit: Visit) => CheckResult | Promise<CheckResult>;

/** What one check can set for itself. Default: as given to `browser`. */
export type CheckOptions = Pick<AppOptions, "path" | "viewport" | "dialogs" | "timeoutMs">;

/** A check with settings of its own. A bare `CheckFunction` serves as well. */
export interface BrowserCheck extends CheckOptions {
  /** Stands for the settings that decide its verdict. */
  fingerprint?: string;
  /** Stands for code that `run` calls. If it changes, a stored pass is reviewed again. */
  version?: string;
  /** What running out of time means if the page has loaded and still responds. Default: "error". */
  onTimeout?: "fail" | "error";
  run: CheckFunction;
}

/** Makes a built-in check from what the caller passed. */
export function defineCheck<Shape extends z.ZodRawShape>(
  name: string,
  shape: Shape,
  options: unknown,
  makeRun: (own: z.infer<z.ZodObject<Shape>>) => CheckFunction,
): BrowserCheck {
  const schema = z.strictObject({ ...visitShape, ...shape }, { error: "use an object of options" });
  const { path, viewport, dialogs, timeoutMs, ...own } = parseOptions(name, schema, options) as CheckOptions;
  const run = makeRun(own as z.infer<z.ZodObject<Shape>>);
  return { path, viewport, dialogs, timeoutMs, fingerprint: fingerprintOf([name, own]), run };
}

/** The first few findings as a list, and a count of the rest. */
export function listed(lines: readonly string[], most = MAX_LISTED): string {
  return firstFew(lines, most)
    .map((line) => `- ${line}`)
    .join("\n");
}
