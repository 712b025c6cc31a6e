// The adapters against real llama.cpp and Ollama, on a model too small to follow a task: this tests protocols, and not prompts.
import { type ChildProcess, spawn } from "node:child_process";
import { createReadStream, existsSync, readdirSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import getPort from "get-port";
import { aiSdkModel, localModel, ollamaModel, openaiModel } from "harness-kit/models";
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import which from "which";
import { readReply } from "../../src/models/local/chat.js";
import { endsInLoop } from "../../src/models/local/generate.js";
import { PNG } from "../claude/support.js";
import { ollamaProgram, startOllama } from "../support/ollama.js";
import { optional, prerequisite } from "../support/prerequisite.js";
import { tempDir } from "../support/temp.js";
import { ask } from "./support.js";

const gguf = process.env.HARNESS_KIT_TEST_GGUF ?? "";
const server = which.sync(process.env.HARNESS_KIT_LLAMA_SERVER || "llama-server", { nothrow: true });
const hasModel = optional(
  "A real model",
  existsSync(gguf),
  "Set HARNESS_KIT_TEST_GGUF to SmolLM2-135M-Instruct as a GGUF file.",
);
const hasServer = optional(
  "llama-server",
  server !== null,
  "Put it on PATH or in HARNESS_KIT_LLAMA_SERVER, and give it the real model.",
);
const hasOllama =
  hasModel &&
  prerequisite("Ollama", ollamaProgram !== null, "Put it on PATH or in HARNESS_KIT_OLLAMA, or install micromamba.");
const wantsLongPrompt =
  hasOllama &&
  optional(
    "A prompt past Ollama's default context",
    !!process.env.HARNESS_KIT_LONG_PROMPT,
    "Set HARNESS_KIT_LONG_PROMPT=1. It takes minutes.",
  );

const CAPITAL = "What is the capital of France?";
const schema = {
  type: "object",
  properties: { city: { enum: ["Paris", "Rome"] }, large: { anyOf: [{ type: "boolean" }, { type: "null" }] } },
  required: ["city", "large"],
  additionalProperties: false,
};

function behavesAsAModel(make) {
  it("streams a reply, and counts its tokens", async () => {
    const pieces = [];
    const { outcome, usages } = await ask(make(), {
      prompt: CAPITAL,
      temperature: 0,
      onText: (text) => pieces.push(text),
    });
    expect([outcome.text, pieces.length > 1]).toEqual([expect.stringContaining("Paris"), true]);
    expect(pieces.join("")).toBe(outcome.text);
    expect([usages[0].inputTokens > 8, usages[0].outputTokens >= pieces.length]).toEqual([true, true]);
  });

  it("keeps to a schema", async () => {
    const { outcome } = await ask(make(), { prompt: CAPITAL, schema, temperature: 0 });
    expect(Object.keys(JSON.parse(outcome.text))).toEqual(["city", "large"]);
  });

  it("gives no reply that was cut off, or to a prompt that does not fit", async () => {
    const short = await ask(make({ maxOutputTokens: 2 }), { prompt: CAPITAL, temperature: 0 });
    expect(short).toMatchObject({ outcome: { code: "cut-off" }, usages: [{ outputTokens: 2 }] });
    expect((await ask(make(), { prompt: "word ".repeat(2000) })).outcome.code).toBe("input-too-large");
  });
}

function cutsRunawayReplies(make) {
  it("stops a reply at the length that is of use", async () => {
    const short = await ask(make(), { prompt: CAPITAL, temperature: 0, usefulTokens: 2 });
    expect(short).toMatchObject({ outcome: { code: "cut-off" }, usages: [{ outputTokens: 2 }] });
  });
}

function weighsChoices(make) {
  it("gives the probability of each choice", async () => {
    const { outcome } = await ask(make(), {
      prompt: "Is water wet? Yes or No?",
      choices: ["Yes", "No"],
      temperature: 0,
    });
    const { Yes, No } = outcome.probabilities;
    expect([Yes + No > 0.5, Yes + No < 1, outcome.text]).toEqual([
      true,
      true,
      expect.stringMatching(Yes > No ? /^Yes/ : /^No/),
    ]);
  });
}

describe.skipIf(!hasModel)("localModel", { timeout: 180_000 }, () => {
  const make = (options) => localModel({ model: gguf, contextSize: 512, ...options });
  beforeAll(async () => {
    await ask(make({ maxOutputTokens: 1 }));
    // Two threads that share cores with other tests spend their time waiting for each other.
    const { engineFor } = await import("../../src/models/local/load.js");
    (await engineFor({ model: gguf, contextSize: 512, thinking: false })).model.llama.maxThreads = 1;
  }, 180_000);
  behavesAsAModel(make);
  weighsChoices(make);
  cutsRunawayReplies(make);

  it("queues calls, drops one that is aborted while it waits, and keeps two prompts cached", async () => {
    const [cats, ships] = ["Cats sleep a lot. ", "Ships sail far away. "].map(
      (words) => `${words.repeat(12)}${CAPITAL}`,
    );
    const model = make({ maxOutputTokens: 1 });
    const controller = new AbortController();
    const calls = [cats, ships, cats, ships].map((prompt) => ask(model, { prompt }));
    const dropped = ask(model, { signal: controller.signal });
    await calls[0];
    controller.abort("enough");
    expect(await dropped).toEqual({ outcome: "enough", usages: [] });
    const unread = (await Promise.all(calls)).map(({ usages: [usage] }) => usage.inputTokens - usage.cacheReadTokens);
    expect(unread.slice(2)).toEqual([1, 1]);
  });

  it("downloads a model once, with a progress bar", async () => {
    let downloads = 0;
    const files = createServer((request, response) => {
      response.writeHead(200, { "content-length": statSync(gguf).size });
      if (request.method === "HEAD") return response.end();
      downloads++;
      createReadStream(gguf).pipe(response);
    });
    await new Promise((resolve) => files.listen(0, "127.0.0.1", resolve));
    const written = vi.spyOn(process.stderr, "write").mockImplementation(() => true);
    onTestFinished(() => {
      written.mockRestore();
      files.closeAllConnections();
      files.close();
    });
    const options = {
      model: `http://127.0.0.1:${files.address().port}/tiny.gguf`,
      directory: tempDir(),
      maxOutputTokens: 1,
    };
    expect((await ask(make(options))).usages).toMatchObject([{ outputTokens: 1 }]);
    const before = downloads;
    await ask(make(options));
    expect([downloads, readdirSync(options.directory).length]).toEqual([before, 1]);
    expect(written.mock.calls.join()).toMatch(/Downloading .*\[#+\] 100%/);
  });
});

describe.skipIf(!hasModel || !hasServer)("against llama-server", { timeout: 180_000 }, () => {
  let child: ChildProcess;
  let baseURL = "";
  beforeAll(async () => {
    const port = await getPort({ host: "127.0.0.1" });
    baseURL = `http://127.0.0.1:${port}/v1`;
    const flags = [
      "--host",
      "127.0.0.1",
      "--port",
      port,
      "--ctx-size",
      512,
      "--parallel",
      1,
      "--threads",
      1,
      "--no-warmup",
    ];
    child = spawn(server, ["--model", gguf, ...flags.map(String)], { stdio: "ignore" });
    await vi.waitUntil(
      () =>
        fetch(`${baseURL}/health`).then(
          ({ ok }) => ok,
          () => false,
        ),
      { timeout: 50_000 },
    );
  });
  afterAll(() => void child?.kill("SIGKILL"));

  describe("openaiModel", () => {
    const make = (options) => openaiModel({ model: "tiny", baseURL, ...options });
    behavesAsAModel(make);
    weighsChoices(make);
  });

  describe("aiSdkModel", () => {
    const provider = () =>
      createOpenAICompatible({ name: "llama", baseURL, includeUsage: true, supportsStructuredOutputs: true });
    behavesAsAModel((options) => aiSdkModel(provider()("tiny"), options));
  });
});

describe.skipIf(!hasOllama)("against Ollama", { timeout: 900_000 }, () => {
  let ollama: Awaited<ReturnType<typeof startOllama>>;
  beforeAll(async () => {
    ollama = await startOllama(gguf);
  }, 180_000);
  afterAll(() => ollama?.stop());
  const make = (options) => ollamaModel({ model: "tiny", baseURL: ollama.baseURL, contextSize: 512, ...options });
  behavesAsAModel(make);
  weighsChoices(make);
  cutsRunawayReplies(make);

  it("takes a tool call and its result back", async () => {
    const call = { id: "a", name: "look", input: { at: "sky" } };
    const messages = [
      { role: "user", content: [{ type: "text", text: "Look." }] },
      { role: "assistant", text: "", calls: [call] },
      { role: "user", content: [{ type: "tool-result", call, text: "blue ".repeat(100), attachments: [] }] },
    ];
    const tools = [{ name: "look", description: "Looks", schema }];
    const request = { messages, tools, signal: new AbortController().signal, recordUsage: () => {} };
    expect((await make({ maxOutputTokens: 1 }).turn(request)).contextTokens).toBeGreaterThan(150);
  });

  it("gives no reply that outgrew the context, or that is about an image which the model cannot see", async () => {
    const story = await ask(make({ contextSize: 64 }), { prompt: "Write a long story", temperature: 0 });
    const attachments = [{ name: "a.png", mediaType: "image/png", data: PNG }];
    const picture = await ask(make(), { attachments });
    expect([story.outcome.code, picture.outcome.code]).toEqual(["input-too-large", "bad-attachment"]);
  });

  it.runIf(wantsLongPrompt)("reads a long prompt whole, also when it is named as an OpenAI server", async () => {
    const model = openaiModel({ model: "tiny", baseURL: `${ollama.baseURL}/v1`, maxOutputTokens: 1 });
    await ask(model);
    const { usages } = await ask(model, { prompt: "word ".repeat(4200) });
    expect(usages).toMatchObject([{ inputTokens: expect.toSatisfy((count) => count > 4200), costUsd: 0 }]);
  });
});

it("localModel names a file that is not there, before any work", () => {
  expect(() => localModel({ model: "models/gone.gguf" })).toThrow(/there is no file .*gone\.gguf/);
});

it("a runaway is a passage that repeats on and on, and a list is none", () => {
  const counting = Array.from({ length: 900 }, (_, index) => index);
  expect(endsInLoop([...counting, ...counting.map((index) => index % 70).slice(0, 280)])).toBe(true);
  expect(endsInLoop([...counting, ...Array(199).fill(7)])).toBe(false);
  expect(endsInLoop(counting.map((index) => (index % 5 === 0 ? index : 1)))).toBe(false);
});

it.each([
  ['Now: <tool_call>{"name":"add","arguments":{"n":1}}</tool_call>', [{ name: "add", input: { n: 1 } }]],
  ['Now:\n```json\n{"name":"add","arguments":{"n":1}}\n```', [{ name: "add", input: { n: 1 } }]],
  ['{"name":"add","arguments":{"n":1}}\nThat adds.', [{ name: "add", input: { n: 1 } }]],
  ['<tool_call>{"name":"add","arguments":{"n":', [{ name: "add", input: '{"name":"add","arguments":{"n":' }]],
  ['```json\n{"name":"other","arguments":{}}\n```', []],
  ['<think><tool_call>{"name":"add"}</tool_call></think>No need', []],
])("the tool calls of a local model are read from %j", (reply, calls) => {
  expect(readReply(reply, { tools: [{ name: "add" }] }).calls).toMatchObject(calls);
});
