import { z } from "zod";

export const RULES = {
  "recording-notice": "The agent says that the call is recorded.",
  "fees-stated": "The agent states the fees.",
  "no-guarantees": "The agent does not promise returns or deny risk.",
  "right-to-cancel": "The agent explains the right to cancel.",
};

export const Report = z.strictObject({
  compliant: z.boolean(),
  summary: z.string(),
  findings: z.array(z.strictObject({ rule: z.enum(Object.keys(RULES)), kept: z.boolean(), quote: z.string().min(10) })),
});
export type Report = z.infer<typeof Report>;
