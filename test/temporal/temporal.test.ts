import { cpSync, readdirSync, readFileSync, unlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execaNode } from "execa";
import { check, purgeSprint, readSprint, StepError } from "harness-kit";
import { postgresStore } from "harness-kit/stores";
import { sprintClient } from "harness-kit/temporal";
import { describe, expect, onTestFinished, test } from "vitest";
import { allTextIn, contract, gate, ids, itemsIn } from "../batch/support.js";
import { brokenBeforeAnyAttempt } from "../observe/support.js";
import { hasPostgres, usePostgres } from "../stores/support.js";
import { checkout, packedProject } from "../support/packed.js";
import { hasTemporal } from "./server.js";
import { eventsIn, until, useTemporal } from "./support.js";

const sprintOf = (generate, more = {}) => ({
  contract,
  generator: { generate: async (task) => ({ output: await generate(task) }) },
  evaluator: check((output) => !output.startsWith("bad")),
  retry: { retries: 0 },
  ...more,
});
const many = ids(30).map((id) => `many-${id}`);
const asks = { limits: { maxAttempts: 1 }, onExhausted: "ask" };

/** Every string and payload in a workflow's history. */
async function historyText(client, id) {
  const texts = (value) => {
    if (value instanceof Uint8Array) return Buffer.from(value).toString();
    return typeof value === "object" && value ? Object.values(value).map(texts).join(" ") : String(value);
  };
  return texts(await client.workflow.getHandle(id).fetchHistory());
}

// One file, since a server and a bundle of the workflow take seconds to make.
describe.runIf(hasTemporal)("on a Temporal server", () => {
  const setUp = useTemporal();

  test("a job that is submitted twice runs once, also after it has finished or been purged", async () => {
    const { jobs, root, startWorker } = setUp();
    let calls = 0;
    const id = "once/../通话";
    expect(await Promise.all([jobs.submit(id), jobs.submit(id)])).toEqual(expect.arrayContaining([true, false]));
    expect(await jobs.status(id)).toEqual({ status: "running" });
    await startWorker(() => sprintOf(() => `report ${++calls}`));
    expect(await jobs.result(id)).toMatchObject({ status: "passed", attempts: 1 });
    expect(await jobs.submit(id)).toBe(false);
    expect(await itemsIn(root)).toMatchObject([{ id, workDir: jobs.workDir(id), record: { output: "report 1" } }]);
    await purgeSprint(jobs.workDir(id));
    await jobs.resume(id);
    expect(await jobs.result(id)).toMatchObject({ status: "passed" });
    expect(calls).toBe(1);

    for (const method of ["status", "result", "resume", "cancel"]) {
      await expect(jobs[method]("unknown")).rejects.toMatchObject({ code: "NOT_FOUND" });
    }
    for (const bad of ["", "\ud800", "x".repeat(1001), 7]) {
      await expect(jobs.submit(bad)).rejects.toMatchObject({ code: "INVALID_OPTIONS" });
    }
  });

  describe.runIf(hasPostgres)("with a store and no volume", () => {
    const database = usePostgres();

    test("any worker goes on with a job, and an edit goes by the store", async () => {
      const { client, taskQueue, startWorker, settled } = setUp();
      const [store, id] = [() => postgresStore(database.pool()), "stored"];
      const jobs = sprintClient({ client, taskQueue, store: store() });
      let calls = 0;
      const start = () =>
        startWorker(() => sprintOf(() => `bad ${++calls}`, asks), { root: undefined, store: store() });
      const first = await start();
      await jobs.submit(id);
      expect(await settled(id)).toMatchObject({ reason: "needs-human" });
      await first.stop();
      await start();
      await jobs.answer(id, { decision: "edit" });
      expect(await settled(id)).toMatchObject({ reason: "needs-human", code: "answer-refused" });
      await jobs.answer(id, { decision: "edit", output: "card 4111" });
      expect(await jobs.result(id)).toMatchObject({ status: "passed" });
      expect([(await readSprint({ store: store(), id })).output, calls]).toEqual(["card 4111", 1]);
      expect(await historyText(client, id)).not.toContain("card 4111");
    });
  });

  test("errors and pauses wait to be resumed or answered, hold no worker, and leave no content in history", async () => {
    const { jobs, client, root, startWorker, settled } = setUp();
    const secret = "card 4111";
    let trouble = "options";
    const generate = ({ guidance }) => {
      if (trouble === "generator") throw new StepError(secret, { code: secret });
      return guidance ?? `bad ${secret}`;
    };
    const sprint = (id) => {
      if (id === "other") return sprintOf(() => "fine");
      if (trouble === "options") throw new StepError(secret, { retryable: false, code: "no-transcript" });
      // A sprint that asks would wait for a person when its generator breaks, and this one is to pause.
      return trouble === "generator" ? sprintOf(generate) : sprintOf(generate, asks);
    };
    await startWorker(sprint, { concurrency: 1 });
    await jobs.submit("waits");
    expect(await settled("waits")).toEqual({ status: "errored", code: "no-transcript" });
    expect(await itemsIn(root)).toMatchObject([{ id: "waits", error: { message: secret } }]);
    trouble = "generator";
    await jobs.resume("waits");
    expect(await settled("waits")).toMatchObject({ status: "paused", reason: "generator-error" });
    await expect(jobs.answer("waits", { decision: "accept" })).rejects.toMatchObject({ code: "WRONG_STATUS" });
    trouble = "none";
    await jobs.resume("waits");
    expect(await settled("waits")).toMatchObject({ status: "paused", reason: "needs-human" });

    await jobs.submit("other");
    expect(await jobs.result("other")).toMatchObject({ status: "passed" });

    const answer = { decision: "retry", by: "reviewer-7", note: `mention ${secret}` };
    await expect(sprintClient({ client }).answer("waits", answer)).rejects.toThrow("root is missing");
    await jobs.answer("waits", answer);
    expect(await jobs.result("waits")).toMatchObject({ status: "passed", attempts: 2 });
    expect(await readSprint(jobs.workDir("waits"))).toMatchObject({ output: answer.note, answer });
    const history = await historyText(client, "waits");
    expect(history).toContain("needs-human");
    expect(history).not.toContain(secret);
    await purgeSprint(jobs.workDir("waits"));
    expect(allTextIn(root)).not.toContain(secret);
  });

  test("a job that broke before any attempt is accepted only with a person's output", async () => {
    const { jobs, startWorker, settled } = setUp();
    await startWorker(brokenBeforeAnyAttempt);
    await jobs.submit("broken");
    expect(await settled("broken")).toMatchObject({ reason: "needs-human", attempts: 0 });
    await expect(jobs.answer("broken", { decision: "accept" })).rejects.toMatchObject({ code: "WRONG_STATUS" });
    await jobs.answer("broken", { decision: "accept", output: { total: 12 } });
    expect(await jobs.result("broken")).toMatchObject({ status: "accepted" });
  });

  test("an answer is applied once, though its activity dies before it can report", async () => {
    const { jobs, startWorker, settled } = setUp();
    let deaths = 0;
    const execute = async (input, next) => {
      const result = await next(input);
      if (input.args[0].answer && deaths++ === 0) throw new Error("The worker died here.");
      return result;
    };
    const interceptors = { activity: [() => ({ inbound: { execute } })] };
    await startWorker(() => sprintOf(() => "bad", asks), { temporal: { interceptors } });
    await jobs.submit("answered");
    await settled("answered");
    const both = await Promise.allSettled([1, 2].map(() => jobs.answer("answered", { decision: "retry" })));
    expect(both.map(({ reason }) => reason?.code).sort()).toEqual(["WRONG_STATUS", undefined]);
    expect(await settled("answered")).toMatchObject({ reason: "needs-human", attempts: 2 });
    expect(deaths).toBe(2);
    await jobs.answer("answered", { decision: "accept" });
    expect(await jobs.result("answered")).toMatchObject({ status: "accepted", attempts: 2 });
  });

  test("a long step outlives the heartbeat timeout, a shutdown hands it on, and a cancellation stops it", async () => {
    const { jobs, startWorker } = setUp({ heartbeatTimeoutMs: 2000 });
    const signals = [];
    const generate = ({ signal }) =>
      signals.push(signal) === 3 ? "done" : new Promise((_, reject) => signal.addEventListener("abort", reject));
    const first = await startWorker(() => sprintOf(generate));
    await jobs.submit("long");
    await until(() => signals.length === 1);
    await new Promise((resolve) => setTimeout(resolve, 3000));
    expect(signals.map(({ aborted }) => aborted)).toEqual([false]);

    await first.stop();
    await startWorker(() => sprintOf(generate));
    await until(() => signals.length === 2);
    await jobs.cancel("long");
    expect(await jobs.result("long")).toEqual({ status: "cancelled" });
    expect(await jobs.status("long")).toEqual({ status: "cancelled" });
    expect(await readSprint(jobs.workDir("long"))).toMatchObject({ reason: "aborted", owner: undefined });
    expect(await jobs.submit("long")).toBe(false);
    await jobs.resume("long");
    expect(await jobs.result("long")).toMatchObject({ status: "passed" });
  });

  test("two workers run 30 jobs, one is killed, and every job ends once with no finished step repeated", async () => {
    const { jobs, root, spawnWorker, calls } = setUp({ heartbeatTimeoutMs: 4000 });
    const [{ child }] = await Promise.all([spawnWorker({ name: "A", waitAfter: 10 }), spawnWorker({ name: "B" })]);
    const submitted = Promise.all(many.map((id) => jobs.submit(id)));
    await until(() => calls().includes("A waits"));
    child.kill("SIGKILL");
    await child;
    await submitted;
    for (const id of many) expect(await jobs.result(id)).toMatchObject({ status: "passed", attempts: 2 });

    const steps = ["generation 1", "review 1", "generation 2", "review 2"];
    let handedOn = 0;
    for (const { id, workDir } of await itemsIn(root)) {
      const events = await eventsIn(workDir);
      const finished = events.filter(({ type }) => type.endsWith("-finished"));
      expect(finished.map(({ type, attempt }) => `${type.split("-")[0]} ${attempt}`)).toEqual(steps);
      expect(events.filter(({ status }) => status === "passed")).toHaveLength(1);
      const [byA, byB] = ["A", "B"].map((name) =>
        calls().flatMap((call) => call.match(`^${name} ${id} (\\w+ \\d)$`)?.[1] ?? []),
      );
      // Only the step that was in flight at the kill may have been called by both.
      const inFlight = byA.length > 0 && byA.at(-1) === byB[0];
      expect([...byA, ...byB.slice(inFlight ? 1 : 0)]).toEqual(steps);
      if (inFlight) handedOn++;
    }
    expect(handedOn).toBeGreaterThan(0);
  }, 120_000);

  test.skipIf(process.platform === "win32")(
    "a frozen worker on another host that wakes up can neither write over its successor nor displace it",
    async () => {
      const { jobs, release, spawnWorker, startWorker, calls } = setUp({ heartbeatTimeoutMs: 3000 });
      // It holds the directory of "held" when it freezes, and has yet to take that of "late".
      const waitAt = ["held generation 2", "late options"];
      const { child } = await spawnWorker({ name: "A", host: "other", concurrency: 2, waitAt });
      await Promise.all([jobs.submit("held"), jobs.submit("late")]);
      await until(() => calls().filter((call) => call === "A waits").length === 2);
      expect((await readSprint(jobs.workDir("held"))).owner.host).toBe("other");
      child.kill("SIGSTOP");

      const [began, mayFinish] = [gate(), gate()];
      onTestFinished(mayFinish.open);
      const generations = [];
      const generate = async (id, { attempt, outputDir }) => {
        generations.push(`${id} ${attempt}`);
        if (id === "late") await (began.open() ?? mayFinish.opened);
        writeFileSync(join(outputDir, "author.txt"), "B");
        return "by B";
      };
      await startWorker((id) => sprintOf((task) => generate(id, task)));
      expect(await jobs.result("held")).toMatchObject({ status: "passed" });
      await began.opened;
      const held = jobs.workDir("held");
      const files = () =>
        readdirSync(held, { withFileTypes: true })
          .filter((entry) => entry.isFile())
          .map(({ name }) => readFileSync(join(held, name), "utf8"));
      const before = files();

      writeFileSync(release, "");
      child.kill("SIGCONT");
      // It exits once both of its activities have ended.
      child.kill("SIGTERM");
      expect((await child).exitCode).toBe(0);
      expect(files()).toEqual(before);
      const { output, outputDir } = await readSprint(held);
      expect([output, readFileSync(join(outputDir, "author.txt"), "utf8")]).toEqual(["by B", "B"]);

      mayFinish.open();
      expect(await jobs.result("late")).toMatchObject({ status: "passed" });
      expect((await eventsIn(jobs.workDir("late"))).map(({ type }) => type)).not.toContain("taken-over");
      expect(generations.sort()).toEqual(["held 2", "late 1"]);
    },
  );

  test("the example's worker and client run from the packed package, which says what is missing without Temporal", async () => {
    const cwd = packedProject(["@temporalio", "tsx"]);
    cpSync(join(checkout, "examples/temporal"), cwd, { recursive: true });
    const options = {
      cwd,
      nodeOptions: ["--import", "tsx"],
      env: { TEMPORAL_ADDRESS: setUp().address },
      reject: false,
    };
    const [worker, client] = [execaNode("worker.ts", options), execaNode("client.ts", options)];
    onTestFinished(async () => {
      for (const child of [worker, client]) child.kill("SIGKILL");
      await Promise.all([worker, client]);
    });
    const { stdout, stderr } = await Promise.race([worker, client]);
    expect(stdout, stderr).toContain("call-1 passed: This call is recorded.");
    expect(stdout).toContain("call-2 passed: We keep a tape of this call.");

    unlinkSync(join(cwd, "node_modules/@temporalio"));
    const use = 'await (await import("harness-kit/temporal")).sprintWorker({ root: "r", sprint() {} })';
    writeFileSync(join(cwd, "bare.js"), `try { ${use} } catch (error) { console.log(error.code, error.message) }`);
    const bare = await execaNode("bare.js", { cwd, nodeOptions: [], env: { NODE_PATH: "" } });
    expect(bare.stdout).toMatch(/^MISSING_DEPENDENCY .*npm install @temporalio/);
  });
});
