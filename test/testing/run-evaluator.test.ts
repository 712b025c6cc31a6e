import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { check, route } from "harness-kit";
import { runEvaluator, scriptedEvaluator } from "harness-kit/testing";
import { expect, it } from "vitest";
import { tempDir } from "../support/temp.js";
import { criteria } from "./support.js";

const statuses = (review) => review.items.map(({ status }) => status);

it("shows the evaluator the files and the output as JSON has it, then removes the directory", async () => {
  let directory = "";
  const evaluator = check((output, { outputDir }) => {
    directory = dirname(outputDir);
    return readFileSync(join(outputDir, "deep/when.txt"), "utf8") === output.when;
  });
  const when = new Date(0);
  const files = { "deep/when.txt": when.toISOString() };
  expect(await runEvaluator(evaluator, { criteria, output: { when }, files })).toMatchObject({ passed: true });
  expect(existsSync(directory)).toBe(false);
});

it("applies the loop's rules to scores, missing items and unknown ones", async () => {
  const evaluator = scriptedEvaluator([{ a: { status: "pass", score: 0.4 }, other: "pass" }]);
  const review = await runEvaluator(evaluator, {
    criteria: [{ ...criteria[0], minScore: 0.5 }, criteria[1]],
    output: "",
  });
  expect([review.passed, statuses(review)]).toEqual([false, ["fail", "error"]]);
});

it("turns a throw into errors, and does not ask again", async () => {
  const evaluator = scriptedEvaluator([new Error("down"), "pass"]);
  expect(statuses(await runEvaluator(evaluator, { criteria, output: "" }))).toEqual(["error", "error"]);
  expect(evaluator.unused).toBe(1);
});

it("passes on usage and keeps attachments when asked", async () => {
  const [spent, evidenceDir] = [[], tempDir()];
  const evaluator = scriptedEvaluator([{ verdicts: "fail", usage: { costUsd: 1 }, evidenceFiles: { "a.log": "why" } }]);
  await runEvaluator(evaluator, { criteria, output: "", evidenceDir, recordUsage: (usage) => spent.push(usage) });
  expect([spent, readFileSync(join(evidenceDir, "a.log"), "utf8")]).toEqual([[{ costUsd: 1 }], "why"]);
});

it("rejects with the reason of an abort", async () => {
  const controller = new AbortController();
  const evaluator = check(() => !controller.abort(new Error("enough")));
  await expect(runEvaluator(evaluator, { criteria, output: "", signal: controller.signal })).rejects.toThrow("enough");
});

it.each([
  [{ criteria: [], output: "" }, /at least one criterion/],
  [{ criteria, output: "" }, /no evaluator covers "b"/],
  [{ criteria: [criteria[0]], output: new Map() }, /JSON cannot hold the output/],
  [{ criteria, output: "", files: { "/etc/x": "" } }, /relative path/],
])("refuses misuse: %#", async (options, message) => {
  await expect(runEvaluator(route({ a: check(() => true) }), options)).rejects.toMatchObject({
    code: "INVALID_OPTIONS",
    message: expect.stringMatching(message),
  });
});
