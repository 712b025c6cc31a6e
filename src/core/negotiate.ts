import * as z from "zod";
import { type Criterion, criteriaSchema, isRequired, SprintContract } from "./contract.js";
import { StepError } from "./errors.js";
import { combineFingerprints, fingerprintOf } from "./fingerprint.js";
import type { RetryRequest } from "./model.js";
import type { ContractContext, ContractFunction, ContractMessage } from "./roles.js";
import { plural } from "./text.js";
import type { Usage } from "./usage.js";
import { describeIssues, implementing, parseOptions, someText, wholeNumber } from "./validate.js";

/** What both sides are given, each in its own copy. */
export interface NegotiationTurn {
  objective: string;
  /** The caller's own criteria, which are in the contract whatever is proposed. */
  criteria: Criterion[];
  /** The caller's own constraints, likewise. */
  constraints: string[];
  /** From 1. */
  round: number;
  /** The last round only. `proposal` is absent if it was not a valid contract. */
  previous?: { proposal?: SprintContract; objections: string[] };
  signal: AbortSignal;
  recordUsage: (usage: Usage) => void;
  retryRequest?: RetryRequest;
}

/** Proposes what "done" means. A throw goes to the retry policy, and uses no round. */
export interface Proposer {
  /** Stands for the inputs. If it changes, the work directory is refused with `CONTRACT_CHANGED`. */
  fingerprint?: string;
  /** The whole proposal each time. One that does not make a valid contract comes back as an objection. */
  propose: (turn: NegotiationTurn) => Promise<{ criteria: Criterion[]; constraints?: string[] }>;
}

/** Objects to what is vague, missing or uncheckable. A throw, or a malformed answer, is retried and never agrees. */
export interface Reviewer {
  /** Stands for the inputs. If it changes, the work directory is refused with `CONTRACT_CHANGED`. */
  fingerprint?: string;
  /** `proposal` is exactly the contract that an empty list of objections agrees to. */
  review: (turn: NegotiationTurn & { proposal: SprintContract }) => Promise<{ objections: string[] }>;
}

/** The options of `negotiate`. */
export interface NegotiateOptions {
  objective: string;
  /** The object, or its function alone. */
  proposer: Proposer | Proposer["propose"];
  /** The object, or its function alone. */
  reviewer: Reviewer | Reviewer["review"];
  /** These go into the contract word for word, first. Default: none. */
  criteria?: Criterion[];
  /** These too. Default: none. */
  constraints?: string[];
  /** A round is one proposal and its review. Raise it to go on with a sprint that paused. Default: 3. */
  maxRounds?: number;
}

function role<Role>(member: string) {
  return z.preprocess(
    (given) => (typeof given === "function" ? { [member]: given } : given),
    z.custom<Role>((given) => implementing(member).safeParse(given).success, {
      error: `use a function, or an object with the function ${member}`,
    }),
  );
}

const someCriteria = z.array(z.unknown(), { error: "use a list of { id, description }" });
const optionsSchema = z.strictObject({
  objective: someText,
  proposer: role<Proposer>("propose"),
  reviewer: role<Reviewer>("review"),
  criteria: someCriteria
    .transform((list) => (list.length > 0 ? list : undefined))
    .pipe(criteriaSchema.default([]))
    .default([]),
  constraints: z.array(z.string(), { error: "use a list of strings" }).default([]),
  maxRounds: wholeNumber(1).default(3),
});
const proposalSchema = z.object(
  { criteria: someCriteria, constraints: z.array(z.string()).optional() },
  { error: "use { criteria }" },
);
const reviewSchema = z.object(
  { objections: z.array(someText, { error: "use a list of strings, empty to agree" }) },
  { error: "use { objections }" },
);

type Fixed = Pick<NegotiationTurn, "objective" | "criteria" | "constraints">;
/** What a saved turn holds: a proposal, or the objections that ended its round. */
type Saved = { proposal?: SprintContract; objections?: string[] };

const bulleted = (lines: string[]) => lines.map((line) => `- ${line}`).join("\n");

function showProposal({ criteria, constraints = [] }: SprintContract): string {
  const lines = criteria.map((criterion) => {
    const bar = criterion.minScore === undefined ? "" : ` (score ${criterion.minScore} or more)`;
    return `${criterion.id}${isRequired(criterion) ? "" : " (optional)"}: ${criterion.description}${bar}`;
  });
  return bulleted([...lines, ...constraints.map((constraint) => `Constraint: ${constraint}`)]);
}

/** The caller's part is put in here, in code, so that nothing a proposer says can drop or weaken it. */
function proposalMessage(fixed: Fixed, answer: unknown): ContractMessage {
  const refuse = (problems: string): ContractMessage => {
    const objection = `The proposal is not a valid contract: ${problems}`;
    return { from: "harness", text: objection, data: { objections: [objection] } };
  };
  const proposed = proposalSchema.safeParse(answer);
  if (!proposed.success) return refuse(describeIssues(proposed.error, answer, "proposal"));
  const fixedIds = new Set<unknown>(fixed.criteria.map(({ id }) => id));
  const added = proposed.data.criteria.filter((criterion) => !fixedIds.has((criterion as Criterion | null)?.id));
  const constraints = [...new Set([...fixed.constraints, ...(proposed.data.constraints ?? [])])];
  const merged = {
    objective: fixed.objective,
    criteria: [...fixed.criteria, ...added],
    ...(constraints.length > 0 && { constraints }),
  };
  const contract = SprintContract.safeParse(merged);
  if (!contract.success) return refuse(describeIssues(contract.error, merged));
  return { from: "proposer", text: showProposal(contract.data), data: { proposal: contract.data } };
}

function reviewMessage(answer: unknown): ContractMessage {
  const parsed = reviewSchema.safeParse(answer);
  if (!parsed.success) throw new StepError(`The reviewer's ${describeIssues(parsed.error, answer, "answer")}`);
  const { objections } = parsed.data;
  return { from: "reviewer", text: bulleted(objections) || "Agreed.", data: { objections } };
}

/**
 * Makes a contract function for `runSprint`: a proposer and a reviewer take turns until the reviewer has no objection.
 * Each turn is saved, so a restart repeats none. With no agreement in `maxRounds` the sprint pauses.
 */
export function negotiate(options: NegotiateOptions): ContractFunction {
  const { proposer, reviewer, maxRounds, ...fixed } = parseOptions("negotiate", optionsSchema, options);

  async function agree(context: ContractContext): Promise<SprintContract> {
    const { signal, recordUsage, retryRequest, exchange, save } = context;
    const saved = [...exchange];
    const replayOrRun = async (runTurn: () => Promise<ContractMessage>): Promise<Saved> => {
      const earlier = saved.shift();
      if (earlier) return earlier.data as Saved;
      signal.throwIfAborted();
      const message = await runTurn();
      await save(message);
      return message.data as Saved;
    };

    let previous: NegotiationTurn["previous"];
    let round = 1;
    for (; round <= maxRounds || saved.length > 0; round++) {
      const turn = () => ({ ...structuredClone({ ...fixed, round, previous }), signal, recordUsage, retryRequest });
      const { proposal, objections: refusal } = await replayOrRun(async () =>
        proposalMessage(fixed, await proposer.propose(turn())),
      );
      if (!proposal) {
        previous = { objections: refusal ?? [] };
        continue;
      }
      const { objections } = await replayOrRun(async () =>
        reviewMessage(await reviewer.review({ ...turn(), proposal: structuredClone(proposal) })),
      );
      if (objections?.length === 0) return proposal;
      previous = { proposal, objections: objections ?? [] };
    }
    throw new StepError(
      `No contract was agreed in ${plural(round - 1, "round")}. Raise maxRounds to go on. ` +
        `The last objections:\n${bulleted(previous?.objections ?? [])}`,
      { retryable: false, code: "no-agreement" },
    );
  }

  return Object.assign(agree, { fingerprint: fingerprintOf([fixed, combineFingerprints([proposer, reviewer])]) });
}
