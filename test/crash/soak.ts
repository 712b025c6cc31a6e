// npm run soak [-- KILLS [SEED]]: the crash tests at full length, with the times that the suite does not assert.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { runSprint } from "harness-kit";
import { postgresStore } from "harness-kit/stores";
import { build } from "tsup";
import { killAndResumeInPostgres, raceInPostgres, untilFree } from "../stores/kills.js";
import { initdb, startPostgres } from "../support/postgres.js";
import { outlast, race, startContender } from "./contenders.js";
import { killAndResume } from "./kills.js";

const [kills = 1000, seed = Date.now() % 1_000_000] = process.argv.slice(2).map(Number);
const TARGET_MS = 1000;
const directory = realpathSync(mkdtempSync(join(tmpdir(), "harness-kit-soak-")));
const never = () => new Promise(() => {});

function timesRow(name, times) {
  const sorted = times.toSorted((a, b) => a - b);
  const at = (share) => Math.round(sorted[Math.ceil(share * sorted.length) - 1]);
  const over = times.filter((ms) => ms > TARGET_MS).length;
  return `| ${name} | ${times.length} | ${at(0.5)} | ${at(0.99)} | ${at(1)} | ${over ? `missed by ${over}` : "met"} |`;
}

async function writeMany(outputDir, count, bytes) {
  const content = randomBytes(bytes);
  for (let file = 0; file < count; file++) await writeFile(join(outputDir, `${file}.bin`), [`${file}`, content]);
  return { output: null };
}

/** Each calls `abortSoon` on reaching the state that is to be aborted. */
const ABORTS = {
  "a generator that ignores its signal": (abortSoon) => ({ generate: () => abortSoon(never()) }),
  "an evaluator that ignores its signal": (abortSoon) => ({ evaluate: () => abortSoon(never()) }),
  "a snapshot of 5,000 files": (abortSoon) => ({
    generate: async ({ outputDir }) => abortSoon(await writeMany(outputDir, 5000, 1000)),
  }),
  "a snapshot of 512 MB": (abortSoon) => ({
    generate: async ({ outputDir }) => abortSoon(await writeMany(outputDir, 4, 128_000_000)),
  }),
};

async function timeAbort(rolesFor) {
  const controller = new AbortController();
  let abortedAt = 0;
  const abortSoon = (value) => {
    sleep(20).then(() => {
      abortedAt = performance.now();
      controller.abort();
    });
    return value;
  };
  const { generate = async () => ({ output: null }), evaluate = never } = rolesFor(abortSoon);
  const workDir = mkdtempSync(join(directory, "abort-"));
  const { reason } = await runSprint({
    workDir,
    contract: { objective: "Wait", criteria: [{ id: "a", description: "A holds" }] },
    generator: { generate },
    evaluator: { evaluate },
    signal: controller.signal,
  });
  const ms = performance.now() - abortedAt;
  assert.equal(reason, "aborted");
  // A copy that the snapshot had begun may still be under way.
  await sleep(1000);
  rmSync(workDir, { recursive: true, maxRetries: 5 });
  return ms;
}

async function contend() {
  const all = await Promise.all(Array.from({ length: 8 }, startContender));
  try {
    const [stopped, blocked] = await Promise.all([
      outlast(all[0], all[1], join(directory, "stopped"), "stopped", 60_000),
      outlast(all[2], all[3], join(directory, "blocked"), "blocked", 60_000),
    ]);
    console.log(`Owners frozen for a minute kept their directories: ${stopped} refusals stopped, ${blocked} blocked.`);
    let owner = await race(all, join(directory, "raced"));
    for (let round = 0; round < 50; round++) {
      all[all.indexOf(owner)] = await startContender();
      await owner.kill();
      owner = await race(all, join(directory, "raced"));
    }
    console.log("Eight processes raced for a killed owner's directory 50 times, and one won each time.\n");
  } finally {
    await Promise.all(all.map((contender) => contender.kill()));
  }
}

async function inPostgres() {
  const server = await startPostgres();
  try {
    const store = postgresStore(server.pool());
    const sprints = await killAndResumeInPostgres(store, server.url, { kills, seed });
    console.log(`In Postgres: ${kills} kills over ${sprints} sprints, with no step lost or repeated.`);
    const races = Math.ceil(kills / 50);
    for (let round = 0; round < races; round++) {
      (await raceInPostgres(server.url, "raced", 8, 2000)).child.kill("SIGKILL");
      await untilFree(store, "raced");
    }
    console.log(`Eight processes raced for a killed owner's id ${races} times, and one won each time.\n`);
  } finally {
    await server.stop();
  }
}

// The children run from dist/, which must be this code.
await build({ dts: false, clean: false, silent: true });
console.log(`Seed ${seed}. After a failure the work directories are in ${directory}.\n`);

const figures = await killAndResume(directory, { kills, seed });
console.log(`${kills} kills over ${figures.sprints} sprints, each of which ended as an undisturbed run does.\n`);
console.log("| Killed during | Kills |\n|---|---|");
for (const [phase, count] of Object.entries(figures.kills)) console.log(`| ${phase} | ${count} |`);
console.log();
await contend();
if (initdb) await inPostgres();
else console.log("Postgres is not installed, so its kills and races were skipped.\n");

console.log("| Time, in ms | Runs | Median | 99th percentile | Longest | Within 1 s |\n|---|---|---|---|---|---|");
console.log(timesRow("From starting a new process to its first step", figures.resumeMs));
for (const [name, rolesFor] of Object.entries(ABORTS)) {
  const times = [];
  for (let run = 0; run < 3; run++) times.push(await timeAbort(rolesFor));
  console.log(timesRow(`To abort ${name}`, times));
}
rmSync(directory, { recursive: true });
