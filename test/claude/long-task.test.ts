import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { tempDir } from "../support/temp.js";
import { longTaskModel, PREFIX, runLongTask, STEPS, writeInputs } from "./long-task.mjs";
import { startClaude } from "./support.js";

it("finishes 300 tool calls across resets and a kill -9, and repeats no checkpointed step", async () => {
  const root = tempDir();
  writeInputs(root);
  const calls = [];
  const claude = await startClaude(async (request) => {
    const reply = longTaskModel(request);
    const input = reply.toolCalls?.[0].input;
    // Step 40 is written but not yet checkpointed.
    if (input?.completed?.[0] === "step 40" && !child.killed) {
      child.kill("SIGKILL");
      return "Never read";
    }
    if (input) calls.push(input);
    return reply;
  });
  const module = JSON.stringify(new URL("long-task.mjs", import.meta.url).href);
  const program = `import(${module}).then(({ runLongTask }) => runLongTask(...process.argv.slice(1)))`;
  const child = spawn(process.execPath, ["-e", program, root, claude.url], { stdio: "inherit" });
  onTestFinished(() => void child.kill("SIGKILL"));
  expect(await once(child, "exit")).toEqual([null, "SIGKILL"]);

  const result = await runLongTask(root, claude.url);

  expect(result).toMatchObject({ status: "passed", attempts: 1 });
  expect(result.handoff.completed).toHaveLength(STEPS);
  expect(calls.length).toBeGreaterThan(300);
  let checkpointed = 0;
  for (const { file_path, completed } of calls.slice(1)) {
    expect(Number(/\d+/.exec(file_path ?? completed[0])[0])).toBe(checkpointed + 1);
    if (completed) checkpointed++;
  }
  expect(readdirSync(join(root, "work/logs")).filter((name) => name.includes("reset")).length).toBeGreaterThanOrEqual(
    10,
  );
  const lastOpening = claude.requests.findLast(({ body }) => body.messages.length === 1);
  expect(lastOpening.text).toContain(`Begin each result with ${PREFIX} (because: The first input asks for it)`);
  expect(lastOpening.text).not.toContain("A line of input");
  expect(claude.requests.filter(({ rejected }) => rejected)).toEqual([]);
});
