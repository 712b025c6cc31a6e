import { modelAgent } from "harness-kit/generators";
import { ollamaModel, openaiModel } from "harness-kit/models";
import { expect, it } from "vitest";
import { PNG, sprint } from "../claude/support.js";
import { ask, startMockOllama } from "./support.js";

async function served(script = () => ({ content: "Hi" }), server = {}, options = {}) {
  const { baseURL, chats } = await startMockOllama(script, server);
  const sizes = () => chats.map(({ options }) => options.num_ctx);
  return { model: ollamaModel({ model: "m", baseURL, ...options }), baseURL, chats, sizes };
}

it("grows the context until the prompt fits, and keeps that size for every role", async () => {
  const { model, baseURL, chats, sizes } = await served(undefined, { density: 1 });
  expect((await ask(model, { prompt: "7".repeat(17_000) })).outcome.text).toBe("Hi");
  await ask(ollamaModel({ model: "m", baseURL }));
  expect(sizes()).toEqual([8192, 16_384, 32_768, 32_768]);
  expect(chats[0]).toMatchObject({ truncate: false, shift: false });
});

it("asks again with more room when the reply fills the context, but not when it reaches its own limit", async () => {
  const stoppedAt = (eval_count) => ({ content: "Half", line: { done_reason: "length", eval_count } });
  const { model, sizes } = await served((_body, count) => (count === 1 ? stoppedAt(8180) : stoppedAt(16_384)));
  expect([(await ask(model)).outcome.code, sizes()]).toEqual(["cut-off", [8192, 16_384]]);
});

it.each([
  ["the model's limit", { limit: 4096 }, {}, /context holds 4096 tokens/],
  ["contextSize", {}, { contextSize: 2048 }, /context holds 2048 tokens/],
  ["memory", {}, {}, /no memory for a context of 16384/],
])("a prompt past %s is refused", async (_name, server, options, message) => {
  const noMemory = () => ({ status: 500, line: { error: "model requires more system memory than is available" } });
  const { outcome } = await ask((await served(noMemory, server, options)).model, { prompt: "word ".repeat(5000) });
  expect(outcome).toMatchObject({ code: "input-too-large", retryable: false, message: expect.stringMatching(message) });
});

it("an agent whose context is full starts a fresh one, with its contract", async () => {
  const write = (count) => ({ name: "write", arguments: { file_path: `${count}.txt`, content: "a".repeat(6000) } });
  const script = (_body, count) =>
    count < 7 ? { thinking: "Hm", tool_calls: [{ function: write(count) }] } : { content: "Done" };
  const { model, chats } = await served(script, { limit: 4096 });
  const events = [];
  const result = await sprint({ generator: modelAgent({ model }), onEvent: ({ type }) => events.push(type) });
  expect([result.output, events.includes("context-reset")]).toEqual(["Done", true]);
  expect(chats.every(({ messages }) => messages[1].content.includes("Do the work"))).toBe(true);
  expect(chats[1].messages.slice(2)).toMatchObject([{ thinking: "Hm" }, { role: "tool", tool_name: "write" }]);
});

it("refuses a version that would cut a prompt, and an image that the model would not see", async () => {
  const old = await served(undefined, { version: "0.9.6" });
  expect((await ask(old.model)).outcome.message).toMatch(/Update it to 0\.12\.6/);
  const { model, chats } = await served();
  const { outcome } = await ask(model, { attachments: [{ name: "a.png", mediaType: "image/png", data: PNG }] });
  expect([outcome.code, model.accepts, chats, old.chats]).toEqual(["bad-attachment", ["tools"], [], []]);
});

it.each([{ done: false }, { error: "the runner stopped" }])("a stream that ends in %j is retried", async (line) => {
  const { model } = await served(() => ({ content: "Looks whole", line }));
  expect((await ask(model)).outcome).toMatchObject({ name: "StepError", retryable: true });
});

it("openaiModel moves to Ollama's own API once it knows the server, unless it is told which to use", async () => {
  const { baseURL, chats } = await served();
  const found = await ask(openaiModel({ model: "m", baseURL, body: { reasoning_effort: "none", seed: 1 } }));
  const told = await ask(openaiModel({ model: "m", baseURL, api: "chat" }));
  expect([found.outcome.text, told.outcome.text]).toEqual(["Hi", "From a prompt that may be cut"]);
  expect(chats).toMatchObject([{ think: false, options: { seed: 1 } }]);
  // The reply that showed the server to be Ollama is free too. With no price it would pause a sprint that has a cap.
  expect(found.usages.map(({ costUsd }) => costUsd)).toEqual([0, 0]);
});
