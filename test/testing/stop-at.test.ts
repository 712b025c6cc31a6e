import { readEvents, runSprint } from "harness-kit";
import { crashAt, scriptedEvaluator, scriptedGenerator, stopAt } from "harness-kit/testing";
import { expect, it } from "vitest";
import { sprintIn } from "./support.js";

it("stopAt pauses the sprint at the event, and the next call goes on from there", async () => {
  const options = { ...sprintIn(), generator: scriptedGenerator(["one"]), evaluator: scriptedEvaluator(["pass"]) };
  expect(await runSprint({ ...options, ...stopAt("generation-finished") })).toMatchObject({ reason: "aborted" });
  expect(options.evaluator.calls).toHaveLength(0);
  expect(await runSprint(options)).toMatchObject({ status: "passed", output: "one" });
});

it.each([
  "sprint-started",
  "contract-set",
  "generation-started",
  "checkpoint",
  "usage",
  "generation-finished",
  "review-started",
  "review-finished",
  "sprint-ended",
])("crashAt leaves %s as the last event of a sprint that resumes", async (type) => {
  const step = { output: "one", checkpoint: { completed: ["x"] }, usage: { costUsd: 1 } };
  const options = { ...sprintIn(), generator: scriptedGenerator([step, step]), evaluator: scriptedEvaluator(["pass"]) };
  const record = await crashAt(type, options);
  const types = [];
  for await (const event of readEvents(options.workDir)) types.push(event.type);
  expect([types.at(-1), record.status]).toEqual([type, type === "sprint-ended" ? "passed" : "interrupted"]);
  expect(await runSprint(options)).toMatchObject({ status: "passed", attempts: 1 });
});

it("crashAt rejects when the event never comes, and both refuse an unknown type", async () => {
  const options = { ...sprintIn(), generator: scriptedGenerator(["one"]), evaluator: scriptedEvaluator(["pass"]) };
  await expect(crashAt(({ attempt }) => attempt === 2, options)).rejects.toThrow("ended as passed without");
  expect(() => stopAt("generated")).toThrow(/event is "generated"; use a function, or one of/);
});

it("crashAt names a bad option that it would otherwise wrap", async () => {
  const options = { ...sprintIn(), generator: scriptedGenerator(["one"]), evaluator: scriptedEvaluator(["pass"]) };
  await expect(crashAt("usage")).rejects.toMatchObject({ code: "INVALID_OPTIONS" });
  await expect(crashAt("usage", { ...options, signal: 1 })).rejects.toThrow("crashAt: signal is 1");
  await expect(crashAt("usage", { ...options, onEvent: "log" })).rejects.toThrow('crashAt: onEvent is "log"');
});
