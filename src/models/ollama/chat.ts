// The messages and the stream of Ollama's /api/chat.
import { StepError } from "../../core/errors.js";
import { isObject } from "../../core/json.js";
import type { ModelAttachment, ToolCall, TurnMessage, TurnRequest } from "../../core/model.js";
import type { Token } from "../logprobs.js";

interface Message {
  role: "system" | "user" | "assistant" | "tool";
  content: string;
  thinking?: string;
  images?: string[];
  tool_calls?: { id?: string; function: { name: string; arguments: unknown } }[];
  tool_name?: string;
  tool_call_id?: string;
}

interface Line {
  message?: Partial<Message>;
  logprobs?: Token[];
  error?: string;
  done?: boolean;
  done_reason?: string;
  prompt_eval_count?: number;
  eval_count?: number;
}

interface Received {
  text: string;
  thinking: string;
  calls: ToolCall[];
  tokens: Token[];
  last: Line;
}

function imageOf({ name, mediaType, data }: ModelAttachment): string {
  if (mediaType !== "application/pdf") return Buffer.from(data).toString("base64");
  throw new StepError(`Ollama takes no PDF, so ${name} cannot be shown.`, { retryable: false, code: "bad-attachment" });
}

function convert(message: TurnMessage): Message[] {
  if (message.role === "assistant") {
    const tool_calls = message.calls.map(({ id, name, input }) => ({
      id,
      function: { name, arguments: isObject(input) ? input : {} },
    }));
    const thinking = typeof message.providerData === "string" ? message.providerData : undefined;
    return [{ role: "assistant", content: message.text, thinking, ...(tool_calls.length > 0 && { tool_calls }) }];
  }
  const results: Message[] = [];
  const images: string[] = [];
  let content = "";
  for (const part of message.content) {
    if (part.type === "text") content += part.text;
    if (part.type === "tool-result") {
      results.push({ role: "tool", content: part.text, tool_name: part.call.name, tool_call_id: part.call.id });
    }
    const attachments = part.type === "attachment" ? [part.attachment] : part.type === "text" ? [] : part.attachments;
    for (const attachment of attachments) {
      content += `\nAttached as image ${images.push(imageOf(attachment))}: ${JSON.stringify(attachment.name)}\n`;
    }
  }
  return content.trim() ? [...results, { role: "user", content, ...(images.length > 0 && { images }) }] : results;
}

export function messagesOf({ system, messages }: TurnRequest): Message[] {
  return [...(system ? [{ role: "system", content: system } as const] : []), ...messages.flatMap(convert)];
}

async function* linesOf(body: ReadableStream<Uint8Array>): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let rest = "";
  for await (const chunk of body as unknown as AsyncIterable<Uint8Array>) {
    const [first = "", ...later] = decoder.decode(chunk, { stream: true }).split("\n");
    rest += first;
    for (const next of later) {
      yield rest;
      rest = next;
    }
  }
  yield rest;
}

/** Reads a reply to its last line. Throws if the stream holds an error, or breaks off. */
export async function receive(response: Response, { onText, onProgress }: TurnRequest): Promise<Received> {
  const received: Omit<Received, "last"> = { text: "", thinking: "", calls: [], tokens: [] };
  for await (const json of response.body ? linesOf(response.body) : []) {
    const line: Line = JSON.parse(json.trim() || "{}");
    if (line.error) throw new Error(line.error);
    const { content = "", thinking = "", tool_calls } = line.message ?? {};
    received.text += content;
    received.thinking += thinking;
    for (const { id = crypto.randomUUID(), function: call } of tool_calls ?? []) {
      received.calls.push({ id, name: call.name, input: call.arguments ?? {} });
    }
    if (content) received.tokens.push(...(line.logprobs ?? []));
    if (content) onText?.(content);
    onProgress?.(content.length + thinking.length + (tool_calls ? JSON.stringify(tool_calls).length : 0));
    if (line.done) return { ...received, last: line };
  }
  throw new Error("its reply broke off");
}
