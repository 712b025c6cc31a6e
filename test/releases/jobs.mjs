// The jobs that a release began for its fixture, and that the tests finish. The stored fingerprints depend on these.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const criteria = [
  { id: "done", description: "It is the third draft" },
  { id: "kind", description: "It is kind", required: false, weight: 2 },
];

/** Only the third draft passes. With `breaksAt`, that attempt stops halfway, as in an outage. */
function roles(write, breaksAt) {
  const generate = async ({ attempt, handoff, guidance, checkpoint, recordUsage, outputDir }) => {
    recordUsage({ inputTokens: 100, outputTokens: 10, costUsd: 0.25 });
    if (attempt === breaksAt) {
      write?.(outputDir, "half.txt", "half\n");
      await checkpoint({ completed: ["Half"], decisions: [{ decision: "Use plain text", reason: "It is short" }] });
      throw new Error("The model is down.");
    }
    write?.(outputDir, "draft.txt", `draft ${attempt}\n`);
    return { output: { draft: attempt, completed: handoff.completed, guidance }, plan: `Plan ${attempt}` };
  };
  const evaluate = async ({ output, outputDir, criteria }) => {
    const isThird = write ? readFileSync(join(outputDir, "draft.txt"), "utf8") === "draft 3\n" : output.draft === 3;
    return criteria.map(({ id }) => ({ criterionId: id, status: isThird ? "pass" : "fail", evidence: "Café ✓" }));
  };
  return { generator: { fingerprint: "writer", generate }, evaluator: { fingerprint: "reader", evaluate } };
}

const onFiles = (dir, name, text) => writeFileSync(join(dir, name), text);
const retry = { retries: 0 };

/** `stop`: "paused" breaks in the second attempt, and "waiting" asks a person after it. Without it the job can finish. */
export function sprint(stop, { hasFiles = true } = {}) {
  return {
    contract: { objective: "Write three drafts", criteria, constraints: ["Be brief"] },
    ...roles(hasFiles ? onFiles : undefined, stop === "paused" ? 2 : undefined),
    limits: { maxAttempts: stop === "waiting" ? 2 : 3 },
    onExhausted: "ask",
    retry,
  };
}

export function fix(root, stop) {
  const { generator } = sprint(stop);
  const checks = ["sh test/third.sh"];
  return {
    dir: join(root, "fix"),
    objective: "Write three drafts",
    checks,
    generator,
    limits: { stallAfter: 9 },
    retry,
  };
}

/** The first feature passes at once, and the second takes three drafts. */
export function project(root, stop) {
  const drafts = sprint(stop);
  const isFirst = ({ id }) => id === "first";
  const generate = async (task) => {
    if (!isFirst(task.contract.criteria[0])) return drafts.generator.generate(task);
    onFiles(task.outputDir, "first.txt", "first\n");
    return { output: "" };
  };
  const evaluate = async (submission) => [
    ...submission.criteria.filter(isFirst).map(({ id }) => ({ criterionId: id, status: "pass" })),
    ...(submission.criteria.every(isFirst)
      ? []
      : await drafts.evaluator.evaluate({
          ...submission,
          criteria: submission.criteria.filter((one) => !isFirst(one)),
        })),
  ];
  return { dir: join(root, "project"), generator: { generate }, evaluator: { evaluate }, retry };
}

export const ITEMS = ["passed", "paused", "waiting"];

export function batch(root, isStopped) {
  return { root: join(root, "batch"), id: (item) => item, sprint: (item) => sprint(isStopped && item) };
}
