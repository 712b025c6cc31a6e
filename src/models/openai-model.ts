import * as z from "zod";
import { StepError } from "../core/errors.js";
import type { Model, TurnReply, TurnRequest } from "../core/model.js";
import { rememberSecrets } from "../core/secrets.js";
import { parseOptions } from "../core/validate.js";
import { aiSdkTurn, type ProviderOptions, providerOptionsShape } from "./ai-sdk/ai-sdk-model.js";
import { fitsStrictRules } from "./format.js";
import { readyModel } from "./ready-model.js";
import { probabilitiesOf } from "./reply.js";

/** The options of `openaiModel`. */
export interface OpenaiModelOptions extends ProviderOptions {
  /** The server's name for the model. */
  model: string;
  /** Such as "http://localhost:11434/v1". Default: OPENAI_BASE_URL, or else OpenAI. */
  baseURL?: string;
  /** Default: OPENAI_API_KEY, unless you give a `baseURL`: that key is not sent to another server unasked. */
  apiKey?: string;
  /** Added to each request. Default: none. */
  headers?: Record<string, string>;
  /** More fields for each request's body, such as `reasoning_effort`. Default: none. */
  body?: Record<string, unknown>;
}

const OPENAI = "https://api.openai.com/v1";
/** Every server gives the probabilities of at least this many tokens. */
const TOP_TOKENS = 5;

const optionsSchema = z.strictObject(
  {
    model: z.string({ error: "use the name of a model" }).min(1),
    baseURL: z.url({ protocol: /^https?$/, error: 'use a URL such as "http://localhost:11434/v1"' }).optional(),
    apiKey: z.string().optional(),
    headers: z.record(z.string(), z.string()).optional(),
    body: z.record(z.string(), z.unknown()).optional(),
    ...providerOptionsShape,
  },
  { error: "use { model }" },
);

interface Token {
  token: string;
  top_logprobs?: { token: string; logprob: number }[];
}

interface Chunk {
  choices?: { delta?: { reasoning_content?: string; reasoning?: string }; logprobs?: { content?: Token[] } }[];
}

function answerTokensIn(chunk: unknown): Token[] {
  const { delta, logprobs } = (chunk as Chunk)?.choices?.[0] ?? {};
  return delta?.reasoning_content || delta?.reasoning ? [] : (logprobs?.content ?? []);
}

/** What else the first word of the answer might have been. */
function firstWordAlternatives(tokens: readonly Token[]): [string, number][] {
  const thinkingEnd = /^.*<\/think>/s.exec(tokens.map(({ token }) => token).join(""))?.[0].length ?? 0;
  let offset = 0;
  const first = tokens.find(({ token }) => {
    offset += token.length;
    return offset > thinkingEnd && /\p{L}/u.test(token);
  });
  return first?.top_logprobs?.map(({ token, logprob }) => [token, Math.exp(logprob)]) ?? [];
}

/**
 * A model behind OpenAI's chat protocol, as OpenAI, Ollama, vLLM, LM Studio and llama.cpp serve it. A refusal, a
 * cut-off or a failed call throws a `StepError`.
 */
export function openaiModel(options: OpenaiModelOptions): Model {
  const {
    model,
    baseURL: givenURL,
    apiKey: givenKey,
    headers,
    body: extraFields,
    ...settings
  } = parseOptions("openaiModel", optionsSchema, options);
  rememberSecrets({ ...headers, apiKey: givenKey, baseURL: givenURL });

  const address = (): string => givenURL ?? (process.env.OPENAI_BASE_URL || OPENAI);

  async function takeTurn(request: TurnRequest): Promise<TurnReply> {
    const url = new URL(address());
    // Every server has the protocol under /v1, and its own messages give the address without that.
    if (url.pathname === "/") url.pathname = "/v1";
    const isOpenai = url.origin === new URL(OPENAI).origin;
    const apiKey = givenKey ?? (givenURL && !isOpenai ? undefined : process.env.OPENAI_API_KEY);
    if (isOpenai && !apiKey) {
      const message = "There is no OpenAI API key: set OPENAI_API_KEY, or pass an `apiKey` or a `baseURL`.";
      throw new StepError(message, { retryable: false, code: "credentials" });
    }
    const { choices } = request;
    const { createOpenAICompatible } = await import("@ai-sdk/openai-compatible");
    const languageModel = createOpenAICompatible({
      name: "openai",
      baseURL: url.origin + url.pathname,
      queryParams: url.search ? Object.fromEntries(url.searchParams) : undefined,
      apiKey,
      headers,
      includeUsage: true,
      supportsStructuredOutputs: true,
      transformRequestBody: ({ max_tokens, ...body }) => {
        const format = body.response_format?.json_schema;
        if (format) format.strict = fitsStrictRules(format.schema);
        return {
          ...body,
          // OpenAI's reasoning models refuse the old name, and Ollama knows only that.
          [isOpenai ? "max_completion_tokens" : "max_tokens"]: max_tokens,
          ...(choices && { logprobs: true, top_logprobs: TOP_TOKENS }),
          ...extraFields,
        };
      },
    }).chatModel(model);

    const tokens: Token[] = [];
    const onRaw = choices && ((chunk: unknown) => void tokens.push(...answerTokensIn(chunk)));
    const priceSource = { providerApiUrl: url.href };
    const reply = await aiSdkTurn({ ...settings, languageModel, priceSource, takesLooseSchemas: true, onRaw }, request);
    return { ...reply, probabilities: choices && probabilitiesOf(choices, firstWordAlternatives(tokens)) };
  }

  const { accepts, maxOutputTokens, temperature } = settings;
  // Two servers can give one name to different models. A login or a query may hold a key.
  const server = address().replace(/(?<=\/\/)[^/]*@|\?.*/g, "");
  return readyModel(takeTurn, {
    name: model,
    settings: { server, maxOutputTokens, temperature, extraFields },
    accepts,
  });
}
