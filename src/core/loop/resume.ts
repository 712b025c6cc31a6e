import { isRequired, type SprintContract } from "../contract.js";
import { HarnessError } from "../errors.js";
import { fingerprintOf, versionOf } from "../fingerprint.js";
import type { Identity } from "../journal/events.js";
import type { Session } from "../journal/journal.js";
import type { SprintState } from "../journal/state.js";
import type { Generator } from "../roles.js";
import { nameSome } from "../text.js";
import type { LoopSettings } from "./run.js";

/** Spelling out a default, or reordering keys, is no change. */
function contractHash({ objective, criteria, constraints = [] }: SprintContract): string {
  const spelledOut = criteria.map(({ weight = 1, ...rest }) => ({
    ...rest,
    required: isRequired(rest),
    ...(weight !== 1 && { weight }),
  }));
  return fingerprintOf({ objective, criteria: spelledOut, constraints });
}

// Hashed, since a caller's fingerprint may be the input itself.
const hashed = (fingerprint: string | undefined): string | undefined =>
  fingerprint === undefined ? undefined : fingerprintOf(fingerprint);

export function identityOf({ contract, fingerprint, generator, evaluator, sources }: LoopSettings): Identity {
  return {
    contract: typeof contract === "function" ? hashed(contract.fingerprint) : contractHash(contract),
    caller: hashed(fingerprint),
    generator: hashed(generator?.fingerprint),
    evaluator: hashed(evaluator.fingerprint),
    ...(sources && { sources: fingerprintOf(sources) }),
  };
}

const INPUT_NAMES = {
  caller: "The fingerprint option",
  generator: "The generator's fingerprint",
  evaluator: "The evaluator's fingerprint",
  sources: "The sources option",
};

/** Throws if the contract or a fingerprint has changed, since the stored verdicts would be of another job. */
export function assertSameSprint(name: string, state: SprintState, identity: Identity): void {
  if (state.sprintId === "") return;
  const advice =
    "use a new workDir for the new job (in a batch or a store, a new id), or go back to what it started with.";
  const sameContract =
    identity.contract === state.identity.contract ||
    (state.contract && identity.contract === contractHash(state.contract));
  if (!sameContract) {
    throw new HarnessError("CONTRACT_CHANGED", `The contract is not the one that ${name} started with; ${advice}`);
  }
  for (const input of ["caller", "generator", "evaluator", "sources"] as const) {
    if (identity[input] === state.identity[input]) continue;
    throw new HarnessError(
      "INPUT_CHANGED",
      `${INPUT_NAMES[input]} is not the one that ${name} started with, so a source, schema or setting has changed; ${advice}`,
    );
  }
}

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
export function hasStaleReview({ evaluator }: LoopSettings, state: SprintState, outputDir: string): boolean {
  const { last, ending, generating } = state;
  if (!last?.version || generating || ending?.status === "accepted" || ending?.reason === "rejected") return false;
  // A corrected evaluator frees what it could not judge, with no answer to each. Other waits are for a person to end.
  const isUnjudged = ending?.reason === "needs-human" && ending.error?.step === "review";
  if (!last.review?.passed && ending?.status !== "failed" && !isUnjudged) return false;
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
