import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Anthropic from "@anthropic-ai/sdk";
import { check, runSprint } from "harness-kit";
import { claudeAgent } from "harness-kit/claude";

export const STEPS = 100;
export const PREFIX = "kestrel";

const call = (name, input) => ({ toolCalls: [{ name, input }] });

/**
 * A scripted model that makes three tool calls for each step. It remembers nothing between requests, so after a reset
 * it knows its place and its first decision only if the handoff holds them.
 */
export function longTaskModel({ body, text }) {
  const turns = (body.messages.length - 1) / 2;
  const resumeAt = /## Next step\n\nstep (\d+)/.exec(text)?.[1];
  if (!resumeAt && turns === 0) {
    const decisions = [{ decision: `Begin each result with ${PREFIX}`, reason: "The first input asks for it" }];
    return call("checkpoint", { decisions, remaining: ["the steps"], nextStep: "step 1" });
  }
  const done = resumeAt ? turns : turns - 1;
  const step = Number(resumeAt ?? 1) + Math.floor(done / 3);
  if (step > STEPS) return "The results are in out/.";
  const prefix = resumeAt ? /Begin each result with (\w+)/.exec(text)?.[1] : PREFIX;
  const remaining = step < STEPS ? [`steps ${step + 1} to ${STEPS}`] : [];
  return [
    call("read", { file_path: `in/${step}.txt` }),
    call("write", { file_path: `out/${step}.txt`, content: `${prefix} ${step}` }),
    call("checkpoint", { completed: [`step ${step}`], remaining, nextStep: `step ${step + 1}` }),
  ][done % 3];
}

export function writeInputs(root) {
  mkdirSync(join(root, "files/in"), { recursive: true });
  for (let step = 1; step <= STEPS; step++) {
    writeFileSync(join(root, `files/in/${step}.txt`), `A line of input for step ${step}.\n`.repeat(100));
  }
}

export function runLongTask(root, baseURL, resetAfterTokens = 10_000) {
  const steps = Array.from({ length: STEPS }, (_, index) => index + 1);
  return runSprint({
    workDir: join(root, "work"),
    outputDir: join(root, "files"),
    contract: { objective: "Work through in/", criteria: [{ id: "all", description: "Each input has its result" }] },
    generator: claudeAgent({ client: new Anthropic({ apiKey: "dummy-key", baseURL }), resetAfterTokens }),
    evaluator: check((_output, { outputDir }) =>
      steps.every((step) => readFileSync(join(outputDir, `out/${step}.txt`), "utf8") === `${PREFIX} ${step}`),
    ),
    limits: { maxAttempts: 1 },
  });
}
