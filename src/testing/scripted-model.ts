import * as z from "zod";
import { StepError } from "../core/errors.js";
import type { Model, ModelRequest, ModelTool } from "../core/model.js";
import { type Usage, usageSchema } from "../core/usage.js";
import { parseOptions } from "../core/validate.js";
import { acceptsOption } from "../models/ask.js";
import { Player, type Script, type Scripted } from "./script.js";

interface Reply {
  /** Calls to the request's tools, made in order before it replies. */
  toolCalls?: { name: string; input?: unknown }[];
  usage?: Usage;
  /** Thrown after the fields above have taken effect. */
  throws?: Error;
  text?: string;
  /** Sent as text, in place of `text`. */
  json?: unknown;
}

/** One reply. A string is short for `{ text }`. */
export type ModelStep = string | Reply;

/** A request, and what the tools that its step called gave back. */
export interface ModelCall extends ModelRequest {
  toolResults: Awaited<ReturnType<ModelTool["call"]>>[];
}

const stepSchema = z.strictObject(
  {
    toolCalls: z.array(z.strictObject({ name: z.string(), input: z.unknown().optional() })).optional(),
    usage: z.optional(usageSchema),
    throws: z.instanceof(Error).optional(),
    text: z.string().optional(),
    json: z.unknown().optional(),
  },
  { error: "use a string, { text }, { json }, an Error or a function" },
);
const optionsSchema = z.strictObject({ accepts: acceptsOption.optional(), id: z.string().default("scripted") });

function toolNamed(name: string, { tools = [] }: ModelRequest): ModelTool {
  const found = tools.find((tool) => tool.name === name);
  if (found) return found;
  const offered = tools.map((tool) => tool.name).join(", ") || 'none; pass { accepts: ["tools"] }';
  throw new StepError(`scriptedModel: the script calls the tool ${name}, and the request offers ${offered}.`, {
    retryable: false,
    code: "invalid-script",
  });
}

/**
 * A `Model` that plays one step for each call, and by default `accepts` text alone. Past the end it throws a
 * `StepError` with the code `script-exhausted`, which is not retried. A malformed step throws `INVALID_OPTIONS` at once.
 * Every script counts as the same model, unless you give it an `id`.
 */
export function scriptedModel(
  script: Script<ModelCall, ModelStep>,
  options: Pick<Model, "accepts" | "id"> = {},
): Model & Scripted<ModelCall> {
  const { accepts, id } = parseOptions("scriptedModel", optionsSchema, options);
  const player = new Player<ModelCall, Reply>("scriptedModel", script, (step, label) =>
    parseOptions("scriptedModel", stepSchema, typeof step === "string" ? { text: step } : step, label),
  );
  const model: Model = async (request) => {
    const call: ModelCall = { ...request, toolResults: [] };
    const { toolCalls = [], usage, throws, text = "", json } = await player.next(call);
    for (const { name, input = {} } of toolCalls) call.toolResults.push(await toolNamed(name, request).call(input));
    if (throws) {
      if (usage) request.recordUsage?.(usage);
      throw throws;
    }
    return { text: json === undefined ? text : JSON.stringify(json), ...(usage && { usage }) };
  };
  return player.attachTo(Object.assign(model, { id }, accepts && { accepts }));
}
