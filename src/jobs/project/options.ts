import { isAbsolute, relative, resolve, sep } from "node:path";
import * as z from "zod";
import { limitsSchema, retrySchema } from "../../core/limits.js";
import { isInside } from "../../core/paths.js";
import type { Evaluator, Generator } from "../../core/roles.js";
import {
  abortSignal,
  aFunction,
  implementing,
  pathSchema,
  positiveNumber,
  someText,
  trueOrFalse,
  wholeNumber,
} from "../../core/validate.js";
import { onFilesChangedSchema } from "../../sprint/options.js";
import { programOptions } from "../../system/process/program.js";
import { protectSchema } from "../../workspace/protect/options.js";
import type { CommitDraft, Planner, ProjectOptions } from "./types.js";

type Given<Name extends keyof ProjectOptions> = NonNullable<ProjectOptions[Name]>;

const TOP = resolve("/project");
const names = z.array(someText, { error: "use a list of strings" });

const pathInProject = z
  .string({ error: "use a path" })
  .refine((path) => !isAbsolute(path) && isInside(TOP, resolve(TOP, path)) && resolve(TOP, path) !== TOP, {
    error: "use the path of a file inside dir, relative to it",
  })
  .transform((path) => relative(TOP, resolve(TOP, path)).replaceAll(sep, "/"));

const initSchema = z.strictObject(
  {
    url: z.url({ protocol: /^https?$/, error: "use an http or https address" }).optional(),
    quietMs: positiveNumber.default(2000),
    timeoutMs: positiveNumber.default(600_000),
    env: z.record(z.string(), z.string({ error: "use a string" })).optional(),
  },
  { error: "use false, or { url, quietMs, timeoutMs, env }" },
);

export const optionsSchema = z.strictObject(
  {
    dir: pathSchema.transform((path) => resolve(path)),
    generator: implementing<Generator<unknown>>("generate"),
    evaluator: implementing<Evaluator<unknown>>("evaluate"),
    brief: someText.optional(),
    planner: implementing<Planner>("plan").optional(),
    planOnly: trueOrFalse.default(false),
    featureList: pathInProject.optional(),
    limits: limitsSchema.default({}),
    projectLimits: z
      .strictObject({
        maxCostUsd: positiveNumber.optional(),
        maxTokens: wholeNumber(1).optional(),
        maxDurationMs: positiveNumber.optional(),
        maxSprints: wholeNumber(1).optional(),
      })
      .default({}),
    retry: retrySchema.default({}),
    onExhausted: z.enum(["fail", "ask"], { error: 'use "fail" or "ask"' }).default("fail"),
    negotiate: aFunction<Given<"negotiate">>().optional(),
    constraints: names.default([]),
    regressionSample: wholeNumber(0).max(1000, { error: "use 1000 or less" }).default(5),
    checkSize: wholeNumber(1).max(1000, { error: "use 1000 or less" }).default(20),
    maxMends: wholeNumber(0).default(3),
    init: z.preprocess((value) => (value === false ? null : value), initSchema.nullable()).prefault({}),
    keepIgnored: names.default(["node_modules", ".venv", "venv", "vendor", "target"]),
    onFilesChanged: onFilesChangedSchema,
    protect: protectSchema,
    commit: z
      .strictObject(
        { message: aFunction<(draft: CommitDraft) => string>().optional(), passEnv: programOptions.passEnv },
        { error: "use { message, passEnv }" },
      )
      .default({}),
    signal: abortSignal.optional(),
    onEvent: aFunction<Given<"onEvent">>().optional(),
    redact: aFunction<Given<"redact">>().optional(),
    takeOver: trueOrFalse.optional(),
  },
  { error: "use { dir, generator, evaluator }" },
);

export type Settings = z.output<typeof optionsSchema>;
export type InitSettings = z.output<typeof initSchema>;
