import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, existsSync, readdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readSprint, runSprint } from "harness-kit";
import { scriptedEvaluator, scriptedGenerator } from "harness-kit/testing";
import { afterAll, beforeAll, expect, it } from "vitest";
import { acquireLock } from "../../src/stores/directory/lock.js";
import { livenessOf, thisProcess } from "../../src/system/process/process-identity.js";
import { tempDir } from "../support/temp.js";
import { sprintIn } from "../testing/support.js";
import { assertRefused, outlast, race, startContender } from "./contenders.js";

let contenders = [];
beforeAll(async () => {
  contenders = await Promise.all(Array.from({ length: 8 }, startContender));
});
afterAll(() => Promise.all(contenders.map((contender) => contender.kill())));

const lockFileOf = (workDir) => join(workDir, ".lock", readdirSync(join(workDir, ".lock"))[0]);
const editLock = (workDir, fields) => {
  const path = lockFileOf(workDir);
  writeFileSync(path, JSON.stringify({ ...JSON.parse(readFileSync(path, "utf8")), ...fields }));
};

it("of eight processes that start at once, one works and the rest are told who", async () => {
  for (let round = 0; round < 10; round++) {
    const winner = await race(contenders, join(tempDir(), "work"));
    expect(await winner.finish()).toEqual({ status: "passed", output: winner.pid });
  }
});

it("the same holds right after the owner was killed", async () => {
  const workDir = tempDir();
  let owner = await race(contenders, workDir);
  for (let round = 0; round < 3; round++) {
    contenders[contenders.indexOf(owner)] = await startContender();
    await owner.kill();
    owner = await race(contenders, workDir);
  }
  expect(await owner.finish()).toEqual({ status: "passed", output: owner.pid });
});

it("of two calls in one process, one works", async () => {
  const options = { ...sprintIn(), generator: scriptedGenerator(["one"]), evaluator: scriptedEvaluator(["pass"]) };
  const [first, second] = await Promise.allSettled([runSprint(options), runSprint(options)]);
  expect(first.value.status).toBe("passed");
  assertRefused(second.reason, process);
});

it.skipIf(process.platform === "win32").each(["stopped", "blocked"])("a %s owner is not displaced", async (how) => {
  expect(await outlast(contenders[0], contenders[1], tempDir(), how, 300)).toBeGreaterThan(0);
});

it("a lock's age counts for nothing", async () => {
  const [workDir, [owner, rival]] = [tempDir(), contenders];
  await race([owner], workDir);
  editLock(workDir, { since: new Date(0).toISOString() });
  for (const path of [lockFileOf(workDir), join(workDir, ".lock"), join(workDir, "events.jsonl")])
    utimesSync(path, 0, 0);
  assertRefused(await rival.run(workDir), owner);
  expect(await readSprint(workDir)).toMatchObject({ status: "running", owner: { pid: owner.pid } });
  expect((await owner.finish()).status).toBe("passed");
});

it.skipIf(process.platform === "win32")("a process that merely reuses the owner's id holds nothing", async () => {
  const [workDir, [owner, rival]] = [tempDir(), contenders];
  await race([owner], workDir);
  editLock(workDir, { startedAt: "1" });
  await race([rival], workDir);
  expect((await owner.finish()).code).toBe("WORKDIR_LOCKED");
  expect(await rival.finish()).toEqual({ status: "passed", output: rival.pid });
});

it("a copy of a directory in use is free, and the original goes on", async () => {
  const [workDir, copy, [owner, rival]] = [tempDir(), tempDir(), contenders];
  await race([owner], workDir);
  cpSync(workDir, copy, { recursive: true });
  await race([rival], copy);
  expect([(await owner.finish()).output, (await rival.finish()).output]).toEqual([owner.pid, rival.pid]);
});

it("an owner on another host is displaced only on request, and can then write nothing", async () => {
  const [workDir, [owner]] = [tempDir(), contenders];
  await race([owner], workDir);
  editLock(workDir, { host: "elsewhere" });
  const options = {
    workDir,
    contract: (await readSprint(workDir)).contract,
    generator: scriptedGenerator(["mine"]),
    evaluator: scriptedEvaluator(["pass"]),
  };
  await expect(runSprint(options)).rejects.toThrow(/on elsewhere.*takeOver: true/);
  expect(await runSprint({ ...options, takeOver: true })).toMatchObject({ outputDir: join(workDir, "output-2") });
  expect((await owner.finish()).code).toBe("WORKDIR_LOCKED");
  expect(await readSprint(workDir)).toMatchObject({ status: "passed", output: "mine" });
});

it.runIf(process.platform === "linux")(
  "a dead owner's lock is free after a change of host name, on this machine only",
  async () => {
    const workDir = tempDir();
    const options = {
      ...sprintIn(),
      workDir,
      generator: scriptedGenerator(["mine"]),
      evaluator: scriptedEvaluator(["pass"]),
    };
    // Left held, and given to a process that has ended.
    acquireLock(workDir);
    const { bootId } = JSON.parse(readFileSync(lockFileOf(workDir), "utf8"));
    editLock(workDir, { host: "cafe.local", pid: spawnSync("true").pid, bootId: "another", machineId: "another" });
    await expect(runSprint(options)).rejects.toMatchObject({ code: "WORKDIR_LOCKED" });
    editLock(workDir, { bootId });
    expect(await runSprint(options)).toMatchObject({ status: "passed", outputDir: join(workDir, "output") });
  },
);

it("an owner that freezes after reading the journal does not cut off what its successor wrote", async () => {
  const workDir = tempDir();
  const contract = { objective: "Work", criteria: [{ id: "a", description: "Done" }] };
  const options = {
    workDir,
    contract,
    generator: scriptedGenerator(["stale"]),
    evaluator: scriptedEvaluator(["pass"]),
  };
  await runSprint({ ...options, generator: scriptedGenerator([new Error("broke")]), retry: { retries: 0 } });

  const successor = `import { check, runSprint } from "harness-kit";
    await runSprint({ ...${JSON.stringify({ workDir, contract, takeOver: true })},
      generator: { generate: async () => ({ output: "successor" }) }, evaluator: check(() => true) });`;
  // Asked again once the journal has been read, and before it is opened for writing.
  const covers = () => {
    if (!existsSync(join(workDir, ".lock"))) return true;
    editLock(workDir, { host: "elsewhere" });
    execFileSync(process.execPath, ["--input-type=module", "-e", successor], { cwd: import.meta.dirname });
    return true;
  };
  const stale = runSprint({ ...options, evaluator: { evaluate: options.evaluator.evaluate, covers } });
  await expect(stale).rejects.toMatchObject({ code: "WORKDIR_LOCKED" });
  expect(await readSprint(workDir)).toMatchObject({ status: "passed", output: "successor" });
});

it.runIf(existsSync("/dev/shm") && thisProcess().machineId)("a machine of the same name is not taken for dead", () => {
  const twin = { ...thisProcess(), bootId: "its own", machineId: "its own" };
  // Like a network volume, /dev/shm is no local disk.
  expect([livenessOf(twin, "/dev/shm"), livenessOf({ ...thisProcess(), bootId: "earlier" }, "/dev/shm")]).toEqual([
    "unknown",
    "dead",
  ]);
});
