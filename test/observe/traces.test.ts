import { context, SpanStatusCode, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { check, runSprint, StepError } from "harness-kit";
import { claudeGenerator } from "harness-kit/claude";
import { traces } from "harness-kit/observe";
import { mockClaude } from "harness-kit/testing";
import { expect, onTestFinished, test } from "vitest";
import { tempDir } from "../support/temp.js";
import { contract, eventfulSprint } from "./support.js";

function recorder() {
  const exporter = new InMemorySpanExporter();
  const provider = new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] });
  const spans = () => exporter.getFinishedSpans();
  const parentOf = (span) => spans().find((one) => one.spanContext().spanId === span.parentSpanContext?.spanId);
  const pathOf = (span) => (span ? `${pathOf(parentOf(span))}/${span.name.split(" ").at(-1)}` : "");
  const everything = () =>
    JSON.stringify(spans().map(({ attributes, events, status }) => [attributes, events, status]));
  return { provider, tracer: provider.getTracer("test"), spans, pathOf, everything };
}

test("each call is a tree of sprint, attempts, generations and reviews, with usage and verdicts", async () => {
  const { tracer, spans, pathOf } = recorder();
  await eventfulSprint(tempDir(), traces({ tracer }));
  const attempt = ["/sprint/attempt/generation", "/sprint/attempt/review", "/sprint/attempt"];
  expect(spans().map(pathOf)).toEqual([attempt[0], ...attempt, ...attempt, "/sprint", ...attempt, "/sprint"]);

  const [broken, generation, review] = spans();
  expect([broken.status.code, broken.attributes["error.type"]]).toEqual([SpanStatusCode.ERROR, "rate-limit"]);
  expect(generation.attributes).toMatchObject({
    "gen_ai.operation.name": "invoke_agent",
    "gen_ai.request.model": "scripted",
    "gen_ai.usage.input_tokens": 1000,
    "gen_ai.usage.output_tokens": 100,
    "harness_kit.cost_usd": 0.62,
  });
  expect(review.status.code).toBe(SpanStatusCode.UNSET);
  expect(review.events.at(-1)).toMatchObject({
    name: "gen_ai.evaluation.result",
    attributes: {
      "gen_ai.evaluation.name": "design",
      "gen_ai.evaluation.score.label": "fail",
      "gen_ai.evaluation.score.value": 0.42,
    },
  });
  expect(spans().at(-1).attributes).toMatchObject({ "harness_kit.status": "passed", "harness_kit.resumed": true });
});

test("content is recorded only when it is asked for", async () => {
  const [plain, full] = [recorder(), recorder()];
  const listeners = [traces({ tracer: plain.tracer }), traces({ tracer: full.tracer, content: true })];
  await eventfulSprint(tempDir(), (event) => listeners.map((listen) => listen(event)));
  for (const words of ["pricing page", "draft", "has no price", "line the prices up", "overloaded"]) {
    expect(plain.everything()).not.toContain(words);
    expect(full.everything()).toContain(words);
  }
});

test("with the global provider, sprints that run at once each nest under their caller's span", async () => {
  const { provider, tracer, spans, pathOf } = recorder();
  trace.setGlobalTracerProvider(provider);
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  onTestFinished(() => [trace, context].forEach((api) => void api.disable()));
  const generator = {
    generate: () => Promise.reject(new StepError("No key.", { retryable: false, code: "credentials" })),
  };
  const job = (name) =>
    tracer.startActiveSpan(name, async (span) => {
      await runSprint({ workDir: tempDir(), contract, generator, evaluator: check(() => true), onEvent: traces() });
      span.end();
    });
  await Promise.all([job("a"), job("b")]);
  const failed = spans().filter(({ attributes }) => attributes["error.type"] === "credentials");
  expect(failed.map(pathOf).sort()).toEqual([
    "/a/sprint",
    "/a/sprint/attempt/generation",
    "/b/sprint",
    "/b/sprint/attempt/generation",
  ]);
});

test("close ends the spans that a throw left open", async () => {
  const { tracer, spans } = recorder();
  const onEvent = traces({ tracer });
  const workspace = { snapshot: () => Promise.reject(new Error("The disk is full.")), restore: async () => {} };
  const generator = { generate: async () => ({ output: "" }) };
  const run = runSprint({ workDir: tempDir(), contract, generator, evaluator: check(() => true), workspace, onEvent });
  await expect(run).rejects.toMatchObject({ code: "WORKSPACE_FAILED" });
  onEvent.close();
  expect(spans().at(-1)).toMatchObject({ name: "invoke_workflow sprint", attributes: { "error.type": "unfinished" } });
});

test("the Anthropic SDK's own span has the same counts under the same names, in a scope of its own", async () => {
  const { provider, spans } = recorder();
  trace.setGlobalTracerProvider(provider);
  onTestFinished(() => trace.disable());
  const usage = { inputTokens: 100, outputTokens: 7, cacheReadTokens: 20, cacheWriteTokens: 30 };
  const mock = await mockClaude([{ text: "Done", usage }]);
  onTestFinished(mock.close);
  const generator = claudeGenerator({ client: mock.client });
  await runSprint({ workDir: tempDir(), contract, generator, evaluator: check(() => true), onEvent: traces() });

  const counted = spans().filter(({ attributes }) => "gen_ai.usage.input_tokens" in attributes);
  expect(counted.map(({ instrumentationScope, name }) => [instrumentationScope.name, name])).toEqual([
    ["com.anthropic.sdk.typescript", "anthropic.messages.create"],
    ["harness-kit", "invoke_agent generation"],
  ]);
  for (const { attributes } of counted) {
    expect(attributes).toMatchObject({
      "gen_ai.usage.input_tokens": 100,
      "gen_ai.usage.output_tokens": 7,
      "gen_ai.usage.cache_read.input_tokens": 20,
      "gen_ai.usage.cache_write.input_tokens": 30,
    });
  }
  expect(counted[1].attributes["gen_ai.usage.cache_creation.input_tokens"]).toBe(30);
});
