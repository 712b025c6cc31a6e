import { z } from "zod";

export const RULES = {
  "recording-notice": "The agent says that the call is recorded.",
  "fees-stated": "The agent states the fees.",
  "no-guarantees": "The agent does not promise returns or deny risk.",
  "right-to-cancel": "The agent explains the right to cancel.",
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
