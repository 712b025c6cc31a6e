// The durable loop against its peers. Each figure is a median over interleaved rounds, each in a new process.
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { initdb, startPostgres } from "../support/postgres.js";

const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 5);
const here = import.meta.dirname;
const peers = join(here, "peers");
const node22 = Number.parseInt(process.versions.node, 10) >= 22 ? process.execPath : process.env.BENCH_NODE22;
// Removed only at the end: ext4 is slower to create files just after many were deleted, which would tax the next run.
const scratch = mkdtempSync(join(tmpdir(), "harness-kit-bench-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));
const postgres = initdb && (await startPostgres({ fsync: true }));
const env = { PATH: process.env.PATH, TMPDIR: scratch, MASTRA_TELEMETRY_DISABLED: "1", BENCH_POSTGRES: postgres?.url };

if (!existsSync(join(peers, "node_modules"))) execFileSync("npm", ["install"], { cwd: peers, stdio: ["ignore", 2, 2] });

const ours = { name: "harness-kit", script: "loop/harness-kit.mjs", entry: "harness-kit", cwd: here };
const peer = {
  name: "LangGraph, `synchronous=FULL`",
  script: "peers/langgraph.mjs",
  args: ["full"],
  entry: "@langchain/langgraph",
  cwd: peers,
};
/** Ours and LangGraph on another store. */
const pairOn = (kind) => [
  { name: `harness-kit, ${kind}`, script: ours.script, args: [kind.toLowerCase()], isShort: true },
  { name: `LangGraph, ${kind}`, script: peer.script, args: [kind.toLowerCase()], isShort: true },
];
const pairs = { memory: pairOn("memory"), ...(postgres && { Postgres: pairOn("Postgres") }) };
const contenders = [
  ours,
  peer,
  { name: "LangGraph, default sync", script: "peers/langgraph.mjs" },
  ...(node22
    ? [
        {
          name: "Mastra (Node 22)",
          script: "peers/mastra.mjs",
          node: node22,
          entry: "@mastra/core",
          cwd: peers,
          isShort: true,
        },
      ]
    : []),
  { name: "floor: two synced appends", script: "loop/floor.mjs" },
  ...Object.values(pairs).flat(),
];

const runNode = ({ node = process.execPath, cwd }, args) =>
  JSON.parse(execFileSync(node, args, { cwd, env, encoding: "utf8" }));
const job = (contender, sprints, attempts) =>
  runNode(contender, [join(here, contender.script), `${sprints}`, `${attempts}`, ...(contender.args ?? [])]);
const importMs = (contender) =>
  runNode(contender, [
    "--input-type=module",
    "-e",
    `const t = performance.now(); await import("${contender.entry}"); console.log(performance.now() - t); process.exit();`,
  ]);

function oneRound(contender) {
  const long = contender.isShort ? undefined : job(contender, 1, 1000);
  return {
    at100: job(contender, 1, 100).ms / 100,
    at1000: long && long.ms / 1000,
    diskMB: long?.diskMB,
    peakMiB: long?.peakMiB,
    concurrent: job(contender, 200, 3).ms,
    importMs: contender.entry && importMs(contender),
  };
}

const rounds = new Map(contenders.map((contender) => [contender, []]));
for (let round = 0; round < ROUNDS; round++) {
  for (const contender of contenders) rounds.get(contender).push(oneRound(contender));
}
await postgres?.stop();
// Last, since it slows what follows.
for (let round = 0; round < ROUNDS; round++) {
  for (const contender of [ours, peer]) {
    job(contender, 200, 3);
    for (const name of readdirSync(scratch)) rmSync(join(scratch, name), { recursive: true });
    rounds.get(contender)[round].afterDeleting = job(contender, 200, 3).ms;
  }
}
const median = (contender, key) =>
  rounds
    .get(contender)
    .map((round) => round[key])
    .sort((a, b) => a - b)[Math.floor(ROUNDS / 2)];

const columns = [
  ["at100", "ms per attempt, of 100", 2],
  ["at1000", "of 1,000", 2],
  ["diskMB", "disk at 1,000, MB", 1],
  ["peakMiB", "peak memory, MiB", 0],
  ["concurrent", "200 sprints at once, ms", 0],
  ["afterDeleting", "the same, after deleting the last round", 0],
  ["importMs", "import, ms", 0],
];
const row = (cells) => console.log(`| ${cells.join(" | ")} |`);
row(["", ...columns.map(([, title]) => title)]);
row(Array(columns.length + 1).fill("---"));
for (const contender of contenders) {
  row([contender.name, ...columns.map(([key, , digits]) => median(contender, key)?.toFixed(digits) ?? "")]);
}

const ratio = (key, [one, other] = [ours, peer]) => median(one, key) / median(other, key);
console.log();
row(["target", "at most", "measured", ""]);
row(Array(4).fill("---"));
for (const [target, limit, measured] of [
  ["time per attempt, against LangGraph", 0.33, ratio("at100")],
  ...Object.entries(pairs).map(([kind, pair]) => [
    `the same, in ${kind}`,
    kind === "memory" ? 0.2 : 0.5,
    ratio("at100", pair),
  ]),
  ["time per attempt at 1,000, against at 100", 1.2, median(ours, "at1000") / median(ours, "at100")],
  ["disk at 1,000 attempts, MB", 10, median(ours, "diskMB")],
  ["peak memory at 1,000 attempts, MiB", 120, median(ours, "peakMiB")],
  ["200 sprints at once, against LangGraph", 1, ratio("concurrent")],
  ["the same, after deleting", 1, ratio("afterDeleting")],
  ["import time, against LangGraph", 0.25, ratio("importMs")],
]) {
  row([target, limit, measured.toFixed(2), measured <= limit ? "met" : "missed"]);
}
