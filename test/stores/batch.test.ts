import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { execaNode } from "execa";
import { answerSprint, purgeSprint, readBatch, readSprint, runSprint, StepError } from "harness-kit";
import { formatStatus, readStatus, writeReport } from "harness-kit/observe";
import { exportResults, regradeBatch, serveReview } from "harness-kit/review";
import { directoryStore, memoryStore, postgresStore } from "harness-kit/stores";
import { chromium } from "playwright";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { batchOf, gate, ids, linesOf, NONE } from "../batch/support.js";
import { callBatch } from "../review/calls.js";
import { chromiumPath, hasChromium } from "../support/chromium.js";
import { tempDir } from "../support/temp.js";
import { collect, hasPostgres, usePostgres } from "./support.js";

const rowsIn = async (root, options) =>
  (await collect(exportResults(root, { ...options, format: "jsonl" }))).map((line) => JSON.parse(line));

async function allTextIn(store) {
  const read = async ({ id }) => [await collect(store.read(id)), await store.messages(id)];
  return JSON.stringify(await Promise.all((await store.list()).map(read)));
}

const spendsOne = (_id, { recordUsage }) => void recordUsage({ costUsd: 1 });
const asks = () => ({ limits: { maxAttempts: 1 }, onExhausted: "ask" });

function keepsBatches(makeStore) {
  test("two calls share the items, each counts them all, and a third repeats nothing", async () => {
    const { run, calls } = batchOf({ store: makeStore(), root: "work/shared", work: spendsOne });
    const results = [...(await Promise.all([run(ids(12)), run(ids(12))])), await run(ids(12))];
    expect(calls.toSorted()).toEqual(ids(12).sort());
    for (const result of results) expect(result).toMatchObject({ counts: { passed: 12 }, usage: { costUsd: 12 } });
    expect(existsSync("work/shared")).toBe(false);
  });

  test("ids that look like other batches, or like the batch's own records, stay apart", async () => {
    const store = makeStore();
    const odd = ["b/c", "b%2Fc", "%batch", "b", "b/%error", "", "é\0😀"];
    await batchOf({ store, root: "a" }).run(odd);
    await batchOf({ store, root: "a/b" }).run(["c"]);
    const outputsOf = async (root) =>
      (await collect(readBatch(root, { store }))).map(({ id, record }) => [id, record.output]);
    expect((await outputsOf("a")).sort()).toEqual(odd.map((id) => [id, `report on ${id}`]).sort());
    expect(await outputsOf("a/b")).toEqual([["c", "report on c"]]);
    await expect(readStatus("b", { store })).rejects.toMatchObject({ code: "NOT_FOUND" });
  });

  test("the cap counts earlier calls, and one that spends meanwhile", async () => {
    const store = makeStore();
    const other = batchOf({ store, root: "capped", work: spendsOne });
    await other.run(["x"]);
    const { run, calls } = batchOf({
      store,
      root: "capped",
      concurrency: 1,
      work: () => other.run(ids(2)).then(() => {}),
    });
    expect((await run(["a", "b"], { limits: { maxCostUsd: 3 } })).stopped.reason).toBe("max-cost");
    expect(calls).toEqual(["a"]);
    expect((await run(["a", "b"], { limits: { maxCostUsd: 3.5 } })).counts.passed).toBe(2);
  });

  test("a rate limit that one call meets holds another", async () => {
    const store = makeStore();
    const { open, opened } = gate();
    let [refusedAt, calledAt] = [0, 0];
    const work = () => {
      calledAt = Date.now();
    };
    const waiter = batchOf({ store, root: "limited", work });
    const waiting = waiter.run(
      (async function* () {
        await opened;
        yield "b";
      })(),
    );
    const refuse = () => {
      refusedAt = Date.now();
      throw new StepError("Slow down", { code: "rate-limit", retryAfterMs: 1500 });
    };
    await batchOf({ store, root: "limited", work: refuse }).run(["a"]);
    open();
    await waiting;
    expect(calledAt - refusedAt).toBeGreaterThanOrEqual(1490);
  });

  test("the views have the rows of the latest input, with errors, repeats and answers", async () => {
    const [store, root] = [makeStore(), "views"];
    let isBroken = true;
    const options = (id) => {
      if (id === "broken" && isBroken) throw new Error("No such call");
      return asks();
    };
    const work = (id) => (id === "wrong" ? "bad" : undefined);
    const { run } = batchOf({
      store,
      root,
      work,
      options,
      concurrency: 1,
      fields: (id) => ({ upper: id.toUpperCase() }),
    });
    await run(["earlier"]);
    const stop = new AbortController();
    const latest = ["wrong", "right", "broken", "last", "right"];
    await run(latest, { signal: stop.signal, onResult: ({ id }) => id === "broken" && stop.abort() });
    await answerSprint({ store, root, id: "wrong" }, { decision: "accept", output: "mine", by: "Ana" });
    expect(await rowsIn(root, { store })).toMatchObject([
      { id: "wrong", status: "accepted", output: "mine", decidedBy: "Ana", input: { upper: "WRONG" } },
      { id: "right", status: "passed" },
      { id: "broken", status: "errored", problem: "No such call" },
      { id: "last", status: "not-reached", input: { upper: "LAST" } },
      { id: "right", status: "errored" },
    ]);
    expect((await collect(readBatch(root, { store }))).at(-1).error.message).toContain('"right" is repeated');
    const status = await readStatus({ store, root });
    expect(status).toMatchObject({
      total: 4,
      counts: { accepted: 1, passed: 1, errored: 2 },
      notReached: 1,
      unlisted: 1,
    });
    expect((await readStatus(root, { store, all: true })).counts.passed).toBe(2);
    expect(formatStatus(await readStatus({ store, root, id: "right" }))).toContain("PASSED: sprint views/right");

    const out = join(tempDir(), "report.html");
    await writeReport(root, { store, out });
    const server = await serveReview(root, { store, port: 0 });
    onTestFinished(server.close);
    const page = async () => (await fetch(`${server.url}&view=all`)).text();
    await expect.poll(page).toContain("All (4)");
    for (const text of [readFileSync(out, "utf8"), await page()]) {
      for (const words of ["report on right", "No such call", "Left out: 1 stored item", ">last<"])
        expect(text).toContain(words);
      expect(text).not.toContain("report on earlier");
    }

    isBroken = false;
    await run(["broken"]);
    expect(await rowsIn(root, { store })).toMatchObject([{ id: "broken", status: "passed", problem: null }]);
  });

  test("a regrade goes on where it stopped, and a purge leaves no content and no work to redo", async () => {
    const [store, root] = [makeStore(), "private"];
    const { run, calls, outcomes } = batchOf({
      store,
      root,
      concurrency: 1,
      work: (id, task) => spendsOne(id, task) ?? `hush ${id}`,
      options: (id) => ({ sources: { call: `hush ${id}` } }),
      fields: (id) => ({ said: `hush ${id}` }),
    });
    await run(["a", "b"]);
    const evaluate = async ({ sources, recordUsage }) => {
      recordUsage({ costUsd: 1 });
      return [{ criterionId: "good", status: "fail", evidence: sources.call }];
    };
    const regraded = (more) =>
      collect(regradeBatch(root, { store, grader: () => ({ evaluator: { evaluate } }), concurrency: 1, ...more }));
    expect(await regraded({ maxCostUsd: 1 })).toMatchObject([{ result: "differs" }, { result: "over-budget" }]);
    expect(await regraded()).toMatchObject([{ stored: true }, { stored: false, changes: [{ evidence: "hush b" }] }]);
    await run(["a", "b"], { sprint: () => Promise.reject(new Error("hush")) });

    await purgeSprint(outcomes[0].workDir, { store });
    await purgeSprint({ store, root, id: "b" });
    expect(await allTextIn(store)).not.toContain("hush");
    expect(await run(["a", "b"])).toMatchObject({ counts: { ...NONE, passed: 2 }, usage: { costUsd: 2 } });
    expect([calls, outcomes.at(-1).purged]).toEqual([["a", "b"], true]);
    expect(await allTextIn(store)).not.toContain("hush");
  });
}

describe("in memory", () => keepsBatches(memoryStore));
describe("in a directoryStore", () => keepsBatches(() => directoryStore(tempDir())));

test("a store of one's own, with no replace and no prefix, runs a batch and refuses a purge", async () => {
  const inner = memoryStore();
  const acquire = async (id) => ({ ...(await inner.acquire(id)), replace: undefined });
  const store = { ...inner, acquire, list: () => inner.list() };
  const { run, sprint } = batchOf({ store, root: "own" });
  await run(["a"]);
  await runSprint({ ...sprint("alone"), store, id: "alone" });
  expect(await collect(readBatch("own", { store }))).toMatchObject([{ id: "a", status: "passed" }]);
  await expect(purgeSprint("alone", { store })).rejects.toThrow("cannot purge");
  expect((await readSprint({ store, id: "alone" })).output).toBe("report on alone");
});

describe.runIf(hasPostgres)("in Postgres", () => {
  const server = usePostgres();
  let stores = 0;
  keepsBatches(() =>
    postgresStore(server.pool({ max: 4, idleTimeoutMillis: 500 }), { tablePrefix: `batch${stores++}` }),
  );

  function instancesOf(root) {
    const log = join(tempDir(), "calls.log");
    const start = (settings) => {
      const args = [JSON.stringify({ url: server.url, root, log, ...settings })];
      const child = execaNode(join(import.meta.dirname, "../batch/child.mjs"), args, {
        nodeOptions: [],
        reject: false,
      });
      const kill = () => child.kill("SIGKILL") && child;
      onTestFinished(kill);
      return { kill, result: async () => JSON.parse((await child).stdout) };
    };
    return { start, calls: () => linesOf(log), store: postgresStore(server.pool()) };
  }

  test("two instances finish the items of one that is killed, and repeat only the steps that it had in hand", async () => {
    const { start, calls, store } = instancesOf("killed");
    const [items, hangOn] = [ids(40), ["call-4", "call-5"]];
    const victim = start({ items, hangOn, concurrency: 2 });
    await vi.waitUntil(() => calls().length === 6, 30_000);
    const others = [start({ items }), start({ items })];
    await vi.waitUntil(() => calls().length >= 20, 30_000);
    await victim.kill();
    for (const other of others) expect((await other.result()).counts).toEqual({ ...NONE, passed: 40 });
    expect(calls().sort()).toEqual([...items, ...hangOn].sort());
    // The cap counts the two steps that were paid for twice.
    const capped = await batchOf({ store, root: "killed" }).run(["more"], { limits: { maxCostUsd: 1 } });
    expect(capped.stopped.message).toContain("spent $42,");
  });

  test("instances that are killed at any moment lose nothing and repeat no finished item", async () => {
    const { start, calls, store } = instancesOf("kills");
    const items = ids(150);
    const finished = [];
    for (const count of [1, 25, 50, 75]) {
      const pair = [start({ items }), start({ items })];
      const before = calls().length;
      await vi.waitUntil(() => calls().length > Math.max(count, before), { timeout: 30_000, interval: 5 });
      await Promise.all(pair.map(({ kill }) => kill()));
      const begun = await collect(readBatch("kills", { store }));
      finished.push({ at: calls().length, ids: begun.filter(({ status }) => status === "passed").map(({ id }) => id) });
    }
    expect((await start({ items }).result()).counts).toEqual({ ...NONE, passed: 150 });
    expect(finished.at(-1).ids.length).toBeGreaterThan(0);
    for (const { at, ids } of finished)
      expect(
        calls()
          .slice(at)
          .filter((id) => ids.includes(id)),
      ).toEqual([]);
  });

  test("two instances keep one cap", async () => {
    const { start, calls } = instancesOf("cap");
    const settings = { items: ids(100), concurrency: 2, limits: { maxCostUsd: 30 } };
    const results = await Promise.all([start(settings).result(), start(settings).result()]);
    expect(results.map(({ stopped }) => stopped.reason)).toEqual(["max-cost", "max-cost"]);
    expect(calls().length).toBeGreaterThanOrEqual(30);
    expect(calls().length).toBeLessThanOrEqual(34);
  });

  test("a restart of the database only delays the batch", async () => {
    const restart = async () => {
      await server.crash();
      void sleep(700).then(server.restart);
    };
    const { run, calls } = batchOf({ store: postgresStore(server.pool()), root: "restart", concurrency: 1 });
    const { counts } = await run(ids(4), { onResult: ({ id }) => id === "call-1" && restart() });
    expect([counts, calls]).toEqual([{ ...NONE, passed: 4 }, ids(4)]);
  });

  // The fixture stands for databases that users already have. If this fails, fix the code: never remake the fixture.
  test("a batch of version 1 goes on, with its rows, its error, its answer and its spend", async () => {
    const pool = server.pool();
    await pool.query(readFileSync(join(import.meta.dirname, "../fixtures/postgres-batch-1.sql"), "utf8"));
    const [store, root] = [postgresStore(pool, { tablePrefix: "frozen_batch" }), "work/café"];
    expect(await rowsIn(root, { store })).toMatchObject([
      { id: "a/1", status: "passed", output: "report on a/1", input: { upper: "A/1" } },
      { id: "purged", status: "passed", output: null, costUsd: 1 },
      { id: "wrong", status: "ready", note: "Shorter" },
      { id: "broken", status: "errored", problem: "No such call" },
      { id: "last", status: "not-reached", input: { upper: "LAST" } },
    ]);
    const { run, calls } = batchOf({ store, root, options: asks, concurrency: 1 });
    expect((await run(["last"], { limits: { maxCostUsd: 3 } })).stopped.message).toContain("spent $3,");
    expect((await run(["a/1", "purged", "wrong", "broken", "last"])).counts.passed).toBe(5);
    expect(calls).toEqual(["wrong", "broken", "last"]);
  });

  test.runIf(hasChromium)(
    "in Chromium, a reviewer edits, undoes and spot-checks, and sees new items come",
    async () => {
      const [store, root] = [postgresStore(server.pool()), "calls"];
      const options = (n) => ({ sources: { call: `The source of ${n}` } });
      await callBatch(root, 6, { store, options, isWrong: (n) => n < 2 });
      const served = await serveReview(root, { store: postgresStore(server.pool()), port: 0, by: "Ana" });
      const browser = await chromium.launch({ executablePath: chromiumPath });
      onTestFinished(() => Promise.all([browser.close(), served.close()]));
      const page = await browser.newPage();
      page.setDefaultTimeout(20_000);
      const sees = (selector, text) => page.locator(selector).filter({ hasText: text }).first().waitFor();
      const press = async (...keys) => {
        for (const key of keys) await page.keyboard.press(key);
      };
      const recordOf = (id) => readSprint({ store, root, id });
      await page.goto(served.url);
      await sees("#standing", "4 passed");
      await page.locator(".queue a").filter({ hasText: "call-0" }).click();
      await sees("[aria-label=Task]", "The source of 0");
      await press("e", "Control+a");
      await page.keyboard.type("It was 20 euros.");
      await press("Escape", "a", "Enter");
      await sees("h2", "call-1");
      expect(await recordOf("call-0")).toMatchObject({
        status: "accepted",
        output: "It was 20 euros.",
        editedBy: "Ana",
      });
      await press("r", "Enter");
      await sees("#notice", "Rejected call-1");
      await press("z", "Enter");
      await sees("#notice", "Took back");
      expect((await recordOf("call-1")).reason).toBe("needs-human");

      await page.getByText("Spot checks").click();
      await page.locator("#do-overturn").click();
      await sees("#rate", "We checked 1 of 4 passes, and found 1 wrong");
      expect((await readStatus(root, { store })).spotChecks).toMatchObject({ checked: 1, wrong: 1 });
      await callBatch(root, 7, { store, options });
      await sees("header", "All (7)");
    },
  );
});
