// A batch in a process of its own. It logs each generation, spends $1 on it, and never finishes those in `hangOn`.
import { appendFileSync } from "node:fs";
import { check, runBatch } from "harness-kit";
import { postgresStore } from "harness-kit/stores";
import pg from "pg";

const { url, root, log, items, hangOn = [], ...settings } = JSON.parse(process.argv[2]);
const pool = url && new pg.Pool({ connectionString: url });
const result = await runBatch(items, {
  ...settings,
  root,
  store: pool && postgresStore(pool, { leaseMs: 3000 }),
  id: (id) => id,
  sprint: (id) => ({
    contract: { objective: "Report on a call", criteria: [{ id: "good", description: "It is good" }] },
    generator: {
      generate: async ({ recordUsage }) => {
        recordUsage({ costUsd: 1 });
        appendFileSync(log, `${id}\n`);
        if (hangOn.includes(id)) await new Promise(() => {});
        return { output: `report on ${id}` };
      },
    },
    evaluator: check(() => true),
  }),
});
console.log(JSON.stringify(result));
await pool?.end();
