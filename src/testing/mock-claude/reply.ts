import type { ServerResponse } from "node:http";
import { countTokens, type Prefix, signThinking } from "./prompt.js";
import type { MockClaudeRequest, ScriptedReply } from "./types.js";

type Block =
  | { type: "text"; text: string }
  | { type: "thinking"; thinking: string; signature: string }
  | { type: "tool_use"; id: string; name: string; input: unknown };

type Message = ReturnType<typeof messageOf>;
type StreamEvent = { type: string } & Record<string, unknown>;

const OVERLOADED = { type: "error", error: { type: "overloaded_error", message: "Overloaded" } };

function halves(text: string): [string, string] {
  const characters = [...text];
  const middle = Math.ceil(characters.length / 2);
  return [characters.slice(0, middle).join(""), characters.slice(middle).join("")];
}

function contentOf(reply: ScriptedReply, id: number, history: Prefix | undefined): Block[] {
  const { thinking, toolCalls = [] } = reply;
  const text = reply.json === undefined ? reply.text : JSON.stringify(reply.json);
  const content: Block[] = [];
  if (thinking !== undefined) content.push({ type: "thinking", thinking, signature: signThinking(history, thinking) });
  if (text) content.push({ type: "text", text: reply.fault === "cut-off" && !toolCalls[0] ? halves(text)[0] : text });
  for (const [index, { name, input = {} }] of toolCalls.entries()) {
    content.push({ type: "tool_use", id: `toolu_mock_${id}_${index}`, name, input });
  }
  return content;
}

export function messageOf(reply: ScriptedReply, request: MockClaudeRequest, id: number, history: Prefix | undefined) {
  const content = contentOf(reply, id, history);
  const uncached = reply.usage?.inputTokens === undefined ? {} : { cacheReadTokens: 0, cacheWriteTokens: 0 };
  const usage = { ...request.usage, outputTokens: countTokens(content), ...uncached, ...reply.usage };
  const faultStop = reply.fault === "refusal" ? "refusal" : reply.fault === "cut-off" ? "max_tokens" : undefined;
  return {
    id: `msg_mock_${id}`,
    type: "message",
    role: "assistant",
    model: request.body.model,
    content,
    stop_reason: faultStop ?? reply.stopReason ?? (reply.toolCalls?.length ? "tool_use" : "end_turn"),
    stop_sequence: null,
    usage: {
      input_tokens: usage.inputTokens - usage.cacheReadTokens - usage.cacheWriteTokens,
      cache_read_input_tokens: usage.cacheReadTokens,
      cache_creation_input_tokens: usage.cacheWriteTokens,
      output_tokens: usage.outputTokens,
    },
  };
}

/** A block as it starts, and the deltas that fill it. */
function piecesOf(block: Block): [start: Block, deltas: object[]] {
  if (block.type === "text") {
    return [{ ...block, text: "" }, halves(block.text).map((text) => ({ type: "text_delta", text }))];
  }
  if (block.type === "tool_use") {
    const parts = halves(JSON.stringify(block.input));
    return [{ ...block, input: {} }, parts.map((partial_json) => ({ type: "input_json_delta", partial_json }))];
  }
  const deltas = [
    { type: "thinking_delta", thinking: block.thinking },
    { type: "signature_delta", signature: block.signature },
  ];
  return [{ ...block, thinking: "", signature: "" }, deltas];
}

function eventsOf(message: Message, cutOff: boolean): StreamEvent[] {
  const { content, stop_reason, usage } = message;
  const blocks = content.flatMap((block, index) => {
    const [content_block, deltas] = piecesOf(block);
    return [
      { type: "content_block_start", index, content_block },
      ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
      { type: "content_block_stop", index },
    ];
  });
  const started = { ...message, content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } };
  return [
    { type: "message_start", message: started },
    ...(cutOff && content.at(-1)?.type === "tool_use" ? blocks.slice(0, -2) : blocks),
    {
      type: "message_delta",
      delta: { stop_reason, stop_sequence: null },
      usage: { output_tokens: usage.output_tokens },
    },
    { type: "message_stop" },
  ];
}

function frame(events: StreamEvent[]): string {
  return events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join("");
}

function sendJson(response: ServerResponse, status: number, body: unknown): void {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}

export function sendError(response: ServerResponse, status: number, type: string, message: string): void {
  sendJson(response, status, { type: "error", error: { type, message } });
}

export function sendReply(response: ServerResponse, reply: ScriptedReply, message: Message, stream: boolean): void {
  const { fault, raw, retryAfterMs = 1000 } = reply;
  if (raw) {
    response.writeHead(raw.status ?? 200, { "content-type": "application/json", ...raw.headers }).end(raw.body);
  } else if (fault === "rate-limit") {
    response.setHeader("retry-after", Math.ceil(retryAfterMs / 1000)).setHeader("retry-after-ms", retryAfterMs);
    sendError(response, 429, "rate_limit_error", "Rate limit reached");
  } else if (fault === "overloaded" || (fault === "stream-error" && !stream)) {
    sendJson(response, 529, OVERLOADED);
  } else {
    const events = eventsOf(message, fault === "cut-off");
    const whole = stream ? frame(events) : JSON.stringify(message);
    const half = stream ? frame(events.slice(0, Math.floor(events.length / 2))) : halves(whole)[0];
    response.writeHead(200, { "content-type": stream ? "text/event-stream" : "application/json" });
    if (fault === "stream-error") response.end(half + frame([OVERLOADED]));
    else if (fault === "dropped-socket") response.write(half, () => response.socket?.end());
    else if (fault === "hang") response.write(half);
    else response.end(fault === "early-end" ? half : whole);
  }
}
