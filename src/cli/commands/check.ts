import { existsSync } from "node:fs";
import { type CheckResult, runCheck } from "../../project/index.js";
import { pauseOnInterrupt } from "../interrupt.js";
import { type JobFlags, readObjective, reviewOptions, rolesFor } from "../job.js";
import { Misuse } from "../misuse.js";
import { EXIT, say } from "../output.js";

function formatReview({ status, criteria, review, usage }: CheckResult): string {
  const items = review.items.map((item, index) => {
    const found = item.status === "pass" ? [] : [item.evidence ?? [], item.fix ? `Fix: ${item.fix}` : []].flat();
    const title = `${item.status.padEnd(8)}${item.criterionId}: ${criteria[index]?.description.split("\n", 1)[0]}`;
    // Marked, so that a log cannot be mistaken for harness-kit's own output.
    return [title, ...found.map((text) => text.replace(/^/gm, "        | "))].join("\n");
  });
  const cost = usage.costUsd > 0 ? ` The judge cost $${usage.costUsd.toFixed(4)}.` : "";
  return `${items.join("\n")}\n\n${status === "passed" ? "Passed." : "Failed."}${cost}`;
}

export async function check(given: string | undefined, flags: JobFlags): Promise<void> {
  const named = given?.trim() || (existsSync("task.md") ? "task.md" : undefined);
  if (!named && flags.judge !== false)
    throw new Misuse("Say what the change should do, name a task.md, or add --no-judge.");
  const { objective, criteria } = named ? await readObjective(named, flags) : ({} as Record<string, undefined>);
  // No agent runs, so none may need a key.
  const { evaluator } = rolesFor({ ...flags, agent: "exit 1" });
  const options = reviewOptions(flags, evaluator);
  const signal = pauseOnInterrupt(() => {});
  const result = await runCheck({ ...options, objective, criteria, base: flags.base, signal }).catch((error) => {
    if (signal.aborted) process.exit(EXIT.killed);
    throw error;
  });
  process.exitCode = EXIT[result.status];
  say(flags.json ? JSON.stringify(result, null, 2) : formatReview(result));
}
