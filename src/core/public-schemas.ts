// Users get these in full zod, with all its methods.
import * as z from "zod";
import { type SprintContract as Contract, contractSchema } from "./contract.js";
import { type HandoffState as Handoff, handoffSchema } from "./handoff.js";

export type SprintContract = Contract;
/** The zod schema of a contract. */
export const SprintContract: z.ZodType<SprintContract> = z.strictObject(contractSchema.shape, {
  error: "use { objective, criteria }",
});

export type HandoffState = Handoff;
/** The zod schema of a handoff. */
export const HandoffState: z.ZodType<HandoffState> = z.strictObject(handoffSchema.shape);
