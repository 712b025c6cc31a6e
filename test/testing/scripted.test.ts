import { readFileSync } from "node:fs";
import { join } from "node:path";
import { runSprint, StepError, vote } from "harness-kit";
import { scriptedEvaluator, scriptedGenerator, scriptedModel } from "harness-kit/testing";
import { describe, expect, it } from "vitest";
import { sprintIn } from "./support.js";

describe("scriptedGenerator and scriptedEvaluator", () => {
  it("play their steps in order and record what they were given", async () => {
    const generator = scriptedGenerator([
      { output: "one", files: { "src/a.txt": "1" }, usage: { costUsd: 1 }, checkpoint: { completed: ["x"] } },
      new Error("hiccup"),
      (task) => `after ${task.previous.review.items[1].fix}`,
    ]);
    const evaluator = scriptedEvaluator([
      { a: "pass", b: { status: "fail", fix: "add b" } },
      {
        verdicts: "pass",
        usage: { costUsd: 2 },
        files: { "src/b.txt": "left over" },
        evidenceFiles: { "log.txt": "ok" },
      },
    ]);
    const result = await runSprint({ ...sprintIn(), generator, evaluator });

    expect(result).toMatchObject({ status: "passed", output: "after add b", usage: { costUsd: 3 } });
    expect(result.handoff.completed).toEqual(["x"]);
    expect(readFileSync(join(result.outputDir, "src/a.txt"), "utf8")).toBe("1");
    expect(readFileSync(join(result.workDir, "set-aside/01/src/b.txt"), "utf8")).toBe("left over");
    expect(readFileSync(join(result.workDir, "evidence/02/log.txt"), "utf8")).toBe("ok");
    expect(generator.calls.map(({ attempt }) => attempt)).toEqual([1, 2, 2]);
    expect(evaluator.calls.map(({ output }) => output)).toEqual(["one", "after add b"]);
    generator.assertDone();
    evaluator.assertDone();
  });

  it("report usage before they throw", async () => {
    const throws = new StepError("no", { retryable: false });
    const generator = scriptedGenerator([{ usage: { costUsd: 1 }, throws }]);
    const result = await runSprint({ ...sprintIn(), generator, evaluator: scriptedEvaluator([]) });
    expect(result).toMatchObject({ reason: "generator-error", error: { message: "no" }, usage: { costUsd: 1 } });
  });

  it.each([
    ["generator", ["one"], ["fail"]],
    ["evaluator", ["one", "two"], ["fail"]],
  ])("pause the sprint, with no retry, when the %s's script runs out", async (role, outputs, verdicts) => {
    const doubles = { generator: scriptedGenerator(outputs), evaluator: scriptedEvaluator(verdicts) };
    const result = await runSprint({ ...sprintIn(), ...doubles });
    expect(result).toMatchObject({ status: "paused", reason: `${role}-error`, error: { code: "script-exhausted" } });
    expect(doubles[role].calls).toHaveLength(2);
    expect(doubles[role].assertDone).toThrow(/ran out at call 2; it has 1 step/);
  });

  it("still report a script that ran out when a vote outweighed it", async () => {
    const voters = [scriptedEvaluator(["pass"]), scriptedEvaluator(["pass"]), scriptedEvaluator([])];
    await runSprint({ ...sprintIn(), generator: scriptedGenerator(["one"]), evaluator: vote(voters) });
    expect(voters[2].assertDone).toThrow(/ran out/);
  });

  it("report steps that were never played", async () => {
    const generator = scriptedGenerator(["one", "two", "three"]);
    await runSprint({ ...sprintIn(), generator, evaluator: scriptedEvaluator(["pass"]) });
    expect(generator.unused).toBe(2);
    expect(generator.assertDone).toThrow("2 steps were never played");
  });

  it("refuse a malformed step at once, and name it", () => {
    expect(() => scriptedGenerator(["ok", { total: 3 }])).toThrow(/script\[1\]\.total is unknown/);
    expect(() => scriptedGenerator([{ files: { "../out": "" } }])).toThrow(/relative path/);
    expect(() => scriptedEvaluator(["passed"])).toThrow(/script\[0\].* is "passed"; use "pass"/);
    expect(() => scriptedEvaluator([undefined])).toThrow(/script\[0\]/);
    expect(() => scriptedModel("hello")).toThrow(/use a list/);
  });

  it("do not retry past a function that makes a malformed step", async () => {
    const evaluator = scriptedEvaluator([() => "passed", "pass"]);
    const result = await runSprint({ ...sprintIn(), generator: scriptedGenerator(["one"]), evaluator });
    expect(result).toMatchObject({ status: "paused", error: { code: "invalid-script" } });
  });
});

describe("scriptedModel", () => {
  const request = { prompt: "Hello", signal: new AbortController().signal };

  it("replies with text, JSON and usage, then runs out", async () => {
    const model = scriptedModel(["hi", { json: { n: 1 }, usage: { costUsd: 1 } }, ({ prompt }) => `${prompt}!`]);
    expect(await model(request)).toEqual({ text: "hi" });
    expect(await model(request)).toEqual({ text: '{"n":1}', usage: { costUsd: 1 } });
    expect(await model(request)).toEqual({ text: "Hello!" });
    await expect(model(request)).rejects.toMatchObject({ retryable: false, code: "script-exhausted" });
    expect(model.calls).toHaveLength(4);
  });

  it("calls the request's tools, and reports spend before a throw", async () => {
    const spent = [];
    const tools = [{ name: "double", call: async ({ n }) => ({ text: String(n * 2) }) }];
    const model = scriptedModel(
      [
        { toolCalls: [{ name: "double", input: { n: 2 } }], usage: { costUsd: 1 }, throws: new Error("cut off") },
        { toolCalls: [{ name: "triple" }] },
      ],
      { accepts: ["tools"] },
    );
    await expect(model({ ...request, tools, recordUsage: (usage) => spent.push(usage) })).rejects.toThrow("cut off");
    await expect(model({ ...request, tools })).rejects.toThrow("the request offers double");
    expect([model.accepts, model.calls[0].toolResults, spent]).toEqual([["tools"], [{ text: "4" }], [{ costUsd: 1 }]]);
  });
});
