import { setTimeout as sleep } from "node:timers/promises";
import { check, purgeSprint, StepError } from "harness-kit";
import { expect, onTestFinished, test, vi } from "vitest";
import { batchOf, contract, gate, ids, NONE } from "./support.js";

const costs = (costUsd) => (_, task) => task.recordUsage({ costUsd });
const capped = (maxCostUsd) => ({ limits: { maxCostUsd } });

test("the cap stops the batch, holds across a restart, and can be raised", async () => {
  const { run, calls } = batchOf({ concurrency: 1, work: costs(0.3) });
  for (let start = 0; start < 2; start++) {
    expect(await run(ids(10), capped(1))).toMatchObject({
      counts: { ...NONE, passed: 4 },
      usage: { costUsd: 1.2 },
      stopped: { reason: "max-cost" },
    });
    expect(calls).toHaveLength(4);
  }
  const finished = await run(ids(10), capped(3));
  expect([finished.counts.passed, finished.stopped, calls.length]).toEqual([10, undefined, 10]);
});

test("the cap counts items that were purged, are no longer listed, or ran with no cap", async () => {
  const { run, calls, outcomes } = batchOf({ work: costs(0.5) });
  await run(["monday-1", "monday-2"]);
  await purgeSprint(outcomes[0].workDir);
  expect(await run(["tuesday-1"], capped(1))).toMatchObject({ counts: NONE, stopped: { reason: "max-cost" } });
  expect(calls).toHaveLength(2);
});

test("at the cap an item is paused between attempts, and what it spent before counts when it goes on", async () => {
  const { run, calls, outcomes } = batchOf({
    options: () => ({ limits: { maxAttempts: 50 } }),
    work: (id, task) => costs(1)(id, task) ?? "bad",
  });
  expect((await run(["a"], capped(2))).stopped.reason).toBe("max-cost");
  expect(outcomes[0].result).toMatchObject({ status: "paused", reason: "aborted", attempts: 2 });
  await run(["a"], capped(5));
  expect(calls).toHaveLength(5);
});

test("a generation that goes on spending is stopped one report past the cap", async () => {
  const work = async (_, task) => {
    while (!task.signal.aborted) {
      task.recordUsage({ costUsd: 1 });
      await sleep(1);
    }
    throw task.signal.reason;
  };
  const result = await batchOf({ work }).run(["a"], capped(3));
  expect(result).toMatchObject({ counts: { paused: 1 }, usage: { costUsd: 4 }, stopped: { reason: "max-cost" } });
});

test("tokens with no price stop a batch that has a cap, and no other", async () => {
  const settings = { concurrency: 1, work: (_, task) => task.recordUsage({ inputTokens: 10 }) };
  const result = await batchOf(settings).run(ids(3), capped(1));
  expect(result).toMatchObject({ counts: { passed: 1 }, stopped: { reason: "unpriced-tokens" } });
  expect((await batchOf(settings).run(ids(3))).counts.passed).toBe(3);
});

const badKey = new StepError("bad key", { code: "credentials", retryable: false });
const unauthorised = Object.assign(new Error("bad key"), { status: 401 });

test.each([
  ["a generator's StepError", { work: () => Promise.reject(badKey) }],
  ["a generator's 401", { work: () => Promise.reject(unauthorised) }],
  ["an evaluator's StepError", { options: () => ({ evaluator: check(() => Promise.reject(badKey)) }) }],
  ["a contract function's 401", { options: () => ({ contract: () => Promise.reject(unauthorised) }) }],
])("a bad key stops the batch: %s", async (_, settings) => {
  const { counts, stopped } = await batchOf({ concurrency: 3, ...settings }).run(ids(50));
  expect(stopped).toEqual({ reason: "credentials", message: expect.stringContaining("bad key") });
  expect(counts.paused).toBeLessThanOrEqual(3);
  expect(counts).toEqual({ ...NONE, paused: counts.paused });
});

test.each([
  ["retryAfterMs", () => new StepError("busy", { retryAfterMs: 200 }), 0],
  ["the code alone", () => new StepError("busy", { code: "rate-limit" }), 200],
  ["an SDK's 429", () => ({ message: "busy", status: 429, headers: new Headers({ "retry-after": "0.2" }) }), 0],
])("a rate limit holds new items and those in flight: %s", async (_, refusal, minTimeoutMs) => {
  const [inFlight, refused] = [gate(), gate()];
  const later = [];
  let refusedAt = 0;
  const called = () => void (refusedAt && later.push(Date.now() - refusedAt));
  const { run } = batchOf({
    concurrency: 2,
    options: () => ({
      retry: { retries: 1, minTimeoutMs },
      evaluator: check(() => called() ?? true),
      onEvent: ({ type }) => type === "step-failed" && refused.open(),
    }),
    work: async (id) => {
      called();
      if (refusedAt) return;
      if (id === "call-1") return inFlight.open() ?? refused.opened;
      await inFlight.opened;
      refusedAt = Date.now();
      throw refusal();
    },
  });
  expect((await run(ids(4))).counts.passed).toBe(4);
  expect(later).toHaveLength(7);
  expect(Math.min(...later)).toBeGreaterThanOrEqual(200);
});

test("after a rate limit only half as many calls go at once", async () => {
  const allIn = gate();
  let [inFlight, mostAfter] = [0, 0];
  const { run, calls } = batchOf({
    concurrency: 8,
    options: () => ({ retry: { retries: 1, minTimeoutMs: 0 } }),
    work: async () => {
      if (calls.length === 8) allIn.open();
      if (calls.length <= 8) await allIn.opened.then(() => Promise.reject(new StepError("busy", { retryAfterMs: 50 })));
      mostAfter = Math.max(mostAfter, ++inFlight);
      await sleep(30);
      inFlight--;
    },
  });
  expect((await run(ids(8))).counts.passed).toBe(8);
  expect(mostAfter).toBeLessThanOrEqual(4);
});

test("a clock that steps back does not stretch a rate limit's wait", async () => {
  const work = (id) => {
    if (id !== "call-0") return;
    const hourAgo = Date.now() - 3_600_000;
    setTimeout(() => vi.spyOn(Date, "now").mockReturnValue(hourAgo), 20);
    throw new StepError("busy", { retryAfterMs: 100 });
  };
  onTestFinished(() => vi.restoreAllMocks());
  const { counts } = await batchOf({ work, concurrency: 1 }).run(ids(3), { signal: AbortSignal.timeout(20_000) });
  expect(counts).toMatchObject({ passed: 2, paused: 1 });
});

test("an abort does not wait for a rate limit to end", async () => {
  const controller = new AbortController();
  const { run } = batchOf({
    concurrency: 1,
    signal: controller.signal,
    onResult: () => void setTimeout(() => controller.abort(), 30),
    work: () => Promise.reject(new StepError("busy", { retryAfterMs: 3_600_000 })),
  });
  expect(await run(ids(3))).toMatchObject({ counts: { ...NONE, paused: 1 }, stopped: { reason: "aborted" } });
});

test("roles that are class instances keep their this and their fingerprints", async () => {
  class Writer {
    #text = "mine";
    fingerprint = "v1";
    async generate() {
      return { output: this.#text };
    }
  }
  const generator = new Writer();
  const { run, outcomes } = batchOf({ options: () => ({ generator, contract: async () => contract }) });
  await run(["a"]);
  generator.fingerprint = "v2";
  await run(["a"]);
  expect(outcomes).toMatchObject([{ result: { output: "mine" } }, { error: { code: "INPUT_CHANGED" } }]);
});
