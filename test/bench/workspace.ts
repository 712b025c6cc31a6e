// A snapshot and a restore in a large repository with one file changed, against `git status` on the same files.
// npx tsx test/bench/workspace.ts [files]
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { check, runSprint } from "harness-kit";

const FILES = Number(process.argv[2] ?? 50_000);
const PER_DIRECTORY = 100;
const ROUNDS = 9;
const TARGET = 3;

const root = mkdtempSync(join(tmpdir(), "harness-kit-bench-"));
const dir = join(root, "repository");
const identity = ["-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"];
const git = (...args: string[]) => execFileSync("git", [...identity, ...args], { cwd: dir, stdio: "pipe" });
const median = (values: number[]) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] as number;
const change = (text: string) => writeFileSync(join(dir, "part-0", "0.txt"), text);

const times: Record<string, number[]> = {};
let since = 0;
const start = () => {
  since = performance.now();
};
const stop = (name: string) => {
  times[name] ??= [];
  times[name].push(performance.now() - since);
  start();
};

/** Two attempts that fail alike, so the sprint ends by going back to the first. Each review changes the file too. */
async function round(number: number): Promise<void> {
  let hasBegun = false;
  start();
  await runSprint({
    workDir: join(root, `work-${number}`),
    outputDir: dir,
    contract: { objective: "Change one file", criteria: [{ id: "a", description: "Never met" }] },
    limits: { maxAttempts: 2 },
    generator: {
      generate: async ({ attempt }) => {
        stop(hasBegun ? "next" : "baseline");
        hasBegun = true;
        change(`round ${number}, attempt ${attempt}`);
        // In turn with the harness, so that a busy machine slows both.
        git("status", "--porcelain");
        start();
        git("status", "--porcelain");
        stop("status");
        return { output: null };
      },
    },
    evaluator: check(() => {
      stop("verify");
      change("changed by the check");
      start();
      return false;
    }),
    onEvent: ({ type }) => {
      if (type === "generation-finished") stop("snapshot");
      if (type === "sprint-ended") stop("restore");
    },
  });
}

try {
  for (let file = 0; file < FILES; file++) {
    const directory = join(dir, `part-${Math.floor(file / PER_DIRECTORY)}`);
    if (file % PER_DIRECTORY === 0) mkdirSync(directory, { recursive: true });
    writeFileSync(join(directory, `${file}.txt`), `File number ${file}\n`.repeat(20));
  }
  // Git reads a file again and again while it is as new as the index, which would flatter the harness.
  await sleep(1100);
  git("init");
  git("add", "-A");
  git("commit", "--quiet", "-m", "Start");
  git("gc", "--quiet");
  for (let number = 0; number < ROUNDS; number++) await round(number);

  const statusMs = median(times.status ?? []);
  const row = (title: string, name: string, hasTarget = false) => {
    const ms = median(times[name] ?? []);
    const target = hasTarget ? `at most ${TARGET}: ${ms / statusMs <= TARGET ? "met" : "missed"}` : "";
    console.log(`| ${title} | ${ms.toFixed(0)} | ${(ms / statusMs).toFixed(2)} | ${target} |`);
  };
  console.log(`| ${FILES} files, one changed | median ms | times git status | target |\n|---|---|---|---|`);
  row("git status", "status");
  row("a snapshot", "snapshot", true);
  row("a restore of an earlier attempt", "restore", true);
  row("undoing a review, up to the next generation", "next", true);
  row("making sure of the files before a review", "verify");
  row("the baseline, once for each sprint", "baseline");
} finally {
  rmSync(root, { recursive: true, force: true });
}
