import * as z from "zod";
import { parseOptions, positiveNumber, someText } from "../../core/validate.js";
import type { ProcessOptions, ProcessOutcome } from "./run-process.js";
import { namesInLine, programsNotRun } from "./shell.js";

/** How a program is started. */
export interface ProgramOptions {
  /** Joins the program and its arguments, unquoted, into a line for the system's shell or this one. Default: false. */
  shell?: boolean | string;
  /** Added to a clean environment, which holds `PATH`, `HOME`, the locale and the like, and no key. Default: none. */
  env?: Record<string, string | undefined>;
  /** Names of the harness's own variables to pass on where they are set, such as an API key. Default: none. */
  passEnv?: string[];
}

/** A program and its arguments as a factory takes them: the arguments can be left out. */
export type ProgramCall<Options> =
  [program: string, args: readonly string[], options?: Options] | [program: string, options?: Options];

export interface Program extends ProgramOptions {
  command: string;
  args: string[];
}

const noNul = z.string({ error: "use a string" }).regex(/^[^\0]*$/, { error: "leave out the NUL character" });

export const programOptions = {
  shell: z.union([z.boolean(), someText], { error: "use true, false or the path of a shell" }).optional(),
  env: z.record(z.string(), noNul.optional(), { error: "use an object that maps names to strings" }).optional(),
  passEnv: z
    .array(z.string().regex(/^\w+$/, { error: "use a variable's name" }), { error: "use a list of names" })
    .optional(),
};

export const argsOption = z.array(noNul, { error: "use a list of strings" }).default([]);

export const timeLimit = positiveNumber.or(z.literal(Number.POSITIVE_INFINITY));

export function parseProgram<Options extends ProgramOptions>(
  factory: string,
  optionsSchema: z.ZodType<Options>,
  [program, second, third]: readonly unknown[],
): Program & Options {
  const hasArgs = Array.isArray(second) || typeof second === "string" || third !== undefined;
  const args = parseOptions(factory, argsOption, hasArgs ? second : [], "args");
  const options = parseOptions(factory, optionsSchema, (hasArgs ? third : second) ?? {});
  const programSchema = someText.pipe(noNul).refine((name) => options.shell || !/^[^/\\]*\s/.test(name), {
    error: 'give the arguments as a list, as in ("npm", ["test"]), or set shell to true',
  });
  return { ...options, args, command: parseOptions(factory, programSchema, program, "program") };
}

/** The variables in `passEnv` are read on each launch, and not when the factory was called. */
export function launchOptions({ command, args, shell, env, passEnv = [] }: Program): Omit<ProcessOptions, "cwd"> {
  const passed = Object.fromEntries(passEnv.map((name) => [name, process.env[name]]));
  return { command, args, shell, env: { ...passed, ...env }, findStrays: true };
}

export function showProgram({ command, args, shell }: Program): string {
  const quoted = args.map((arg) => (shell || /^[\w@%+=:,./-]+$/.test(arg) ? arg : `'${arg}'`));
  const line = [command, ...quoted].join(" ");
  return `"${line.length > 200 ? `${line.slice(0, 200)}…` : line}"`;
}

/**
 * The program that the caller named and this machine lacks, if that is why the run ended. A shell says 127 for
 * a name that a script misspelled too, so there the name has to come from the caller's own line.
 */
export function missingProgram({ command, args, shell }: Program, outcome: ProcessOutcome): string | undefined {
  if (outcome.kind === "not-installed") return shell ? String(shell === true ? "the shell" : shell) : command;
  if (!shell || outcome.kind !== "exited" || outcome.exitCode !== 127) return undefined;
  const name = programsNotRun(outcome.stderr.slice(-1000)).find(({ isMissing }) => isMissing)?.name;
  return namesInLine([command, ...args].join(" ")).find((word) => word === name);
}
