// A worker in a process of its own. Each job fails its first review and passes its second, and every call is logged.
import { appendFileSync, existsSync, writeFileSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import os from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DefaultLogger, NativeConnection, Runtime } from "@temporalio/worker";
import { check } from "harness-kit";
import { sprintWorker } from "harness-kit/temporal";

const { name, host, address, codePath, log, release, waitAt = [], waitAfter, ...options } = JSON.parse(process.argv[2]);
// For systems that do not let the test give this process a host name of its own.
if (host && os.hostname() !== host) {
  os.hostname = () => host;
  syncBuiltinESMExports();
}

let calls = 0;
async function called(call) {
  appendFileSync(log, `${name} ${call}\n`);
  if (!waitAt.includes(call) && !(++calls > waitAfter && call.endsWith("review 2"))) return;
  appendFileSync(log, `${name} waits\n`);
  while (!existsSync(release)) await sleep(20);
}

Runtime.install({ logger: new DefaultLogger("ERROR") });
const connection = await NativeConnection.connect({ address });
const worker = await sprintWorker({
  ...options,
  temporal: {
    connection,
    workflowBundle: { codePath },
    stickyQueueScheduleToStartTimeout: "1s",
    maxHeartbeatThrottleInterval: "200ms",
  },
  sprint: async (id) => {
    await called(`${id} options`);
    return {
      contract: { objective: "Report on a call", criteria: [{ id: "good", description: "It is good" }] },
      generator: {
        generate: async ({ attempt, outputDir }) => {
          await called(`${id} generation ${attempt}`);
          writeFileSync(join(outputDir, "author.txt"), name);
          return { output: attempt };
        },
      },
      evaluator: check((attempt) => called(`${id} review ${attempt}`).then(() => attempt === 2)),
    };
  },
});
appendFileSync(log, `${name} ready\n`);
await worker.run();
await connection.close();
