import * as z from "zod";
import { StepError } from "../core/errors.js";
import type { Model, ModelReply, ModelRequest } from "../core/model.js";
import type { Task } from "../core/roles.js";
import { isUncounted, type Usage } from "../core/usage.js";
import { aFunction } from "../core/validate.js";
import { refusingCutPrompt } from "./cut-prompt.js";
import { draftText } from "./draft-text.js";
import { paragraphs } from "./fence.js";
import { readJsonReply, withoutThinking } from "./reply.js";

export const modelOption = aFunction<Model>();
export const acceptsOption = z.array(z.enum(["images", "pdfs", "tools", "choices"]));

/** The heading under which a prompt says what shape the reply must have. */
export const REPLY_FORMAT = "## Reply format";

export interface Question extends Omit<ModelRequest, "prompt" | "stablePrefixLength"> {
  /** The start of the prompt, which is the same from call to call. */
  stable: string;
  changing: string;
  recordUsage: (usage: Usage) => void;
  /** Gets the reply as it is written, with no thinking. */
  onDraft?: Task<unknown>["onText"];
}

const emptyReports = new WeakMap<object, Usage>();

/**
 * Runs one call of `model`, and throws if its usage shows that `prompt` was cut. If it reports no usage, an empty report
 * is recorded, to warn that no cap can count it.
 */
export async function withUsageReport<T>(
  model: object,
  prompt: string,
  recordUsage: (usage: Usage) => void,
  call: (recordUsage: (usage: Usage) => void) => Promise<T>,
): Promise<T> {
  let isCounted = false;
  const record = (usage: Usage): void => {
    if (isUncounted(usage)) return;
    isCounted = true;
    recordUsage(usage);
  };
  const result = await refusingCutPrompt(prompt, record, call);
  if (!emptyReports.has(model)) emptyReports.set(model, {});
  if (!isCounted) recordUsage?.(emptyReports.get(model) as Usage);
  return result;
}

/** Asks a model, records what it spent before looking at what it said, and drops its thinking. */
export async function askForReply(model: Model, question: Question): Promise<Omit<ModelReply, "usage">> {
  const { stable, changing, retryRequest, onDraft, ...request } = question;
  const prompt = { prompt: paragraphs(stable, changing), stablePrefixLength: stable.length };

  async function send(more?: Partial<ModelRequest>): Promise<Omit<ModelReply, "usage">> {
    request.signal.throwIfAborted();
    const draft = onDraft && draftText(onDraft);
    const reply = await withUsageReport(model, prompt.prompt, request.recordUsage, async (recordUsage) => {
      const reply = await model({ ...request, ...prompt, ...more, ...(draft && { onText: draft.add }), recordUsage });
      if (reply?.usage) recordUsage(reply.usage);
      return reply;
    });
    if (typeof reply?.text !== "string") {
      throw new StepError("The model function must resolve to { text, usage? }, where text is a string.", {
        retryable: false,
      });
    }
    const text = withoutThinking(reply.text);
    if (text.trim() === "")
      throw new StepError(`The model's reply was empty${text === reply.text ? "" : ", apart from thinking"}.`);
    draft?.finish(text);
    return { text, probabilities: reply.probabilities };
  }

  if (!retryRequest) return send();
  // With tools, one call is many requests, and only the model can repeat a single one.
  return request.tools ? send({ retryRequest }) : retryRequest(() => send());
}

export async function askModel(model: Model, question: Question): Promise<string> {
  return (await askForReply(model, question)).text;
}

/** The JSON Schema of what a model has to write for `schema` to accept it. */
export function jsonSchemaOf(schema: z.core.$ZodType): Record<string, unknown> {
  const { $schema: _dialect, ...rest } = z.toJSONSchema(schema, { io: "input", unrepresentable: "any" });
  return rest;
}

export function replyFormat(schema: Record<string, unknown>): string {
  const order = "Reply with one JSON value that fits this JSON Schema, and nothing else:";
  return paragraphs(REPLY_FORMAT, `${order}\n${JSON.stringify(schema)}`);
}

export function parseJsonReply(text: string): unknown {
  return readJsonReply(text).value;
}
