// Chat Completions, which nearly every server speaks, each in its own way.
import type { TurnReply } from "../../core/model.js";
import { aiSdkTurn } from "../ai-sdk/ai-sdk-model.js";
import type { AssistantMessage } from "../ai-sdk/prompt.js";
import { fitsStrictRules } from "../format.js";
import { modelFetch } from "../http.js";
import { choiceProbabilities, TOP_TOKENS, type Token } from "../logprobs.js";
import type { ProviderRequest } from "../quirks.js";
import type { OpenaiModelOptions } from "./openai-model.js";

export type Server = OpenaiModelOptions & { url: URL };

/** OpenRouter's form of signed thinking. A text or a summary arrives in pieces. */
interface Detail {
  type?: string;
  index?: number;
  text?: string;
  summary?: string;
  signature?: string;
}

interface Chunk {
  system_fingerprint?: string;
  choices?: {
    delta?: { reasoning_content?: string; reasoning?: string; reasoning_details?: Detail[] };
    logprobs?: { content?: Token[] };
  }[];
}

function addDetail(details: Detail[], piece: Detail): void {
  const last = details.at(-1);
  const key = piece.type === "reasoning.summary" ? "summary" : "text";
  if (!last || piece.type === "reasoning.encrypted" || last.type !== piece.type || last.index !== piece.index) {
    details.push({ ...piece });
    return;
  }
  last[key] = (last[key] ?? "") + (piece[key] ?? "");
  if (piece.signature) last.signature = piece.signature;
}

export async function chatTurn(server: Server, request: ProviderRequest): Promise<TurnReply & { isOllama: boolean }> {
  const { model, url, apiKey, headers, body: extraFields, ...settings } = server;
  const { choices } = request;
  const { createOpenAICompatible } = await import("@ai-sdk/openai-compatible");
  const languageModel = createOpenAICompatible({
    // The SDK files Gemini's thought signatures under this name, and looks for them under "google" alone.
    name: "google",
    baseURL: url.origin + url.pathname,
    queryParams: url.search ? Object.fromEntries(url.searchParams) : undefined,
    apiKey,
    headers,
    fetch: modelFetch,
    includeUsage: request.streamOptions,
    supportsStructuredOutputs: true,
    transformRequestBody: ({ max_tokens, ...body }) => {
      const format = body.response_format?.json_schema;
      if (format) format.strict = fitsStrictRules(format.schema);
      for (const message of request.earlierThinking ? [] : body.messages) {
        Object.assign(message, { reasoning_content: undefined, reasoning_details: undefined });
      }
      return {
        ...body,
        [request.maxTokensField ? "max_tokens" : "max_completion_tokens"]: max_tokens,
        ...(choices && { logprobs: true, top_logprobs: TOP_TOKENS }),
        ...extraFields,
      };
    },
  }).chatModel(model);

  const tokens: Token[] = [];
  const details: Detail[] = [];
  let [hasReasoningContent, isOllama] = [false, false];
  function onRaw(raw: unknown): void {
    const chunk = raw as Chunk | undefined;
    const { delta, logprobs } = chunk?.choices?.[0] ?? {};
    isOllama ||= chunk?.system_fingerprint === "fp_ollama";
    hasReasoningContent ||= Boolean(delta?.reasoning_content);
    for (const piece of delta?.reasoning_details ?? []) addDetail(details, piece);
    if (choices && !delta?.reasoning_content && !delta?.reasoning) tokens.push(...(logprobs?.content ?? []));
  }
  const reply = await aiSdkTurn({ ...settings, languageModel, takesLooseSchemas: true, onRaw }, request);

  // Thinking goes back only in the field that it came in: DeepSeek needs reasoning_content, and Groq refuses it.
  const message = reply.providerData as AssistantMessage | undefined;
  if (message && !hasReasoningContent) message.content = message.content.filter(({ type }) => type !== "reasoning");
  if (message && details.length > 0) {
    message.providerOptions = { openaiCompatible: { reasoning_details: details as never } };
  }
  return { ...reply, probabilities: choiceProbabilities(choices, tokens), isOllama };
}
