import type { SprintContract } from "../contract.js";
import type { ContractContext, Generated, ReviewItem, Submission, Task } from "../roles.js";

type Hook<Input, Result> = (input: Input, next: (input: Input) => Promise<Result>) => Promise<Result>;

/** How a job acts before and after a step. `next` runs the later hooks, and then the caller's role. */
export interface Hooks {
  contract?: Hook<ContractContext, SprintContract>;
  generation?: Hook<Task<unknown>, Generated<unknown>>;
  review?: Hook<Submission<unknown>, ReviewItem[]>;
}

/** The first hook is the outermost. */
export function withHooks<Input, Result>(
  hooks: (Hook<Input, Result> | undefined)[] | undefined,
  role: (input: Input) => Promise<Result>,
): (input: Input) => Promise<Result> {
  return (hooks ?? []).reduceRight<typeof role>((next, hook) => (hook ? (input) => hook(input, next) : next), role);
}
