import { join } from "node:path";
import { runSprint } from "harness-kit";
import { criteria, draft, judge, measure } from "./work.mjs";

await measure((dir) => async (id, attempts) => {
  const result = await runSprint({
    workDir: join(dir, id),
    contract: { objective: "Write a draft", criteria },
    generator: { generate: async ({ attempt }) => ({ output: draft(attempt) }) },
    evaluator: { evaluate: async ({ output }) => judge(output, attempts) },
    limits: { maxAttempts: attempts },
  });
  return result.status === "passed" && result.attempts;
});
