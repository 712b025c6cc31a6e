import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";

const STEPS = [1, 2, 3].flatMap((attempt) => [`generation ${attempt}`, `review ${attempt}`]);

/** `first` resolves to the first thing that it prints, and `ended` to all of it. */
export function startChild(job) {
  const args = [join(import.meta.dirname, "child.mjs"), JSON.stringify(job)];
  const child = spawn(process.execPath, args, { stdio: ["pipe", "pipe", "inherit"] });
  const lines = createInterface(child.stdout);
  const run = { steps: [] };
  lines.on("line", (line) => {
    const { step, ...rest } = JSON.parse(line);
    if (step) run.steps.push(step);
    Object.assign(run, rest);
  });
  const first = once(lines, "line").then(([line]) => JSON.parse(line));
  return { child, first, ended: once(child, "close").then(() => run) };
}

export async function untilFree(store, id) {
  while (await store.owner(id)) await sleep(20);
}

async function storedSteps(store, id) {
  const steps = [];
  for await (const { type, attempt } of store.read(id)) {
    if (type.endsWith("-finished")) steps.push(`${type.replace("-finished", "")} ${attempt}`);
  }
  return steps;
}

/** Kills sprints before and after random queries, and resumes each to its end. Resolves to how many there were. */
export async function killAndResumeInPostgres(store, url, { kills, seed }) {
  const moments = fc.sample(fc.noBias(fc.integer({ min: 1, max: 24 })), { seed, numRuns: kills * 10 });
  let sprints = 0;
  for (let killed = 0; killed < kills; sprints++) {
    const id = randomUUID();
    for (let run = {}; !run.result; ) {
      await untilFree(store, id);
      const stored = await storedSteps(store, id);
      run = await startChild({ url, id, leaseMs: 200, killAt: killed < kills ? moments.pop() : undefined }).ended;
      assert.equal(run.code, undefined);
      assert.deepEqual(run.steps, STEPS.slice(stored.length, stored.length + run.steps.length));
      // All but the step that was under way.
      assert.ok((await storedSteps(store, id)).length >= stored.length + run.steps.length - 1);
      if (run.result) assert.deepEqual([run.result.status, run.result.output], ["passed", [1, 2, 3]]);
      else killed++;
    }
    assert.deepEqual(await storedSteps(store, id), STEPS);
  }
  return sprints;
}

/** Starts processes on one id at once, and returns the only one that got it, which waits in its first generation. */
export async function raceInPostgres(url, id, count, leaseMs) {
  const children = Array.from({ length: count }, () => startChild({ url, id, leaseMs, waits: true }));
  const replies = await Promise.all(children.map(({ first }) => first));
  const winners = children.filter((_, index) => replies[index].step);
  for (const { child } of winners.slice(1)) child.kill("SIGKILL");
  assert.deepEqual(replies.map(({ code }) => code).filter(Boolean), Array(count - 1).fill("WORKDIR_LOCKED"));
  return winners[0];
}
