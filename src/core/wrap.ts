import { needsOf } from "./no-directory.js";
import type { Evaluator, Generator } from "./roles.js";

/** An evaluator that does `evaluate`, and says of itself all that `inner` does. */
export function wrapEvaluator<Output>(
  inner: Evaluator<never>,
  evaluate: Evaluator<Output>["evaluate"],
): Evaluator<Output> {
  return {
    fingerprint: inner.fingerprint,
    ...needsOf([inner]),
    version: inner.version?.bind(inner) ?? (() => String(inner.evaluate)),
    covers: inner.covers?.bind(inner),
    names: inner.names?.bind(inner),
    assertCriteria: inner.assertCriteria?.bind(inner),
    judgesFilesOnly: inner.judgesFilesOnly,
    evaluate,
  };
}

/** The same for a generator. */
export function wrapGenerator<Output>(
  inner: Omit<Generator<never>, "generate">,
  generate: Generator<Output>["generate"],
): Generator<Output> {
  return { fingerprint: inner.fingerprint, outputShape: inner.outputShape, generate };
}
