import * as z from "zod";
import { messageOf } from "../../../core/errors.js";
import { describeIssues, someText, trueOrFalse } from "../../../core/validate.js";
import { parseJsonReply } from "../../../models/ask.js";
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
    done: trueOrFalse,
    initScript: z.string().nullish(),
  },
  { error: "use { features, done }" },
);

const normalised = ({ description }: PlannedFeature): string => description.trim().toLowerCase().replace(/\s+/g, " ");

/** Reads a planner's reply, and drops the features that are planned already. A string tells the planner what is wrong. */
export function parsePlanBatch(reply: unknown, planned: readonly PlannedFeature[]): PlanBatch | string {
  let value = reply;
  try {
    if (typeof reply === "string") value = parseJsonReply(reply);
  } catch (error) {
    return `The batch is not JSON: ${messageOf(error)}. If it was cut off, give fewer features.`;
  }
  const parsed = batchSchema.safeParse(value);
  if (!parsed.success) return describeIssues(parsed.error, value, "batch");
  const { done, initScript } = parsed.data;
  const seen = new Set(planned.map(normalised));
  const features = parsed.data.features.filter(
    (feature) => !seen.has(normalised(feature)) && seen.add(normalised(feature)),
  );
  if (features.length === 0 && (!done || planned.length === 0)) {
    return "The batch adds no new feature, and the plan is not complete.";
  }
  return { features, done, ...(initScript?.trim() && { initScript }) };
}
