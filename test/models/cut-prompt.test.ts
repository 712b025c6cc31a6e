import { claudeModel } from "harness-kit/claude";
import { modelJudge, yesNoJudge } from "harness-kit/evaluators";
import { modelAgent, modelGenerator } from "harness-kit/generators";
import { aiSdkModel, openaiModel } from "harness-kit/models";
import { recordedModel, runEvaluator, scriptedModel } from "harness-kit/testing";
import { describe, expect, it } from "vitest";
import { criteria, sprint, startClaude, verdict } from "../claude/support.js";
import { tempDir } from "../support/temp.js";
import { ask, startOpenai } from "./support.js";

/** About 10,000 tokens. */
const prose = "The tenant pays the rent on the first day. ".repeat(1000);
const chinese = "租户应当在每月第一天支付租金。".repeat(700);

describe("a prompt that the server cut", () => {
  it.each([
    ["prose, cut to a small context", prose, { inputTokens: 2050 }, "error"],
    ["prose, cut to an odd size", prose, { inputTokens: 5000 }, "error"],
    ["prose, cut by a fifth to a power of two", prose, { inputTokens: 8192 }, "error"],
    ["prose, cut and then cached", prose, { inputTokens: 4096, cacheReadTokens: 4000 }, "error"],
    ["Chinese, cut", chinese, { inputTokens: 4096 }, "error"],
    ["prose, read whole", prose, { inputTokens: 10_400 }, "pass"],
    ["a count that leaves out the cache", prose, { inputTokens: 400, cacheReadTokens: 10_000 }, "pass"],
    ["a count that is only estimated", chinese, { inputTokens: 3200 }, "pass"],
    ["text that takes few tokens", `${"=".repeat(80)}${" ".repeat(400)}\n`.repeat(500), { inputTokens: 2048 }, "pass"],
    ["a made-up count", prose, { inputTokens: 100 }, "pass"],
    ["no count", prose, { costUsd: 0.1 }, "pass"],
  ])("%s", async (_name, output, usage, status) => {
    const model = scriptedModel([{ ...verdict(), usage }]);
    expect((await runEvaluator(modelJudge({ model }), { criteria, output })).items[0].status).toBe(status);
  });

  it.each([
    ["a review", (model) => modelJudge({ model })],
    ["a question before a review", (model) => modelJudge({ model, method: "yes-no" })],
    ["a question", (model) => yesNoJudge({ model })],
  ])("is paid for once, and not sent again, in %s", async (_name, judge) => {
    const model = scriptedModel(Array(9).fill({ text: "Yes", usage: { inputTokens: 4096 } }));
    const generator = { generate: async () => ({ output: prose }) };
    const result = await sprint({ generator, evaluator: judge(model), retry: { retries: 2, minTimeoutMs: 0 } });
    expect([result.status, model.calls.length, result.usage.inputTokens]).toEqual(["paused", 1, 4096]);
  });

  it.each([modelGenerator, modelAgent])("stops a generator", async (make) => {
    const { baseURL, requests } = await startOpenai(() => ({ text: "Done", usage: { prompt_tokens: 4096 } }));
    const model = openaiModel({ model: "m", baseURL, apiKey: "dummy" });
    const result = await sprint({ generator: make({ model, sources: { prose } }) });
    expect([result.status, requests.length]).toEqual(["paused", 1]);
    expect(JSON.stringify(result)).toContain("read only 4096 tokens");
  });

  it("is noticed in a later turn, when a tool's result no longer fits", async () => {
    const usage = { prompt_tokens: 4096 };
    const { baseURL } = await startOpenai([{ calls: [["read", {}]] }, { text: "Fine", usage }]);
    const tools = [{ name: "read", description: "", schema: { type: "object" }, call: async () => ({ text: prose }) }];
    const { outcome } = await ask(openaiModel({ model: "m", baseURL, apiKey: "dummy" }), { tools });
    expect(outcome).toMatchObject({ code: "input-too-large", retryable: false });
  });

  it("is not mistaken for one that spec v2 wrote to Anthropic's cache", async () => {
    const providerMetadata = { anthropic: { cacheCreationInputTokens: 10_000 } };
    const parts = [
      { type: "text-delta", id: "t", delta: "Hi" },
      { type: "finish", finishReason: "stop", usage: { inputTokens: 400, outputTokens: 1 }, providerMetadata },
    ];
    const doStream = async () => ({ stream: ReadableStream.from(parts) });
    const model = aiSdkModel({ specificationVersion: "v2", provider: "anthropic", modelId: "m", doStream });
    expect(await ask(model, { prompt: prose })).toMatchObject({
      outcome: { text: "Hi" },
      usages: [{ inputTokens: 10_400 }],
    });
  });
});

it("a reply that was cut off keeps its text, also when it is replayed", async () => {
  const { client } = await startClaude([{ text: "One two ", fault: "cut-off" }]);
  const file = `${tempDir()}/replies.jsonl`;
  const kept = { code: "cut-off", partialText: "One " };
  expect((await ask(recordedModel(file, claudeModel({ client })))).outcome).toMatchObject(kept);
  expect((await ask(recordedModel(file))).outcome).toMatchObject(kept);
});
