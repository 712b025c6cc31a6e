import * as z from "zod";
import { describeCriterion, type HandoffState, type HandoffUpdate } from "../../core/handoff.js";
import type { Task } from "../../core/roles.js";
import { type Tool, tool } from "../../core/tool.js";

const updateSchema = z.strictObject({
  completed: z.array(z.string()).optional().describe("Steps just finished. They are added to the earlier ones."),
  remaining: z.array(z.string()).optional().describe("Your plan: every step still to do. It replaces the old list."),
  nextStep: z.string().optional().describe("What to do next, exactly enough for a newcomer to start."),
  decisions: z
    .array(z.object({ decision: z.string(), reason: z.string() }))
    .optional()
    .describe("New choices that later work must respect. They are added to the earlier ones."),
  artifacts: z
    .array(z.object({ path: z.string(), note: z.string().optional() }))
    .optional()
    .describe("Files that matter, and what each is for. They are added to the earlier ones."),
});
const withCannotDo = updateSchema.extend({
  cannotDo: z.string().optional().describe("Only if the task cannot be done as stated: why. Otherwise leave it out."),
});

function merge<T>(earlier: readonly T[], added: readonly T[], keyOf: (entry: T) => string): T[] {
  return [...new Map([...earlier, ...added].map((entry) => [keyOf(entry), entry])).values()];
}

/** The agent's handoff as it stands, kept in step with the journal. */
export class Notes {
  handoff: HandoffState;
  /** The harness fills `remaining` with criteria, and an agent is not sent back for a list that it never wrote. */
  #ownsRemaining: boolean;
  /** The field is offered only if a constraint mentions it, since a small model fills in every field that it is offered. */
  readonly #offersCannotDo: boolean;

  constructor({ handoff, contract, resumed }: Task<string>) {
    const criteria = new Set(contract.criteria.map(describeCriterion));
    this.handoff = handoff;
    this.#offersCannotDo = contract.constraints?.some((rule) => rule.includes("cannotDo")) ?? false;
    this.#ownsRemaining = resumed === true && handoff.remaining.some((step) => !criteria.has(step));
  }

  get ownRemaining(): string[] {
    return this.#ownsRemaining && !this.handoff.cannotDo ? this.handoff.remaining : [];
  }

  /** Lists of what is done only grow: the model sees a bounded part of them, so it could not repeat them whole. */
  checkpointTool(checkpoint: Task<string>["checkpoint"]): Tool {
    return tool({
      name: "checkpoint",
      description: "Saves your notes durably. Give only the fields that changed.",
      input: (this.#offersCannotDo ? withCannotDo : updateSchema) as typeof withCannotDo,
      run: async ({ completed, remaining, nextStep, decisions, artifacts, cannotDo }) => {
        const before = this.handoff;
        const done = new Set(completed);
        const left = remaining ?? (completed && before.remaining.filter((step) => !done.has(step)));
        // A stale nextStep would send a fresh context back to finished work, so it is cleared.
        const next = nextStep ?? (before.nextStep && left ? "" : undefined);
        const update: HandoffUpdate = {
          ...(completed && { completed: merge(before.completed, completed, (step) => step) }),
          ...(left && { remaining: left }),
          ...(next !== undefined && { nextStep: next }),
          ...(decisions && { decisions: merge(before.decisions, decisions, ({ decision }) => decision) }),
          ...(artifacts && { artifacts: merge(before.artifacts, artifacts, ({ path }) => path) }),
          ...(cannotDo !== undefined && { cannotDo }),
        };
        await checkpoint(update);
        this.handoff = { ...before, ...update };
        this.#ownsRemaining ||= remaining !== undefined;
        return "Saved.";
      },
    });
  }
}
