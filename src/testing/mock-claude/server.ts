import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import type Anthropic from "@anthropic-ai/sdk";
import * as z from "zod";
import { messageOf as describeThrow } from "../../core/errors.js";
import { aFunction, parseOptions, wholeNumber } from "../../core/validate.js";
import { listen } from "../../system/process/listen.js";
import { Player, stringAs } from "../script.js";
import { blocksOf, prefixesOf, readAndWriteCache, textOf } from "./prompt.js";
import { messageOf, sendError, sendReply } from "./reply.js";
import { type Sent, whyRejected } from "./rules.js";
import type { MockClaudeRequest, MockClaudeScript, ScriptedReply } from "./types.js";

/** The options of `mockClaude`. */
export interface MockClaudeOptions {
  /** A longer request gets the API's "prompt is too long". Default: no limit. */
  contextWindowTokens?: number;
}

/** A running mock of the Messages API. */
export interface MockClaude {
  /** The `baseURL` for a client of your own, or the `ANTHROPIC_BASE_URL` for a child process. */
  url: string;
  /** The real SDK's client, with this URL, a dummy key and no retries of its own. */
  client: Anthropic;
  /** Every request so far, rejected ones too. */
  requests: MockClaudeRequest[];
  /** How many scripted replies have not been sent. */
  readonly unused: number;
  /** Stops the server and drops its connections. */
  close: () => Promise<void>;
}

const tokens = wholeNumber(0).optional();
const replySchema = z.strictObject({
  text: z.string().optional(),
  json: z.unknown().optional(),
  thinking: z.string().optional(),
  toolCalls: z.array(z.strictObject({ name: z.string(), input: z.unknown().optional() })).optional(),
  stopReason: z.string().optional(),
  usage: z
    .strictObject({ inputTokens: tokens, outputTokens: tokens, cacheReadTokens: tokens, cacheWriteTokens: tokens })
    .optional(),
  fault: z
    .enum(["rate-limit", "overloaded", "stream-error", "dropped-socket", "early-end", "hang", "refusal", "cut-off"])
    .optional(),
  retryAfterMs: wholeNumber(0).optional(),
  raw: z
    .strictObject({
      body: z.string(),
      status: wholeNumber(200).optional(),
      headers: z.record(z.string(), z.string()).optional(),
    })
    .optional(),
});
const scriptSchema = z.union([z.array(z.unknown()), aFunction()], { error: "use a list of replies, or a function" });
const optionsSchema = z.strictObject({ contextWindowTokens: wholeNumber(1).optional() });

const RULES = { schema: replySchema as z.ZodType<ScriptedReply>, expand: stringAs("text"), unit: "request" };

function recordOf(body: Anthropic.MessageCreateParams, { headers }: IncomingMessage): MockClaudeRequest {
  return {
    body,
    headers,
    text: [body.system, ...body.messages.map(({ content }) => content)].map(textOf).filter(Boolean).join("\n"),
    toolResults: blocksOf(body.messages.at(-1)?.content).flatMap((block) =>
      block.type === "tool_result" ? [{ text: textOf(block.content), isError: block.is_error === true }] : [],
    ),
    usage: { inputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0 },
  };
}

/**
 * Starts a Messages API on loopback for the real SDK. A request that the real API would refuse gets a 400 and uses no
 * reply. So does one past the end of the script, or one on which the script throws: the message says which.
 */
export async function mockClaude(script: MockClaudeScript, options: MockClaudeOptions = {}): Promise<MockClaude> {
  parseOptions("mockClaude", scriptSchema, script, "script");
  const { contextWindowTokens = Number.POSITIVE_INFINITY } = parseOptions("mockClaude", optionsSchema, options);
  const playerOf = (steps: unknown): Player<MockClaudeRequest, ScriptedReply> => new Player("mockClaude", steps, RULES);
  const listed = playerOf(typeof script === "function" ? [] : script);
  const requests: MockClaudeRequest[] = [];
  const cache = new Set<string>();
  const sent: Sent = { paused: new Set(), raw: [] };

  async function answer(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    if (incoming.method !== "POST" || incoming.url?.split("?")[0] !== "/v1/messages") {
      return sendError(response, 404, "not_found_error", "mockClaude serves only POST /v1/messages");
    }
    let request: MockClaudeRequest | undefined;
    try {
      request = recordOf((await json(incoming)) as Anthropic.MessageCreateParams, incoming);
      const id = requests.push(request);
      const prefixes = prefixesOf(request.body);
      const history = prefixes.at(-1);
      const problem = whyRejected(request.body, prefixes, sent);
      if (problem) throw new Error(problem);
      if (history && history.tokens > contextWindowTokens) {
        throw new Error(`prompt is too long: ${history.tokens} tokens > ${contextWindowTokens} maximum`);
      }
      request.usage = readAndWriteCache(cache, prefixes);
      const reply = await (typeof script === "function" ? playerOf([script]) : listed).next(request);
      if (reply.raw) sent.raw.push(reply.raw.body);
      if (history && reply.stopReason === "pause_turn") sent.paused.add(history.hash);
      sendReply(response, reply, messageOf(reply, request, id, history), request.body.stream === true);
    } catch (thrown) {
      if (request) request.rejected = describeThrow(thrown);
      sendError(response, 400, "invalid_request_error", describeThrow(thrown));
    }
  }

  const { default: Client } = await import("@anthropic-ai/sdk");
  // With no idle timeout, a slow test cannot reuse a connection just as the server closes it.
  const server = await listen(createServer({ keepAliveTimeout: 0 }, answer));
  const url = new URL(server.url).origin;
  return {
    url,
    client: new Client({ baseURL: url, apiKey: "mock-key", authToken: null, maxRetries: 0 }),
    requests,
    get unused() {
      return listed.unused;
    },
    close: server.close,
  };
}
