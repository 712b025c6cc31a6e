import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { claudeAgent } from "harness-kit/claude";
import { describe, expect, it } from "vitest";
import { z } from "zod";
import { tempDir } from "../support/temp.js";
import { always, call, contract, PNG, sprint, startClaude } from "./support.js";

async function work(script, options = {}, sprintOptions = {}, mockOptions = {}) {
  const claude = await startClaude(script, mockOptions);
  const events = [];
  const generator = claudeAgent({ client: claude.client, ...options });
  const result = await sprint({ generator, onEvent: (event) => events.push(event), ...sprintOptions });
  const { requests } = claude;
  const resets = events.filter(({ type }) => type === "context-reset");
  return { result, requests, resets, results: requests.flatMap(({ toolResults }) => toolResults) };
}

const write = (file_path, content = "text", more = {}) => call("write", { file_path, content }, more);
const FULL = { usage: { inputTokens: 200_000 } };

describe("the agent's tools", () => {
  it("writes, edits, searches and reads, and has no shell unless asked", async () => {
    const outputDir = tempDir();
    writeFileSync(join(outputDir, "logo.png"), PNG);
    const { result, results, requests } = await work(
      [
        write("src/a.txt", "one two"),
        call("edit", { file_path: "src/a.txt", old_string: "two", new_string: "$& three" }),
        call("grep", { pattern: "thr.e" }),
        call("glob", { pattern: "**/*.txt" }),
        call("read", { file_path: "logo.png" }),
        call("bash", { command: "true" }),
        "Done",
      ],
      {},
      { outputDir },
    );
    expect(readFileSync(join(result.outputDir, "src/a.txt"), "utf8")).toBe("one $& three");
    expect(results.slice(2)).toMatchObject([
      { text: expect.stringContaining("a.txt:1:one") },
      { text: expect.stringContaining("a.txt") },
      { isError: false },
      { isError: true, text: "There is no tool named bash." },
    ]);
    expect(JSON.stringify(requests[5].body)).toContain(PNG.toString("base64"));
  });

  it("refuses paths that leave outputDir, and any write to a .git", async () => {
    const [outputDir, outside] = [tempDir(), tempDir()];
    writeFileSync(join(outside, "secret"), "PRIVATE");
    mkdirSync(join(outputDir, ".git"));
    writeFileSync(join(outputDir, ".git/config"), "safe");
    symlinkSync(outside, join(outputDir, "out"));
    symlinkSync(".git", join(outputDir, "alias"));
    symlinkSync(".git/new", join(outputDir, "dangling"));
    const writes = ["../x", join(outside, "x"), "out/x", ".git/hooks/x", "alias/x", "dangling", "sub/.git", ".GIT/x"];
    const toolCalls = [
      ...writes.map((path) => write(path)),
      call("edit", { file_path: "alias/config", old_string: "safe", new_string: "bad" }),
      call("read", { file_path: "out/secret" }),
      call("grep", { pattern: "PRIV", path: "out" }),
    ].flatMap((reply) => reply.toolCalls);
    const { results } = await work([{ toolCalls }, "Done"], {}, { outputDir });
    expect(results.map(({ isError }) => isError)).toEqual(toolCalls.map(() => true));
    expect([readdirSync(outside), readdirSync(join(outputDir, ".git"))]).toEqual([["secret"], ["config"]]);
  });

  it("keeps the journal closed when it lies inside outputDir", async () => {
    const outputDir = tempDir();
    const workspace = { snapshot: async () => "none", restore: async () => {} };
    const where = { outputDir, workDir: join(outputDir, "work"), workspace };
    const { result, results } = await work([write("work/events.jsonl"), "Done"], {}, where);
    expect([result.status, results[0].isError]).toEqual(["passed", true]);
  });

  it("sends failures and bad arguments back, and gives long output a page at a time", async () => {
    const input = z.object({ length: z.number() });
    const run = ({ length }) => `${"x".repeat(length)}END`;
    const readMore = ({ toolResults }) => call("read_more", JSON.parse(/\{.*\}/.exec(toolResults[0].text)[0]));
    const script = [{ length: "long" }, { length: -1 }, { length: 30_000 }].map((given) => call("fill", given));
    const { results } = await work([...script, readMore, call("write", { file_path: "a" }), "Done"], {
      tools: [{ name: "fill", description: "Fills", input, run }],
    });
    expect(results).toEqual([
      { isError: true, text: expect.stringMatching(/length is "long"; expected number/) },
      { isError: true, text: expect.stringMatching(/Invalid count/) },
      { isError: false, text: expect.stringMatching(/^x{20000}\n\[Cut: 10003 more/) },
      { isError: false, text: `${"x".repeat(10_000)}END` },
      { isError: true, text: expect.stringMatching(/content is missing/) },
    ]);
  });

  it.each([{ fault: "cut-off" }, { stopReason: "max_tokens" }, { stopReason: "schema_enforcement_failed" }])(
    "never runs a tool call from a reply with %j",
    async (ending) => {
      const retry = { retries: 1, minTimeoutMs: 1 };
      const { result } = await work([write("a", "long text ".repeat(9), ending), "Done"], {}, { retry });
      expect([result.output, readdirSync(result.outputDir)]).toEqual(["Done", []]);
    },
  );

  it("runs an unrestricted shell with no credentials, and stops a slow command", async () => {
    process.env.AGENT_TEST_API_KEY = "a-dummy-key-for-this-test";
    const script = [call("bash", { command: 'echo "[$AGENT_TEST_API_KEY$MODE]" > a; cat a; exit 3' }), "Done"];
    const { results } = await work(script, { shell: "unrestricted", env: { MODE: "test" } });
    delete process.env.AGENT_TEST_API_KEY;
    expect(results[0].text).toBe("The command exited with code 3.\n[test]\n");
    const slow = await work([call("bash", { command: "sleep 60" }), "Done"], {
      shell: "unrestricted",
      shellTimeoutMs: 50,
    });
    expect(slow.results[0].text).toMatch(/did not finish within 50 ms/);
  });
});

describe("the agent's contexts", () => {
  const notes = { completed: ["wrote a"], remaining: ["write b"], decisions: [{ decision: "tabs", reason: "taste" }] };

  it("opens a fresh context from the handoff alone, with a log, and never says how full it is", async () => {
    const key = "sk-ant-api03-dummydummydummy";
    const { result, requests, resets } = await work([
      write("a", "CONTENT", { thinking: "MUSING", text: `CHATTER ${key} mock-key`, usage: { inputTokens: 98_765 } }),
      call("checkpoint", notes, FULL),
      call("checkpoint", { completed: ["wrote b"], remaining: [] }),
      "Done",
    ]);
    expect(requests[2].body.messages).toHaveLength(1);
    expect(requests[2].text).toMatch(/tabs \(because: taste\).*wrote a.*write b/s);
    expect(JSON.stringify(requests[2].body)).not.toMatch(/CONTENT|MUSING|CHATTER/);
    expect(JSON.stringify(requests.map(({ body: { max_tokens, ...body } }) => body))).not.toMatch(
      /token|budget|context|98.?765/i,
    );
    expect(resets).toMatchObject([{ changed: ["a"], handoff: notes }]);
    expect(result.handoff).toMatchObject({ completed: ["wrote a", "wrote b"], decisions: notes.decisions });
    const transcript = readFileSync(join(result.workDir, "logs/transcripts/attempt-01.jsonl"), "utf8");
    expect(transcript).toContain("CHATTER [redacted] [redacted]");
  });

  it("resets when the API says that the context is full, either way", async () => {
    const full = { stopReason: "model_context_window_exceeded" };
    const script = [write("a", "x".repeat(40_000)), write("b"), write("never", "text", full), "Done"];
    const { result, resets } = await work(script, {}, {}, { contextWindowTokens: 5000 });
    expect([result.output, resets.length, readdirSync(result.outputDir)]).toEqual(["Done", 2, ["a", "b"]]);
  });

  it("pauses when the opening message alone is too large", async () => {
    const { result, requests } = await work([], {}, {}, { contextWindowTokens: 10 });
    expect([result.error.code, requests.length]).toEqual(["input-too-large", 1]);
  });

  it("bounds the handoff, and points to a file that the agent can read but not change", async () => {
    const completed = Array.from({ length: 3000 }, (_, index) => `finished step number ${index}`);
    const file = ({ text }) => /read or grep (.*)/.exec(text)[1];
    const { requests, results } = await work([
      call("checkpoint", { ...notes, completed, remaining: [] }, FULL),
      (request) => call("grep", { pattern: "number 1500", path: file(request) }),
      (request) => write(file(request)),
      "Done",
    ]);
    expect(requests[1].text.length).toBeLessThan(45_000);
    expect(requests[1].text).toMatch(/tabs \(because: taste\).*number 2999/s);
    expect(requests[1].text).not.toContain("number 1500");
    expect(results).toMatchObject([{ text: expect.stringContaining("number 1500") }, { isError: true }]);
  });

  it("keeps one context when resets are off, and can ask for the API's compaction", async () => {
    const { requests } = await work([write("a", "text", FULL), "Done"], { resetAfterTokens: false, compaction: true });
    expect(requests[1].body).toMatchObject({ context_management: { edits: [{ type: "compact_20260112" }] } });
    expect([requests[1].body.messages.length, requests[1].headers["anthropic-beta"]]).toEqual([
      3,
      "compact-2026-01-12",
    ]);
    expect(() => claudeAgent({ compaction: true })).toThrow(/also set resetAfterTokens to false/);
  });

  it("sends a compaction block back as it came, and counts what compacting cost", async () => {
    const summary = { type: "compaction", content: "So far", encrypted_content: null };
    const content = [summary, { type: "tool_use", id: "t", name: "glob", input: { pattern: "*" } }];
    const usage = { input_tokens: 10, iterations: [{ type: "compaction", input_tokens: 500 }, { type: "message" }] };
    const raw = { body: JSON.stringify({ content, stop_reason: "tool_use", usage }) };
    const script = [{ raw }, { text: "Done", usage: { inputTokens: 1 } }];
    const { result, requests } = await work(script, { resetAfterTokens: false, compaction: true });
    expect([requests[1].body.messages[1].content[0], result.usage.inputTokens]).toEqual([summary, 511]);
  });

  it("carries on in the same context after a retry, and from the checkpoint after a pause", async () => {
    const overloaded = { fault: "overloaded" };
    const first = call("checkpoint", notes, { thinking: "Hm" });
    const claude = await startClaude([first, overloaded, overloaded, "Stopping", "Done"]);
    const generator = claudeAgent({ client: claude.client, maxSendBacks: 1 });
    const options = { workDir: tempDir(), generator, retry: { retries: 1, minTimeoutMs: 1 } };
    expect((await sprint(options)).status).toBe("paused");
    expect((await sprint(options)).output).toBe("Done");
    expect(claude.requests.map(({ body }) => body.messages.length)).toEqual([1, 3, 3, 1, 3]);
  });
});

describe("the end of an agent's attempt", () => {
  it("sends it back a bounded number of times while its own remaining is not empty", async () => {
    const script = [call("checkpoint", { remaining: ["paint the door"] }), "Done?", {}, "Done!", "Unused"];
    const { result, requests } = await work(script, { maxSendBacks: 2 });
    expect(requests[2].text).toMatch(/still to do:\s+- paint the door/);
    expect(result.output).toBe("Done!");
  });

  it("does not send it back for criteria that the harness listed, and shows it the review", async () => {
    const { requests } = await work(["One", "Two"], {}, { evaluator: always("fail"), limits: { maxAttempts: 2 } });
    expect(requests.map(({ body }) => body.messages.length)).toEqual([1, 1]);
    expect(requests[1].text).toContain("good FAILED");
  });

  it.each([
    ["resets bring nothing new", write("a", "the same", FULL), {}, 4],
    ["every reply is cut off", write("a", "text", { fault: "cut-off" }), {}, 4],
    ["no tool call works", call("nothing"), {}, 25],
    ["it reaches maxTurns", write("a"), { maxTurns: 2 }, 2],
  ])("goes to review when %s", async (_name, reply, options, count) => {
    const { result, requests } = await work(() => reply, options);
    expect([result.output, requests.length]).toEqual(["The agent was stopped before it finished.", count]);
  });

  it("asks again after an empty last reply", async () => {
    const { result, requests } = await work([write("a"), {}, "Done"]);
    expect([result.output, requests[2].text]).toEqual(["Done", expect.stringContaining("reply was empty")]);
  });

  it("reminds an agent that does not checkpoint", async () => {
    const { requests } = await work([...Array(15).fill(call("glob", { pattern: "*" })), "Done"]);
    expect(requests.findIndex(({ text }) => text.includes("not called checkpoint"))).toBe(15);
  });

  it("overshoots a cost cap by one call at most", async () => {
    const prices = { dear: { input: 1e6, output: 0 } };
    const reply = write("a", "text", { usage: { inputTokens: 1 } });
    const { result, requests } = await work(() => reply, { model: "dear", prices }, { limits: { maxCostUsd: 2.5 } });
    expect([result.reason, result.usage.costUsd, requests.length]).toEqual(["max-cost", 3, 3]);
  });

  it("works on a task that has only its required fields", async () => {
    const { client } = await startClaude([write("a", "text", FULL), "Done"]);
    const outputDir = tempDir();
    const handoff = { completed: [], remaining: [], decisions: [], artifacts: [] };
    const task = { contract, attempt: 1, handoff, outputDir, stepId: "s", signal: new AbortController().signal };
    const { output } = await claudeAgent({ client }).generate({
      ...task,
      recordUsage() {},
      note() {},
      async checkpoint() {},
    });
    expect([output, existsSync(join(outputDir, "a"))]).toEqual(["Done", true]);
  });
});
