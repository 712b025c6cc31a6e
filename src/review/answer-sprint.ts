import * as z from "zod";
import { HarnessError } from "../core/errors.js";
import type { Answer } from "../core/journal/events.js";
import { copyData } from "../core/json.js";
import { secretScrubber } from "../core/secrets.js";
import { parseOptions } from "../core/validate.js";
import { recordOf, type SprintRecord } from "../sprint/read-sprint.js";
import { openExisting } from "../stores/directory/open-existing.js";

export const answerSchema: z.ZodType<Answer> = z.strictObject({
  decision: z.enum(["accept", "reject", "retry"], { error: 'use "accept", "reject" or "retry"' }),
  by: z.string().optional(),
  note: z.string().optional(),
});

/**
 * Answers a sprint that is paused as `needs-human`. `accept` and `reject` end it; after `retry`, call `runSprint`
 * again. Throws `WRONG_STATUS` if it is not waiting, or has no reviewed attempt to accept.
 */
export async function answerSprint<Output = unknown>(workDir: string, answer: Answer): Promise<SprintRecord<Output>> {
  const valid = parseOptions("answerSprint", answerSchema, answer);
  const session = await openExisting("answerSprint", workDir, ({ ending, best }) => {
    if (ending?.reason !== "needs-human") {
      const status = ending ? [ending.status, ending.reason].filter(Boolean).join(": ") : "unfinished";
      const ranOut = ending?.status === "failed" && ending.reason !== "rejected";
      const advice = ranOut ? '; only onExhausted: "ask" makes a sprint wait' : "";
      throw new HarnessError("WRONG_STATUS", `${workDir} is not waiting for an answer (${status})${advice}.`);
    }
    if (valid.decision === "accept" && !best) {
      throw new HarnessError("WRONG_STATUS", `${workDir} has no reviewed attempt to accept; reject it or retry.`);
    }
  });
  try {
    await session.commit({ type: "answered", ...copyData(valid, secretScrubber()) });
    return recordOf(session.workDir, session.state);
  } finally {
    await session.close();
  }
}
