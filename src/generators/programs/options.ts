import * as z from "zod";
import type { Model } from "../../core/model.js";
import type { Generator } from "../../core/roles.js";
import { someText } from "../../core/validate.js";
import { externalProgramOptions, textSourcesOption } from "./external-program.js";
import { argsOption, type ProgramOptions } from "../../process/program.js";

/** The options that `claudeCode`, `codex` and `opencode` share. */
export interface AgentProgramOptions extends Omit<ProgramOptions, "shell"> {
  /** As the program names it. Default: the program's own setting. */
  model?: string;
  /** The program's name or absolute path. Default: `claude`, `codex` or `opencode`. */
  program?: string;
  /** More arguments, after the preset's own. Default: none. */
  args?: string[];
  /** Material to work from, by name. It goes into the prompt and the fingerprint. Default: none. */
  sources?: Record<string, string>;
  /** Whether to wait until a usage limit ends. If false, the sprint pauses. Default: true. */
  wait?: boolean;
  /** A run that takes longer is ended, and the step is retried in the same session. Default: 3600000 (an hour). */
  timeoutMs?: number;
}

/** A generator that runs an agent's own program in `outputDir`. */
export interface AgentProgram extends Generator<string> {
  /** The program as a `Model`, for a judge: each call is a new session, in an empty directory, with no tools. */
  asModel: () => Model;
}

const { shell: _shell, ...launching } = externalProgramOptions;

export const commonOptions = {
  ...launching,
  model: someText.regex(/^[^-\0][^\0]*$/, { error: "use a model's name" }).optional(),
  program: someText.optional(),
  args: argsOption,
  sources: textSourcesOption,
  wait: z.boolean({ error: "use true or false" }).default(true),
};

export type Settings = z.output<z.ZodObject<typeof commonOptions>>;
