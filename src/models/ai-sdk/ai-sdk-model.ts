import type { LanguageModelV3, LanguageModelV3CallOptions } from "@ai-sdk/provider";
import * as z from "zod";
import { StepError } from "../../core/errors.js";
import type { Model, TurnReply, TurnRequest } from "../../core/model.js";
import { parseOptions, wholeNumber } from "../../core/validate.js";
import { acceptsOption } from "../ask.js";
import { SILENCE_MS } from "../bounds.js";
import { refusal, requestFailed } from "../failures.js";
import { fitsStrictRules, structuredFormat } from "../format.js";
import { type Price, pricesOption, pricing } from "../prices.js";
import { MISTRAL, type ProviderRequest, withFormat } from "../quirks.js";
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

interface Connection extends AiSdkModelOptions {
  languageModel: LanguageModelV3;
  /** Whether the provider can be told that a schema is outside OpenAI's strict rules. */
  takesLooseSchemas?: boolean;
  onRaw?: (chunk: unknown) => void;
}

/** Many servers cannot call a tool while a schema binds the reply, so with tools the format is only asked for. */
function formatFor({ schema, tools }: TurnRequest, takesLooseSchemas = false): TurnRequest["schema"] {
  const format = schema && tools.length === 0 ? structuredFormat(schema) : undefined;
  return format?.type === "object" && (takesLooseSchemas || fitsStrictRules(format)) ? format : undefined;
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
export async function aiSdkTurn(connection: Connection, given: ProviderRequest): Promise<TurnReply> {
  const { languageModel, maxOutputTokens, providerOptions, onRaw } = connection;
  const { modelId } = languageModel;
  const request = withFormat(given, formatFor(given, connection.takesLooseSchemas));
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
      prompt: promptOf(request, languageModel),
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
  if (usage) request.recordUsage(usage);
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
  const given = parseOptions("aiSdkModel", optionsSchema, options);
  const { prices, accepts, maxSilenceMs = SILENCE_MS.hosted, ...settings } = given;
  const { provider, modelId } = checked;
  return readyModel((request) => aiSdkTurn({ ...settings, languageModel: checked }, request), {
    name: `${provider}:${modelId}`,
    settings,
    accepts,
    bounds: { maxSilenceMs, price: pricing(modelId, prices, { providerId: String(provider).replace(/\..*/, "") }) },
    conventions: { userAfterTool: !MISTRAL.test(modelId) },
  });
}
