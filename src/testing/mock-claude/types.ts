import type Anthropic from "@anthropic-ai/sdk";

/** One answer. A string is short for `{ text }`. */
export type MockClaudeReply = string | ScriptedReply;

export interface ScriptedReply {
  text?: string;
  /** Sent as text, as structured output is. */
  json?: unknown;
  /** Signed over the history so far, so that sending it back after an edit is refused. */
  thinking?: string;
  toolCalls?: { name: string; input?: unknown }[];
  /** Default: `tool_use` if there are tool calls, or else `end_turn`. */
  stopReason?: Anthropic.StopReason;
  /** Replaces the counted tokens. With `inputTokens`, the cache counts default to 0, and are parts of it. */
  usage?: { inputTokens?: number; outputTokens?: number; cacheReadTokens?: number; cacheWriteTokens?: number };
  /**
   * `rate-limit` is a 429 and `overloaded` a 529. `stream-error`, `dropped-socket`, `early-end` and `hang` strike
   * halfway through the stream. `cut-off` halves the last block and stops with `max_tokens`.
   */
  fault?:
    | "rate-limit"
    | "overloaded"
    | "stream-error"
    | "dropped-socket"
    | "early-end"
    | "hang"
    | "refusal"
    | "cut-off";
  /** The `retry-after` of a `rate-limit`. Default: 1000. */
  retryAfterMs?: number;
  /** Sends exactly this instead, such as a recorded reply. Defaults: status 200, and a JSON content type. */
  raw?: { body: string; status?: number; headers?: Record<string, string> };
}

/** One request that reached the server. */
export interface MockClaudeRequest {
  body: Anthropic.MessageCreateParams;
  headers: Record<string, string | string[] | undefined>;
  /** The text of the system prompt, the messages and their tool results. */
  text: string;
  /** The tool results in the last message. */
  toolResults: { text: string; isError: boolean }[];
  /** Counted at four characters to a token. The cache counts are parts of `inputTokens`. */
  usage: { inputTokens: number; cacheReadTokens: number; cacheWriteTokens: number };
  /** Why it got a 400 and no scripted reply. */
  rejected?: string;
}

type Responder = (request: MockClaudeRequest) => MockClaudeReply | Promise<MockClaudeReply>;

/** Replies in order, or one function that answers every request. */
export type MockClaudeScript = readonly (MockClaudeReply | Responder)[] | Responder;
