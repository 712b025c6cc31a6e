import * as z from "zod";
import { failureOf, StepError } from "../core/errors.js";
import { combineFingerprints, hashOfCode } from "../core/fingerprint.js";
import type { RetryRequest } from "../core/model.js";
import { needsOf } from "../core/paths.js";
import type { Generator, Task } from "../core/roles.js";
import { implementing, parseOptions, wholeNumber } from "../core/validate.js";
import { followingCheckpoints } from "./checkpoints.js";

/** The options of `fallback`. */
export interface FallbackOptions {
  /** How many attempts each generator gets before the next takes over. Default: failed attempts never move on. */
  afterAttempts?: number;
  /** How many retryable throws in one step count as broken for good. Default: 3, the tries of the default policy. */
  afterErrors?: number;
}

const generatorsSchema = z.array(implementing("generate")).min(2, { error: "give at least two generators" });
const optionsSchema = z.strictObject({
  afterAttempts: wholeNumber(1).optional(),
  afterErrors: wholeNumber(1).default(3),
});

/**
 * Tries generators in order. The next takes over within the same attempt when one breaks for good, and for later
 * attempts after `afterAttempts`. A throw from the last one goes to the retry policy as it is.
 */
export function fallback<Output>(
  ...parts: Generator<Output>[] | [...generators: Generator<Output>[], options: FallbackOptions]
): Generator<Output> {
  const last: unknown = parts.at(-1);
  const hasOptions = typeof last === "object" && last !== null && !("generate" in last);
  const generators = (hasOptions ? parts.slice(0, -1) : parts) as Generator<Output>[];
  parseOptions("fallback", generatorsSchema, generators, "generators");
  const { afterAttempts = Infinity, afterErrors } = parseOptions("fallback", optionsSchema, hasOptions ? last : {});
  const lastIndex = generators.length - 1;
  // This map holds only steps that wait on a retry. A step's first generator depends on its attempt alone.
  const retrying = new Map<string, { index: number; errors: number }>();

  async function generate(given: Task<Output>) {
    const key = `${given.outputDir} ${given.stepId}`;
    const first = Math.min(Math.floor((given.attempt - 1) / afterAttempts), lastIndex);
    let { index, errors } = retrying.get(key) ?? { index: first, errors: 0 };
    retrying.delete(key);
    const task = followingCheckpoints(given);
    // A request that is retried on its own never throws out of the generator, so its failures are counted here.
    let countedThrow: unknown;
    const countingFailures =
      (retryRequest: RetryRequest): RetryRequest =>
      (send) =>
        retryRequest(async () => {
          try {
            const reply = await send();
            errors = 0;
            return reply;
          } catch (cause) {
            countedThrow = cause;
            if (++errors < afterErrors || index === lastIndex || given.signal.aborted) throw cause;
            const { message, code } = failureOf(cause);
            throw new StepError(message, { retryable: false, code, cause });
          }
        });
    const retryRequest = given.retryRequest && countingFailures(given.retryRequest);
    for (; ; index++) {
      try {
        return await (generators[index] as Generator<Output>).generate({ ...task, retryRequest });
      } catch (error) {
        if (given.signal.aborted) throw error;
        const { retryable, message, partialText = "" } = failureOf(error);
        if (error !== countedThrow) errors++;
        // Once the last one has had its tries too, a later call starts from the first again.
        if (retryable && errors < afterErrors) retrying.set(key, { index, errors });
        if (retrying.has(key) || index === lastIndex) throw error;
        given.note(
          `Generator ${index + 1} failed, so generator ${index + 2} takes over: ${message}\n${partialText}`.trim(),
        );
        errors = 0;
        task.resumed = true;
      }
    }
  }

  // Equal fingerprints count once, so that a stronger model with the same sources can be added to a sprint under way.
  const distinct = new Map(generators.map((generator) => [generator.fingerprint, generator]));
  const shapes = new Set(generators.map(({ outputShape }) => JSON.stringify(outputShape?.json)));
  return {
    fingerprint: combineFingerprints([...distinct.values()]),
    version: hashOfCode(generators.map(({ version, generate }) => version ?? generate)),
    outputShape: shapes.size === 1 ? generators[0]?.outputShape : undefined,
    ...needsOf(generators),
    generate,
  };
}
