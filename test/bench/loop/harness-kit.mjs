import { join } from "node:path";
import { runSprint } from "harness-kit";
import { criteria, draft, judge, measure } from "./work.mjs";

async function storeFor(kind) {
  if (!kind) return undefined;
  const { memoryStore, postgresStore } = await import("harness-kit/stores");
  if (kind === "memory") return memoryStore();
  const { Pool } = await import("pg");
  return postgresStore(new Pool({ connectionString: process.env.BENCH_POSTGRES, allowExitOnIdle: true }));
}

const store = await storeFor(process.argv[4]);

await measure((dir) => async (id, attempts) => {
  const result = await runSprint({
    ...(store ? { store, id: join(dir, id) } : { workDir: join(dir, id) }),
    contract: { objective: "Write a draft", criteria },
    generator: { generate: async ({ attempt }) => ({ output: draft(attempt) }) },
    evaluator: { evaluate: async ({ output }) => judge(output, attempts) },
    limits: { maxAttempts: attempts },
  });
  return result.status === "passed" && result.attempts;
});
