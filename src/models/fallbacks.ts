import type { TakeTurn, TurnRequest } from "../core/model.js";
import { REPLY_FORMAT, replyFormat } from "./ask.js";
import { refusesWith } from "./failures.js";

/** The parts that a request can do without, and the words in which servers refuse each. No server lists them. */
const OPTIONAL = {
  schema: /schema|grammar|(output_config|text)\.format|structured.?output|response.?format|json.?mode|guided/i,
  temperature: /temperature/i,
  choices: /log.?probs/i,
} as const;

type Feature = keyof typeof OPTIONAL;

function refusedFeature(thrown: unknown, request: TurnRequest): Feature | undefined {
  const features = Object.keys(OPTIONAL) as Feature[];
  return features.find((name) => request[name] !== undefined && refusesWith(OPTIONAL[name], thrown));
}

/** Moves a request's schema into its prompt, for a provider that will not enforce it. */
export function withFormatInPrompt(request: TurnRequest): TurnRequest {
  const { schema, ...rest } = request;
  const [first, ...later] = request.messages;
  if (!schema || first?.role !== "user") return rest;
  const signs = [REPLY_FORMAT, JSON.stringify(schema)];
  if (first.content.some((part) => part.type === "text" && signs.some((sign) => part.text.includes(sign)))) return rest;
  const format = { type: "text", text: `\n\n${replyFormat(schema)}` } as const;
  return { ...rest, messages: [{ role: "user", content: [...first.content, format] }, ...later] };
}

/** Sends a request again without whatever the server refuses, and remembers that once it has helped. */
export function withFallbacks(takeTurn: TakeTurn): TakeTurn {
  const refused = new Set<string>();
  // A server may refuse one schema as too complex, and take the next.
  const keyOf = (name: Feature, { schema }: TurnRequest) => (name === "schema" ? JSON.stringify(schema) : name);
  const without = (request: TurnRequest, name: Feature): TurnRequest =>
    name === "schema" ? withFormatInPrompt(request) : { ...request, [name]: undefined };

  const send: TakeTurn = async (request) => {
    try {
      return await takeTurn(request);
    } catch (thrown) {
      const name = refusedFeature(thrown, request);
      if (!name) throw thrown;
      const reply = await send(without(request, name));
      refused.add(keyOf(name, request));
      return reply;
    }
  };
  return (request) => {
    const known = (Object.keys(OPTIONAL) as Feature[]).filter((name) => refused.has(keyOf(name, request)));
    return send(known.reduce(without, request));
  };
}
