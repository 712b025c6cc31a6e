import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, lstatSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import fc from "fast-check";
import { readSprint } from "harness-kit";
import { COST_USD, outcomeOf } from "./sprint.mjs";

const CHILD = fileURLToPath(new URL("child.mjs", import.meta.url));
const namesIn = (directory) => (existsSync(directory) ? readdirSync(directory) : []);
const textOf = (path) => (existsSync(path) ? readFileSync(path, "utf8") : "");
const journalOf = (workDir) => textOf(join(workDir, "events.jsonl"));

/** Not through the harness's reader, which is under test. A line that lacks only its line end is whole. */
function eventsIn(workDir) {
  const lines = journalOf(workDir).split("\n");
  return lines.filter((line) => /"checksum":"\w{16}"}$/.test(line)).map((line) => JSON.parse(line));
}

function stepsIn(workDir) {
  return eventsIn(workDir).flatMap(({ type, attempt }) => {
    if (type === "contract-set") return ["contract"];
    return type.endsWith("-finished") ? [`${type.replace("-finished", "")} ${attempt}`] : [];
  });
}

const lastStepEvent = (workDir) =>
  eventsIn(workDir).findLast(({ type }) => /-(started|finished|set)$/.test(type))?.type;

/** For each phase, what the disk must show if the kill really landed in it. */
const LANDED = {
  contract: (workDir) => lastStepEvent(workDir) === "run-started" && !stepsIn(workDir).includes("contract"),
  generation: (workDir) => lastStepEvent(workDir) === "generation-started",
  review: (workDir) => lastStepEvent(workDir) === "review-started",
  snapshot: (_, path) => /\.snapshots.partial-/.test(path) && existsSync(path),
  // Removed and not yet put back, or put back and not yet given its permissions.
  restore: (_, path) => ((lstatSync(path, { throwIfNoEntry: false })?.mode ?? 0o600) & 0o777) === 0o600,
  "journal write": (workDir) => !journalOf(workDir).endsWith("\n"),
  "after an event": (workDir, line) => journalOf(workDir).endsWith(line),
  "view write": (workDir) => existsSync(join(workDir, ".partial-view")),
  "lock write": (workDir) => namesIn(workDir).some((name) => name.startsWith(".lock-")),
  // Sent from outside, after a random wait.
  "any moment": () => true,
};
export const PHASES = Object.keys(LANDED);

/** Runs child.mjs to its end. `limitFileBlocks` is for `ulimit -f`. */
export async function runChild(job, { killAfterMs, limitFileBlocks = "" } = {}) {
  const started = performance.now();
  const command = [process.execPath, CHILD, JSON.stringify(job)];
  if (limitFileBlocks) command.unshift("sh", "-c", `ulimit -f ${limitFileBlocks} && exec "$@"`, "sh");
  const child = spawn(command[0], command.slice(1), { stdio: ["ignore", "pipe", "inherit"] });
  const run = { steps: [], paying: 0, paid: 0 };
  let timer: NodeJS.Timeout | undefined;
  createInterface(child.stdout).on("line", (line) => {
    const { step, paying, paid, loaded, ...rest } = JSON.parse(line);
    Object.assign(run, rest);
    if (loaded) run.loadedMs = performance.now() - started;
    if (loaded && killAfterMs !== undefined) timer = setTimeout(() => child.kill("SIGKILL"), killAfterMs);
    if (step) run.steps.push(step);
    if (step) run.firstStepMs ??= performance.now() - started;
    if (paying) run.paying++;
    if (paid) run.paid++;
    if (rest.result) run.workMs = performance.now() - started - run.loadedMs;
  });
  const [, signal] = await once(child, "close");
  clearTimeout(timer);
  return { ...run, signal };
}

function assertWhole(workDir, undisturbed) {
  const store = join(workDir, ".snapshots");
  for (const name of namesIn(store).filter((entry) => !entry.startsWith("partial-"))) {
    const bytes = readFileSync(join(store, name));
    assert.equal(createHash("sha256").update(bytes).digest("hex"), name);
  }
  for (const name of namesIn(workDir)) {
    const text = () => textOf(join(workDir, name));
    if (name === "state.json") JSON.parse(text());
    else if (name === "plan.md") assert.match(text(), /^# Plan\n\n.+[.✓]\n$/);
    else if (/\.(md|json)$/.test(name)) assert.equal(text(), undisturbed.files[name]);
  }
}

async function assertFinished(workDir, result, undisturbed) {
  assert.deepEqual(outcomeOf(result), undisturbed.outcome);
  assert.deepEqual(stepsIn(workDir), undisturbed.steps);
  assert.deepEqual((await readSprint(workDir)).usage, result.usage);
  assert.deepEqual(JSON.parse(textOf(join(workDir, "state.json"))).usage, result.usage);
  const names = [...namesIn(workDir), ...namesIn(join(workDir, ".snapshots"))];
  assert.deepEqual(
    names.filter((name) => /partial|\.lock/.test(name)),
    [],
  );
}

async function runUndisturbed(workDir, ending) {
  const { result, counts, workMs, error } = await runChild({ workDir, ending });
  assert.equal(result?.status, ending === "passes" ? "passed" : "failed", error?.message);
  return { outcome: outcomeOf(result), counts, steps: stepsIn(workDir), workMs };
}

/**
 * Kills sprints `kills` times, in each phase by turns, resuming each until it ends. Throws at the first sign of lost,
 * repeated or torn work.
 */
export async function killAndResume(directory, { kills, seed }) {
  const fractions = fc.sample(fc.noBias(fc.integer({ min: 1, max: 9999 })), { seed, numRuns: kills * 20 });
  const random = () => fractions.pop() / 10_000;
  const figures = { kills: Object.fromEntries(PHASES.map((phase) => [phase, 0])), sprints: 0, resumeMs: [] };
  const references = {};
  let killed = 0;

  while (killed < kills) {
    const ending = figures.sprints % 2 === 0 ? "passes" : "fails";
    references[ending] ??= await runUndisturbed(join(directory, ending), ending);
    const undisturbed = references[ending];
    const workDir = join(directory, `sprint-${++figures.sprints}`);
    const spend = { paying: 0, paid: 0 };

    for (let launch = 0; ; launch++) {
      const journalled = stepsIn(workDir);
      let phase = killed < kills ? PHASES[killed % PHASES.length] : undefined;
      if (phase === "contract" && journalled.length > 0) phase = undefined;
      const share = random() * (1 - journalled.length / 8) * 0.8;
      const job = { workDir, ending, phase, nth: Math.ceil(share * undisturbed.counts[phase]), fraction: random() };
      const run = await runChild(job, { killAfterMs: phase === "any moment" ? share * undisturbed.workMs : undefined });

      assert.equal(run.error, undefined);
      assert.deepEqual(
        run.steps.filter((step) => journalled.includes(step)),
        [],
        "a journalled step ran again",
      );
      if (launch > 0 && run.firstStepMs) figures.resumeMs.push(run.firstStepMs);
      spend.paying += run.paying;
      spend.paid += run.paid;
      const recorded = eventsIn(workDir).filter(({ type }) => type === "usage").length;
      assert.ok(spend.paid <= recorded && recorded <= spend.paying, `${spend.paid} paid, ${recorded} recorded`);
      assertWhole(workDir, undisturbed.outcome);

      if (run.result) {
        assert.equal(run.result.usage.costUsd, recorded * COST_USD);
        await assertFinished(workDir, run.result, undisturbed);
        break;
      }
      assert.equal(run.signal, "SIGKILL");
      assert.ok(LANDED[phase](workDir, run.killedAt), `the kill missed its phase: ${JSON.stringify(job)}`);
      figures.kills[phase]++;
      killed++;
    }
    rmSync(workDir, { recursive: true });
  }
  return figures;
}
