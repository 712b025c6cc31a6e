import { resolve } from "node:path";
import * as z from "zod";
import { type Criterion, criteriaSchema } from "../../core/contract.js";
import { limitsSchema, retrySchema } from "../../core/limits.js";
import type { SprintResult } from "../../core/result.js";
import type { Evaluator, Generator, Review } from "../../core/roles.js";
import type { UsageTotal } from "../../core/usage.js";
import { abortSignal, aFunction, implementing, pathSchema, someText, trueOrFalse } from "../../core/validate.js";
import { pathInOutput, type RunOptions, runOptions } from "../../evaluators/run-program.js";
import type { SprintOptions } from "../../sprint/options.js";
import { timeLimit } from "../../system/process/program.js";
import { globsSchema } from "../../workspace/protect/options.js";

/** How a change to a repository is reviewed. Paths and globs are relative to `dir`. */
export interface ReviewOptions extends Pick<RunOptions, "sandbox" | "passEnv"> {
  /** A directory of the repository, in which the checks run. Default: the current one. */
  dir?: string;
  /** Shell lines that must exit with 0. They get your environment, less the secrets that `passEnv` does not name. */
  checks?: readonly string[];
  /** What the judge holds the change to. Default: that it does what `objective` asks. */
  criteria?: readonly Criterion[];
  /** Is asked once the checks pass, with the diff as the output. Default: none, so the checks decide every criterion. */
  judge?: Evaluator<string>;
  /** Globs to protect, besides what runs the tests. Default: none. */
  protect?: readonly string[];
  /** Globs to leave unprotected. Default: none. */
  allow?: readonly string[];
  /** A shell line that prepares a copy of the repository, such as a build. It runs before each run of the checks there. */
  setup?: string;
  /** The JUnit report that a check writes, or a directory of them. It names the tests of a runner that is not known. */
  junit?: string;
  /** A directory whose files are laid over `dir` for the checks alone. Default: none. */
  hidden?: string;
  /** Ignored files or directories that the checks need, such as .env. Installed packages come anyway. Default: none. */
  copy?: readonly string[];
  /** A check that takes longer fails. Default: 600000 (10 minutes). */
  checkTimeoutMs?: number;
  signal?: AbortSignal;
  /** Gets messages for the person, such as that a check was green at the start. */
  onNotice?: (message: string) => void;
}

/** The options of `runFix`. */
export interface FixOptions<Output = string>
  extends ReviewOptions,
    Pick<SprintOptions<string>, "limits" | "retry" | "onExhausted" | "onEvent" | "redact" | "takeOver"> {
  objective: string;
  checks: readonly string[];
  /** Works in the worktree's copy of `dir`. */
  generator: Generator<Output>;
  /** False lets a change pass with no test that fails without it. Default: true. */
  proof?: boolean;
  /** Rules for the generator, which are not checked. Default: none. */
  constraints?: readonly string[];
  /** Where the journal goes. Default: a directory in .git that is named after the job. */
  workDir?: string;
  /** Identifies the generator and the judge. After a fix has ended, a call with another starts a new one. Default: none. */
  fingerprint?: string;
  /** Gets the work directory, before the first event. It is awaited. */
  onWorkDir?: (workDir: string) => unknown;
}

/** How a fix ended. `outputDir` is there only while it holds an unfinished attempt. */
export type FixResult<Output = string> = SprintResult<Output> & {
  /** Holds the best attempt, whether or not it passed. Missing if there is no change to hold. */
  branch?: string;
  /** The top of your repository. */
  top: string;
  /** The commit that the work began from. */
  base: string;
  /** True if `base` is a commit of your uncommitted edits, on top of your HEAD. */
  hasCarriedEdits: boolean;
  /** What the branch's last commit changes, in lines. A binary file has 0 of each. */
  changes: { path: string; added: number; removed: number }[];
  /** True if the work passed or was accepted, and a test fails on the old code and passes on the new. */
  proved: boolean;
  /** Those tests, or the check that stands for tests with no names. */
  provedBy: string[];
  /** The tests that failed before the change, and still do. */
  stillFailing: string[];
  /** The checks that passed before any work, and so show only that nothing broke. */
  greenAtStart: string[];
  /** What is not on the branch: new files that hold a secret, and the generator's files that git ignores. */
  leftOut: string[];
};

/** The options of `runCheck`. */
export interface CheckOptions extends ReviewOptions {
  /** What the change is meant to do. A judge needs it, or `criteria`. */
  objective?: string;
  /** The work is what has changed since HEAD's common ancestor with this revision. Default: "HEAD". */
  base?: string;
}

/** The verdict on a tree. Only `passed` means that every required criterion was checked and holds. */
export interface CheckResult {
  status: "passed" | "failed";
  criteria: Criterion[];
  review: Review;
  /** The protected paths that differ from the base, and the old test files that were weakened. */
  changedProtected: string[];
  /** The new files that hold a secret, which the judge was not shown. */
  leftOut: string[];
  usage: UsageTotal;
}

const lines = z.array(someText, { error: "use a list of shell lines" });
const shape = {
  dir: pathSchema.default(".").transform((path) => resolve(path)),
  objective: someText.optional(),
  checks: lines.default([]),
  criteria: z.optional(criteriaSchema),
  judge: implementing<Evaluator<string>>("evaluate").optional(),
  protect: globsSchema,
  allow: globsSchema,
  setup: someText.optional(),
  junit: pathInOutput.optional(),
  hidden: pathSchema.optional(),
  copy: z.array(pathInOutput, { error: "use a list of paths" }).default([]),
  checkTimeoutMs: timeLimit.default(600_000),
  sandbox: runOptions.sandbox,
  passEnv: runOptions.passEnv,
  signal: abortSignal.optional(),
  onNotice: aFunction<(message: string) => void>().optional(),
};

export const checkSchema = z
  .strictObject({ ...shape, base: someText.optional() }, { error: "use { checks }" })
  .refine(({ checks, judge, junit, hidden }) => checks.length > 0 || (judge && !junit && !hidden), {
    path: ["checks"],
    error: "give at least one",
  })
  .refine(({ judge, objective, criteria }) => !judge || objective || criteria, {
    path: ["objective"],
    error: "tell the judge what the change is meant to do",
  });

export const fixSchema = z.strictObject(
  {
    ...shape,
    objective: someText,
    checks: lines.min(1, { error: "give at least one" }),
    generator: implementing<Generator<unknown>>("generate"),
    proof: trueOrFalse.default(true),
    constraints: z.array(z.string(), { error: "use a list of strings" }).default([]),
    workDir: pathSchema.transform((path) => resolve(path)).optional(),
    fingerprint: z.string({ error: "use a string" }).optional(),
    onWorkDir: aFunction<(workDir: string) => unknown>().optional(),
    limits: z._default(limitsSchema, {}),
    retry: z.optional(retrySchema),
    onExhausted: z.enum(["fail", "ask"], { error: 'use "fail" or "ask"' }).optional(),
    onEvent: aFunction<NonNullable<FixOptions["onEvent"]>>().optional(),
    redact: aFunction<(text: string) => string>().optional(),
    takeOver: trueOrFalse.optional(),
  },
  { error: "use { objective, checks, generator }" },
);

export type ReviewSettings = z.output<z.ZodObject<typeof shape>>;
export type FixSettings = z.output<typeof fixSchema>;
