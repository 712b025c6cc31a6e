import type { Evaluator, Submission } from "../../index.js";

/** An evaluator never sees the objective, so the command's judge gets an item's input as a source. */
export function judgingAgainst<Output>(evaluator: Evaluator<Output>, input: string | undefined): Evaluator<Output> {
  const sources = input === undefined ? {} : { input };
  return { ...evaluator, evaluate: (work) => evaluator.evaluate({ ...work, sources } as Submission<Output>) };
}
