import * as z from "zod";
import { httpErrorOf, messageOf, StepError } from "../../core/errors.js";
import type { Model, TurnReply } from "../../core/model.js";
import { rememberSecrets } from "../../core/secrets.js";
import { parseOptions } from "../../core/validate.js";
import { type ProviderOptions, providerOptionsShape } from "../ai-sdk/ai-sdk-model.js";
import { SILENCE_MS } from "../bounds.js";
import { isLoopback, serverOptionsShape, withoutKeys } from "../http.js";
import { OLLAMA_PORT, OllamaServer } from "../ollama/server.js";
import { pricing } from "../prices.js";
import { MISTRAL, type ProviderRequest } from "../quirks.js";
import { readyModel } from "../ready-model.js";
import { chatTurn, type Server } from "./chat.js";
import { responsesTurn } from "./responses.js";

/** The options of `openaiModel`. */
export interface OpenaiModelOptions extends ProviderOptions {
  /** The server's name for the model. */
  model: string;
  /** Such as "http://localhost:8080/v1". Default: OPENAI_BASE_URL, or else OpenAI. */
  baseURL?: string;
  /** Default: OPENAI_API_KEY, which goes only to OpenAI and to the server in OPENAI_BASE_URL. */
  apiKey?: string;
  /** Added to each request. Default: none. */
  headers?: Record<string, string>;
  /** More fields for each request's body, such as `reasoning_effort`. Default: none. */
  body?: Record<string, unknown>;
  /** Default: Responses for OpenAI and for a server that asks for it, Ollama's own API for Ollama, and else chat. */
  api?: "responses" | "chat";
}

const OPENAI = "https://api.openai.com/v1";

const optionsSchema = z.strictObject(
  {
    ...serverOptionsShape,
    apiKey: z.string().optional(),
    body: z.record(z.string(), z.unknown()).optional(),
    api: z.enum(["responses", "chat"], { error: 'use "responses" or "chat"' }).optional(),
    ...providerOptionsShape,
  },
  { error: "use { model }" },
);

const isSameServer = (url: URL, address = ""): boolean =>
  URL.canParse(address) && new URL(address).origin === url.origin;

function keyFor(url: URL): string | undefined {
  const { OPENAI_API_KEY, OPENAI_BASE_URL } = process.env;
  return isSameServer(url, OPENAI) || isSameServer(url, OPENAI_BASE_URL) ? OPENAI_API_KEY : undefined;
}

const NO_KEY = "There is no OpenAI API key: set OPENAI_API_KEY, or pass an `apiKey` or a `baseURL`.";
const KEY_NOT_SENT =
  "No key was sent. OPENAI_API_KEY goes to another server only if OPENAI_BASE_URL names it; in code, pass `apiKey`.";

/**
 * A model of OpenAI, or of a server that speaks its protocol, such as vLLM, LM Studio or llama.cpp. A refusal, a cut-off
 * or a failed call throws a `StepError`.
 */
export function openaiModel(options: OpenaiModelOptions): Model {
  const { baseURL, apiKey, api, ...settings } = parseOptions("openaiModel", optionsSchema, options);
  const { model, headers, body: extraFields, accepts, prices, maxOutputTokens, temperature } = settings;
  rememberSecrets({ ...headers, apiKey, baseURL });
  const address = (): string => baseURL ?? (process.env.OPENAI_BASE_URL || OPENAI);
  let ollama: OllamaServer | undefined;

  /** Ollama's copy of the protocol cuts a long prompt and says nothing, so its own API is used where that answers. */
  async function findOllama({ url, apiKey }: Server, signal: AbortSignal): Promise<OllamaServer | undefined> {
    const login = apiKey ? { Authorization: `Bearer ${apiKey}` } : undefined;
    const server = new OllamaServer({ ...settings, url, headers: { ...login, ...headers }, options: extraFields });
    if (!api && (await server.version(signal))) ollama = server;
    return ollama;
  }

  async function send(server: Server, request: ProviderRequest): Promise<TurnReply> {
    if (!ollama && !api && server.url.port === OLLAMA_PORT) await findOllama(server, request.signal);
    if (ollama) return ollama.turn(request);
    const usesResponses = api ? api === "responses" : isSameServer(server.url, OPENAI) || !request.chatApi;
    if (usesResponses) return responsesTurn(server, request);
    const { isOllama, ...reply } = await chatTurn(server, request);
    const found = isOllama && !api ? await findOllama(server, request.signal) : undefined;
    return found ? found.turn(request) : reply;
  }

  async function takeTurn(request: ProviderRequest): Promise<TurnReply> {
    const url = new URL(address());
    // Every server has the protocol under /v1, and its own messages give the address without that.
    if (url.pathname === "/") url.pathname = "/v1";
    const server = { ...settings, url, apiKey: apiKey ?? keyFor(url) };
    const noKey = { retryable: false, code: "credentials" };
    if (!server.apiKey && isSameServer(url, OPENAI)) throw new StepError(NO_KEY, noKey);
    try {
      return await send(server, request);
    } catch (cause) {
      if (server.apiKey || headers || httpErrorOf(cause).status !== 401) throw cause;
      throw new StepError(`${messageOf(cause)}\n${KEY_NOT_SENT}`, { ...noKey, cause });
    }
  }

  const isLocal = URL.canParse(address()) && isLoopback(new URL(address()));
  return readyModel(takeTurn, {
    name: model,
    // Two servers can give one name to different models.
    settings: { server: withoutKeys(address()), maxOutputTokens, temperature, extraFields },
    accepts,
    bounds: {
      maxSilenceMs: settings.maxSilenceMs ?? (isLocal ? SILENCE_MS.local : SILENCE_MS.hosted),
      price: async (usage) => ollama?.price(usage) ?? pricing(model, prices, { providerApiUrl: address() })(usage),
    },
    conventions: {
      chatApi: !api,
      maxTokensField: !/\/\/(api\.openai|[\w.-]+\.azure)\.com\b/.test(address()),
      earlierThinking: true,
      streamOptions: true,
      userAfterTool: !MISTRAL.test(model),
    },
  });
}
