import * as z from "zod";
import { messageOf, StepError } from "../core/errors.js";
import { plural } from "../core/text.js";
import { type Usage, usageSchema } from "../core/usage.js";
import { parseOptions } from "../core/validate.js";

/** One step for each call, in order. An `Error` is thrown, and a function is given the call and returns the step. */
export type Script<Call, Step> = readonly (Step | Error | ((call: Call) => Step | Error | Promise<Step | Error>))[];

/** What every scripted double can tell a test. */
export interface Scripted<Call> {
  /** What it was given, oldest first, calls past the end of the script too. */
  readonly calls: readonly Call[];
  /** How many steps have not been played. */
  readonly unused: number;
  /** Throws unless every step was played and no call went past the end, even if the caller swallowed that error. */
  assertDone: () => void;
}

const scriptSchema = z.array(z.unknown(), { error: "use a list, with one step for each call" });

/** The fields that a step of every scripted role may have. */
export interface Effects {
  usage?: Usage;
  /** Thrown after the step's other fields have taken effect. */
  throws?: Error;
}

export const effectsShape = { usage: z.optional(usageSchema), throws: z.instanceof(Error).optional() };

interface Rules<Step> {
  /** Checks a step: at once if it is written out, and when it is played if a function makes it. */
  schema: z.ZodType<Step>;
  /** Writes a step's short form in full. */
  expand: (step: unknown) => unknown;
  /** What a message names one call. Default: "call". */
  unit?: string;
}

/** Plays the script of any test double. */
export class Player<Call, Step> {
  readonly #name: string;
  readonly #unit: string;
  readonly #steps: ((call: Call) => Promise<Step>)[];
  readonly #calls: Call[] = [];
  #fault: string | undefined;

  constructor(name: string, script: unknown, { schema, expand, unit = "call" }: Rules<Step>) {
    this.#name = name;
    this.#unit = unit;
    this.#steps = parseOptions(name, scriptSchema, script, "script").map((step, index) => {
      const parseStep = (given: unknown): Step =>
        parseOptions(name, schema, given instanceof Error ? { throws: given } : expand(given), `script[${index}]`);
      if (typeof step !== "function") {
        const parsed = parseStep(step);
        return async () => parsed;
      }
      return async (call) => {
        const made = await step(call);
        try {
          return parseStep(made);
        } catch (error) {
          throw this.#fail(messageOf(error), "invalid-script");
        }
      };
    });
  }

  async next(call: Call): Promise<Step> {
    const step = this.#steps[this.#calls.push(call) - 1];
    if (step) return step(call);
    const where = `${this.#unit} ${this.#calls.length}; it has ${plural(this.#steps.length, "step")}`;
    throw this.#fail(`${this.#name}: the script ran out at ${where}.`, "script-exhausted");
  }

  get unused(): number {
    return Math.max(0, this.#steps.length - this.#calls.length);
  }

  /** Gives `double` the members of `Scripted`. */
  attachTo<Double extends object>(double: Double): Double & Scripted<Call> {
    const assertDone = () => {
      if (this.#fault) throw new Error(this.#fault);
      if (this.unused > 0)
        throw new Error(`${this.#name}: ${plural(this.unused, "step was", "steps were")} never played.`);
    };
    Object.defineProperty(double, "unused", { get: () => this.unused, enumerable: true });
    return Object.assign(double, { calls: this.#calls, assertDone }) as unknown as Double & Scripted<Call>;
  }

  // The error is not retryable, since the next try would take the next step and hide the mistake.
  #fail(message: string, code: string): StepError {
    this.#fault ??= message;
    return new StepError(message, { retryable: false, code });
  }
}

/** Expands a step that is a string into the field `key`. */
export function stringAs(key: string): Rules<unknown>["expand"] {
  return (step) => (typeof step === "string" ? { [key]: step } : step);
}
