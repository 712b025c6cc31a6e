import { join } from "node:path";
import { Mastra } from "@mastra/core";
import { createStep, createWorkflow } from "@mastra/core/workflows";
import { LibSQLStore } from "@mastra/libsql";
import { z } from "zod";
import { draft, judge, measure } from "../loop/work.mjs";

await measure((dir) => {
  const shape = { inputSchema: z.any(), outputSchema: z.any() };
  const generate = createStep({
    id: "generate",
    ...shape,
    execute: async ({ inputData: { attempt, attempts } }) => ({
      attempts,
      attempt: attempt + 1,
      output: draft(attempt + 1),
    }),
  });
  const evaluate = createStep({
    id: "evaluate",
    ...shape,
    execute: async ({ inputData }) => ({ ...inputData, items: judge(inputData.output, inputData.attempts) }),
  });
  const attempt = createWorkflow({ id: "attempt", ...shape })
    .then(generate)
    .then(evaluate)
    .commit();
  const sprint = createWorkflow({ id: "sprint", ...shape })
    .dountil(attempt, async ({ inputData }) => inputData.items.every(({ status }) => status === "pass"))
    .commit();
  const storage = new LibSQLStore({ id: "bench", url: `file:${join(dir, "mastra.db")}` });
  const mastra = new Mastra({ workflows: { sprint }, storage, logger: false });

  return async (runId, attempts) => {
    const run = await mastra.getWorkflow("sprint").createRun({ runId });
    return (await run.start({ inputData: { attempt: 0, attempts } })).result.attempt;
  };
});
process.exit();
