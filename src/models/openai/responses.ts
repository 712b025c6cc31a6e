// OpenAI's Responses API, without which its newer models take no tools.
import type { TurnReply, TurnRequest } from "../../core/model.js";
import { aiSdkTurn } from "../ai-sdk/ai-sdk-model.js";
import { fitsStrictRules } from "../format.js";
import { modelFetch } from "../http.js";
import { choiceProbabilities, TOP_TOKENS, type Token } from "../logprobs.js";
import type { Server } from "./chat.js";

export async function responsesTurn(server: Server, request: TurnRequest): Promise<TurnReply> {
  const { model, url, apiKey, headers, body: given = {}, ...settings } = server;
  // These fields of Chat Completions have other names here.
  const { reasoning_effort, verbosity, max_tokens, max_completion_tokens = max_tokens, ...extraFields } = given;
  const { OpenAIResponsesLanguageModel } = await import("@ai-sdk/openai/internal");
  const languageModel = new OpenAIResponsesLanguageModel(model, {
    provider: "openai.responses",
    url: ({ path }) => url.origin + url.pathname.replace(/\/$/, "") + path + url.search,
    headers: () => ({ ...(apiKey && { Authorization: `Bearer ${apiKey}` }), ...headers }),
    fetch: (address, init) => {
      const body = JSON.parse(init?.body as string);
      if (body.text?.format?.schema) body.text.format.strict = fitsStrictRules(body.text.format.schema);
      // Left to itself, the API makes a tool strict, and so makes its optional arguments required.
      for (const tool of body.tools ?? []) tool.strict = false;
      if (reasoning_effort) body.reasoning = { effort: reasoning_effort };
      if (verbosity) body.text = { ...body.text, verbosity };
      if (max_completion_tokens) body.max_output_tokens = max_completion_tokens;
      return modelFetch(address, { ...init, body: JSON.stringify({ ...body, ...extraFields }) });
    },
  });

  const tokens: Token[] = [];
  function onRaw(raw: unknown): void {
    const { type, logprobs } = Object(raw);
    if (type === "response.output_text.delta") tokens.push(...(logprobs ?? []));
  }
  // By default OpenAI would keep each conversation. Its thinking comes back encrypted instead.
  const providerOptions = { openai: { store: false, ...(request.choices && { logprobs: TOP_TOKENS }) } };
  const connection = { ...settings, languageModel, providerOptions, takesLooseSchemas: true, onRaw };
  return { ...(await aiSdkTurn(connection, request)), probabilities: choiceProbabilities(request.choices, tokens) };
}
