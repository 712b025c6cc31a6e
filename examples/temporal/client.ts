// Submits two calls to worker.ts, and answers the one that needs a person: npx tsx examples/temporal/client.ts [root]
import { setTimeout as sleep } from "node:timers/promises";
import { Client, Connection } from "@temporalio/client";
import { readSprint } from "harness-kit";
import { sprintClient } from "harness-kit/temporal";

const connection = await Connection.connect({ address: process.env.TEMPORAL_ADDRESS ?? "127.0.0.1:7233" });
const jobs = sprintClient({ client: new Client({ connection }), root: process.argv[2] ?? "work/temporal" });

const ids = ["call-1", "call-2"];
for (const id of ids) if (!(await jobs.submit(id))) console.log(`${id} was submitted before.`);

for (const id of ids) {
  while ((await jobs.status(id)).status === "running") await sleep(200);
  let job = await jobs.status(id);
  if (job.reason === "needs-human") {
    console.log(`${id} needs a person. This script answers in their place, with a word to look for.`);
    await jobs.answer(id, { decision: "retry", note: "tape" });
    job = await jobs.result(id);
  }
  const output = job.status === "passed" ? (await readSprint(jobs.workDir(id))).output : job.code;
  console.log(`${id} ${job.status}: ${output}`);
}
await connection.close();
