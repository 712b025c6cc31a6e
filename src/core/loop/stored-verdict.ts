import { versionOf } from "../fingerprint.js";
import type { Session } from "../journal/session.js";
import type { SprintState } from "../journal/state.js";
import type { Generator } from "../roles.js";
import { nameSome } from "../text.js";
import type { LoopSettings } from "./run.js";

export const describeMisfit = (problems: string[]): string =>
  `The output does not fit the generator's schema: ${nameSome(problems)}.`;

/** Why a person's output is none that the generator could have returned. */
export async function misfitOf(
  generator: Generator<unknown> | undefined,
  output: unknown,
): Promise<string | undefined> {
  const problems = (await generator?.outputShape?.problemsIn?.(output)) ?? [];
  return problems.length > 0 ? describeMisfit(problems) : undefined;
}

/** Whether a call would end on a review that another version of the evaluator gave. */
export function hasStaleReview({ evaluator }: LoopSettings, { last, ending }: SprintState, outputDir: string): boolean {
  const restsOnPass = last?.review?.passed && ending?.status !== "accepted" && ending?.reason !== "rejected";
  // Mending the evaluator frees what it could not judge, with no answer to each.
  const isUnjudged = ending?.reason === "needs-human" && ending.error?.step === "review";
  if (!last?.version || !(restsOnPass || isUnjudged || ending?.reason === "files-changed")) return false;
  return last.version !== versionOf([evaluator], { outputDir });
}

/** Takes back what is stored, where it is not true of the roles that this call has. */
export async function withdrawIfStale(settings: LoopSettings, session: Session, outputDir: string): Promise<void> {
  const { last, best, ending } = session.state;
  if (ending?.status === "accepted" && best?.editedBy !== undefined) {
    const message = await misfitOf(settings.generator, best.output);
    if (message === undefined) return;
    const error = { step: "generation", message, retryable: false, code: "schema-mismatch" } as const;
    return session.commit({ type: "sprint-ended", status: "paused", reason: "needs-human", error });
  }
  if (!last || !hasStaleReview(settings, session.state, outputDir)) return;
  await session.commit({ type: "review-withdrawn", attempt: last.number });
}
