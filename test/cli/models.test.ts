import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startMockOllama, startOpenai } from "../models/support.js";
import { folderWith } from "./support.js";

const TASK = { "task.md": "# Greet the guests\n\n## Criteria\n\n- It is friendly\n" };

function workOrJudge({ messages, tools, response_format }) {
  const ids = response_format?.json_schema.schema.properties.verdicts.required;
  if (ids)
    return JSON.stringify({
      verdicts: Object.fromEntries(ids.map((id) => [id, { evidence: "Read", status: "pass" }])),
    });
  return tools && messages.length === 2 ? { calls: [["write", { file_path: "a.txt", content: "Welcome" }]] } : "Hello";
}

test("with only --model, a model other than Claude works with tools and judges, with no key", async () => {
  const { baseURL, chats } = await startMockOllama(({ format, ...body }) => {
    const reply = workOrJudge({ ...body, response_format: format && { json_schema: { schema: format } } });
    if (typeof reply === "string") return { content: reply };
    return { tool_calls: reply.calls.map(([name, input]) => ({ function: { name, arguments: input } })) };
  });
  const { cli, cwd } = folderWith(TASK);
  const { code, stdout } = await cli("run", "--model", "ollama:small:3b", "--base-url", baseURL, "--max-cost", "1");
  expect([code, stdout]).toEqual([0, expect.stringContaining("Judge: ollama:small:3b")]);
  expect(readFileSync(join(cwd, "work/task/output/a.txt"), "utf8")).toBe("Welcome");
  expect(chats.map(({ model }) => model)).toEqual(Array(3).fill("small:3b"));
});

test("--judge-model names another judge, and --no-tools asks for text alone", async () => {
  const { baseURL, requests } = await startOpenai(workOrJudge);
  const flags = ["--model", "openai:a", "--judge-model", "openai:b", "--base-url", baseURL, "--no-tools"];
  expect((await folderWith(TASK).cli("run", ...flags)).code).toBe(0);
  expect(requests.map(({ body }) => [body.model, body.tools])).toEqual([
    ["a", undefined],
    ["b", undefined],
  ]);
});

test.each([
  [["--model", "openai:a"], /Set OPENAI_API_KEY/],
  [["--model", "ollama:a", "--judge-model", "claude-haiku-4-5"], /Set ANTHROPIC_API_KEY for Claude to judge/],
  [["--model", "local:gone.gguf"], /there is no file .*gone\.gguf/],
  [["--base-url", "http://127.0.0.1:9"], /--base-url goes with/],
])("%j is refused before any work", async (flags, message) => {
  expect(await folderWith(TASK).cli("run", ...flags)).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(message),
  });
});

function capable({ messages, tools, response_format }) {
  const last = messages.at(-1).content;
  const numbers = last.match(/\d{4}/g);
  if (response_format?.json_schema.schema.properties.verdicts) {
    return JSON.stringify({ verdicts: { time: { evidence: "Read", status: /9:00/.test(last) ? "pass" : "fail" } } });
  }
  if (response_format) return '{"city":"Paris","isCapital":true}';
  if (!tools) return { text: numbers?.join(" ") ?? "Paris", usage: { prompt_tokens: Math.ceil(last.length / 4) } };
  if (!numbers) return { calls: [["find_locker", { team: "red" }]] };
  return last.includes("coins") ? last : { calls: [["open_locker", { number: numbers[0] }]] };
}

test("doctor finds what a model can do, and says which flags it needs", async () => {
  const doctor = async (script, name) => {
    const { baseURL } = await startOpenai(script);
    const { code, stdout } = await folderWith({}).cli("doctor", "--model", name, "--base-url", baseURL, "--json");
    const { checks, suits, advice } = JSON.parse(stdout);
    return { code, lacks: checks.filter(({ ok }) => !ok).map(({ check }) => check), suits, advice: advice.join() };
  };
  expect(await doctor(capable, "openai:gpt-4o")).toMatchObject({
    code: 0,
    lacks: ["probabilities"],
    suits: ["writing text", "writing JSON", "working with tools", "judging"],
  });
  const forgetful = ({ tools: _tools, messages, ...body }) =>
    capable({ ...body, messages: [{ content: messages[0].content.slice(-10_000) }] });
  expect(await doctor(forgetful, "openai:unknown")).toMatchObject({
    code: 1,
    lacks: ["tools", "probabilities", "long-prompt", "price"],
    suits: ["writing text", "writing JSON", "judging short work"],
    advice: expect.stringMatching(/--no-tools.*--judge-model.*--max-tokens/),
  });
  const lenient = (body) => (/notice/.test(body.messages[0].content) ? workOrJudge(body) : capable(body));
  expect(await doctor(lenient, "openai:gpt-4o")).toMatchObject({
    lacks: ["probabilities", "verdicts"],
    suits: ["writing text", "writing JSON", "working with tools"],
  });
});

test("doctor shows why a model does not answer, and no key", async () => {
  const { baseURL, requests } = await startOpenai((_body, _count, url) => ({
    status: 404,
    error: { message: `No route for ${url}` },
  }));
  const flags = ["--model", "openai:a", "--base-url", `${baseURL}?code=plainwords`];
  const { code, stdout, stderr } = await folderWith({}).cli("doctor", ...flags);
  expect([code, requests.length, stdout]).toEqual([1, 1, expect.stringContaining("No route for /v1/chat")]);
  expect(stdout + stderr).not.toContain("plainwords");
});
