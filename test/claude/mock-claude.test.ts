import { describe, expect, it } from "vitest";
import { startClaude } from "./support.js";

const user = (content) => ({ role: "user", content });
const ask = (messages = [user("Hello")], more = {}) => ({ model: "any", max_tokens: 100, messages, ...more });
const stream = (claude, body = ask()) => claude.client.messages.stream(body).finalMessage();

describe("mockClaude", () => {
  it("gives the same message streamed and whole, and records the requests", async () => {
    const reply = { thinking: "Hm", text: "Héllo 🙂", toolCalls: [{ name: "look", input: { at: "x" } }] };
    const claude = await startClaude([reply, reply, "spare"]);
    const expected = {
      stop_reason: "tool_use",
      content: [{ thinking: "Hm" }, { text: "Héllo 🙂" }, { name: "look", input: { at: "x" } }],
    };
    expect(await stream(claude)).toMatchObject(expected);
    expect(await claude.client.messages.create(ask())).toMatchObject(expected);
    expect(claude.requests.map(({ text }) => text)).toEqual(["Hello", "Hello"]);
    expect(claude.unused).toBe(1);
  });

  it("fails loudly when the script runs out, throws or is misspelt", async () => {
    await expect(stream(await startClaude([]))).rejects.toThrow(/400 .*script ran out at request 1/);
    await expect(stream(await startClaude(() => expect.fail("not this")))).rejects.toThrow(/not this/);
    await expect(startClaude([{ txt: "a" }])).rejects.toThrow(/script\[0\]\.txt is unknown/);
  });

  it.each([
    ["overloaded", { status: 529 }],
    ["stream-error", { name: "APIError", status: undefined, type: "overloaded_error" }],
    ["dropped-socket", { name: "APIConnectionError" }],
    ["early-end", { name: "AnthropicError" }],
  ])("injects %s", async (fault, error) => {
    await expect(stream(await startClaude([{ text: "Some text", fault }]))).rejects.toMatchObject(error);
  });

  it("injects a rate limit, a refusal and a cut-off", async () => {
    const write = { name: "write", input: { path: "a", content: "a long text that never arrives whole" } };
    const claude = await startClaude([
      { fault: "rate-limit", retryAfterMs: 2000 },
      { fault: "refusal" },
      { fault: "cut-off", toolCalls: [write] },
    ]);
    const limited = await stream(claude).catch((error) => error);
    expect([limited.status, limited.headers.get("retry-after")]).toEqual([429, "2"]);
    expect((await stream(claude)).stop_reason).toBe("refusal");
    const cut = await stream(claude);
    expect([cut.stop_reason, cut.content[0].input]).toEqual(["max_tokens", { path: "a" }]);
  });

  it("rejects a tool call with no result, prefill, and edited history before a thinking block", async () => {
    const claude = await startClaude([{ thinking: "Hm", toolCalls: [{ name: "look" }] }, "Done"]);
    const { content } = await stream(claude);
    const said = { role: "assistant", content };
    const result = user([{ type: "tool_result", tool_use_id: content[1].id, content: "seen" }]);
    await expect(stream(claude, ask([user("Hello"), said, user("Go on")]))).rejects.toThrow(/no tool_result/);
    await expect(stream(claude, ask([user("Hello"), { role: "assistant", content: "{" }]))).rejects.toThrow(/prefill/);
    await expect(stream(claude, ask([user("Edited"), said, result]))).rejects.toThrow(/thinking block/);
    expect((await stream(claude, ask([user("Hello"), said, result]))).content[0].text).toBe("Done");
    expect(claude.requests.at(-1).toolResults).toEqual([{ text: "seen", isError: false }]);
  });

  it("counts as cached only a prefix that was marked and is repeated exactly", async () => {
    const claude = await startClaude(() => "Fine");
    const send = async (text, cache_control) =>
      (await stream(claude, ask([user([{ type: "text", text, cache_control }]), user("More")]))).usage;
    const mark = { type: "ephemeral" };
    await send("Stable");
    const first = await send("Stable", mark);
    expect(first.cache_read_input_tokens).toBe(0);
    expect(first.cache_creation_input_tokens).toBeGreaterThan(0);
    expect((await send("Stable", mark)).cache_read_input_tokens).toBe(first.cache_creation_input_tokens);
    expect((await send("Changed", mark)).cache_read_input_tokens).toBe(0);
  });
});
