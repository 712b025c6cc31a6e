// What the harness spends on each feature, with an instant generator and evaluator, against a bare add and commit.
// npx tsx test/bench/project.ts [features]
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { readProject, runProject } from "harness-kit/project";

const COUNT = Number(process.argv[2] ?? 1000);
const TENTH = Math.floor(COUNT / 10);
const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

const root = mkdtempSync(join(tmpdir(), "harness-kit-bench-"));
const [dir, bare] = [join(root, "project"), join(root, "bare")];
const identity = ["-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"];
const git = (...args: string[]) => execFileSync("git", [...identity, ...args], { cwd: bare, stdio: "pipe" });

const bareMs: number[] = [];
const harnessMs: number[] = [];
let since = 0;

/** The two take turns, so that a busy machine slows both. The bare commit holds the feature's one file and no list. */
function afterFeature(): void {
  harnessMs.push(performance.now() - since);
  writeFileSync(join(bare, `${harnessMs.length}.txt`), `${harnessMs.length}`);
  const began = performance.now();
  git("add", "-A");
  git("commit", "--quiet", "-m", "Add a feature");
  bareMs.push(performance.now() - began);
  since = performance.now();
}

try {
  for (const path of [dir, bare]) mkdirSync(path);
  git("init");
  const features = Array.from({ length: COUNT }, (_, index) => ({
    category: "functional",
    description: `Feature number ${index + 1} does what it should`,
    steps: ["Open the page", "Use the feature", "See that it worked"],
    passes: false,
  }));
  writeFileSync(join(dir, "feature_list.json"), JSON.stringify(features, null, 2));

  since = performance.now();
  const { status, message } = await runProject({
    dir,
    generator: {
      generate: async ({ contract, outputDir }) => {
        writeFileSync(join(outputDir, `${contract.criteria[0]?.id}.txt`), contract.objective);
        return { output: "" };
      },
    },
    evaluator: { evaluate: async ({ criteria }) => criteria.map(({ id }) => ({ criterionId: id, status: "pass" })) },
    onEvent: (event) => event.type === "sprint-ended" && event.sprint.featureId && afterFeature(),
  });
  const finalCheckMs = performance.now() - since;
  if (status !== "passed") throw new Error(message);
  const began = performance.now();
  await readProject(dir);
  const readMs = performance.now() - began;

  const row = (title: string, ms: number, baseMs: number, target: string, isMet: (ratio: number) => boolean) =>
    `| ${title} | ${ms.toFixed(1)} | ${baseMs.toFixed(1)} | ${(ms / baseMs).toFixed(2)} | ${target}: ${isMet(ms / baseMs) ? "met" : "missed"} |`;
  const [first, last] = [harnessMs.slice(0, TENTH), harnessMs.slice(-TENTH)].map((part) => sum(part) / TENTH) as [
    number,
    number,
  ];
  console.log(`| ${COUNT} features, ms for each | measured | against | ratio | target |\n|---|---|---|---|---|`);
  console.log(
    row(
      "the harness, against a bare add and commit",
      (sum(harnessMs) + finalCheckMs) / COUNT,
      sum(bareMs) / COUNT,
      "under 10",
      (ratio) => ratio < 10,
    ),
  );
  console.log(row(`the last ${TENTH}, against the first ${TENTH}`, last, first, "at most 2", (ratio) => ratio <= 2));
  console.log(`\nreadProject took ${readMs.toFixed(0)} ms.`);
} finally {
  rmSync(root, { recursive: true, force: true });
}
