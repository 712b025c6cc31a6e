// Servers differ in which parts of a request they take, and none lists them. So we learn it from their refusals.
import type { TakeTurn, TurnReply, TurnRequest } from "../core/model.js";
import { REPLY_FORMAT, replyFormat } from "./ask.js";
import { refusesWith } from "./failures.js";

/** The usual ways of a protocol that an adapter can do without. Each is true while it is in use. */
export interface Conventions {
  /** Chat Completions, and not the Responses API. */
  chatApi?: boolean;
  /** `max_tokens`, and not `max_completion_tokens`. */
  maxTokensField?: boolean;
  earlierThinking?: boolean;
  streamOptions?: boolean;
  /** A user's message may come straight after a tool's result. */
  userAfterTool?: boolean;
}

export type ProviderRequest = TurnRequest & Conventions;
export type ProviderTurn = (request: ProviderRequest) => Promise<TurnReply>;

/** Mistral's models, whoever serves them, take no user message straight after a tool's result. */
export const MISTRAL = /(mis|mix|minis|magis|devs|codes|pix)tral/i;

/** The parts that a request can do without, and the words in which servers refuse each. */
const REFUSALS = {
  chatApi: /\/v1\/responses|responses api/i,
  maxTokensField: /max_completion_tokens/,
  earlierThinking: /reasoning_(content|details)/,
  streamOptions: /stream_options/,
  userAfterTool: /role '?user'? after role '?tool|roles must alternate/i,
  schema: /schema|grammar|(output_config|text)\.format|structured.?output|response.?format|json.?mode|guided/i,
  temperature: /temperature/i,
  choices: /log.?probs/i,
};

type Part = keyof typeof REFUSALS;
const CONVENTIONS: Part[] = ["chatApi", "maxTokensField", "earlierThinking", "streamOptions", "userAfterTool"];
const FEATURES: Part[] = ["schema", "temperature", "choices"];

/** Puts `format`, which the provider will enforce, in place of the schema. With none, the schema goes in the prompt. */
export function withFormat(request: ProviderRequest, format?: TurnRequest["schema"] | false): ProviderRequest {
  if (format) return { ...request, schema: format };
  const { schema, ...rest } = request;
  const [first, ...later] = request.messages;
  if (!schema || first?.role !== "user") return rest;
  const signs = [REPLY_FORMAT, JSON.stringify(schema)];
  if (first.content.some((part) => part.type === "text" && signs.some((sign) => part.text.includes(sign)))) return rest;
  const added = { type: "text", text: `\n\n${replyFormat(schema)}` } as const;
  return { ...rest, messages: [{ role: "user", content: [...first.content, added] }, ...later] };
}

const without = (request: ProviderRequest, part: Part): ProviderRequest =>
  part === "schema" ? withFormat(request) : { ...request, [part]: undefined };

/** Sends a request again without whatever the server refuses, and remembers that once it has helped. */
function learning(parts: Part[], providerTurn: ProviderTurn): ProviderTurn {
  const refused = new Set<string>();
  // A server may refuse one schema as too complex, and take the next.
  const keyOf = (part: Part, { schema }: TurnRequest) => (part === "schema" ? JSON.stringify(schema) : part);

  const send: ProviderTurn = async (request) => {
    try {
      return await providerTurn(request);
    } catch (thrown) {
      const inUse = parts.filter((part) => request[part] !== undefined && request[part] !== false);
      const part = inUse.find((one) => refusesWith(REFUSALS[one], thrown));
      if (!part) throw thrown;
      const reply = await send(without(request, part));
      refused.add(keyOf(part, request));
      return reply;
    }
  };
  return (request) => {
    const known = parts.filter((part) => refused.has(keyOf(part, request)));
    return send(known.reduce(without, request));
  };
}

/**
 * A refusal may quote the whole request, and so name parts that the server does take. The conventions are therefore put
 * back before a feature is dropped: without `streamOptions`, no spend would be reported again.
 */
export function learningQuirks(providerTurn: ProviderTurn, conventions: Conventions = {}): TakeTurn {
  const send = learning(CONVENTIONS, providerTurn);
  return learning(FEATURES, (request) => send({ ...request, ...conventions }));
}
