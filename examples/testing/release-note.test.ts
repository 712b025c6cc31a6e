// Tests of a harness, with no API key. Run them with: npx vitest run examples/testing
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { runSprint } from "harness-kit";
import { claudeModel } from "harness-kit/claude";
import { crashAt, mockClaude, runEvaluator, scriptedModel } from "harness-kit/testing";
import { expect, onTestFinished, test } from "vitest";
import { criteria, evaluator, releaseNote } from "./release-note.js";

const GOOD = "Version 2.4.0 exports to CSV.";

function newWorkDir(): string {
  const workDir = mkdtempSync(join(tmpdir(), "release-note-"));
  onTestFinished(() => rmSync(workDir, { recursive: true }));
  return workDir;
}

test("the evaluator fails a note with no version", async () => {
  const review = await runEvaluator(evaluator, { criteria, output: "It exports to CSV now." });

  expect(review.passed).toBe(false);
  expect(review.items.map(({ status }) => status)).toEqual(["fail", "pass"]);
});

test("the model is told what to fix", async () => {
  const model = scriptedModel(["It exports to CSV now.", GOOD]);

  const result = await runSprint(releaseNote(newWorkDir(), model));

  expect(result).toMatchObject({ status: "passed", output: GOOD, attempts: 2 });
  expect(model.calls[1]?.prompt).toContain("The version is missing.");
  model.assertDone();
});

test("a crash after the note is written does not pay for it twice", async () => {
  const model = scriptedModel([{ text: GOOD, usage: { costUsd: 0.02 } }]);
  const options = releaseNote(newWorkDir(), model);

  expect(await crashAt("generation-finished", options)).toMatchObject({ status: "interrupted" });
  expect(await runSprint(options)).toMatchObject({ status: "passed", usage: { costUsd: 0.02 } });
  model.assertDone();
});

test("an overloaded API and a dropped stream use no attempt", async () => {
  const claude = await mockClaude([{ fault: "overloaded" }, { text: GOOD, fault: "dropped-socket" }, GOOD]);
  onTestFinished(claude.close);

  const result = await runSprint(releaseNote(newWorkDir(), claudeModel({ client: claude.client })));

  expect(result).toMatchObject({ status: "passed", attempts: 1 });
  expect(claude.requests).toHaveLength(3);
});
