import * as z from "zod";
import type { Model } from "../../core/model.js";
import { rememberSecrets } from "../../core/secrets.js";
import { parseOptions, trueOrFalse, wholeNumber } from "../../core/validate.js";
import { type ProviderOptions, providerOptionsShape } from "../ai-sdk/ai-sdk-model.js";
import { acceptsOption } from "../ask.js";
import { SILENCE_MS } from "../bounds.js";
import { serverOptionsShape, withoutKeys } from "../http.js";
import { readyModel } from "../ready-model.js";
import { OLLAMA_PORT, OllamaServer } from "./server.js";

/** The options of `ollamaModel`. */
export interface OllamaModelOptions extends ProviderOptions {
  /** As `ollama list` names it. */
  model: string;
  /** Default: "http://127.0.0.1:11434". */
  baseURL?: string;
  /** Added to each request. Default: none. */
  headers?: Record<string, string>;
  /** The largest context to ask for, in tokens. Default: all that the model was trained for. */
  contextSize?: number;
  /** For one reply, thinking included. Default: 16,384. */
  maxOutputTokens?: number;
  /** Whether a reasoning model thinks first. Default: the model's own setting. */
  thinking?: boolean;
  /** More of Ollama's `options`, such as `seed`. Default: none. */
  options?: Record<string, unknown>;
  /** Default: tools, and images unless Ollama says that the model has no vision. */
  accepts?: Model["accepts"];
}

const optionsSchema = z.strictObject(
  {
    ...serverOptionsShape,
    ...providerOptionsShape,
    contextSize: wholeNumber(64).optional(),
    thinking: trueOrFalse.optional(),
    options: z
      .record(z.string(), z.unknown())
      .refine((options) => !("num_ctx" in options), { error: "set contextSize in place of num_ctx" })
      .optional(),
    accepts: acceptsOption.default(["images", "tools"]),
  },
  { error: "use { model }" },
);

/**
 * A model that Ollama serves, at no cost. Each call gets a context that is large enough, and a prompt that cannot fit is
 * refused, never cut. That, a cut-off or a failed call throws a `StepError`.
 */
export function ollamaModel(options: OllamaModelOptions): Model {
  const given = parseOptions("ollamaModel", optionsSchema, options);
  const { baseURL = `http://127.0.0.1:${OLLAMA_PORT}`, ...settings } = given;
  const { model, headers, accepts, maxOutputTokens, temperature, thinking, maxSilenceMs = SILENCE_MS.local } = settings;
  rememberSecrets({ ...headers, baseURL });
  const server = new OllamaServer({ ...settings, url: new URL(baseURL) });
  return readyModel((request) => server.turn(request), {
    name: model,
    settings: { ollama: withoutKeys(baseURL), maxOutputTokens, temperature, thinking, options: settings.options },
    accepts,
    bounds: { maxSilenceMs, price: async (usage) => server.price(usage) },
  });
}
