// The sprint that is killed, cut and starved of disk. Its result depends on the files at every step, so any file that
// is lost, torn or left over changes the outcome.
import { createHash } from "node:crypto";
import fs from "node:fs";
import { join } from "node:path";

// Taken now, so that these calls do not go through the hooks that child.mjs puts on the harness's own.
const { lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync, rmSync, symlinkSync, writeFileSync } = fs;

export const COST_USD = 0.25;
const IDS = ["a", "b", "c"];
/** How many criteria each attempt passes. */
const PASSES = { passes: [1, 2, 3], fails: [1, 2, 0] };

/** Every path below a directory, with its permissions and a digest of its content. */
export function treeOf(root) {
  const describe = (path) => {
    const stats = lstatSync(path);
    if (stats.isSymbolicLink()) return `-> ${readlinkSync(path)}`;
    const digest = stats.isFile() ? createHash("sha256").update(readFileSync(path)).digest("hex").slice(0, 12) : "";
    return `${(stats.mode & 0o777).toString(8)} ${digest}`;
  };
  return readdirSync(root, { recursive: true })
    .sort()
    .map((name) => `${name} ${describe(join(root, name))}`)
    .join("\n");
}

/** `report` hears of each step and payment; `moment` is awaited at the points inside a step where a kill may come. */
export function sprintOptions(workDir, ending, { report = () => {}, moment = async () => {} } = {}) {
  const pay = (recordUsage) => {
    report({ paying: true });
    recordUsage({ inputTokens: 10, outputTokens: 5, costUsd: COST_USD });
    report({ paid: true });
  };

  async function contract({ recordUsage }) {
    report({ step: "contract" });
    pay(recordUsage);
    await moment("contract");
    return { objective: "Build it", criteria: IDS.map((id) => ({ id, description: `${id} holds` })) };
  }

  async function generate({ attempt, outputDir, previous, recordUsage, checkpoint, note }) {
    report({ step: `generation ${attempt}` });
    await moment("generation");
    mkdirSync(join(outputDir, "src"), { recursive: true });
    writeFileSync(join(outputDir, `since-${attempt}.txt`), `attempt ${attempt}`);
    writeFileSync(join(outputDir, "src/main.txt"), `main ${attempt}\n`.repeat(2000));
    pay(recordUsage);
    await moment("generation");
    await checkpoint({ completed: [`part ${attempt}`] });
    note("Halfway there.");
    await moment("generation");
    writeFileSync(join(outputDir, "run.sh"), `echo ${attempt}`, { mode: 0o755 });
    rmSync(join(outputDir, "latest"), { force: true });
    symlinkSync(`since-${attempt}.txt`, join(outputDir, "latest"));
    return {
      output: { attempt, after: previous?.output ?? null, files: treeOf(outputDir) },
      plan: `Plan ${attempt} ✓`,
    };
  }

  async function evaluate({ output, outputDir, criteria, evidenceDir, recordUsage }) {
    report({ step: `review ${output.attempt}` });
    const evidence = treeOf(outputDir);
    await moment("review");
    rmSync(join(outputDir, "since-1.txt"));
    writeFileSync(join(outputDir, "src/main.txt"), "spoiled by the evaluator");
    writeFileSync(join(outputDir, "junk.txt"), "left by the evaluator");
    writeFileSync(join(evidenceDir, "files.txt"), evidence);
    pay(recordUsage);
    await moment("review");
    return criteria.map(({ id }) => ({
      criterionId: id,
      status: IDS.indexOf(id) < PASSES[ending][output.attempt - 1] ? "pass" : "fail",
      evidence,
      attachments: ["files.txt"],
    }));
  }

  const roles = { generator: { generate }, evaluator: { evaluate } };
  return { workDir, contract, ...roles, retry: { retries: 0 }, onFilesChanged: "report" };
}

/** All that must be the same however often the sprint was interrupted. Spend is not: a step in flight pays twice. */
export function outcomeOf({ status, reason, output, review, bestAttempt, attempts, handoff, workDir, outputDir }) {
  const views = readdirSync(workDir)
    .filter((name) => name.endsWith(".md") || name === "result.json")
    .map((name) => [name, readFileSync(join(workDir, name), "utf8")]);
  const files = {
    output: treeOf(outputDir),
    evidence: treeOf(join(workDir, "evidence")),
    ...Object.fromEntries(views),
  };
  return { status, reason, output, review, bestAttempt, attempts, handoff, files };
}
