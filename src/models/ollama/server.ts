// Only Ollama's own API lets a caller size the context, and refuse to have a prompt cut to fit it.
import { messageOf, StepError } from "../../core/errors.js";
import type { Model, TurnReply, TurnRequest } from "../../core/model.js";
import type { Usage } from "../../core/usage.js";
import { isTooLarge, requestFailed } from "../failures.js";
import { structuredFormat } from "../format.js";
import { modelFetch } from "../http.js";
import { choiceProbabilities, TOP_TOKENS } from "../logprobs.js";
import { type Price, withCost } from "../prices.js";
import { withFormat } from "../quirks.js";
import { textOf } from "../tool-loop.js";
import { messagesOf, receive } from "./chat.js";
import type { OllamaModelOptions } from "./ollama-model.js";

export const OLLAMA_PORT = "11434";

/** Earlier versions ignore `truncate` and `shift`. */
const OLDEST_VERSION = "0.12.6";
const LEAST_CONTEXT = 8192;
/** For a server that does not say how much its model can read. */
const ASSUMED_LIMIT = 131_072;
const REPLY_ROOM = 2048;
const MAX_OUTPUT_TOKENS = 16_384;
/** This overestimates English. A denser prompt is refused, and is then sent with a larger context. */
const CHARACTERS_PER_TOKEN = 3;
const OUT_OF_MEMORY = /requires more (system )?memory|out of memory|unable to allocate|failed to allocate/i;

/** Ollama loads a model again for each new size, so a size is shared by a generator and its judge, and only grows. */
const contextSizes = new Map<string, number>();

interface OllamaSettings extends OllamaModelOptions {
  url: URL;
  prices: Record<string, Price>;
  accepts: NonNullable<Model["accepts"]>[number][];
}

interface Facts {
  /** The largest context that will be asked for. */
  limit: number;
  isBlind: boolean;
  canThink: boolean;
}

/** One model on one Ollama server. */
export class OllamaServer {
  readonly #settings: OllamaSettings;
  readonly #root: string;
  #facts: Facts | undefined;

  constructor(settings: OllamaSettings) {
    this.#settings = settings;
    this.#root = settings.url.origin + settings.url.pathname.replace(/(\/v1|\/api)?\/?$/, "");
  }

  price(usage: Usage): Usage {
    const { model, prices } = this.#settings;
    return withCost({ ...usage, model }, Object.hasOwn(prices, model) ? prices[model] : { input: 0, output: 0 });
  }

  /** Undefined if the server does not answer as Ollama does. */
  async version(signal: AbortSignal): Promise<string | undefined> {
    const { version } = await this.#lookUp("version", signal);
    return typeof version === "string" ? version : undefined;
  }

  /** Asks with the smallest context that is likely to do, and with a larger one for as long as that is too small. */
  async turn(asked: TurnRequest): Promise<TurnReply> {
    const { model } = this.#settings;
    this.#facts ??= await this.#learn(asked.signal);
    const facts = this.#facts;
    const { limit } = facts;
    const schema = asked.tools.length === 0 && asked.schema;
    const request = withFormat(asked, schema && structuredFormat(schema, { keepsListBounds: true }));
    const length =
      (request.system ?? "").length + textOf(request.messages).length + JSON.stringify(request.tools).length;
    const needed = 2 ** Math.ceil(Math.log2(length / CHARACTERS_PER_TOKEN + REPLY_ROOM));
    const key = `${this.#root} ${model}`;

    for (let wanted = Math.max(LEAST_CONTEXT, needed); ; wanted *= 2) {
      const working = contextSizes.get(key) ?? 0;
      wanted = Math.max(wanted, working);
      const size = Math.min(wanted, limit);
      try {
        const reply = await this.#chat(request, size, facts);
        contextSizes.set(key, Math.max(size, contextSizes.get(key) ?? 0));
        if (reply.finish !== "full" || size === limit) return reply;
      } catch (cause) {
        const lacksMemory = size > Math.max(working, LEAST_CONTEXT) && OUT_OF_MEMORY.test(messageOf(cause));
        if (!lacksMemory && !isTooLarge(cause)) throw cause;
        if (!lacksMemory && size < limit) continue;
        const why = lacksMemory ? `there is no memory for a context of ${size}` : `its context holds ${size}`;
        const message = `The prompt is too long for ${model}: ${why} tokens. Give it less, or use a model that reads more.`;
        throw new StepError(message, { retryable: false, code: "input-too-large", cause });
      }
    }
  }

  async #post(path: string, signal: AbortSignal, body?: object): Promise<Response> {
    const { url, headers } = this.#settings;
    const response = await modelFetch(`${this.#root}/api/${path}${url.search}`, {
      ...(body && { method: "POST", body: JSON.stringify(body) }),
      headers: { "content-type": "application/json", ...headers },
      signal,
    });
    if (response.ok) return response;
    const fields = { status: response.status, headers: response.headers, responseBody: await response.text() };
    throw Object.assign(new Error(response.statusText), fields);
  }

  /** A proxy may pass on the chat alone. If the server is down, the chat says so. */
  async #lookUp(path: string, signal: AbortSignal, body?: object): Promise<Record<string, unknown>> {
    const answer = await this.#post(path, signal, body)
      .then((response) => response.json())
      .catch(() => signal.throwIfAborted());
    return Object(answer);
  }

  async #learn(signal: AbortSignal): Promise<Facts> {
    const { model, contextSize = Infinity, accepts } = this.#settings;
    const version = await this.version(signal);
    // A build from source calls itself 0.0.0.
    if (version && version !== "0.0.0" && version.localeCompare(OLDEST_VERSION, "en", { numeric: true }) < 0) {
      const message = `Ollama ${version} cuts a long prompt and does not say so. Update it to ${OLDEST_VERSION} or later.`;
      throw new StepError(message, { retryable: false, code: "unavailable" });
    }
    const { model_info, capabilities } = await this.#lookUp("show", signal, { model });
    const info = Object(model_info);
    const trained: number | undefined = info[`${info["general.architecture"]}.context_length`];
    const isBlind = Array.isArray(capabilities) && !capabilities.includes("vision");
    // From now on, roles treat it as the text model that it is: a generator is sent no screenshots.
    if (isBlind && accepts.includes("images")) accepts.splice(accepts.indexOf("images"), 1);
    const limit = trained ? Math.min(trained, contextSize) : (this.#settings.contextSize ?? ASSUMED_LIMIT);
    return { limit, isBlind, canThink: !Array.isArray(capabilities) || capabilities.includes("thinking") };
  }

  async #chat(request: TurnRequest, size: number, { isBlind, canThink }: Facts): Promise<TurnReply> {
    const { model, thinking, maxOutputTokens = MAX_OUTPUT_TOKENS, temperature } = this.#settings;
    // OpenAI's fields, as `openaiModel` passes them on, have the names of Ollama's options, except for these.
    const { reasoning_effort: effort, max_tokens, ...options } = this.#settings.options ?? {};
    const { schema, choices, signal } = request;
    const messages = messagesOf(request);
    // Ollama would answer as if the model had seen the image.
    if (isBlind && messages.some(({ images }) => images)) {
      const message = `${model} cannot see images. Use a model with vision, or set accepts: ["tools"].`;
      throw new StepError(message, { retryable: false, code: "bad-attachment" });
    }
    const tools = request.tools.map(({ name, description, schema: parameters }) => ({
      type: "function",
      function: { name, description, parameters },
    }));
    const think = effort === "none" ? false : (effort ?? thinking);
    const useful = ((think === false || !canThink) && request.usefulTokens) || Infinity;
    const num_predict = Math.min(useful, Number(max_tokens ?? options.num_predict ?? maxOutputTokens));
    const body = {
      model,
      messages,
      ...(tools.length > 0 && { tools }),
      format: schema,
      think,
      ...(choices && { logprobs: true, top_logprobs: TOP_TOKENS }),
      options: { temperature: request.temperature ?? temperature, ...options, num_predict, num_ctx: size },
      truncate: false,
      shift: false,
    };
    const receiving = this.#post("chat", signal, body).then((response) => receive(response, request));
    const received = await receiving.catch((thrown) => {
      signal.throwIfAborted();
      const error = requestFailed(model, thrown);
      // What was learned may be of a server that was down, or of a model that has yet to be pulled.
      if (!isTooLarge(error)) this.#facts = undefined;
      throw error;
    });

    const { text, calls, tokens, last } = received;
    const { done_reason: reason, prompt_eval_count: inputTokens = 0, eval_count: outputTokens = 0 } = last;
    request.recordUsage({ inputTokens, outputTokens });
    if (reason !== "stop" && reason !== "length") {
      throw new StepError(`The reply of ${model} cannot be used: its finish reason is ${reason}.`);
    }
    const contextTokens = inputTokens + outputTokens;
    const isFull = outputTokens < num_predict && contextTokens >= size * 0.9;
    return {
      finish: reason === "stop" ? "stopped" : isFull ? "full" : "cut-off",
      text,
      calls,
      contextTokens,
      probabilities: choiceProbabilities(choices, tokens),
      providerData: ((text || calls.length > 0) && received.thinking) || undefined,
    };
  }
}
