import { setTimeout as sleep } from "node:timers/promises";
import { readEvents, readSprint, runSprint, streamSprint } from "harness-kit";
import { postgresStore } from "harness-kit/stores";
import { storeConformance } from "harness-kit/testing";
import type { Pool } from "pg";
import { beforeAll, describe, expect, it, vi } from "vitest";
import { drafts, read, sprint, untilAborted, verdicts } from "../core/helpers.js";
import { pgbouncer } from "../support/postgres.js";
import { prerequisite } from "../support/prerequisite.js";
import { killAndResumeInPostgres, raceInPostgres, startChild, untilFree } from "./kills.js";
import { collect, hasPostgres, usePostgres } from "./support.js";

describe.runIf(hasPostgres)("in Postgres", () => {
  const server = usePostgres();
  let pool: Pool;
  beforeAll(() => {
    pool = server.pool();
  });
  const stored = (store, id, more) => ({ ...sprint(more), workDir: undefined, store, id });
  const expireLease = () => pool.query("UPDATE harness_kit_sprints SET lease_until = now()");

  for (const { name, run } of storeConformance(() => postgresStore(pool), { expireLease })) it(name, run);

  const hasPooler = prerequisite("PgBouncer", pgbouncer !== null, "Install pgbouncer.");
  it.runIf(hasPooler)("the same rules hold behind a pooler in transaction mode", async () => {
    const pooled = server.pool({ connectionString: await server.startPooler() });
    const checks = storeConformance(() => postgresStore(pooled, { tablePrefix: "public.pooled" }));
    await Promise.all(checks.filter(({ name }) => !name.includes("listed")).map(({ run }) => run()));
  });

  it("instances that start together make the tables once, and newer tables are refused", async () => {
    const fresh = () => postgresStore(server.pool(), { tablePrefix: "together" });
    const results = await Promise.all([1, 2, 3, 4, 5, 6].map((id) => runSprint(stored(fresh(), `${id}`))));
    expect(results.map(({ status }) => status)).toEqual(Array(6).fill("passed"));
    await pool.query("INSERT INTO together_version VALUES (2)");
    await expect(fresh().list()).rejects.toMatchObject({ code: "STATE_TOO_NEW" });
    expect(() => postgresStore(pool, { tablePrefix: "x; DROP TABLE y" })).toThrow("tablePrefix");
  });

  // The fixture stands for databases that users already have. If this fails, fix the code: never remake the fixture.
  it("a sprint in tables of version 1 goes on, with its answer and its waiting note", async () => {
    await pool.query(read(import.meta.dirname, "../fixtures/postgres-1.sql"));
    const options = stored(postgresStore(pool, { tablePrefix: "frozen" }), "café\0 1");
    expect(await options.store.list()).toMatchObject([{ id: options.id, status: "ready" }]);
    expect(await runSprint(options)).toMatchObject({ status: "passed", attempts: 2 });
    expect(options.generator.tasks).toMatchObject([
      { previous: { output: "naïve\0" }, guidance: "In euros\n\nShorter" },
    ]);
  });

  it("one connection serves many sprints that are all inside a model call", async () => {
    const store = postgresStore(server.pool({ max: 1 }));
    let inside = 0;
    const generator = drafts(() => {
      inside++;
      return vi.waitUntil(() => inside === 5, 30_000);
    });
    const results = await Promise.all(
      [1, 2, 3, 4, 5].map((id) => runSprint(stored(store, `one-${id}`, { generator }))),
    );
    expect(results.map(({ status }) => status)).toEqual(Array(5).fill("passed"));
  });

  it("an owner is stopped during its step once it learns that the lease has passed on", async () => {
    const store = postgresStore(pool, { leaseMs: 200 });
    const generator = drafts(async ({ signal }) => {
      await pool.query("UPDATE harness_kit_sprints SET token = 'another' WHERE id = '\"lost\"'");
      await untilAborted(signal);
    });
    await expect(runSprint(stored(store, "lost", { generator }))).rejects.toMatchObject({ code: "WORKDIR_LOCKED" });
  });

  it("an append whose reply was lost is made again, and stored once", async () => {
    let appends = 0;
    const query = async (text, values) => {
      const result = await pool.query(text, values);
      if (text.includes("WITH held") && ++appends === 2) throw new Error("The connection was reset.");
      return result;
    };
    const options = stored(postgresStore({ query }), "reset");
    expect((await runSprint(options)).status).toBe("passed");
    const events = await collect(readEvents(options));
    expect(events.map(({ seq }) => seq)).toEqual([1, 2, 3, 4, 5, 6, 7, 8]);
  });

  it("an outage shorter than the lease is waited out, and no other instance gets the sprint after it", async () => {
    const leaseMs = 6000;
    let upAt = 0;
    const query = (text, values) => (Date.now() < upAt ? Promise.reject(new Error("Down")) : pool.query(text, values));
    const generator = drafts(async () => {
      // The outage starts just before a renewal is due.
      await sleep(leaseMs / 10 - 150);
      upAt = Date.now() + leaseMs - 100;
    });
    const store = postgresStore({ query }, { leaseMs });
    const running = runSprint(stored(store, "away", { generator }));
    await vi.waitUntil(() => upAt > 0, 10_000);
    await sleep(upAt - Date.now() - 50);
    expect(await postgresStore(pool).owner("away")).toBeDefined();
    expect([(await running).status, generator.tasks.length]).toEqual(["passed", 1]);
  });

  it("a longer outage gives a clear error, and the step that had just finished is not repeated", async () => {
    const store = postgresStore(server.pool(), { leaseMs: 1000 });
    const generator = drafts(({ attempt }) => attempt === 2 && server.crash());
    const options = stored(store, "outage", { generator, evaluator: verdicts({ a: "fail" }, { a: "pass" }) });
    const outage = { code: "STORE_UNAVAILABLE", message: expect.stringMatching(/Postgres.*ECONNREFUSED.*call again/) };
    await expect(runSprint(options)).rejects.toMatchObject(outage);
    await expect(runSprint({ ...options, id: "never-begun" })).rejects.toMatchObject(outage);
    await server.restart();
    expect(await runSprint(options)).toMatchObject({ status: "passed", output: "draft 2" });
    expect([generator.tasks.length, options.evaluator.submissions.length]).toEqual([2, 2]);
  });

  it("one of several processes gets an id, and appends nothing after it was frozen past its lease", async () => {
    const [store, { url }] = [postgresStore(pool), server];
    const owner = await raceInPostgres(url, "raced", 3, 1500);
    owner.child.kill("SIGSTOP");
    await untilFree(store, "raced");
    expect((await readSprint({ store, id: "raced" })).status).toBe("interrupted");
    expect((await startChild({ url, id: "raced" }).ended).result.status).toBe("passed");
    const events = await collect(store.read("raced"));
    owner.child.stdin.write("go on");
    owner.child.kill("SIGCONT");
    expect(await owner.ended).toEqual({ steps: ["generation 1"], code: "WORKDIR_LOCKED" });
    expect(await collect(store.read("raced"))).toEqual(events);
  });

  it("a stream follows another instance's run, and takes over when that one dies", async () => {
    const owner = await raceInPostgres(server.url, "followed", 1, 400);
    const contract = { objective: "Count", criteria: [{ id: "three", description: "It has three parts" }] };
    const options = stored(postgresStore(pool), "followed", { contract, evaluator: verdicts({ three: "pass" }) });
    const seen = [];
    for await (const { type } of streamSprint(options)) {
      if (seen.push(type) === 4) owner.child.kill("SIGKILL");
    }
    expect(seen.slice(3, 6)).toEqual(["generation-started", "run-started", "generation-started"]);
    expect(seen).toEqual((await collect(readEvents(options))).map(({ type }) => type));
  });

  it("kills before and after queries lose and repeat no step", async () => {
    expect(await killAndResumeInPostgres(postgresStore(pool), server.url, { kills: 8, seed: 1 })).toBeGreaterThan(0);
  });
});
