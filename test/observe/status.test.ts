import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { check, readBatch, runSprint } from "harness-kit";
import { formatStatus, progress, readStatus } from "harness-kit/observe";
import { expect, test } from "vitest";
import { tempDir } from "../support/temp.js";
import { contentsOf, contract, driftingBatch, smallProject } from "./support.js";

test("a running sprint shows its step, its owner and tokens that have no price", async () => {
  const workDir = tempDir();
  let during: unknown;
  const generate = async ({ recordUsage }) => {
    recordUsage({ costUsd: 0.3 });
    recordUsage({ inputTokens: 1200 });
    during = await readStatus(workDir);
    return { output: "" };
  };
  await runSprint({
    workDir,
    contract,
    generator: { generate },
    evaluator: check(() => false),
    limits: { maxAttempts: 1 },
  });
  expect(during).toMatchObject({ kind: "sprint", status: "running", owner: { pid: process.pid } });
  expect(formatStatus(during)).toMatch(/the generation of attempt 1.*\$0\.30.*1,200 tokens with no price/s);
  expect(formatStatus(await readStatus(workDir))).toMatch(/^FAILED.*ran out of attempts.*fail plans: All three/s);
});

test("a batch lists who waits first, and a damaged item hides no other", async () => {
  const root = tempDir();
  await driftingBatch(root, 5);
  for await (const { id, workDir } of readBatch(root)) {
    if (id === "call-0") appendFileSync(join(workDir, "events.jsonl"), "damaged\n");
  }
  expect(await readStatus(root)).toMatchObject({
    kind: "batch",
    status: "paused",
    counts: { passed: 3, paused: 1, errored: 1 },
    usage: { costUsd: 0.16 },
    open: [
      { id: "call-4", reason: "needs-human", message: "true: The total is invented." },
      { id: "call-0", reason: "STATE_DAMAGED" },
    ],
  });
});

test("a project shows its features and the sprint that waits, as it goes and afterwards", async () => {
  let shown = "";
  const onEvent = progress({ stream: { write: (text) => (shown += text) } });
  const { dir } = await smallProject(tempDir(), { onExhausted: "ask", onEvent });
  expect(shown).toMatch(/^Feature 2: Search by title\n.*^Feature 2 passed · 2\/3 features passing · \$1\.00/ms);
  // A file of the project's own must not make it look like a damaged sprint.
  writeFileSync(join(dir, "task.md"), "mine");
  const status = await readStatus(dir);
  expect(status).toMatchObject({ kind: "project", reason: "needs-human", counts: { passed: 2, waiting: 1 } });
  expect(formatStatus(status)).toMatch(/\$2\.50.*Export to CSV.*found: It is a stub\./s);
});

test.each([
  ["holds other files", { "notes.txt": "mine" }, "NOT_FOUND", /is not a harness-kit sprint, project or batch/],
  ["holds a task.md", { "task.md": "mine" }, "STATE_DAMAGED", /not a harness-kit work directory/],
  ["has another program's journal", { "events.jsonl": "{}\n" }, "STATE_DAMAGED", /Line 1 of .*events\.jsonl/],
  ["has another program's batch.json", { "batch.json": "[]" }, "STATE_DAMAGED", /batch\.json is damaged, or/],
])("a directory that %s is refused and left untouched", async (_name, files, code, message) => {
  const dir = join(tempDir(), "theirs");
  mkdirSync(dir);
  for (const [name, text] of Object.entries(files)) writeFileSync(join(dir, name), text);
  const before = contentsOf(dir);
  await expect(readStatus(dir)).rejects.toMatchObject({ code, message: expect.stringMatching(message) });
  expect(contentsOf(dir)).toEqual(before);
});
