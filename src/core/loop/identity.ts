import { isRequired, type SprintContract } from "../contract.js";
import { HarnessError } from "../errors.js";
import { fingerprintOf } from "../fingerprint.js";
import type { Identity } from "../journal/events.js";
import type { SprintState } from "../journal/state.js";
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

export function identityOf({ contract, fingerprint, generator, evaluator }: LoopSettings): Identity {
  return {
    contract: typeof contract === "function" ? hashed(contract.fingerprint) : contractHash(contract),
    caller: hashed(fingerprint),
    generator: hashed(generator?.fingerprint),
    evaluator: hashed(evaluator.fingerprint),
  };
}

const INPUT_NAMES = {
  caller: "The fingerprint option",
  generator: "The generator's fingerprint",
  evaluator: "The evaluator's fingerprint",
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
  for (const input of ["caller", "generator", "evaluator"] as const) {
    if (identity[input] === state.identity[input]) continue;
    throw new HarnessError(
      "INPUT_CHANGED",
      `${INPUT_NAMES[input]} is not the one that ${name} started with, so a source, schema or setting has changed; ${advice}`,
    );
  }
}
