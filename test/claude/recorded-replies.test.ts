import { readFileSync } from "node:fs";
import { join } from "node:path";
import { claudeAgent, claudeGenerator, claudeJudge } from "harness-kit/claude";
import { runEvaluator } from "harness-kit/testing";
import { describe, expect, it } from "vitest";
import { z } from "zod";
import { outsideData } from "../support/outside-data.js";
import { criteria, sprint, startClaude } from "./support.js";

const { dir, present } = outsideData("anthropic-responses");
const read = (file) => readFileSync(join(dir, file), "utf8");

function asStream({ content, stop_reason, stop_details, ...message }) {
  const blocks = content.flatMap((block, index) => {
    const [empty, delta] = {
      text: [{ text: "" }, { type: "text_delta", text: block.text }],
      thinking: [{ thinking: "" }, { type: "thinking_delta", thinking: block.thinking }],
      tool_use: [{ input: {} }, { type: "input_json_delta", partial_json: JSON.stringify(block.input) }],
    }[block.type];
    return [
      { type: "content_block_start", index, content_block: { ...block, ...empty } },
      { type: "content_block_delta", index, delta },
      { type: "content_block_stop", index },
    ];
  });
  return [
    { type: "message_start", message: { ...message, content: [], stop_reason: null } },
    ...blocks,
    { type: "message_delta", delta: { stop_reason, stop_details }, usage: message.usage },
    { type: "message_stop" },
  ]
    .map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`)
    .join("");
}

const cases = (present ? JSON.parse(read("expected.json")) : []).flatMap((expected) => {
  const { file, status, contentType } = expected;
  const raw = { status, headers: { "content-type": contentType }, body: read(file) };
  const verbatim = { title: file, expected, raw };
  if (status !== 200 || contentType !== "application/json") return [verbatim];
  const streamed = { headers: { "content-type": "text/event-stream" }, body: asStream(JSON.parse(raw.body)) };
  return [verbatim, { title: `${file} as a stream`, expected, raw: streamed }];
});

function failureFor({ status, stopReason }) {
  const code = { 400: "input-too-large", 401: "credentials", refusal: "refusal", max_tokens: "cut-off" }[
    stopReason ?? status
  ];
  return code ? { code, retryable: false } : { retryable: true };
}

describe.skipIf(!present)("recorded API replies", () => {
  it.each(cases)("$title: is read rightly, is paid for, and is never a pass", async ({ expected, raw }) => {
    const { client } = await startClaude(() => ({ raw }));
    const spent = { inputTokens: 0, outputTokens: 0 };
    const onEvent = ({ type, usage }) => {
      if (type !== "usage") return;
      // The expected figure is the API's input_tokens, which leaves out the cache.
      spent.inputTokens += usage.inputTokens - usage.cacheReadTokens - usage.cacheWriteTokens;
      spent.outputTokens += usage.outputTokens;
    };
    const result = await sprint({ generator: claudeGenerator({ client }), onEvent });
    const isAnswer = expected.stopReason === "end_turn" && expected.text !== "";
    expect(result).toMatchObject(
      isAnswer ? { output: expected.text } : { status: "paused", error: failureFor(expected) },
    );
    const { inputTokens = 0, outputTokens = 0 } = expected;
    expect(spent).toEqual({ inputTokens, outputTokens });

    const review = await runEvaluator(claudeJudge({ client }), { criteria, output: "Some work" });
    expect(review).toMatchObject({ passed: false, items: [{ status: "error" }] });
  });

  it.each(cases.filter(({ expected }) => expected.toolCalls?.length > 0))(
    "$title: the agent runs its whole tool calls only, and sends back a history that the API takes",
    async ({ expected, raw }) => {
      const claude = await startClaude([{ raw }, "Done"]);
      const ran = [];
      const { name } = expected.toolCalls[0];
      const tools = [
        { name, description: "", input: z.looseObject({}), run: (input) => `${ran.push({ name, input })}` },
      ];
      expect(await sprint({ generator: claudeAgent({ client: claude.client, tools }) })).toMatchObject({
        output: "Done",
      });
      expect(ran).toEqual(expected.stopReason === "tool_use" ? expected.toolCalls : []);
    },
  );
});
