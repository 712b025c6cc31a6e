import { claudeAgent, claudeGenerator, claudeJudge } from "harness-kit/claude";
import { modelJudge } from "harness-kit/evaluators";
import { fallback, modelGenerator } from "harness-kit/generators";
import { scriptedModel } from "harness-kit/testing";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { z } from "zod";
import { call, sprint, startClaude, verdict } from "../claude/support.js";

const OVERLOADED = { fault: "overloaded" };
const retry = { minTimeoutMs: 0 };
const writes = { generate: async () => ({ output: "Work" }) };

async function watched(options) {
  const events = [];
  const result = await sprint({ retry, onEvent: (event) => events.push(event), ...options });
  return { result, count: (type) => events.filter((event) => event.type === type).length };
}

describe("a request that fails", () => {
  it("is sent again alone, however many fail in one step", async () => {
    const turn = [OVERLOADED, OVERLOADED, call("glob", { pattern: "*" })];
    const { client } = await startClaude([...turn, ...turn, { fault: "rate-limit", retryAfterMs: 1 }, "Done"]);
    const { result, count } = await watched({ generator: claudeAgent({ client }) });
    expect([result.output, count("generation-started"), count("step-failed")]).toEqual(["Done", 1, 5]);
  });

  it("does not restart a review", async () => {
    const { client } = await startClaude([call("look"), OVERLOADED, verdict({ observations: [1] })]);
    const run = vi.fn(() => "Seen");
    const evaluator = claudeJudge({ client, tools: [{ name: "look", description: "", input: z.object({}), run }] });
    const { result, count } = await watched({ generator: writes, evaluator });
    expect([result.status, count("review-started"), run.mock.calls.length]).toEqual(["passed", 1, 1]);
  });

  it("is not tried more often than the policy says, and then pauses the sprint", async () => {
    const { client, requests } = await startClaude(() => OVERLOADED);
    const { result, count } = await watched({ generator: claudeGenerator({ client }) });
    expect(result).toMatchObject({ reason: "generator-error", error: { retryable: true } });
    expect([requests.length, count("step-failed")]).toEqual([3, 3]);
  });

  it.each([
    [{}, 3],
    [{ afterErrors: 1 }, 1],
  ])("still hands over to the next generator of a fallback with %j", async (options, tries) => {
    const model = scriptedModel(Array(3).fill(new Error("Down")));
    const { result } = await watched({ generator: fallback(modelGenerator({ model }), writes, options) });
    expect([result.output, model.calls.length]).toEqual(["Work", tries]);
  });

  it.each([
    [
      { lastError: { statusCode: 429, responseHeaders: { "retry-after": "0.01" } } },
      { code: "rate-limit", retryAfterMs: 10 },
      3,
    ],
    [{ statusCode: 404, isRetryable: false }, { retryable: false }, 1],
  ])("is understood as the AI SDK throws it (%#)", async (fields, error, tries) => {
    const model = scriptedModel(Array(3).fill(Object.assign(new Error("No"), fields)));
    const { result } = await watched({ generator: modelGenerator({ model }) });
    expect([result.error, model.calls.length]).toMatchObject([error, tries]);
  });
});

it.each([
  [{ maxTokens: 99 }, undefined, 1],
  [{ maxCostUsd: 1 }, undefined, 1],
  [{ maxTokens: 99 }, { inputTokens: 1 }, 0],
  [{}, undefined, 0],
])("a cap of %j over models that report %j warns %i times", async (limits, usage, times) => {
  const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  const generator = modelGenerator({ model: scriptedModel(Array(3).fill({ text: "Work", usage })) });
  const evaluator = modelJudge({ model: scriptedModel(Array(3).fill({ ...verdict({ status: "fail" }), usage })) });
  await sprint({ generator, evaluator, limits });
  expect(warn).toHaveBeenCalledTimes(times);
});
