import { readdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execaNode } from "execa";
import { StepError } from "harness-kit";
import { expect, onTestFinished, test, vi } from "vitest";
import { tempDir } from "../support/temp.js";
import { batchOf, gate, ids, itemsIn, linesOf, NONE } from "./support.js";

function sharedRoot() {
  const dir = tempDir();
  const [root, log] = [join(dir, "batch"), join(dir, "calls.log")];
  const start = (settings) => {
    const args = [JSON.stringify({ root, log, ...settings })];
    const child = execaNode(join(import.meta.dirname, "child.mjs"), args, { nodeOptions: [], reject: false });
    const kill = async () => {
      child.kill("SIGKILL");
      await child;
    };
    onTestFinished(kill);
    return { kill, result: async () => JSON.parse((await child).stdout) };
  };
  const logged = (count) => vi.waitUntil(() => linesOf(log).length >= count, 30_000);
  return { root, start, logged, calls: () => linesOf(log) };
}

test("three processes that start together run each item once, and each counts them all", async () => {
  const { start, calls } = sharedRoot();
  const results = await Promise.all([1, 2, 3].map(() => start({ items: ids(60) }).result()));
  expect(calls().sort()).toEqual(ids(60).sort());
  for (const result of results)
    expect(result).toMatchObject({ counts: { ...NONE, passed: 60 }, usage: { costUsd: 60 } });
});

test("the items of a process that is killed are finished by the one that is left", async () => {
  const { root, start, logged } = sharedRoot();
  const other = start({ items: ids(6), hangOn: ids(2), concurrency: 2 });
  await logged(2);
  const { run, calls, outcomes } = batchOf({ root });
  const running = run(ids(6));
  await vi.waitUntil(() => outcomes.length === 4, 30_000);
  expect(calls.toSorted()).toEqual(ids(6).slice(2));
  await other.kill();
  expect((await running).counts).toEqual({ ...NONE, passed: 6 });
});

test("the cap counts what a killed process spent on a step that it never finished", async () => {
  const { root, start, logged } = sharedRoot();
  const other = start({ items: ids(5), hangOn: ["call-1"], concurrency: 1 });
  await logged(2);
  await other.kill();
  const { run, calls } = batchOf({ root });
  expect(await run(ids(5), { limits: { maxCostUsd: 2 } })).toMatchObject({ stopped: { reason: "max-cost" } });
  expect(calls).toEqual([]);
});

test("the cap counts what another process spends meanwhile, on other items", async () => {
  const { root, start } = sharedRoot();
  const { run, calls } = batchOf({ root, concurrency: 1, work: () => start({ items: ids(3) }).result() });
  expect((await run(["a", "b"], { limits: { maxCostUsd: 3 } })).stopped.reason).toBe("max-cost");
  expect(calls).toEqual(["a"]);
});

test("a rate limit that one batch meets holds another on the same root", async () => {
  const [started, refused] = [gate(), gate()];
  const calledAt = {};
  const patient = batchOf({
    concurrency: 1,
    work: (id) => {
      calledAt[id] = Date.now();
      return started.open() ?? refused.opened;
    },
  });
  const running = patient.run(["a", "b"]);
  await started.opened;
  const before = Date.now();
  const work = () => Promise.reject(new StepError("busy", { retryAfterMs: 300 }));
  await batchOf({ root: patient.root, work }).run(["c"]);
  refused.open();
  await running;
  expect(calledAt.b - before).toBeGreaterThanOrEqual(300);
});

test("a long-silent owner is waited for if it is seen to be alive, and reported if it is on another host", async () => {
  const { root, start, logged } = sharedRoot();
  start({ items: ["a"], hangOn: ["a"] });
  await logged(1);
  const [{ workDir }] = await itemsIn(root);
  const lock = join(workDir, ".lock", readdirSync(join(workDir, ".lock"))[0]);
  const changeOwner = (change) => writeFileSync(lock, JSON.stringify({ ...JSON.parse(readFileSync(lock)), ...change }));
  changeOwner({ since: new Date(0).toISOString() });
  utimesSync(join(workDir, "events.jsonl"), 0, 0);
  const { run, outcomes } = batchOf({ root });
  const waited = await run(["a"], { signal: AbortSignal.timeout(400) });
  expect(waited).toMatchObject({ counts: NONE, stopped: { reason: "aborted" } });

  changeOwner({ host: "elsewhere" });
  await run(["a"]);
  expect(outcomes).toMatchObject([{ error: { code: "WORKDIR_LOCKED", message: expect.stringContaining("takeOver") } }]);
  expect((await batchOf({ root, options: () => ({ takeOver: true }) }).run(["a"])).counts.passed).toBe(1);
});
