import { getEventListeners } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { answerSprint, purgeSprint, runBatch } from "harness-kit";
import { readStatus, writeReport } from "harness-kit/observe";
import { expect, onTestFinished, test, vi } from "vitest";
import { allTextIn, batchOf, contract, gate, ids, itemsIn, NONE } from "./support.js";

const untilAborted = (signal) => new Promise((_, reject) => signal.addEventListener("abort", reject));

test("counts every kind of ending, and running again redoes only what is unfinished", async () => {
  let isBroken = true;
  const { run, calls, outcomes } = batchOf({
    concurrency: 1,
    work: (id, task) => {
      task.recordUsage({ costUsd: 0.1, inputTokens: 5 });
      if (id === "breaks" && isBroken) throw new Error("down");
      return id === "fails" || id === "asks" ? "bad" : undefined;
    },
    options: (id) => {
      if (id === "throws") throw "no transcript";
      return { limits: { maxAttempts: 1 }, onExhausted: id === "asks" ? "ask" : "fail" };
    },
  });
  const items = ["throws", "passes", "fails", "asks", "breaks"];
  expect(await run(items)).toEqual({
    counts: { passed: 1, failed: 1, paused: 2, accepted: 0, errored: 1 },
    usage: { costUsd: 0.4, inputTokens: 20, outputTokens: 0 },
  });
  expect(outcomes[0]).toMatchObject({ id: "throws", status: "errored", error: { message: "no transcript" } });
  expect(outcomes[1]).toMatchObject({ item: "passes", stored: false, result: { output: "report on passes" } });

  await answerSprint(outcomes[3].workDir, { decision: "accept" });
  isBroken = false;
  calls.length = outcomes.length = 0;
  const again = await run(items);
  expect(again.counts).toEqual({ passed: 2, failed: 1, paused: 0, accepted: 1, errored: 1 });
  expect(again.usage.costUsd).toBe(0.5);
  expect(calls).toEqual(["breaks"]);
  expect(outcomes.map(({ stored }) => stored)).toEqual([false, true, true, true, false]);
});

test("any id gets a safe directory of its own, and readBatch gives it back", async () => {
  const odd = [
    ...["a/b", "a\\b", "a-b", "../x", "/etc/x", ".", "..", "", " ", "Call-1", "call-1", "call-1.", "nul\0"],
    ...["CON", "con.txt", "通话", "مكالمة", "caf\u00e9", "cafe\u0301", "\ud800", "\ud801", "\ufffd", "__proto__"],
    ...["x".repeat(100_000), `${"x".repeat(100_000)}y`],
  ];
  const { run, root, outcomes } = batchOf();
  expect((await run(odd)).counts).toEqual({ ...NONE, passed: odd.length });
  for (const { workDir } of outcomes) {
    expect(dirname(workDir)).toBe(join(root, "sprints"));
    expect(basename(workDir)).toMatch(/^[a-z0-9-]{34,73}$/);
  }
  expect(readdirSync(dirname(root))).toEqual(["batch"]);
  const read = await itemsIn(root);
  expect(new Map(read.map(({ id, record }) => [id, record.output]))).toEqual(
    new Map(odd.map((id) => [id, `report on ${id}`])),
  );
});

test("a repeated or missing id is errored, and the first item keeps its result", async () => {
  const { run, root, calls, outcomes } = batchOf();
  expect((await run(["7", 7, "b", undefined, "b"])).counts).toEqual({ ...NONE, passed: 2, errored: 3 });
  expect(calls.sort()).toEqual(["7", "b"]);
  expect(outcomes.flatMap(({ error }) => error?.message ?? []).sort()).toEqual([
    expect.stringContaining("id(item) is missing"),
    expect.stringContaining('"7" is repeated'),
    expect.stringContaining('"b" is repeated'),
  ]);
  const onDisk = async () => (await itemsIn(root)).map(({ id, status }) => `${id} ${status}`);
  expect(await onDisk()).toEqual(["7 passed", "b passed", "7 errored", "b errored"]);
});

test("a repeated id shows in the status and the report until an input has it only once", async () => {
  const { run, root } = batchOf({ concurrency: 1 });
  const open = async () => (await readStatus(root)).open;
  const repeat = { id: "a", status: "errored", message: expect.stringContaining('"a" is repeated') };
  await run(["a", "a", "a"]);
  expect(await open()).toMatchObject([repeat, repeat]);
  const out = join(dirname(root), "report.html");
  await writeReport(root, { out });
  expect(readFileSync(out, "utf8")).toContain("is repeated");

  await run(["a", "b", "a"].values());
  expect(await open()).toMatchObject([repeat]);
  await run(["a", "b"]);
  expect(await open()).toEqual([]);
});

test("reads an item only when a place is free, and holds the place until onResult is done", async () => {
  let [open, mostOpen] = [0, 0];
  function* items() {
    for (const id of ids(12)) {
      mostOpen = Math.max(mostOpen, ++open);
      yield id;
    }
  }
  const onResult = () => new Promise((resolve) => setTimeout(resolve, 5)).then(() => open--);
  await batchOf({ concurrency: 3, onResult }).run(items());
  expect([open, mostOpen]).toEqual([0, 3]);
});

test("an onResult that throws stops nothing, is reported, and gets the result again in the next run", async () => {
  const { run, calls, outcomes } = batchOf({ concurrency: 1 });
  const error = new Error("the database is down");
  const first = await run(ids(3), { onResult: ({ id }) => id === "call-0" || Promise.reject(error) });
  expect(first).toMatchObject({ counts: { passed: 3 }, undelivered: { count: 2, id: "call-1", error } });
  expect((await run(ids(3))).undelivered).toBeUndefined();
  expect(outcomes.map(({ result }) => result.output)).toEqual(ids(3).map((id) => `report on ${id}`));
  expect(calls).toHaveLength(3);
});

test("an iterator that throws lets the running items finish, and the result says so", async () => {
  const error = new Error("the cursor closed");
  const thrown = gate();
  async function* items() {
    yield* ids(2);
    thrown.open();
    throw error;
  }
  const result = await batchOf({ work: () => thrown.opened }).run(items());
  expect(result).toMatchObject({ counts: { passed: 2 }, stopped: { reason: "items-error", error } });
});

test("an abort pauses the running items and closes the iterator, and the next run finishes them", async () => {
  const controller = new AbortController();
  let isClosed = false;
  function* items() {
    try {
      yield* ids(5);
    } finally {
      isClosed = true;
    }
  }
  const { run, root, calls } = batchOf({ concurrency: 2, work: (_, { signal }) => untilAborted(signal) });
  const running = run(items(), { signal: controller.signal });
  await vi.waitUntil(() => calls.length === 2, 20_000);
  expect((await itemsIn(root)).map(({ status }) => status)).toEqual(["running", "running"]);
  controller.abort();
  expect(await running).toMatchObject({ counts: { ...NONE, paused: 2 }, stopped: { reason: "aborted" } });
  expect(isClosed).toBe(true);
  expect(getEventListeners(controller.signal, "abort")).toEqual([]);
  expect((await batchOf({ root }).run(ids(5))).counts.passed).toBe(5);
});

test("an abort is heard while the iterator waits for ever, or yields errors for ever", async () => {
  async function* waits() {
    await new Promise(() => {});
  }
  function* repeats() {
    for (;;) yield undefined;
  }
  for (const items of [waits(), repeats()]) {
    const { stopped } = await batchOf().run(items, { signal: AbortSignal.timeout(30) });
    expect(stopped.reason).toBe("aborted");
  }
});

test("an item's own signal and onEvent still work, and 200 at once print no warning", async () => {
  const warn = vi.fn();
  process.on("warning", warn);
  onTestFinished(() => process.off("warning", warn));
  const shared = new AbortController();
  let ended = 0;
  const { run, calls } = batchOf({
    concurrency: 200,
    signal: new AbortController().signal,
    options: () => ({ signal: shared.signal, onEvent: ({ type }) => type === "sprint-ended" && ended++ }),
    work: (_, { signal }) => {
      const aborted = untilAborted(signal);
      if (calls.length === 200) shared.abort();
      return aborted;
    },
  });
  const { counts, stopped } = await run(ids(200));
  expect([counts.paused, ended, stopped]).toEqual([200, 200, undefined]);
  expect(warn).not.toHaveBeenCalled();
});

test("a changed input is errored, never given the old pass, and readBatch says so until it is fixed", async () => {
  let fingerprint = "first transcript";
  const { run, root } = batchOf({ options: () => ({ fingerprint }) });
  await run(["a"]);
  fingerprint = "corrected transcript";
  expect((await run(["a"])).counts).toEqual({ ...NONE, errored: 1 });
  expect(await itemsIn(root)).toMatchObject([{ status: "errored", error: { code: "INPUT_CHANGED" } }]);
  fingerprint = "first transcript";
  await run(["a"]);
  expect(await itemsIn(root)).toMatchObject([{ status: "passed" }]);
});

test("a run with other criteria is refused and leaves each status as it was, unless the objective changed too", async () => {
  let changes = {};
  const options = () => ({ contract: { ...contract, ...changes }, limits: { maxAttempts: 1 }, onExhausted: "ask" });
  const { run, root } = batchOf({ work: (id) => id, options });
  await run(["bad", "good"]);
  changes = { criteria: [{ id: "good", description: "It is very good" }] };
  expect((await run(["bad", "good"])).counts).toEqual({ ...NONE, errored: 2 });
  const refused = { code: "CONTRACT_CHANGED" };
  expect(await itemsIn(root)).toMatchObject([
    { status: "paused", refused },
    { status: "passed", refused },
  ]);
  changes = { criteria: [{ id: "good", description: "" }] };
  await run(["bad", "good"]);
  expect(await itemsIn(root)).toMatchObject([
    { status: "paused", refused: { code: "INVALID_OPTIONS" } },
    { status: "passed", refused: { code: "INVALID_OPTIONS" } },
  ]);
  changes = { objective: "Report on another call" };
  await run(["good"]);
  expect(await itemsIn(root)).toMatchObject([{ status: "paused" }, { status: "errored", error: refused }]);
});

test("a purged item is counted and not redone, and none of its content is left under root", async () => {
  const secret = "4111-1111";
  let isReadable = false;
  const { run, root, calls, outcomes } = batchOf({
    work: (_, task) => {
      task.recordUsage({ costUsd: 0.25 });
      task.note(secret);
      return `card ${secret}`;
    },
    options: () => {
      if (!isReadable) throw new Error(`cannot parse "${secret}"`);
      return {};
    },
  });
  // An error before the journal exists, a pass, and an error after it.
  for (isReadable of [false, true, false]) await run(["a"]);
  expect(allTextIn(root)).toContain(`cannot parse \\"${secret}`);
  await purgeSprint(outcomes[0].workDir);
  expect(allTextIn(root)).not.toContain(secret);
  expect((await run(["a"])).counts.errored).toBe(1);
  expect(allTextIn(root)).not.toContain(secret);

  isReadable = true;
  expect(await run(["a"])).toMatchObject({ counts: { ...NONE, passed: 1 }, usage: { costUsd: 0.25 } });
  expect(outcomes.at(-1)).toMatchObject({ id: "a", status: "passed", purged: true });
  expect(calls).toEqual(["a"]);
});

test("bad options are refused by name, for the batch before it reads an item and for an item alone", async () => {
  const { run, root, sprint, outcomes } = batchOf();
  await expect(run("abc")).rejects.toThrow('items is "abc"; use an array');
  await expect(run([], { concurrency: 0 })).rejects.toThrow("concurrency is 0");
  await expect(run([], { limits: { maxAttempts: 2 } })).rejects.toThrow("limits.maxAttempts is unknown");
  await expect(runBatch([], { root, sprint })).rejects.toMatchObject({ code: "INVALID_OPTIONS" });
  const returned = { a: undefined, b: { ...sprint("b"), workDir: "mine" }, c: { ...sprint("c"), generator: {} } };
  await run(Object.keys(returned), { concurrency: 1, sprint: async (id) => returned[id] });
  expect(outcomes.map(({ error }) => error.message)).toEqual([
    expect.stringContaining("sprint() is missing"),
    expect.stringContaining('sprint().workDir is "mine"'),
    expect.stringContaining("generator is an object"),
  ]);
});
