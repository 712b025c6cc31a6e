import * as z from "zod";
import { type HandoffUpdate, handoffUpdateSchema } from "../core/handoff.js";
import type { Generator, Task } from "../core/roles.js";
import { type Usage, usageSchema } from "../core/usage.js";
import { parseOptions } from "../core/validate.js";
import { type Files, filesSchema, writeFiles } from "./files.js";
import { Player, type Script, type Scripted } from "./script.js";

interface Generation<Output> {
  /** Written into `outputDir`. */
  files?: Files;
  note?: string;
  checkpoint?: HandoffUpdate;
  usage?: Usage;
  /** Thrown after the fields above have taken effect. */
  throws?: Error;
  /** Default: null, as for a generator that only writes files. */
  output?: Output;
  plan?: string;
}

/** One generation. A string is short for `{ output }`. */
export type GeneratorStep<Output> = Generation<Output> | (Output & string);

const stepSchema = z.strictObject(
  {
    files: filesSchema.optional(),
    note: z.string().optional(),
    checkpoint: z.optional(handoffUpdateSchema),
    usage: z.optional(usageSchema),
    throws: z.instanceof(Error).optional(),
    output: z.unknown().optional(),
    plan: z.string().optional(),
  },
  { error: "use a string, { output }, an Error or a function" },
);

/**
 * A generator that plays one step for each call. Past the end it throws a `StepError` with the code
 * `script-exhausted`, which is not retried. A malformed step throws `INVALID_OPTIONS` at once.
 */
export function scriptedGenerator(script: Script<Task<string>, string>): Generator<string> & Scripted<Task<string>>;
export function scriptedGenerator<Output = string>(
  script: Script<Task<Output>, GeneratorStep<Output>>,
): Generator<Output> & Scripted<Task<Output>>;
export function scriptedGenerator<Output>(script: unknown): Generator<Output> & Scripted<Task<Output>> {
  const player = new Player<Task<Output>, z.output<typeof stepSchema>>("scriptedGenerator", script, (step, label) =>
    parseOptions("scriptedGenerator", stepSchema, typeof step === "string" ? { output: step } : step, label),
  );
  return player.attachTo<Generator<Output>>({
    generate: async (task) => {
      const { files, note, checkpoint, usage, throws, output = null, plan } = await player.next(task);
      await writeFiles(task.outputDir, files);
      if (note !== undefined) task.note(note);
      if (checkpoint) await task.checkpoint(checkpoint);
      if (usage) task.recordUsage(usage);
      if (throws) throw throws;
      return { output: output as Output, ...(plan !== undefined && { plan }) };
    },
  });
}
