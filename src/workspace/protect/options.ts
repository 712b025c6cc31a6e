import * as z from "zod";
import { trueOrFalse } from "../../core/validate.js";

/** Which files a generator's work may not change. Globs are relative to the directory that it works in. */
export interface ProtectOptions {
  /** More globs. No file that matches may be changed, deleted or added. Default: none. */
  paths?: readonly string[];
  /** Globs to leave unprotected. They override every other rule. Default: none. */
  allow?: readonly string[];
  /** The command lines of your checks. The scripts that they run are protected. Default: none. */
  commands?: readonly string[];
  /** Protects existing tests, the settings of test runners, and installed packages. Default: true. */
  defaults?: boolean;
}

/** `true` is the defaults, and a list is the defaults and these globs. `false` protects nothing, not even tests. */
export type Protect = boolean | readonly string[] | ProtectOptions;
export type ProtectSettings = Required<ProtectOptions>;

export interface Scope extends ProtectSettings {
  /** Where the checks run, from the top. Globs count from both. */
  cwd?: string;
  /**
   * For a change to finished work: all new settings are refused. Without it the work may set up a toolchain that was
   * not there at the start, and add scripts to a package.json.
   */
  isStrict?: boolean;
  /** Of the defaults, it protects the tests alone. */
  isTestsOnly?: boolean;
}

/** What is protected in a repository when the caller has said nothing. */
export const TESTS_ONLY: Scope = { paths: [], allow: [], commands: [], defaults: true, isTestsOnly: true };

const RELATIVE = /^(?![/!]|\.\.(\/|$)|[a-z]:[\\/])[^\0]+$/i;

export const globsSchema = z
  .array(z.string().regex(RELATIVE, { error: "use a relative glob, such as test/**" }), {
    error: "use a list of globs",
  })
  .default([]);

const settingsSchema = z.strictObject(
  {
    paths: globsSchema,
    allow: globsSchema,
    commands: z.array(z.string(), { error: "use a list of command lines" }).default([]),
    defaults: trueOrFalse.default(true),
  },
  { error: "use true, a list of globs, or { paths, allow, commands, defaults }" },
);

function spelledOut(value: unknown): unknown {
  if (value === true) return {};
  return Array.isArray(value) ? { paths: value } : value;
}

/** `false` stays, since it also lifts the protection that tests have by default. */
export const protectSchema = z
  .unknown()
  .transform((value, context): ProtectSettings | false | undefined => {
    if (value === false || value === undefined) return value;
    const { data, error } = settingsSchema.safeParse(spelledOut(value));
    for (const issue of error?.issues ?? []) context.addIssue({ ...issue });
    return data;
  })
  .optional();
