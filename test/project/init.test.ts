import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { processTable } from "../../src/system/process/process-table.js";
import { tempDir } from "../support/temp.js";
import { git, passes, project, read, repository, write } from "./support.js";

const isAlive = (pid: string) => processTable().some((row) => row.pid === Number(pid));

test.each([
  ["stays up", 'echo $$ >> "$OUT/pids"; exec sleep 600'],
  ["leaves a server behind", 'sleep 600 & echo $! >> "$OUT/pids"'],
])("holds an init.sh that %s, starts it anew for the review, and ends it", async (_, script) => {
  const out = tempDir();
  const pids = () => read(out, "pids").trim().split("\n");
  const alive: boolean[][] = [];
  const look = async (count: number) => {
    await expect.poll(() => pids().length, { timeout: 20_000 }).toBe(count);
    alive.push(pids().map(isAlive));
  };
  const { run } = project(repository(["a"], { "init.sh": script }), { build: () => look(1), judge: () => look(2) });
  expect((await run({ init: { quietMs: 50, env: { OUT: out } } })).status).toBe("passed");
  expect(alive).toEqual([[true], [false, true], [false, true]]);
  expect(pids().map(isAlive)).toEqual([false, false]);
});

const patient = { quietMs: 60_000 };

test("judges what init.sh builds from the commit, and leaves none of its files behind", async () => {
  const dir = repository(["a"], {
    "init.sh": "cp source a.txt; date +%N >> ran.log",
    source: "bad",
    ".gitignore": "a.txt",
  });
  const result = await project(dir, { build: () => write(dir, "source", "ok"), init: patient }).run();
  expect([result.status, git(dir, "status", "--porcelain")]).toEqual(["passed", ""]);
});

test("fails work that breaks init.sh", async () => {
  const dir = repository(["a"], { "init.sh": "true" });
  const { run, judged } = project(dir, { build: () => write(dir, "init.sh", "echo No module; exit 3"), init: patient });
  expect([(await run()).reason, judged]).toEqual(["features-failed", []]);
  expect(read(dir, "claude-progress.txt")).toContain("init.sh exited with code 3. No module");
});

test("pauses after one sprint that could not fix init.sh, and blames no feature", async () => {
  const dir = repository([{ name: "a", passes: true }, "b", "c"], {
    "a.txt": "ok",
    "init.sh": "echo No docker; exit 1",
  });
  const { run, built, tasks } = project(dir, { init: patient });
  expect(await run()).toMatchObject({ reason: "init-failed", message: expect.stringContaining("No docker") });
  expect([built, passes(dir)]).toEqual([["b"], [true, false, false]]);
  expect(tasks[0]?.contract.constraints?.at(-1)).toContain("No docker");
  expect((await run({ init: false })).status).toBe("passed");
});

test("refuses to judge a server that init.sh did not start", async () => {
  const server = createServer((_, response) => response.end());
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const { status, message } = await project(repository(["a"], { "init.sh": "true" })).run({ init: { url } });
  expect([status, message]).toEqual(["paused", expect.stringContaining("answers before init.sh has run")]);
});
