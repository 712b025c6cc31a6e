import { APICallError } from "@ai-sdk/provider";
import { aiSdkModel } from "harness-kit/models";
import { describe, expect, it } from "vitest";
import { PNG } from "../claude/support.js";
import { ask } from "./support.js";

/** A model of the given spec that streams one list of parts for each call. */
function languageModel(specificationVersion, ...replies) {
  const calls = [];
  const doStream = async (options) => {
    const parts = replies[calls.push(structuredClone({ ...options, abortSignal: undefined })) - 1];
    if (parts instanceof Error) throw parts;
    return { stream: ReadableStream.from(parts) };
  };
  return { specificationVersion, provider: "maker.chat", modelId: "m", doStream, calls };
}

const text = (delta) => ({ type: "text-delta", id: "t", delta });

describe.each(["v2", "v3", "v4"])("aiSdkModel on spec %s", (version) => {
  const finish = (reason) =>
    version === "v2"
      ? { type: "finish", finishReason: reason, usage: { inputTokens: 9, outputTokens: 2, cachedInputTokens: 4 } }
      : {
          type: "finish",
          finishReason: { unified: reason },
          usage: { inputTokens: { total: 9, cacheRead: 4 }, outputTokens: { total: 2 } },
        };

  it("runs tools, sends signed thinking back, and keeps it out of the reply", async () => {
    const signed = { maker: { signature: "s" } };
    const first = [
      { type: "reasoning-delta", id: "r", delta: "Hm" },
      { type: "reasoning-end", id: "r", providerMetadata: signed },
      { type: "tool-call", toolCallId: "c", toolName: "add", input: '{"n":1}' },
      finish("tool-calls"),
    ];
    const inner = languageModel(version, first, [text("It is "), text("2"), finish("stop")]);
    const tools = [
      { name: "add", description: "", schema: { type: "object" }, call: async ({ n }) => ({ text: `${n + 1}` }) },
    ];
    const attachments = [{ name: "a.png", mediaType: "image/png", data: new Uint8Array(PNG) }];
    const { outcome, usages } = await ask(aiSdkModel(inner), { tools, attachments });
    expect(outcome).toEqual({ text: "It is 2" });
    expect(usages).toEqual(Array(2).fill({ inputTokens: 9, outputTokens: 2, cacheReadTokens: 4, model: "m" }));
    const [user, assistant, result] = inner.calls[1].prompt;
    expect(user.content[1].data).toEqual(
      version === "v4" ? { type: "data", data: attachments[0].data } : attachments[0].data,
    );
    expect(assistant.content).toMatchObject([
      { type: "reasoning", text: "Hm", providerOptions: signed },
      { input: { n: 1 } },
    ]);
    expect(result.content).toMatchObject([{ toolCallId: "c", output: { type: "text", value: "2" } }]);
  });

  it.each([
    [[finish("length")], { code: "cut-off" }],
    [[finish("other")], { retryable: true }],
    [[{ type: "error", error: { type: "overloaded_error" } }, finish("stop")], { retryable: true }],
    [[], { retryable: true }],
  ])("gives no reply that did not end well (%#)", async (ending, error) => {
    const { outcome } = await ask(aiSdkModel(languageModel(version, [text("Looks whole"), ...ending])));
    expect(outcome).toMatchObject({ name: "StepError", ...error });
  });
});

it("reads the AI SDK's errors", async () => {
  const error = new APICallError({
    message: "Slow",
    url: "",
    requestBodyValues: {},
    statusCode: 429,
    responseHeaders: { "retry-after-ms": "250" },
  });
  expect((await ask(aiSdkModel(languageModel("v3", error)))).outcome).toMatchObject({
    code: "rate-limit",
    retryAfterMs: 250,
  });
});

it("refuses what is not a model of a known spec", () => {
  expect(() => aiSdkModel("openai/gpt-6.1-sol")).toThrow(/use a language model of the AI SDK/);
  expect(() => aiSdkModel(languageModel("v1"))).toThrow(/spec v2 to v4/);
});
