// Runs a sprint on Postgres from dist/, prints each step, and is killed at its nth query: before it, or after it.
import { writeSync } from "node:fs";
import { runSprint } from "harness-kit";
import { postgresStore } from "harness-kit/stores";
import pg from "pg";

const { url, id, leaseMs, killAt, waits } = JSON.parse(process.argv[2]);
const report = (message) => writeSync(1, `${JSON.stringify(message)}\n`);
const pool = new pg.Pool({ connectionString: url });
let moments = 0;
const moment = () => ++moments === killAt && process.kill(process.pid, "SIGKILL");
const query = async (text, values) => {
  moment();
  return pool.query(text, values).finally(moment);
};
const step = async (name) => {
  report({ step: name });
  if (waits && name === "generation 1") await new Promise((resolve) => process.stdin.once("data", resolve));
};

try {
  const result = await runSprint({
    store: postgresStore({ query }, { leaseMs }),
    id,
    contract: { objective: "Count", criteria: [{ id: "three", description: "It has three parts" }] },
    generator: {
      generate: async ({ attempt, previous, checkpoint }) => {
        await step(`generation ${attempt}`);
        await checkpoint({ completed: [`part ${attempt}`] });
        return { output: [...(previous?.output ?? []), attempt] };
      },
    },
    evaluator: {
      evaluate: async ({ output }) => {
        await step(`review ${output.length}`);
        return [{ criterionId: "three", status: output.length === 3 ? "pass" : "fail" }];
      },
    },
  });
  report({ result, moments });
} catch ({ code }) {
  report({ code });
}
process.exit();
