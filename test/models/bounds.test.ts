import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import Anthropic from "@anthropic-ai/sdk";
import { trace } from "@opentelemetry/api";
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { claudeModel } from "harness-kit/claude";
import { modelJudge } from "harness-kit/evaluators";
import { modelGenerator } from "harness-kit/generators";
import { ollamaModel, openaiModel } from "harness-kit/models";
import { expect, it, onTestFinished, vi } from "vitest";
import { always, sprint, startClaude } from "../claude/support.js";
import { tempDir } from "../support/temp.js";
import { ask, event, startOpenai, startServer } from "./support.js";

const words = (content) => event({ choices: [{ delta: { content } }] });

/** A server that sends `piece` until the client hangs up. */
const endless = (piece, everyMs = 0) =>
  startServer(async ({ url }, response) => {
    if (/version|show/.test(url)) return response.end("{}");
    async function* pieces() {
      for (;;) yield await new Promise((resolve) => setTimeout(resolve, everyMs, piece));
    }
    await pipeline(Readable.from(pieces()), response).catch(() => {});
  });

it.each([
  [": waiting\n\n", (options) => openaiModel(options)],
  [words(""), (options) => openaiModel(options)],
  ['{"message":{"content":""}}\n', (options) => ollamaModel(options)],
  [
    `event: ping\n${event({ type: "ping" })}`,
    ({ baseURL, ...options }) => claudeModel({ ...options, client: new Anthropic({ baseURL, apiKey: "dummy" }) }),
  ],
])("a server that sends only %j is silent", async (piece, make) => {
  const { baseURL } = await endless(piece, 10);
  const { outcome } = await ask(make({ model: "m", baseURL, maxSilenceMs: 300 }));
  expect(outcome).toMatchObject({ retryable: true, message: expect.stringContaining("sent nothing for 0.3 seconds") });
});

it.each([
  ["text", words("again ".repeat(50_000)), "2,000,000 characters"],
  ["thinking", event({ choices: [{ delta: { reasoning: "again ".repeat(50_000) } }] }), "2,000,000 characters"],
  ["comments", `: ${"a".repeat(2 ** 22)}\n\n`, "64 MiB"],
])("a reply of endless %s is cut off", async (_name, piece, size) => {
  const { baseURL } = await endless(piece);
  const { outcome } = await ask(openaiModel({ model: "m", baseURL }));
  expect(outcome).toMatchObject({ code: "cut-off", retryable: false, message: expect.stringContaining(size) });
});

it.each([
  [{ maxTokens: 4000 }, "max-tokens"],
  [{ maxCostUsd: 0.04 }, "max-cost"],
])("%j stops a reply that is still being written", async (limits, reason) => {
  const { baseURL } = await endless(words("again ".repeat(500)), 1);
  const model = openaiModel({ model: "m", baseURL, prices: { m: { input: 0, output: 10 } } });
  const result = await sprint({ generator: modelGenerator({ model }), limits });
  expect(result).toMatchObject({ status: "failed", reason, usage: { outputTokens: 5000, costUsd: 0.05 } });
});

it("a long reply that ends is counted once, as its provider counts it", async () => {
  const deltas = Array(50).fill({ content: "word ".repeat(200) });
  const { baseURL } = await startOpenai([{ deltas, usage: { completion_tokens: 10_000 } }]);
  const model = openaiModel({ model: "m", baseURL, prices: { m: { input: 100, output: 10 } } });
  const { usage } = await sprint({ generator: modelGenerator({ model }) });
  expect(usage).toEqual({ inputTokens: 100, outputTokens: 10_000, costUsd: 0.11 });
});

it("a connection that drops in the middle of a reply is retried", async () => {
  const { baseURL } = await startServer((_request, response, count) => {
    if (count === 1) response.write(words("Half"), () => response.destroy());
    else response.end(event({ choices: [{ delta: { content: "Whole" }, finish_reason: "stop" }] }));
  });
  const generator = modelGenerator({ model: openaiModel({ model: "m", baseURL }) });
  expect((await sprint({ generator, retry: { retries: 1, minTimeoutMs: 0 } })).output).toBe("Whole");
});

it("Node's own limits on a wait are lifted, and the process's dispatcher is still used", async () => {
  const { baseURL } = await startOpenai(() => "Hi");
  await fetch(baseURL);
  const dispatch = vi.spyOn(globalThis[Symbol.for("undici.globalDispatcher.1")], "dispatch");
  onTestFinished(() => dispatch.mockRestore());
  await ask(openaiModel({ model: "m", baseURL }));
  expect(dispatch.mock.calls).toMatchObject([[{ headersTimeout: 0, bodyTimeout: 0 }, expect.anything()]]);
});

it("the cap on time stops a judge, and the work is reviewed when the sprint goes on", async () => {
  const { baseURL, requests } = await endless(": waiting\n\n", 50);
  const generate = vi.fn(async () => ({ output: "Work" }));
  const options = { workDir: tempDir(), generator: { generate } };
  const { evaluate } = modelJudge({ model: openaiModel({ model: "m", baseURL }) });
  const stopped = await sprint({ ...options, evaluator: { evaluate }, limits: { maxDurationMs: 2000 } });
  expect(stopped).toMatchObject({ status: "paused", error: { step: "review", code: "max-duration" } });
  const { status } = await sprint({ ...options, evaluator: always("pass") });
  expect([status, generate.mock.calls.length, requests.length <= 1]).toEqual(["passed", 1, true]);
});

it.each([
  [undefined, 0],
  ["true", 1],
])("with ANTHROPIC_OPEN_TELEMETRY=%s, the SDK adds %i spans that repeat the counts", async (value, count) => {
  const exporter = new InMemorySpanExporter();
  trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }));
  onTestFinished(() => {
    trace.disable();
    vi.unstubAllEnvs();
  });
  vi.stubEnv("ANTHROPIC_API_KEY", "dummy");
  vi.stubEnv("ANTHROPIC_BASE_URL", (await startClaude(["Hi"])).client.baseURL);
  vi.stubEnv("ANTHROPIC_OPEN_TELEMETRY", value);
  expect((await ask(claudeModel())).outcome.text).toBe("Hi");
  expect(exporter.getFinishedSpans().filter(({ attributes }) => attributes["gen_ai.usage.input_tokens"])).toHaveLength(
    count,
  );
});
