import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startOpenai } from "../models/support.js";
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
  const { baseURL, requests } = await startOpenai(workOrJudge);
  const { cli, cwd } = folderWith(TASK);
  const { code, stdout } = await cli("run", "--model", "ollama:small:3b", "--base-url", baseURL, "--max-cost", "1");
  expect([code, stdout]).toEqual([0, expect.stringContaining("Judge: ollama:small:3b")]);
  expect(readFileSync(join(cwd, "work/task/output/a.txt"), "utf8")).toBe("Welcome");
  expect(requests.map(({ body }) => body.model)).toEqual(Array(3).fill("small:3b"));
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
