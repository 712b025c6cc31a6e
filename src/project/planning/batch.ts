import * as z from "zod";
import { messageOf } from "../../core/errors.js";
import { describeIssues, someText } from "../../core/validate.js";
import { parseJsonReply } from "../../models/ask.js";
import type { PlanBatch, PlannedFeature } from "../types.js";

export const batchSchema = z.object(
  {
    features: z.array(
      z.object({
        category: someText,
        description: someText,
        steps: z.array(someText, { error: "use a list of strings" }).min(1, { error: "give at least one step" }),
      }),
      { error: "use a list of { category, description, steps }" },
    ),
    done: z.boolean({ error: "use true or false" }),
    initScript: z.string().nullish(),
  },
  { error: "use { features, done }" },
);

const gist = ({ description }: PlannedFeature): string => description.trim().toLowerCase().replace(/\s+/g, " ");

/** A planner's reply as a batch, without what is planned already, or else what is wrong with it. */
export function readBatch(reply: unknown, planned: readonly PlannedFeature[]): PlanBatch | string {
  let value = reply;
  try {
    if (typeof reply === "string") value = parseJsonReply(reply);
  } catch (error) {
    return `The batch is not JSON: ${messageOf(error)}. If it was cut off, give fewer features.`;
  }
  const parsed = batchSchema.safeParse(value);
  if (!parsed.success) return describeIssues(parsed.error, value, "batch");
  const { done, initScript } = parsed.data;
  const seen = new Set(planned.map(gist));
  const features = parsed.data.features.filter((feature) => !seen.has(gist(feature)) && seen.add(gist(feature)));
  if (features.length === 0 && (!done || planned.length === 0)) {
    return "The batch adds no new feature, and the plan is not complete.";
  }
  return { features, done, ...(initScript?.trim() && { initScript }) };
}
