import Anthropic from "@anthropic-ai/sdk";
import { claudeAgent, claudeGenerator, claudeJudge, claudeModel } from "harness-kit/claude";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { z } from "zod";
import { tempDir } from "../support/temp.js";
import { always, PDF, PNG, sprint, startClaude, verdict } from "./support.js";

async function ask(script, options = {}, request = {}) {
  const claude = await startClaude(script);
  const usages = [];
  const model = claudeModel({ client: claude.client, ...options });
  const signal = new AbortController().signal;
  const recordUsage = (usage) => usages.push(usage);
  const outcome = await model({ prompt: "Hello", signal, recordUsage, ...request }).catch((error) => error);
  return { outcome, usages, requests: claude.requests };
}

const apiError = (status, type, message, more = {}, headers = {}) => ({
  raw: { status, headers, body: JSON.stringify({ type: "error", error: { type, message, ...more } }) },
});

describe("claudeModel", () => {
  it.each([
    [
      { fault: "rate-limit", retryAfterMs: 1500 },
      { retryable: true, code: "rate-limit", retryAfterMs: 1500 },
    ],
    [apiError(429, "rate_limit_error", "Slow", {}, { "retry-after": "7" }), { retryAfterMs: 7000 }],
    [{ fault: "overloaded" }, { retryable: true }],
    [
      apiError(429, "rate_limit_error", "No", { details: { error_code: "enforced_spend_limit_reached" } }),
      { retryable: false, code: "credentials" },
    ],
    [apiError(400, "invalid_request_error", "Your credit balance is too low"), { code: "credentials" }],
    [apiError(413, "request_too_large", "Big"), { retryable: false, code: "input-too-large" }],
    [apiError(404, "not_found_error", "model: nope"), { retryable: false }],
  ])("tells the retry policy what to do with a failed call (%#)", async (reply, error) => {
    expect((await ask([reply])).outcome).toMatchObject({ name: "StepError", ...error });
  });

  it.each([
    [{ fault: "stream-error" }, { retryable: true }],
    [{ fault: "dropped-socket" }, { retryable: true }],
    [{ fault: "early-end" }, { retryable: true }],
    [{ fault: "refusal" }, { retryable: false, code: "refusal" }],
    [{ fault: "cut-off" }, { retryable: false, code: "cut-off" }],
    [{ stopReason: "model_context_window_exceeded" }, { retryable: false, code: "input-too-large" }],
    [{ stopReason: "schema_enforcement_failed" }, { retryable: true }],
    [{ stopReason: "some_future_reason" }, { retryable: true }],
  ])("discards a reply with %j, and still records its spend", async (reply, error) => {
    const { outcome, usages } = await ask([{ text: "Looks whole", usage: { inputTokens: 70 }, ...reply }]);
    expect(outcome).toMatchObject({ name: "StepError", ...error });
    expect(usages).toMatchObject([{ inputTokens: 70 }]);
  });

  it("continues a paused turn, and returns the spend when there is no recordUsage", async () => {
    const usage = { inputTokens: 10, outputTokens: 5 };
    const script = [
      { text: "One, ", stopReason: "pause_turn", usage },
      { text: "two", stopReason: "stop_sequence", usage },
    ];
    const { outcome } = await ask(script, {}, { recordUsage: undefined });
    expect(outcome).toMatchObject({ text: "One, two", usage: { inputTokens: 20, outputTokens: 10 } });
  });

  it("stops a hung stream with the signal's reason", async () => {
    const controller = new AbortController();
    const hang = () => {
      setImmediate(() => controller.abort("enough"));
      return { text: "Half", fault: "hang" };
    };
    expect((await ask(hang, {}, { signal: controller.signal })).outcome).toBe("enough");
  });

  it("switches off the retries of the caller's client", async () => {
    const claude = await startClaude(() => ({ fault: "overloaded" }));
    const client = new Anthropic({ apiKey: "dummy", baseURL: claude.url, maxRetries: 5 });
    await sprint({ generator: claudeGenerator({ client }), retry: { retries: 1, minTimeoutMs: 1 } });
    expect(claude.requests).toHaveLength(2);
  });

  it("makes its client on first use, and says in one line that a key is missing", async () => {
    const claude = await startClaude(["Hello"]);
    const generator = claudeGenerator();
    onTestFinished(() => void vi.unstubAllEnvs());
    for (const name of Object.keys(process.env)) if (name.startsWith("ANTHROPIC_")) vi.stubEnv(name, undefined);
    vi.stubEnv("ANTHROPIC_BASE_URL", claude.url);
    vi.stubEnv("ANTHROPIC_CONFIG_DIR", tempDir());
    const { error } = await sprint({ generator });
    expect(error).toMatchObject({ code: "credentials", retryable: false });
    expect(error.message).toMatch(/^[^\n]*set ANTHROPIC_API_KEY[^\n]*$/);
    vi.stubEnv("ANTHROPIC_API_KEY", "dummy");
    expect((await sprint({ generator })).output).toBe("Hello");
  });

  it.each([
    [{ model: "claude-sonnet-4-6" }, 3 + 15 + 3.75 + 0.3],
    [{ model: "us.anthropic.claude-haiku-4-5-20251001-v1:0" }, 1 + 5 + 1.25 + 0.1],
    [{ model: "claude-haiku-4-5@20251001", prices: { "claude-haiku-4-5": { input: 10, output: 0 } } }, 10 + 12.5 + 1],
    [{ model: "claude-fable-5-1" }, 10 + 50 + 12.5 + 0.25],
    [{ model: "claude-haiku-5-5" }, 5 * (0.1 + 0.5 + 0.125 + 0.01)],
    [{ model: "claude-opus-5-9" }, undefined],
  ])("prices a million tokens of each kind for %j", async (options, costUsd) => {
    const usage = { inputTokens: 3e6, outputTokens: 1e6, cacheReadTokens: 1e6, cacheWriteTokens: 1e6 };
    const { usages } = await ask([{ text: "Hi", usage }], options);
    expect(usages).toEqual([{ ...usage, model: options.model, costUsd: costUsd && expect.closeTo(costUsd, 9) }]);
  });

  it.each([claudeModel, claudeGenerator, claudeJudge, claudeAgent])("%o names a bad option at once", (factory) => {
    expect(() => factory({ temperature: 0 })).toThrow(/^claude\w+: temperature is unknown/);
    expect(() => factory({ client: {} })).toThrow(/client is an object; use a client of the Anthropic SDK/);
  });
});

describe("structured output", () => {
  const Tree = z.object({
    get children() {
      return z.array(Tree);
    },
  });
  const bounded = z.object({
    minimum: z.int().min(1).max(5),
    tags: z.array(z.string().min(2)).max(3).nullable(),
    kind: z.discriminatedUnion("is", [z.object({ is: z.literal("a") }), z.object({ is: z.literal("b") })]),
  });
  const shared = {
    type: "object",
    properties: { n: { $ref: "#/$defs/n" } },
    $defs: { n: { type: "number", minimum: 1 } },
  };

  it.each([
    ["bounds and unions", bounded, { minimum: 2, tags: ["ab"], kind: { is: "b" } }, true],
    ["references", shared, { n: 2 }, true],
    ["a record", z.object({ by: z.record(z.string(), z.number()) }), { by: { a: 1 } }, false],
    ["an open object", { type: "object" }, { a: 1 }, false],
    ["recursion", Tree, { children: [{ children: [] }] }, false],
    ["a tuple", z.tuple([z.string(), z.number()]), ["a", 1], false],
  ])("works for a schema with %s", async (_name, schema, json, isEnforced) => {
    const claude = await startClaude([{ json }]);
    expect((await sprint({ generator: claudeGenerator({ client: claude.client, schema }) })).output).toEqual(json);
    expect(claude.requests[0].body.output_config?.format !== undefined).toBe(isEnforced);
    expect(claude.requests[0].text.match(/fits this JSON Schema/g)).toHaveLength(1);
  });

  it.each(["Schema is too complex for compilation.", "Disallowed feature structured_outputs"])(
    "falls back to the prompt on %j",
    async (message) => {
      const script = [apiError(400, "invalid_request_error", message), "1"];
      const { outcome, requests } = await ask(script, {}, { schema: { type: "number" } });
      expect(outcome.text).toBe("1");
      expect(requests[1].body.output_config).toBeUndefined();
      expect(requests[1].text).toContain('{"type":"number"}');
    },
  );
});

describe("Claude in a sprint", () => {
  it("asks no more of attempt 20 than of attempt 2, and reads the sources from the cache", async () => {
    let attempt = 0;
    const claude = await startClaude(() => `Draft ${++attempt}. ${"Words. ".repeat(100)}`);
    const generator = claudeGenerator({ client: claude.client, sources: { facts: "Fact. ".repeat(200), scan: PDF } });
    await sprint({ generator, evaluator: always("fail"), limits: { maxAttempts: 20 } });
    const [second, last] = [claude.requests[1], claude.requests[19]];
    expect(JSON.stringify(last.body).length).toBeLessThanOrEqual(1.1 * JSON.stringify(second.body).length);
    expect(last.text.match(/Draft \d+/g)).toEqual(["Draft 19"]);
    expect(last.usage.cacheReadTokens).toBeGreaterThan(1500 + 300);
  });

  it("lets no plan, note or handoff reach an evaluator or a judge's request", async () => {
    const marker = "REASONING-4471";
    const claude = await startClaude([verdict({ status: "fail" }), verdict()]);
    const judge = claudeJudge({ client: claude.client, sources: { logo: PNG } });
    const submissions = [];
    const generate = async ({ note, checkpoint, attempt }) => {
      note(marker);
      const decisions = [{ decision: marker, reason: marker }];
      await checkpoint({ completed: [marker], remaining: [marker], nextStep: marker, decisions });
      return { output: `The visible work ${attempt}`, plan: marker };
    };
    const evaluate = (submission) => {
      submissions.push(submission);
      return judge.evaluate(submission);
    };
    const result = await sprint({ generator: { generate }, evaluator: { evaluate } });
    expect(result).toMatchObject({ status: "passed", attempts: 2, handoff: { completed: [marker] } });
    for (const seen of [...submissions, ...claude.requests].map((one) => JSON.stringify(one))) {
      expect(seen).toContain("The visible work");
      expect(seen).not.toContain(marker);
    }
    expect(claude.requests[0].body.messages[0].content[1]).toMatchObject({ source: { data: PNG.toString("base64") } });
  });
});
