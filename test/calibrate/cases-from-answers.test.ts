import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { answerSprint, check, route, runSprint } from "harness-kit";
import { calibrate, casesFromAnswers } from "harness-kit/testing";
import { expect, test } from "vitest";
import { tempDir } from "../support/temp.js";

const criteria = [
  { id: "true", description: "It is true." },
  { id: "first", description: "It is the first draft." },
  { id: "witty", description: "It is witty.", required: false },
];
const evaluator = route(
  { first: check((output) => output === "draft 1") },
  check(() => false),
);

async function answered(answer, options = {}) {
  const workDir = tempDir();
  const generate = async ({ attempt, outputDir }) => {
    writeFileSync(join(outputDir, "draft.txt"), `file ${attempt}`);
    return { output: `draft ${attempt}` };
  };
  const contract = { objective: "Write.", criteria };
  await runSprint({
    workDir,
    contract,
    generator: { generate },
    evaluator,
    limits: { maxAttempts: 2 },
    onExhausted: "ask",
    ...options,
  });
  if (answer) await answerSprint(workDir, answer);
  return workDir;
}

test("an accept labels the required criteria of the attempt that was shown, and calibrate takes the case", async () => {
  const workDir = await answered({ decision: "accept", by: "support", note: "It is true." });
  const { cases } = await casesFromAnswers([workDir]);
  expect(cases).toEqual([
    {
      id: workDir,
      output: "draft 1",
      files: { "draft.txt": "file 1" },
      expected: { true: "pass", first: "pass" },
      note: "Accepted by support: It is true.",
    },
  ]);
  const reader = check((_, { outputDir }) => readFileSync(join(outputDir, "draft.txt"), "utf8") === "file 1");
  expect((await calibrate(reader, { criteria, cases: JSON.parse(JSON.stringify(cases)) })).overall.accuracy).toBe(1);
});

test("a reject is a label only where one required criterion could be its reason", async () => {
  const several = await answered({ decision: "reject" });
  const one = await answered(
    { decision: "reject" },
    { contract: { objective: "Write.", criteria: [criteria[0], criteria[2]] }, evaluator: check(() => false) },
  );
  const { cases, unlabelled } = await casesFromAnswers([several, one]);
  expect(cases.map(({ id, expected }) => [id, expected])).toEqual([[one, { true: "fail" }]]);
  expect(unlabelled).toMatchObject([{ case: { id: several, output: "draft 1" }, judgeFailed: ["true"] }]);
});

test("a retry and an unanswered sprint give nothing, and a directory with no sprint is an error", async () => {
  const workDirs = [await answered({ decision: "retry" }), await answered()];
  expect(await casesFromAnswers(workDirs)).toEqual({ cases: [], unlabelled: [] });
  await expect(casesFromAnswers([tempDir()])).rejects.toMatchObject({ code: "NOT_FOUND" });
});

test("files that cannot be read back are left out only on request", async () => {
  const workDir = await answered(
    { decision: "accept" },
    { workspace: { snapshot: async () => "v1", restore: async () => {} } },
  );
  await expect(casesFromAnswers([workDir])).rejects.toThrow(/files: false/);
  expect((await casesFromAnswers([workDir], { files: false })).cases[0]).not.toHaveProperty("files");
});
