// The fixture stands for directories that users already have. If this fails, fix the code: never remake the fixture.
import { cpSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { readSnapshot, readSprint, runSprint } from "harness-kit";
import { scriptedEvaluator, scriptedGenerator } from "harness-kit/testing";
import { expect, it } from "vitest";
import { tempDir } from "../support/temp.js";
import { eventsOf, read } from "./support.js";

const FIXTURE = fileURLToPath(new URL("../fixtures/format-1", import.meta.url));
const contract = {
  objective: "Write a greeting page.",
  constraints: ["Use plain HTML."],
  criteria: [
    { id: "title", description: "The page has a title" },
    { id: "greeting", description: "It greets the café's guests", minScore: 0.5 },
    { id: "footer", description: "It has a footer", required: false },
  ],
};

function resumeCopy(generations, reviews, limits = {}) {
  const workDir = tempDir();
  cpSync(FIXTURE, workDir, { recursive: true });
  return runSprint({
    workDir,
    contract,
    limits,
    fingerprint: "caller 1",
    generator: Object.assign(scriptedGenerator(generations), { fingerprint: "generator 1" }),
    evaluator: Object.assign(scriptedEvaluator(reviews), { fingerprint: "evaluator 1" }),
  });
}

it("reads a work directory of format 1", async () => {
  expect(await readSprint(FIXTURE)).toMatchObject({
    status: "paused",
    reason: "generator-error",
    contract,
    attempts: 1,
    output: { page: "index.html", draft: 1 },
    usage: { inputTokens: 300, outputTokens: 60, costUsd: 0.035 },
  });
  const { snapshot } = (await eventsOf(FIXTURE)).find(({ type }) => type === "generation-finished");
  const [file] = await readSnapshot(FIXTURE, snapshot);
  expect([file.path, Buffer.from(await file.read()).toString()]).toEqual(["index.html", "<title>Café</title>\n"]);
});

it("resumes it with its checkpoint, files, review and spend", async () => {
  const finish = ({ attempt, handoff, previous, outputDir }) => ({
    output: [attempt, handoff.nextStep, previous.review.items[1].fix, read(outputDir, "index.html")],
    usage: { costUsd: 1 },
  });
  expect(await resumeCopy([finish], [{ title: "pass", greeting: { status: "pass", score: 1 } }])).toMatchObject({
    status: "passed",
    output: [2, "Finish the heading.", "Add a heading.", "<title>Café</title>\n<h1>Wel"],
    usage: { costUsd: 1.035 },
  });
});

it("restores its first attempt when the second is worse", async () => {
  const result = await resumeCopy(["worse"], ["fail"], { maxAttempts: 2 });
  expect(result).toMatchObject({ status: "failed", bestAttempt: 1 });
  expect(read(join(result.outputDir, "index.html"))).toBe("<title>Café</title>\n");
});
