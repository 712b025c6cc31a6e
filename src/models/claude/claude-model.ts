import type Anthropic from "@anthropic-ai/sdk";
import type { MessageStream } from "@anthropic-ai/sdk/lib/MessageStream";
import * as z from "zod";
import { HarnessError, messageOf, StepError } from "../../core/errors.js";
import type { Model, TurnReply, TurnRequest } from "../../core/model.js";
import { rememberSecrets } from "../../core/secrets.js";
import { LONGEST_TIMER_MS } from "../../core/timers.js";
import { parseOptions, wholeNumber } from "../../core/validate.js";
import { SILENCE_MS } from "../bounds.js";
import { requestFailed } from "../failures.js";
import { structuredFormat } from "../format.js";
import { patientDispatcher } from "../http.js";
import { type Price, pricesOption, pricing } from "../prices.js";
import { withFormat } from "../quirks.js";
import { readyModel } from "../ready-model.js";
import { conversationOf, replyOf, spendOf } from "./messages.js";

/** What every Claude factory takes. */
export interface ClaudeOptions {
  /** The SDK's client, or its Bedrock or Vertex one. Its own retries are not used. Default: made on first use. */
  client?: { messages: Pick<Anthropic["messages"], "stream"> };
  /** Default: "claude-opus-5-6". */
  model?: string;
  /** For one reply, thinking included. Default: 32,000. */
  maxOutputTokens?: number;
  /** Default: the model's own. */
  effort?: "low" | "medium" | "high" | "xhigh" | "max";
  /** Added to the built-in prices, by model. A model in neither is reported with no `costUsd`. Default: none. */
  prices?: Record<string, Price>;
  /** A request that gets no part of a reply for this long is ended, and retried. Default: 900,000 (15 minutes). */
  maxSilenceMs?: number;
}

type Client = NonNullable<ClaudeOptions["client"]>;

export const claudeOptionsShape = {
  client: z
    .custom<Client>((client) => typeof (client as Client | undefined)?.messages?.stream === "function", {
      error: "use a client of the Anthropic SDK, such as new Anthropic()",
    })
    .optional(),
  model: z.string({ error: "use the name of a model" }).min(1).default("claude-opus-5-6"),
  maxOutputTokens: wholeNumber(1).default(32_000),
  effort: z.enum(["low", "medium", "high", "xhigh", "max"]).optional(),
  prices: pricesOption.default({}),
  maxSilenceMs: wholeNumber(1).default(SILENCE_MS.hosted),
};
const optionsSchema = z.strictObject(claudeOptionsShape);

async function defaultClient(): Promise<Client> {
  const { default: Sdk } = await import("@anthropic-ai/sdk");
  return new Sdk({
    // The limit on silence is ours, and the SDK's and Node's own would come before it.
    timeout: LONGEST_TIMER_MS,
    streamIdleTimeout: null,
    fetchOptions: { dispatcher: patientDispatcher as never },
    // The SDK's spans repeat the token counts of `traces`, so they are off unless the user asks for them.
    ...(process.env.ANTHROPIC_OPEN_TELEMETRY === undefined && { openTelemetry: false }),
  });
}

/** An event with no text counts as one character, since it still shows that the reply is under way. */
function lengthOf(event: Anthropic.MessageStreamEvent): number {
  const { text, thinking, partial_json } = Object(Object(event).delta);
  return (text ?? thinking ?? partial_json)?.length || 1;
}

function stepErrorOf(thrown: unknown): StepError {
  if (!/^Could not resolve authentication method/.test(messageOf(thrown))) return requestFailed("Claude", thrown);
  const message = "There is no Claude API key: set ANTHROPIC_API_KEY, or pass a `client`.";
  return new StepError(message, { retryable: false, code: "credentials", cause: thrown });
}

/** Compaction is a beta part of the API, which changes between the SDK's minor releases. Its stream fits the stable type. */
function withCompaction({ beta }: Partial<Anthropic>): Client["messages"] {
  if (!beta?.messages) {
    const message = "compaction needs a client with beta.messages; pass one, or turn compaction off.";
    throw new HarnessError("INVALID_OPTIONS", message);
  }
  const compaction = { betas: ["compact-2026-01-12"], context_management: { edits: [{ type: "compact_20260112" }] } };
  return { stream: (params, options) => beta.messages.stream({ ...params, ...compaction } as never, options) as never };
}

/** Resolves to a whole message, whatever its stop reason, and records its spend however the stream ends. */
async function receive(stream: MessageStream, request: TurnRequest): Promise<Anthropic.Message> {
  let received: Anthropic.Message | undefined;
  let unstreamed: Response | undefined;
  stream.on("streamEvent", (event, snapshot) => {
    received = snapshot;
    request.onProgress?.(lengthOf(event));
  });
  stream.on("text", (text) => request.onText?.(text));
  stream.on("connect", () => {
    // Some gateways and compatible servers answer a request for a stream with the whole message.
    const { response } = stream;
    if (response?.headers.get("content-type")?.startsWith("application/json")) unstreamed = response.clone();
  });
  try {
    received = await stream.finalMessage();
    return received;
  } catch (thrown) {
    received ??= await unstreamed?.json().catch(() => undefined);
    if (unstreamed && Array.isArray(received?.content)) return received;
    request.signal.throwIfAborted();
    throw stepErrorOf(thrown);
  } finally {
    if (received?.usage) for (const spend of spendOf(received.usage)) request.recordUsage(spend);
  }
}

export function modelOverClaude(settings: z.infer<typeof optionsSchema>, compaction = false): Model {
  const { model, maxOutputTokens, effort, prices, maxSilenceMs } = settings;
  let { client } = settings;
  rememberSecrets({ ...client });

  async function takeTurn(asked: TurnRequest): Promise<TurnReply> {
    client ??= await defaultClient();
    const request = withFormat(asked, asked.schema && structuredFormat(asked.schema));
    const { schema, signal } = request;
    const output_config = { effort, format: schema && ({ type: "json_schema", schema } as const) };
    const shaping = (effort || schema) && { output_config };
    const params = { model, max_tokens: maxOutputTokens, ...conversationOf(request), ...shaping };
    const messages = compaction ? withCompaction(client as Partial<Anthropic>) : client.messages;
    const message = await receive(messages.stream(params, { signal, maxRetries: 0 }), request).catch((error) => {
      // A key that is set after this failure should be picked up.
      if (error?.code === "credentials") client = settings.client;
      throw error;
    });
    return replyOf(message, request);
  }

  return readyModel(takeTurn, {
    name: model,
    settings: { maxOutputTokens, effort },
    accepts: ["images", "pdfs", "tools"],
    compaction,
    bounds: { maxSilenceMs, price: pricing(model, prices, { providerId: "anthropic" }) },
  });
}

/**
 * Claude as a `Model` that takes images, PDFs and tools. Spend goes to the request's `recordUsage` call by call, or
 * into the reply if there is none. A refusal, a cut-off or a failed call throws a `StepError`.
 */
export function claudeModel(options: ClaudeOptions = {}): Model {
  return modelOverClaude(parseOptions("claudeModel", optionsSchema, options));
}

/** Turns Claude's own options into a `model`, and leaves the options of the role that uses it. */
export function withClaudeModel<Rest>(options: ClaudeOptions & Rest) {
  const { client, model, maxOutputTokens, effort, prices, maxSilenceMs, ...rest } = options;
  return { ...rest, model: claudeModel({ client, model, maxOutputTokens, effort, prices, maxSilenceMs }) };
}
