import { fork, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { check, runSprint } from "harness-kit";
import { commandGenerator } from "harness-kit/generators";
import { describe, expect, onTestFinished, test } from "vitest";
import { identify, thisProcess } from "../../src/system/process/process-identity.js";
import { TOKEN_VARIABLE } from "../../src/system/process/process-tree.js";
import { endRecordedProcesses } from "../../src/system/process/processes.js";
import { startProcess } from "../../src/system/process/run-process.js";
import { tempDir } from "../support/temp.js";
import { eventually, isRunning, linux, pidIn } from "./support.js";

async function startHarness() {
  const [workDir, pidDir] = [tempDir(), tempDir()];
  const harness = fork(new URL("harness.mjs", import.meta.url), [workDir, pidDir], { execArgv: [] });
  onTestFinished(() => void harness.kill("SIGKILL"));
  const pids = [await pidIn(join(pidDir, "child")), await pidIn(join(pidDir, "daemon"))];
  // The child clears its environment, so only its id finds it, and a busy harness records that after it has started.
  const records = join(workDir, ".processes");
  await eventually(() =>
    expect(readFileSync(join(records, readdirSync(records)[0]), "utf8")).toContain(`"pid":${pids[0]},`),
  );
  return { workDir, harness, pids };
}

function sleeper(env = {}) {
  const child = spawn("sleep", ["600"], { detached: true, stdio: "ignore", env: { PATH: process.env.PATH, ...env } });
  onTestFinished(() => void child.kill("SIGKILL"));
  return child.pid as number;
}

const deadOwner = { ...thisProcess(), startedAt: "1" };

function recordOf(owner: object, child?: object, token = randomUUID()) {
  const processDir = tempDir();
  const lines = [{ token, processDir, owner }, child].map((line) => JSON.stringify(line));
  writeFileSync(join(processDir, `${token}.jsonl`), lines.join("\n"));
  return processDir;
}

describe.runIf(linux)("no process outlives its step", () => {
  test("after kill -9, resume ends what was left, and only that, and keeps the last checkpoint", async () => {
    const { workDir, harness, pids } = await startHarness();
    const bystander = sleeper();
    harness.kill("SIGKILL");
    await once(harness, "exit");
    expect(pids.map(isRunning)).toEqual([true, true]);

    let runningAtStart: boolean[] = [];
    const input = ({ handoff }) => {
      runningAtStart = pids.map(isRunning);
      return handoff.completed.join();
    };
    const result = await runSprint({
      workDir,
      contract: { objective: "Wait", criteria: [{ id: "done", description: "It is done" }] },
      generator: commandGenerator("cat", { input }),
      evaluator: check(() => true),
    });
    expect(result).toMatchObject({ status: "passed", output: "half" });
    expect(runningAtStart).toEqual([false, false]);
    expect(isRunning(bystander)).toBe(true);
  });

  test("a copy of a live run's records ends nothing; Ctrl-C on that run ends it all", async () => {
    const { workDir, harness, pids } = await startHarness();
    const files = readdirSync(workDir, { recursive: true, encoding: "utf8" });
    const record = files.find((path) => /[0-9a-f-]{36}\.jsonl$/.test(path)) as string;
    const copy = tempDir();
    cpSync(join(workDir, dirname(record)), copy, { recursive: true });
    await endRecordedProcesses(copy);
    expect(pids.map(isRunning)).toEqual([true, true]);

    harness.kill("SIGINT");
    expect(await once(harness, "exit")).toEqual([null, "SIGINT"]);
    await eventually(() => expect(pids.map(isRunning)).toEqual([false, false]));
  });

  test("process.exit() in the harness ends its children", async () => {
    const { harness, pids } = await startHarness();
    harness.send("exit");
    await eventually(() => expect(pids.map(isRunning)).toEqual([false, false]));
  });

  test("ends this process's own leftovers, but not through a copy of their records", async () => {
    const [processDir, copy] = [tempDir(), tempDir()];
    const running = startProcess({ command: "sleep", args: ["600"], cwd: tempDir(), processDir });
    onTestFinished(running.stop);
    cpSync(processDir, copy, { recursive: true });
    await endRecordedProcesses(copy);
    expect(isRunning(running.pid as number)).toBe(true);
    await endRecordedProcesses(processDir);
    expect(isRunning(running.pid as number)).toBe(false);
  });

  test("finds by its token a child whose id was never recorded", async () => {
    const token = randomUUID();
    const pid = sleeper({ [TOKEN_VARIABLE]: token });
    const processDir = recordOf(deadOwner, undefined, token);
    await endRecordedProcesses(processDir);
    expect(isRunning(pid)).toBe(false);
    expect(readdirSync(processDir)).toEqual([]);
  });

  test("spares a reused id, and ids from another host or an earlier boot", async () => {
    const pid = sleeper();
    await endRecordedProcesses(recordOf(deadOwner, { pid, startedAt: "2" }));
    await endRecordedProcesses(
      recordOf({ ...deadOwner, host: "elsewhere", bootId: "its own", machineId: "its own" }, identify(pid)),
    );
    await endRecordedProcesses(recordOf({ ...deadOwner, bootId: "earlier" }, identify(pid)));
    expect(isRunning(pid)).toBe(true);
    await endRecordedProcesses(recordOf(deadOwner, identify(pid)));
    expect(isRunning(pid)).toBe(false);
  });

  test("takes an absent directory and a torn record in its stride", async () => {
    const processDir = tempDir();
    await endRecordedProcesses(join(processDir, "absent"));
    writeFileSync(join(processDir, `${randomUUID()}.jsonl`), '{"tok');
    await endRecordedProcesses(processDir);
    expect(readdirSync(processDir)).toEqual([]);
  });
});
