import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { mockClaude } from "harness-kit/testing";
import { longTaskModel, runLongTask, writeInputs } from "../claude/long-task.mjs";

async function measure(resetAfterTokens) {
  const root = mkdtempSync(join(tmpdir(), "harness-kit-bench-"));
  const claude = await mockClaude(longTaskModel);
  try {
    writeInputs(root);
    const { status, usage } = await runLongTask(root, claude.url, resetAfterTokens);
    if (status !== "passed") throw new Error(`The task ended as ${status}.`);
    const cached = claude.requests.reduce((sum, request) => sum + request.usage.cacheReadTokens, 0);
    const contexts = claude.requests.filter(({ body }) => body.messages.length === 1).length;
    return { ...usage, requests: claude.requests.length, contexts, cachedShare: cached / usage.inputTokens };
  } finally {
    await claude.close();
    rmSync(root, { recursive: true });
  }
}

const resets = await measure(10_000);
const growing = await measure(false);
const ratio = resets.inputTokens / growing.inputTokens;
const percent = (share) => `${(share * 100).toFixed(1)}%`;
const row = (name, run) =>
  `| ${name} | ${run.requests} | ${run.contexts} | ${run.inputTokens.toLocaleString("en")} | ` +
  `${percent(run.cachedShare)} | $${run.costUsd.toFixed(2)} |`;

console.log(`A scripted task of 100 steps. Tokens are counted on a mock, at four characters each; no model was called.

| agent | requests | contexts | input tokens | repeats a prefix marked for caching | at list prices |
|---|---|---|---|---|---|
${row("reset after 10,000 tokens", resets)}
${row("one growing context", growing)}

| target | measured | |
|---|---|---|
| input at most 20% of one growing context's | ${percent(ratio)} | ${ratio <= 0.2 ? "met" : "MISSED"} |
| at least 85% of input repeats a marked prefix | ${percent(resets.cachedShare)} | ${resets.cachedShare >= 0.85 ? "met" : "MISSED"} |`);
