import { StepError } from "harness-kit";
import { modelGenerator } from "harness-kit/generators";
import { scriptedModel } from "harness-kit/testing";
import { expect, it } from "vitest";
import { sprint } from "../claude/support.js";

const contract = { objective: "Write", criteria: [..."abc"].map((id) => ({ id, description: `Has ${id}` })) };
const evaluate = async ({ output, criteria }) =>
  criteria.map(({ id }) => ({ criterionId: id, status: output.includes(id) ? "pass" : "fail", fix: `Add ${id}` }));

async function run(script, options = {}, maxAttempts = script.length) {
  const model = scriptedModel(script);
  const result = await sprint({
    contract,
    generator: modelGenerator({ model, ...options }),
    evaluator: { evaluate },
    limits: { maxAttempts },
  });
  const tacks = model.calls.slice(1).map(({ prompt }) => (prompt.includes("<draft>") ? "edit" : "afresh"));
  return { result, tacks: tacks.join(" "), calls: model.calls };
}

const long = (start) => start + "x".repeat(3000);
const free = (text) => ({ text, usage: { costUsd: 0 } });

it.each([
  ["edits while it gains", ["-", "a", "ab", "abc"], {}, "edit edit edit"],
  ["takes turns when it gains nothing", ["1", "2", "3", "4", "5"], {}, "edit afresh edit afresh"],
  ["is more patient with a long, nearly right draft", ["ab1", "ab2", "ab3", "ab4"].map(long), {}, "edit edit afresh"],
  ["drops even that draft when it only repeats it", ["ab", "ab", "ab"].map(long), {}, "edit afresh"],
  ["always edits if told to", ["1", "1", "1"], { revise: "edit" }, "edit edit"],
  ["never edits if told not to", ["-", "a", "ab"], { revise: "afresh" }, "afresh afresh"],
])("a generator %s", async (_name, script, options, tacks) => {
  expect((await run(script, options)).tacks).toBe(tacks);
});

it("a fresh start has the findings and a higher temperature", async () => {
  const { calls } = await run(["ab", "ab", "abc"]);
  expect(calls.map(({ temperature }) => temperature)).toEqual([undefined, undefined, 0.7]);
  expect([calls[2].prompt.includes("Add c"), calls[2].prompt.includes("Add a")]).toEqual([true, false]);
});

it("a free model that copies its draft starts afresh within the attempt", async () => {
  const { result, tacks } = await run(["ab", "ab\n", "abc"].map(free), {}, 2);
  expect([result.status, tacks]).toEqual(["passed", "edit afresh"]);
});

it.each([
  [0, "passed"],
  [0.5, "paused"],
])("after a cut-off that cost %d, the sprint is %s", async (costUsd, status) => {
  const cutOff = { usage: { costUsd }, throws: new StepError("Long", { retryable: false, code: "cut-off" }) };
  expect((await run([cutOff, "abc"], {}, 1)).result.status).toBe(status);
});

it("thinking reaches neither the output nor the evaluator", async () => {
  const { result } = await run(["<think>abc</think>\nab"]);
  expect([result.status, result.output]).toEqual(["failed", "ab"]);
});

it("the tags that enclosed a draft are not taken for part of the next, unless the task asks for them", async () => {
  const script = ["ab", "<draft>\nabc\n</draft>"];
  expect((await run(script)).result.output).toBe("abc");
  expect((await run(script, { instructions: "Put it in <draft> tags." })).result.output).toBe(script[1]);
});
