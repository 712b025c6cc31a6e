import * as z from "zod";
import { messageOf, StepError } from "../core/errors.js";
import { plural } from "../core/text.js";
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

/** Plays a script. `parse` checks a step: at once if it is written out, and when it is played if a function makes it. */
export class Player<Call, Step> {
  readonly #name: string;
  readonly #steps: ((call: Call) => Promise<Step>)[];
  readonly #calls: Call[] = [];
  #fault: string | undefined;

  constructor(name: string, script: unknown, parse: (step: unknown, label: string) => Step) {
    this.#name = name;
    this.#steps = parseOptions(name, scriptSchema, script, "script").map((step, index) => {
      const parseStep = (given: unknown): Step =>
        parse(given instanceof Error ? { throws: given } : given, `script[${index}]`);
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
    const length = plural(this.#steps.length, "step");
    throw this.#fail(
      `${this.#name}: the script ran out at call ${this.#calls.length}; it has ${length}.`,
      "script-exhausted",
    );
  }

  /** Gives `double` the members of `Scripted`. */
  attachTo<Double extends object>(double: Double): Double & Scripted<Call> {
    const unused = () => Math.max(0, this.#steps.length - this.#calls.length);
    const assertDone = () => {
      if (this.#fault) throw new Error(this.#fault);
      if (unused() > 0) throw new Error(`${this.#name}: ${plural(unused(), "step was", "steps were")} never played.`);
    };
    Object.defineProperty(double, "unused", { get: unused, enumerable: true });
    return Object.assign(double, { calls: this.#calls, assertDone }) as unknown as Double & Scripted<Call>;
  }

  // Not retryable, or the next try would take the next step and hide the mistake.
  #fail(message: string, code: string): StepError {
    this.#fault ??= message;
    return new StepError(message, { retryable: false, code });
  }
}
