import { readFileSync } from "node:fs";
import { join } from "node:path";
import { modelJudge, yesNoJudge } from "harness-kit/evaluators";
import { modelAgent, modelGenerator } from "harness-kit/generators";
import { modelFromName, openaiModel } from "harness-kit/models";
import { runEvaluator } from "harness-kit/testing";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { z } from "zod";
import { criteria, PNG, sprint, verdict } from "../claude/support.js";
import { ask, startOpenai } from "./support.js";

async function served(script, options = {}) {
  const { baseURL, requests } = await startOpenai(script);
  return { model: openaiModel({ model: "some-model", baseURL, ...options }), baseURL, requests };
}

const failure = (status, message, more = {}, headers = {}) => ({ status, headers, error: { message, ...more } });

describe("openaiModel", () => {
  it("streams the text, and leaves out thinking of both kinds", async () => {
    const deltas = [{ reasoning_content: "Hm" }, { content: "<think>Well</think>\nGood " }, { content: "day" }];
    const { model, requests } = await served([{ deltas }]);
    const pieces = [];
    const { outcome } = await ask(model, {
      prompt: "One two",
      stablePrefixLength: 3,
      onText: (text) => pieces.push(text),
    });
    expect([outcome.text, pieces.length]).toEqual(["Good day", 2]);
    expect(requests[0].body).toMatchObject({ stream: true, messages: [{ role: "user", content: "One two" }] });
  });

  it.each([
    [failure(429, "Slow", {}, { "retry-after": "7" }), { retryable: true, code: "rate-limit", retryAfterMs: 7000 }],
    [failure(429, "Pay", { code: "insufficient_quota" }), { retryable: false, code: "credentials" }],
    [failure(401, "Bad key"), { retryable: false, code: "credentials" }],
    [failure(401, "No key"), { message: expect.stringContaining("only if OPENAI_BASE_URL names it") }],
    [failure(403, "Your input was flagged for harassment"), { retryable: false, code: "refusal" }],
    [failure(403, "This key may not use the model"), { code: "credentials" }],
    [failure(429, "Request too large for m on tokens per min"), { retryable: false, code: "input-too-large" }],
    [{ text: "Looks whole", finish: "model_length" }, { code: "input-too-large" }],
    [failure(404, "No such model"), { retryable: false, code: undefined }],
    [failure(503, "Loading model"), { retryable: true }],
    [failure(400, "Too many", { code: "context_length_exceeded" }), { retryable: false, code: "input-too-large" }],
    [failure(400, "request (9 tokens) exceeds the available context size (8 tokens)"), { code: "input-too-large" }],
    [failure(400, "This model's maximum context length is 4096 tokens."), { code: "input-too-large" }],
    [{ chunks: [{ error: { message: "Slow", code: 429 } }] }, { code: "rate-limit" }],
    [
      { text: "Looks whole", finish: "length" },
      { retryable: false, code: "cut-off" },
    ],
    [{ text: "Looks whole", finish: null }, { retryable: true }],
    [{ text: "Looks whole", finish: "abort" }, { retryable: true }],
    [
      { text: "Looks whole", finish: "content_filter" },
      { retryable: false, code: "refusal" },
    ],
    [{ deltas: [{ refusal: "I cannot" }] }, { retryable: false, code: "refusal" }],
  ])("tells the retry policy what to do, after one request (%#)", async (reply, error) => {
    const { model, requests } = await served([reply]);
    expect((await ask(model)).outcome).toMatchObject({ name: "StepError", ...error });
    expect(requests).toHaveLength(1);
  });

  it.each([
    [{ model: "mine", prices: { mine: { input: 2, output: 4, cacheRead: 1 } } }, 0.5 * 2 + 0.5 * 1 + 4],
    [{ model: "gpt-4o" }, 0.5 * 2.5 + 0.5 * 1.25 + 10],
    [{ model: "anthropic/claude-sonnet-5-6" }, 0.5 * 2 + 0.5 * 0.1 + 10],
    [{ model: "anthropic/claude-sonnet-5.6" }, 0.5 * 2 + 0.5 * 0.1 + 10],
    [{ model: "openai/gpt-4o" }, 0.5 * 2.5 + 0.5 * 1.25 + 10],
    [{ model: "nobody-knows-this" }, undefined],
  ])("prices %j, also when the reply was cut off", async (options, costUsd) => {
    const usage = { prompt_tokens: 1e6, completion_tokens: 1e6, prompt_tokens_details: { cached_tokens: 5e5 } };
    const { usages } = await ask((await served([{ text: "Hi", usage, finish: "length" }], options)).model);
    expect(usages).toMatchObject([{ inputTokens: 1e6, outputTokens: 1e6, cacheReadTokens: 5e5 }]);
    expect(usages[0].costUsd).toEqual(costUsd && expect.closeTo(costUsd, 9));
  });

  it("sends the key in the environment only where it was asked to", async () => {
    onTestFinished(() => void vi.unstubAllEnvs());
    vi.stubEnv("OPENAI_API_KEY", "dummy");
    const { model, baseURL, requests } = await served(() => "Hi");
    for (const one of [model, modelFromName("openai:a:3b", { baseURL: baseURL.replace("/v1", "") })]) await ask(one);
    vi.stubEnv("OPENAI_BASE_URL", baseURL);
    await ask(modelFromName("openai:a"));
    expect(requests.map(({ headers }) => headers.authorization)).toEqual([undefined, undefined, "Bearer dummy"]);
    expect(requests[1]).toMatchObject({ url: "/v1/chat/completions", body: { model: "a:3b" } });
    expect(modelFromName("us.anthropic.claude-haiku-4-5-20251001-v1:0")).toBeUndefined();
  });

  it.each([
    ["a closed object", z.object({ a: z.enum(["x"]), b: z.number().nullable() }), { a: "x", b: null }, true],
    ["an optional field", z.object({ a: z.string().optional() }), {}, false],
    ["a URL", z.object({ a: z.url() }), { a: "https://example.com" }, false],
    ["a list at the root", z.array(z.string()), ["a"], undefined],
    ["a record", z.record(z.string(), z.number()), { a: 1 }, undefined],
  ])("calls a schema strict only if it keeps OpenAI's rules: %s", async (_name, schema, value, strict) => {
    const { model, requests } = await served([JSON.stringify(value)]);
    expect((await sprint({ generator: modelGenerator({ model, schema }) })).output).toEqual(value);
    expect(requests[0].body.response_format?.json_schema.strict).toBe(strict);
  });

  it("does without what the server refuses, and asks for it only once", async () => {
    const { model, requests } = await served((body) => {
      if (body.response_format) return failure(400, "'response_format' is not supported");
      if ("temperature" in body) return failure(400, "Unsupported value: 'temperature'");
      return JSON.stringify(verdict().json);
    });
    const review = () => runEvaluator(modelJudge({ model }), { criteria, output: "Work" });
    expect([(await review()).passed, (await review()).passed, requests.length]).toEqual([true, true, 4]);
    expect(requests[0].body.response_format.json_schema.strict).toBe(true);
  });

  it("gives yesNoJudge the probability of the first word after the thinking", async () => {
    const token = (text, top = {}) => ({
      token: text,
      top_logprobs: Object.entries(top).map(([word, probability]) => ({ token: word, logprob: Math.log(probability) })),
    });
    const logprobs = [
      token("<think>"),
      token("No", { No: 1 }),
      token("</think>"),
      token("Yes", { Yes: 0.5, " yes": 0.1, No: 0.2 }),
    ];
    const { model } = await served([{ deltas: logprobs.map(({ token: content }) => ({ content })), logprobs }]);
    const { items } = await runEvaluator(yesNoJudge({ model }), { criteria, output: "Work" });
    expect(items).toMatchObject([{ status: "pass", score: expect.closeTo(0.75, 9) }]);
  });

  it("drives the agent: tools, broken arguments, an image, a reply that was cut off, and a reset", async () => {
    const { model, requests } = await served([
      {
        calls: [
          ["write", { file_path: "a.txt", content: "one" }],
          ["write", '{"file_path": '],
          ["look", {}],
        ],
      },
      { calls: [["write", { file_path: "a.txt", content: "half" }]], finish: "length" },
      failure(400, "Too many", { code: "context_length_exceeded" }),
      "Done",
    ]);
    const run = () => ({ text: "Seen", images: [{ mediaType: "image/png", data: PNG }] });
    const tools = [{ name: "look", description: "Looks", input: z.object({}), run }];
    const result = await sprint({ generator: modelAgent({ model, tools }) });
    expect([result.output, readFileSync(join(result.outputDir, "a.txt"), "utf8")]).toEqual(["Done", "one"]);
    const { messages } = requests[1].body;
    expect(messages.map(({ role }) => role).join()).toBe("system,user,assistant,tool,tool,tool,user");
    expect(messages[4].content).toMatch(/^Bad arguments/);
    expect(messages[6].content[1].image_url.url).toContain(PNG.toString("base64"));
    expect(requests[3].body.messages[1].content).toMatch(/already changed\s+- a\.txt/);
  });
});
