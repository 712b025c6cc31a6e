// Time per item and peak memory of a batch of 10,000, against one of 1,000. Each run has a process of its own.
// With STORE=postgres the batch is in Postgres, as `batch-postgres` runs it.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { runBatch } from "harness-kit";
import { postgresStore } from "harness-kit/stores";
import pg from "pg";
import { startPostgres } from "../support/postgres.js";

const SIZES = [1000, 10_000];
const ROUNDS = Number(process.env.ROUNDS ?? 3);
const TARGET = 1.3;

const criteria = Array.from({ length: 10 }, (_, index) => ({ id: `c${index}`, description: `Criterion ${index}` }));

async function measure(size: number, root: string, url?: string) {
  const pool = url ? new pg.Pool({ connectionString: url, allowExitOnIdle: true }) : undefined;
  function* items() {
    for (let index = 0; index < size; index++) yield `call-${index}`;
  }
  const started = performance.now();
  const { counts } = await runBatch(items(), {
    root,
    // Tables of its own, so that a small run does not work among the rows of a large one.
    ...(pool && { store: postgresStore(pool, { tablePrefix: `run_${process.pid}` }), fields: (id) => ({ id }) }),
    concurrency: 16,
    // A cap, and spend, so that the accounting is measured too.
    limits: { maxCostUsd: size },
    id: (id) => id,
    sprint: (id) => ({
      contract: { objective: "Report on a call", criteria },
      generator: {
        generate: async ({ recordUsage }) => {
          recordUsage({ costUsd: 0.01 });
          return { output: id.padEnd(2048, "x") };
        },
      },
      evaluator: { evaluate: async () => criteria.map(({ id }) => ({ criterionId: id, status: "pass" as const })) },
    }),
  });
  if (counts.passed !== size) throw new Error(`Only ${counts.passed} of ${size} passed.`);
  return { ms: (performance.now() - started) / size, mib: process.resourceUsage().maxRSS / 1024 };
}

async function compare() {
  const server = process.env.STORE === "postgres" ? await startPostgres({ fsync: true }) : undefined;
  // Removed only at the end: deleting 10,000 directories slows the file system for the run that follows.
  const dir = mkdtempSync(join(tmpdir(), "harness-kit-bench-"));
  const runs: { size: number; ms: number; mib: number }[] = [];
  try {
    for (let round = 0; round < ROUNDS; round++) {
      for (const size of SIZES) {
        const args = [
          "--import",
          "tsx",
          import.meta.filename,
          `${size}`,
          join(dir, `${round}-${size}`),
          server?.url ?? "",
        ];
        runs.push({ size, ...JSON.parse(execFileSync(process.execPath, args, { encoding: "utf8" })) });
      }
    }
  } finally {
    await server?.stop();
    rmSync(dir, { recursive: true, force: true });
  }
  console.log(
    `| median of ${ROUNDS}, concurrency 16 | 1,000 | 10,000 | ratio | at most ${TARGET} |\n|---|---|---|---|---|`,
  );
  for (const [title, key] of [
    ["time per item, ms", "ms"],
    ["peak memory, MiB", "mib"],
  ] as const) {
    const [small, large] = SIZES.map((size) => {
      const values = runs.filter((run) => run.size === size).map((run) => run[key]);
      return values.sort((a, b) => a - b)[Math.floor(values.length / 2)];
    });
    const cells = [small, large, large / small].map((value) => value.toFixed(2));
    console.log(`| ${title} | ${cells.join(" | ")} | ${large / small <= TARGET ? "met" : "missed"} |`);
  }
}

const [size, root, url] = process.argv.slice(2);
if (root) console.log(JSON.stringify(await measure(Number(size), root, url)));
else await compare();
