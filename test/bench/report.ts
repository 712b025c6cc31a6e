// The built command, as a user runs it: npm run build first.
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { runBatch } from "harness-kit";
import { runProject } from "harness-kit/project";

const FEATURES = 1000;
const ITEMS = 10_000;
const cli = join(import.meta.dirname, "../../dist/cli.js");
const peakMemory = 'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';
const scratch = mkdtempSync(join(tmpdir(), "harness-kit-bench-"));

function measure(runs, ...args) {
  const all = Array.from({ length: runs }, () => {
    const start = performance.now();
    const { status, stderr } = spawnSync(process.execPath, ["--import", peakMemory, ...args], { maxBuffer: Infinity });
    if (status !== 0) throw new Error(String(stderr));
    return { seconds: (performance.now() - start) / 1000, megabytes: (Number(stderr) * 1024) / 1e6 };
  });
  const seconds = all.map((run) => run.seconds).sort((a, b) => a - b)[Math.floor(runs / 2)];
  return { seconds, megabytes: Math.max(...all.map((run) => run.megabytes)) };
}

function row(name, { seconds, megabytes }, maxSeconds, maxMegabytes) {
  const isMet = seconds < maxSeconds && megabytes < (maxMegabytes ?? Infinity);
  const target =
    maxSeconds && `${maxSeconds} s${maxMegabytes ? `, ${maxMegabytes} MB` : ""}: ${isMet ? "met" : "missed"}`;
  console.log(`| ${name} | ${seconds.toFixed(2)} s | ${Math.round(megabytes)} MB | ${target ?? ""} |`);
}

function report(name, dir, ...targets) {
  const out = join(scratch, "report.html");
  const measured = measure(3, cli, "report", dir, "--out", out);
  row(`report on ${name} (${(statSync(out).size / 1e6).toFixed(1)} MB of HTML)`, measured, ...targets);
  row(`status of ${name}`, measure(3, cli, "status", dir));
}

// Every tenth piece of work fails its first review.
function roles(writesFiles) {
  let made = 0;
  return {
    generator: {
      generate: async ({ attempt, outputDir, recordUsage }) => {
        recordUsage({ inputTokens: 9000, outputTokens: 800, costUsd: 0.05 });
        if (writesFiles) writeFileSync(join(outputDir, `part-${made % 50}.txt`), `${made} ${attempt}\n`);
        return { output: attempt === 1 && ++made % 10 === 0 ? "draft" : "done" };
      },
    },
    evaluator: {
      evaluate: async ({ output, criteria, recordUsage }) => {
        recordUsage({ inputTokens: 3000, outputTokens: 200, costUsd: 0.02 });
        const status = output === "draft" ? "fail" : "pass";
        return criteria.map(({ id }) => ({
          criterionId: id,
          status,
          score: 0.8,
          evidence: "What was seen. ".repeat(10),
        }));
      },
    },
  };
}

try {
  console.log("| command | median time | peak memory | target |\n|---|---|---|---|");
  row("node, doing nothing", measure(11, "--eval", ""));
  row("--help", measure(11, cli, "--help"), 0.3);

  const dir = join(scratch, "project");
  const features = Array.from({ length: FEATURES }, (_, n) => ({
    description: `Feature ${n}`,
    steps: ["Try it"],
    passes: false,
  }));
  mkdirSync(dir);
  writeFileSync(join(dir, "feature_list.json"), JSON.stringify(features, null, 2));
  const { status, message } = await runProject({ dir, ...roles(true) });
  if (status !== "passed") throw new Error(message);
  report(`a project of ${FEATURES} features`, dir, 5, 300);

  const root = join(scratch, "batch");
  const sprint = {
    contract: { objective: "Report", criteria: [{ id: "a", description: "It is true" }] },
    ...roles(false),
  };
  await runBatch(Array(ITEMS).keys(), { root, id: String, sprint: () => sprint, concurrency: 16 });
  report(`a batch of ${ITEMS} items`, root);
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
