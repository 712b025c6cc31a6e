import { claudeAgent } from "harness-kit/claude";
import { modelAgent, modelGenerator } from "harness-kit/generators";
import { aiSdkModel, openaiModel } from "harness-kit/models";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { z } from "zod";
import { draftText } from "../../src/models/draft-text.js";
import { holdsStrayCall } from "../../src/models/stray-calls.js";
import { withoutThinking } from "../../src/models/thinking.js";
import { PNG, sprint } from "../claude/support.js";
import { ask, event, startOpenai, startServer } from "./support.js";

async function served(script, options = {}) {
  const { baseURL, requests } = await startOpenai(script);
  const model = openaiModel({ model: "m", baseURL, ...options });
  return { model, baseURL, requests, bodies: () => requests.map(({ body }) => body) };
}

const refused = (message) => ({ status: 400, error: { message } });
const tools = [{ name: "look", description: "", schema: { type: "object" }, call: async () => ({ text: "Seen" }) }];
const calls = [["look", {}]];
const run = () => ({ text: "Seen", images: [{ mediaType: "image/png", data: PNG }] });
const camera = { name: "look", description: "Looks", input: z.object({}), run };

describe("the Responses API", () => {
  const response = { id: "r", created_at: 1, model: "m" };
  const eventsOf = (...items) => ({
    chunks: [
      { type: "response.created", response },
      ...items.flatMap(({ delta, logprobs, ...item }, output_index) => [
        { type: "response.output_item.added", output_index, item },
        ...(delta ? [{ type: "response.output_text.delta", item_id: item.id, delta, logprobs }] : []),
        { type: "response.output_item.done", output_index, item },
      ]),
      { type: "response.completed", response: { usage: { input_tokens: 1000, output_tokens: 100 } } },
    ],
  });
  const said = (delta, logprobs) => eventsOf({ type: "message", id: "m1", delta, logprobs });
  const call = { type: "function_call", id: "f", call_id: "c", name: "look", arguments: "{}", status: "completed" };

  it("is used for OpenAI, which keeps nothing and gets its encrypted thinking back", async () => {
    const { baseURL, bodies } = await served([
      eventsOf({ type: "reasoning", id: "t", encrypted_content: "sealed" }, call),
      said("Done"),
    ]);
    const [realFetch, addresses] = [fetch, []];
    onTestFinished(() => void vi.unstubAllGlobals());
    vi.stubGlobal("fetch", (url, init) => addresses.push(url) && realFetch(`${baseURL}/responses`, init));
    const body = { reasoning_effort: "low" };
    const options = { model: "gpt-6.1-sol", baseURL: "https://api.openai.com/v1", apiKey: "dummy", body };
    const { outcome, usages } = await ask(openaiModel(options), { tools });
    expect([outcome.text, addresses[0], usages[0].costUsd > 0]).toEqual(["Done", `${options.baseURL}/responses`, true]);
    expect(bodies()[1]).toMatchObject({
      store: false,
      reasoning: { effort: "low" },
      tools: [{ name: "look", strict: false }],
      input: [{ role: "user" }, { encrypted_content: "sealed" }, { call_id: "c" }, { output: "Seen" }],
    });
    expect(bodies()[1]).not.toHaveProperty("reasoning_effort");
  });

  it("is used for another server once that asks for it", async () => {
    const { model, requests } = await served((_body, _count, url) =>
      url === "/v1/responses" ? said("Done") : refused("To use function tools, use /v1/responses."),
    );
    const texts = [(await ask(model, { tools })).outcome.text, (await ask(model)).outcome.text];
    expect([texts, requests.length]).toEqual([["Done", "Done"], 3]);
  });

  it("gives probabilities, and takes a schema that is not strict", async () => {
    const yes = { token: "Yes", logprob: Math.log(0.75) };
    const { model, bodies } = await served(() => said("Yes", [{ ...yes, top_logprobs: [yes] }]), { api: "responses" });
    expect((await ask(model, { choices: ["Yes", "No"] })).outcome.probabilities).toEqual({ Yes: 0.75, No: 0 });
    await ask(model, { schema: { type: "object", properties: { a: { type: "string" } } } });
    expect(bodies()).toMatchObject([{ top_logprobs: 5 }, { text: { format: { strict: false } } }]);
  });
});

describe("a server of the chat protocol", () => {
  const extra_content = { google: { thought_signature: "s" } };
  const signed = { tool_calls: [{ index: 0, id: "c", function: { name: "look", arguments: "{}" }, extra_content }] };
  const detail = (more) => ({ reasoning: "Hm", reasoning_details: [{ type: "reasoning.text", index: 0, ...more }] });

  it.each([
    ["Gemini", { deltas: [signed] }, { tool_calls: [{ extra_content }] }, undefined],
    ["DeepSeek", { deltas: [{ reasoning_content: "Hm" }], calls }, {}, "Hm"],
    ["Groq", { deltas: [{ reasoning: "Hm" }], calls }, {}, undefined],
    [
      "OpenRouter",
      { deltas: [detail({ text: "H" }), detail({ text: "m", signature: "s" })], calls },
      { reasoning_details: [{ text: "Hm", signature: "s" }] },
      undefined,
    ],
  ])("gets thinking back as %s wants it", async (_name, reply, expected, reasoningContent) => {
    const { model, bodies } = await served([reply, "Done"]);
    await ask(model, { tools });
    const sent = bodies()[1].messages[1];
    expect([sent, sent.reasoning_content]).toMatchObject([expected, reasoningContent]);
  });

  it.each([
    ["max_tokens", "Use 'max_completion_tokens' instead."],
    ["reasoning_content", "property 'reasoning_content' is unsupported"],
    ["stream_options", "Extra inputs are not permitted: stream_options"],
  ])("that refuses %s is sent it only once", async (field, message) => {
    const has = (body) => JSON.stringify(body).includes(`"${field}"`);
    const reply = ({ messages }) => (messages.length > 3 ? "Done" : { deltas: [{ reasoning_content: "Hm" }], calls });
    const { model, bodies } = await served((body) => (has(body) ? refused(message) : reply(body)), {
      maxOutputTokens: 50,
    });
    expect([(await ask(model, { tools })).outcome.text, bodies().filter(has).length]).toEqual(["Done", 1]);
    expect(bodies().at(-1).max_tokens ?? bodies().at(-1).max_completion_tokens).toBe(50);
  });

  it("that quotes the whole request in a refusal is still asked for its usage", async () => {
    const { model, bodies } = await served((body) => (body.logprobs ? refused(JSON.stringify(body)) : "Yes"));
    await ask(model, { choices: ["Yes", "No"] });
    await ask(model, {});
    expect(
      bodies()
        .slice(-2)
        .map((body) => body.stream_options?.include_usage),
    ).toEqual([true, true]);
  });

  it.each([
    ["devstral-2", 2],
    ["m", 3],
  ])("that serves Mistral as %s gets no user message after a result", async (name, requestCount) => {
    const { model, bodies } = await served(
      ({ messages }) => {
        if (/tool,user/.test(messages.map(({ role }) => role)))
          return refused("Unexpected role 'user' after role 'tool'");
        return messages.length === 2 ? { calls } : "Done";
      },
      { model: name },
    );
    const { output } = await sprint({ generator: modelAgent({ model, tools: [camera] }) });
    expect([output, bodies().length, bodies().at(-1).messages.at(-1).role]).toEqual(["Done", requestCount, "user"]);
  });

  it.each([
    [[{ error: { message: "No such field" } }]],
    [{ error: "No such field" }],
    [{ object: "error", message: "No such field" }],
    [{ message: { detail: [{ loc: ["body", "x"], msg: "No such field" }] } }],
    [{ errors: [{ message: "No such field" }] }],
    [{ error: { message: "Provider returned error", metadata: { raw: '{"error":{"message":"No such field"}}' } } }],
  ])("has its reason read from %j", async (body) => {
    const { model } = await served([{ status: 400, body }]);
    expect((await ask(model)).outcome.message).toMatch(/^[^{]*No such field$/);
  });

  it.each(["eos", "end_turn", "STOP"])("may end a reply with %s", async (finish) => {
    expect((await ask((await served([{ text: "Whole", finish }])).model)).outcome.text).toBe("Whole");
  });
});

describe("spend", () => {
  it("counts thinking that a server gives only in its total", async () => {
    const { model } = await served([{ text: "Hi", usage: { total_tokens: 5110 } }]);
    expect((await ask(model)).usages).toMatchObject([{ inputTokens: 100, outputTokens: 5010 }]);
  });

  it.each([
    ["Google", { outputTokens: 900, reasoningTokens: 500, totalTokens: 1500 }, {}, [100, 1400]],
    ["OpenAI", { outputTokens: 900, reasoningTokens: 500, totalTokens: 1000 }, {}, [100, 900]],
    ["one with no total", { outputTokens: 9, reasoningTokens: 500 }, {}, [100, 509]],
    [
      "Bedrock",
      { outputTokens: 9, cachedInputTokens: 50, totalTokens: 179 },
      { bedrock: { usage: { cacheWriteInputTokens: 20 } } },
      [170, 9],
    ],
  ])("under spec v2 is whole for %s", async (_name, counts, providerMetadata, [inputTokens, outputTokens]) => {
    const finish = { type: "finish", finishReason: "stop", usage: { inputTokens: 100, ...counts }, providerMetadata };
    const doStream = async () => ({ stream: ReadableStream.from([finish]) });
    const { usages } = await ask(aiSdkModel({ specificationVersion: "v2", provider: "p", modelId: "m", doStream }));
    expect(usages).toMatchObject([{ inputTokens, outputTokens }]);
  });
});

describe("a tool call that is left in the text", () => {
  it.each([
    ["Now:\n<function=look>\n<parameter=at>\nsky\n</parameter>\n</function>", true],
    ['<tool_call>{"name": "look", "arguments": {}}</tool_call>', true],
    ['```json\n{\n  "name": "look",\n  "arguments": {}\n}\n```', true],
    ['{"type": "function", "name": "look", "parameters": {}}', true],
    ['```xml\n<invoke name="look"></invoke>\n```', true],
    ['[TOOL_CALLS]look[ARGS]{"at": "sky"}', true],
    ["<|tool_call>call:look{}<tool_call|>", true],
    ['[look(at="sky")]', true],
    ["The parser now reads `<tool_call>` tags, so look there.", false],
    ['{"evidence": "It prints <tool_call> twice", "status": "fail"}', false],
    ['The format is:\n```\n<tool_call>{"name": "other", "arguments": {}}</tool_call>\n```', false],
  ])("is told from an answer in %j", (text, isCall) => {
    expect(holdsStrayCall(text, tools)).toBe(isCall);
  });

  it("is told back, and is never the answer", async () => {
    const { model, bodies } = await served(() => ({ text: "<function=look></function>", finish: "tool_calls" }));
    expect((await ask(model, { tools })).outcome.message).toMatch(/gave no answer/);
    expect([bodies().length, bodies()[1].messages[2].content]).toEqual([4, expect.stringContaining("no tool ran")]);
  });
});

describe("thinking in the text", () => {
  function drafted(reply, model = {}) {
    const pieces = [];
    const draft = draftText((text) => pieces.push(text), model);
    for (const character of reply) draft.add(character);
    return pieces.join("");
  }

  it.each([
    "<|channel>thought\nHm<channel|>Yes",
    "<seed:think>Hm</seed:think>Yes",
    "<|channel|>analysis<|message|>Hm<|channel|>final<|message|>Yes",
  ])("reaches neither the output nor the draft: %j", (reply) => {
    expect([withoutThinking(reply), drafted(reply)]).toEqual(["Yes", "Yes"]);
  });

  it("is held back from the draft of a model that has been seen to think with no opening tag", () => {
    const model = {};
    drafted("Hm</think>Yes", model);
    expect([drafted("Well</think>No", model), withoutThinking("Hm\n<channel|>No")]).toEqual(["No", "No"]);
  });
});

describe("an agent goes on", () => {
  it("after an image that the provider cannot read, though a generator's source is never left out", async () => {
    const { model, bodies } = await served((body) => {
      if (JSON.stringify(body).includes("image_url")) return refused("You uploaded an unsupported image.");
      return body.messages.length === 2 ? { calls } : "Done";
    });
    expect((await sprint({ generator: modelAgent({ model, tools: [camera] }) })).output).toBe("Done");
    expect(bodies()[2].messages.at(-1)).toMatchObject({ role: "tool", content: expect.stringMatching(/^Not shown/) });
    for (const make of [modelGenerator, modelAgent]) {
      expect((await sprint({ generator: make({ model, sources: { logo: PNG } }) })).error.code).toBe("bad-attachment");
    }
  });

  it("after a first reply of Claude's that holds only thinking", async () => {
    const { baseURL, requests } = await startServer((_request, response, count) => {
      const block = count === 1 ? { type: "thinking", thinking: "", signature: "s" } : { type: "text", text: "Done" };
      const usage = { input_tokens: 9, output_tokens: 1 };
      const events = [
        { type: "message_start", message: { role: "assistant", content: [], usage } },
        { type: "content_block_start", index: 0, content_block: block },
        { type: "message_delta", delta: { stop_reason: "end_turn" }, usage },
        { type: "message_stop" },
      ];
      response.end(events.map((one) => `event: ${one.type}\n${event(one)}`).join(""));
    });
    onTestFinished(() => void vi.unstubAllEnvs());
    vi.stubEnv("ANTHROPIC_API_KEY", "dummy");
    vi.stubEnv("ANTHROPIC_BASE_URL", baseURL);
    expect((await sprint({ generator: claudeAgent() })).output).toBe("Done");
    expect(requests[1].body.messages.map(({ role }) => role)).toEqual(["user"]);
  });
});
