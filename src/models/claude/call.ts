import type Anthropic from "@anthropic-ai/sdk";
import type { MessageStream } from "@anthropic-ai/sdk/lib/MessageStream";
import * as z from "zod";
import { HarnessError, messageOf, StepError } from "../../core/errors.js";
import { rememberSecrets } from "../../core/secrets.js";
import { LONGEST_TIMER_MS } from "../../core/timers.js";
import type { Usage } from "../../core/usage.js";
import { wholeNumber } from "../../core/validate.js";
import { SILENCE_MS } from "../bounds.js";
import { requestFailed } from "../failures.js";
import { patientDispatcher } from "../http.js";
import { type Price, priced, pricesOption } from "../prices.js";
import { anthropicUsage } from "../usage.js";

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

export const ANTHROPIC = { providerId: "anthropic" };

export type ClaudeSettings = z.infer<z.ZodObject<typeof claudeOptionsShape>>;

interface ClaudeCall extends Pick<Anthropic.MessageStreamParams, "system" | "messages" | "tools"> {
  format?: Record<string, unknown>;
  compaction?: boolean;
  signal: AbortSignal | undefined;
  recordUsage: (usage: Usage) => void;
  onText?: (text: string) => void;
  onProgress?: (characters: number) => void;
}

/** Resolves to a whole message, whatever its stop reason. Rejects with a `StepError`, or the signal's reason. */
type CallClaude = (call: ClaudeCall) => Promise<Anthropic.Message>;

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

/** The one way to call Claude: streamed, never retried here, and with its spend recorded however it ends. */
export function connect(settings: ClaudeSettings): CallClaude {
  const { model, maxOutputTokens, effort } = settings;
  let { client } = settings;
  rememberSecrets({ ...client });

  return async ({ format, compaction, signal, recordUsage, onText, onProgress, ...conversation }) => {
    signal?.throwIfAborted();
    client ??= await defaultClient();
    const output_config = { effort, format: format && ({ type: "json_schema", schema: format } as const) };
    const params = {
      model,
      max_tokens: maxOutputTokens,
      ...conversation,
      ...((effort || format) && { output_config }),
    };
    const options = { signal, maxRetries: 0 };
    const stream = compaction ? streamWithCompaction(client, params, options) : client.messages.stream(params, options);

    let received: Anthropic.Message | undefined;
    let unstreamed: Promise<Anthropic.Message | undefined> | undefined;
    stream.on("streamEvent", (event, snapshot) => {
      received = snapshot;
      onProgress?.(lengthOf(event));
    });
    stream.on("text", (text) => onText?.(text));
    stream.on("connect", () => {
      // Some gateways and compatible servers answer a request for a stream with the whole message.
      if (!stream.response?.headers.get("content-type")?.startsWith("application/json")) return;
      unstreamed = stream.response
        .clone()
        .json()
        .catch(() => undefined);
    });
    try {
      received = await stream.finalMessage();
      return received;
    } catch (thrown) {
      received ??= await unstreamed;
      if (unstreamed && Array.isArray(received?.content)) return received;
      signal?.throwIfAborted();
      const error = stepErrorOf(thrown);
      // A key that is set after this failure should be picked up.
      if (error.code === "credentials") client = settings.client;
      throw error;
    } finally {
      if (received?.usage) for (const usage of await spendOf(received.usage, settings)) recordUsage(usage);
    }
  };
}

/** Compaction is a beta part of the API, which changes between the SDK's minor releases. Its stream fits the stable type. */
function streamWithCompaction(
  client: object,
  params: Anthropic.MessageStreamParams,
  options: Anthropic.RequestOptions,
): MessageStream {
  const { beta } = client as Partial<Anthropic>;
  if (!beta?.messages)
    throw new HarnessError(
      "INVALID_OPTIONS",
      "compaction needs a client with beta.messages; pass one, or turn compaction off.",
    );
  const body = {
    ...params,
    betas: ["compact-2026-01-12"],
    context_management: { edits: [{ type: "compact_20260112" }] },
  };
  return beta.messages.stream(body as Parameters<typeof beta.messages.stream>[0], options) as unknown as MessageStream;
}

/** What a message spent, and then what its compaction spent, which the message's own counts leave out. */
function spendOf(usage: Anthropic.Usage, { model, prices }: ClaudeSettings): Promise<Usage[]> {
  const { iterations } = usage as Partial<Anthropic.Beta.BetaUsage>;
  const spends = [usage, ...(iterations?.filter(({ type }) => type === "compaction") ?? [])].map((counts) =>
    priced({ ...anthropicUsage(counts), model }, prices, ANTHROPIC, counts.cache_creation?.ephemeral_1h_input_tokens),
  );
  return Promise.all(spends);
}
