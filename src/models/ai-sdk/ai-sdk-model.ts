import type { LanguageModelV3, LanguageModelV3CallOptions } from "@ai-sdk/provider";
import * as z from "zod";
import { StepError } from "../../core/errors.js";
import type { Model, TurnReply, TurnRequest } from "../../core/model.js";
import { parseOptions, wholeNumber } from "../../core/validate.js";
import { acceptsOption } from "../ask.js";
import { SILENCE_MS } from "../bounds.js";
import { refusal, requestFailed } from "../failures.js";
import { withFormatInPrompt } from "../fallbacks.js";
import { fitsStrictRules, structuredFormat } from "../format.js";
import { type Price, type PriceSource, priced, pricesOption } from "../prices.js";
import { learningQuirks, MISTRAL, USER_AFTER_TOOL } from "../quirks.js";
import { readyModel } from "../ready-model.js";
import { holdsStrayCall } from "../stray-calls.js";
import { withoutLastThinking } from "../thinking.js";
import { promptOf } from "./prompt.js";
import { type Received, receive } from "./stream.js";

/** A language model of the Vercel AI SDK, of spec v2, v3 or v4. */
export interface AiSdkLanguageModel {
  readonly specificationVersion: "v2" | "v3" | "v4";
  readonly provider: string;
  readonly modelId: string;
  doStream(options: never): PromiseLike<unknown>;
}

/** What `aiSdkModel`, `openaiModel` and `ollamaModel` share. */
export interface ProviderOptions {
  /** For one reply, thinking included. Default: the provider's own. */
  maxOutputTokens?: number;
  /** For requests that ask for none. Judges ask for 0, and a generator that starts afresh for more. */
  temperature?: number;
  /** By model name. Default: built-in prices; a model that has none is reported with no `costUsd`. */
  prices?: Record<string, Price>;
  /** What it handles besides text. Default: images, PDFs and tools. */
  accepts?: Model["accepts"];
  /**
   * A request that gets no part of a reply for this long is ended, and retried. Default: 15 minutes, or an hour for
   * Ollama and for `openaiModel` on this machine.
   */
  maxSilenceMs?: number;
}

/** The options of `aiSdkModel`. */
export interface AiSdkModelOptions extends ProviderOptions {
  /** Passed to the model as the AI SDK's `providerOptions`. Default: none. */
  providerOptions?: Record<string, Record<string, unknown>>;
}

export const temperatureOption = z.number({ error: "use a number from 0 to 2" }).min(0).max(2);

export const providerOptionsShape = {
  maxOutputTokens: wholeNumber(1).optional(),
  temperature: temperatureOption.optional(),
  prices: pricesOption.default({}),
  accepts: acceptsOption.default(["images", "pdfs", "tools"]),
  maxSilenceMs: wholeNumber(1).optional(),
};
const optionsSchema = z.strictObject({
  ...providerOptionsShape,
  providerOptions: z.record(z.string(), z.record(z.string(), z.unknown())).optional(),
});
const languageModelSchema = z.custom<LanguageModelV3>(
  (value) =>
    /^v[234]$/.test((value as LanguageModelV3)?.specificationVersion) &&
    typeof (value as LanguageModelV3).doStream === "function",
  { error: "use a language model of the AI SDK, of spec v2 to v4, as a provider's function returns it" },
);

export interface CallSettings extends z.infer<typeof optionsSchema> {
  priceSource: PriceSource;
}

interface Connection extends CallSettings {
  languageModel: LanguageModelV3;
  noUserAfterTool?: boolean;
  /** Whether the provider can be told that a schema is outside OpenAI's strict rules. */
  takesLooseSchemas?: boolean;
  onRaw?: (chunk: unknown) => void;
}

/** Many servers cannot call a tool while a schema binds the reply, so with tools the format is only asked for. */
function withFormat(request: TurnRequest, takesLooseSchemas = false): TurnRequest {
  const schema = request.schema && request.tools.length === 0 ? structuredFormat(request.schema) : undefined;
  const canSend = schema?.type === "object" && (takesLooseSchemas || fitsStrictRules(schema));
  return canSend ? { ...request, schema } : withFormatInPrompt(request);
}

/** Servers' own words for an ending, which the AI SDK knows only as "other". Any other word may mean a broken reply. */
const ENDINGS: [RegExp, TurnReply["finish"]][] = [
  [/^(model_context_window_exceeded|model_length)$/i, "full"],
  [/^pause_turn$/i, "paused"],
  [/^(max_(output_|new_)?tokens|token_limit)$/i, "cut-off"],
  [/^(eos(_token)?|eot|end(_turn|_of_turn)?|stop(_sequence)?|completed?|finished|normal)$/i, "stopped"],
];

function finishOf(name: string, { finish }: Received, hasCalls: boolean): TurnReply["finish"] {
  if (finish?.unified === "content-filter") throw refusal(name);
  const [, ending] = ENDINGS.find(([words]) => words.test(finish?.raw ?? "")) ?? [];
  if (ending) return ending;
  if (finish?.unified === "length") return "cut-off";
  if (finish?.unified === "stop") return "stopped";
  if (hasCalls && (finish?.unified === "tool-calls" || /^tool_(call|use)$/i.test(finish?.raw ?? ""))) return "stopped";
  const why = finish ? `its finish reason is ${finish.raw ?? finish.unified}` : "its stream ended early";
  throw new StepError(`The reply of ${name} cannot be used: ${why}.`);
}

/** One streamed request, never retried here, with its spend recorded however it ends. */
export async function aiSdkTurn(connection: Connection, given: TurnRequest): Promise<TurnReply> {
  const { languageModel, maxOutputTokens, providerOptions, onRaw } = connection;
  const { modelId } = languageModel;
  const request = withFormat(given, connection.takesLooseSchemas);
  const { schema, signal } = request;
  const tools = request.tools.map(({ name, description, schema }) => ({
    type: "function",
    name,
    description,
    inputSchema: schema,
  }));
  signal.throwIfAborted();
  let received: Received;
  try {
    const { stream } = await languageModel.doStream({
      prompt: promptOf(request, languageModel, connection.noUserAfterTool),
      maxOutputTokens,
      temperature: request.temperature ?? connection.temperature,
      ...(schema && { responseFormat: { type: "json", schema } }),
      ...(tools.length > 0 && { tools, toolChoice: { type: "auto" } }),
      ...(onRaw && { includeRawChunks: true }),
      providerOptions,
      abortSignal: signal,
    } as LanguageModelV3CallOptions);
    received = await receive(stream, { ...request, onRaw });
  } catch (error) {
    received = { content: [], error };
  }

  const { content, usage, error } = received;
  if (usage) request.recordUsage(await priced({ ...usage, model: modelId }, connection.prices, connection.priceSource));
  if (error !== undefined) {
    signal.throwIfAborted();
    throw requestFailed(modelId, error);
  }
  const calls = content.flatMap((part) =>
    part.type === "tool-call" ? { id: part.toolCallId, name: part.toolName, input: part.input } : [],
  );
  const text = content.map((part) => (part.type === "text" ? part.text : "")).join("");
  const kept = withoutLastThinking(content);
  return {
    finish: finishOf(modelId, received, calls.length > 0 || holdsStrayCall(text, tools)),
    text,
    calls,
    contextTokens: usage && (usage.inputTokens ?? 0) + (usage.outputTokens ?? 0),
    providerData: kept && { role: "assistant", content: kept },
  };
}

/** Any language model of the Vercel AI SDK as a `Model`. A refusal, a cut-off or a failed call throws a `StepError`. */
export function aiSdkModel(languageModel: AiSdkLanguageModel, options: AiSdkModelOptions = {}): Model {
  const checked = parseOptions("aiSdkModel", languageModelSchema, languageModel, "languageModel");
  const settings = parseOptions("aiSdkModel", optionsSchema, options);
  const priceSource = { providerId: String(checked.provider).replace(/\..*/, "") };
  const { prices, accepts, maxSilenceMs = SILENCE_MS.hosted, ...shaping } = settings;
  const model = checked.modelId;
  const withQuirks = learningQuirks(
    { noUserAfterTool: USER_AFTER_TOOL },
    MISTRAL.test(model) ? ["noUserAfterTool"] : [],
  );
  const connection = { ...settings, languageModel: checked, priceSource };
  const takeTurn = (request: TurnRequest): Promise<TurnReply> =>
    withQuirks((quirks) => aiSdkTurn({ ...connection, noUserAfterTool: quirks.has("noUserAfterTool") }, request));
  return readyModel(takeTurn, {
    name: `${checked.provider}:${model}`,
    settings: shaping,
    accepts,
    bounds: { maxSilenceMs, price: (usage) => priced({ ...usage, model }, prices, priceSource) },
  });
}
