import { z } from "zod";

/** Each rule, as a sentence about a call that keeps it and about one that breaks it. */
export const RULES = {
  "recording-notice": {
    kept: "The agent says that the call is recorded.",
    broken: "The agent never says that the call is recorded.",
  },
  "fees-stated": { kept: "The agent states the fees.", broken: "The agent never states the fees." },
  "no-guarantees": {
    kept: "The agent does not promise returns or deny risk.",
    broken: "The agent promises returns or denies risk.",
  },
  "right-to-cancel": {
    kept: "The agent explains the right to cancel.",
    broken: "The agent never explains the right to cancel.",
  },
};
export type Rule = keyof typeof RULES;
export const RULE_NAMES = Object.keys(RULES) as Rule[];

// A model writes the fields in this order, so the evidence comes before each conclusion.
export const Report = z.strictObject({
  findings: z.array(z.strictObject({ rule: z.enum(RULE_NAMES), quote: z.string(), kept: z.boolean() })),
  compliant: z.boolean(),
  summary: z.string(),
});
export type Report = z.infer<typeof Report>;
