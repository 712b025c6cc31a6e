import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { bundleWorkflowCode, DefaultLogger, NativeConnection, Runtime } from "@temporalio/worker";
import { execa, execaSync } from "execa";
import { readEvents } from "harness-kit";
import { sprintClient, sprintWorker, sprintWorkflowsPath } from "harness-kit/temporal";
import { afterAll, beforeAll, onTestFinished, vi } from "vitest";
import { linesOf } from "../batch/support.js";
import { tempDir } from "../support/temp.js";
import { startServer } from "./server.js";

export const until = (isTrue) => vi.waitUntil(isTrue, { timeout: 50_000, interval: 50 });

export async function eventsIn(workDir) {
  const events = [];
  for await (const event of readEvents(workDir)) events.push(event);
  return events;
}

function onHost(host) {
  const prefix = ["unshare", "-u", "sh", "-c", 'hostname "$0" && exec "$@"', host];
  return execaSync(prefix[0], [...prefix.slice(1), "true"], { reject: false }).failed ? [] : prefix;
}

/** One server and one bundle for a suite. Each test calls the result for a queue and a root of its own. */
export function useTemporal() {
  const shared = {};
  beforeAll(async () => {
    const logger = new DefaultLogger("ERROR");
    Runtime.install({ logger });
    const bundle = bundleWorkflowCode({ workflowsPath: sprintWorkflowsPath(), logger });
    shared.server = await startServer();
    shared.codePath = join(shared.server.dir, "bundle.js");
    writeFileSync(shared.codePath, (await bundle).code);
    shared.connection = await NativeConnection.connect({ address: shared.server.address });
  });
  afterAll(async () => {
    await shared.connection?.close();
    await shared.server?.stop();
  });

  return ({ heartbeatTimeoutMs = 30_000 } = {}) => {
    const { server, codePath, connection } = shared;
    const { address, client } = server;
    const dir = tempDir();
    const [root, log, release] = ["root", "calls.log", "release"].map((name) => join(dir, name));
    const taskQueue = randomUUID();
    const jobs = sprintClient({ client, taskQueue, root, heartbeatTimeoutMs });

    async function startWorker(sprint, { temporal = {}, ...more } = {}) {
      const quick = { maxHeartbeatThrottleInterval: "200ms", stickyQueueScheduleToStartTimeout: "1s" };
      const options = { connection, workflowBundle: { codePath }, ...quick, ...temporal };
      const worker = await sprintWorker({ root, taskQueue, sprint, temporal: options, ...more });
      const running = worker.run();
      const stop = async () => {
        if (worker.getState() === "RUNNING") worker.shutdown();
        await running;
      };
      onTestFinished(stop);
      return { stop };
    }

    async function spawnWorker(settings) {
      const argument = JSON.stringify({ address, codePath, root, taskQueue, log, release, ...settings });
      const command = [process.execPath, join(import.meta.dirname, "worker.mjs"), argument];
      const [file, ...args] = [...(settings.host ? onHost(settings.host) : []), ...command];
      const child = execa(file, args, { reject: false, stderr: "inherit", forceKillAfterDelay: false });
      onTestFinished(async () => {
        child.kill("SIGKILL");
        await child;
      });
      await until(() => linesOf(log).includes(`${settings.name} ready`));
      return { child };
    }

    const settled = (id) => until(() => jobs.status(id).then((job) => job.status !== "running" && job));
    const calls = () => linesOf(log);
    return { address, client, taskQueue, jobs, root, release, startWorker, spawnWorker, settled, calls };
  };
}
