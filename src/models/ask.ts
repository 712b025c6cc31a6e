import * as z from "zod";
import { failureOf, StepError } from "../core/errors.js";
import type { Model, ModelReply, ModelRequest } from "../core/model.js";
import type { Task } from "../core/roles.js";
import { aFunction } from "../core/validate.js";
import { draftText } from "./draft-text.js";
import { paragraphs } from "./fence.js";
import { readJsonReply } from "./reply.js";
import { withoutThinking } from "./thinking.js";
import { withUsageReport } from "./usage.js";

export const modelOption = aFunction<Model>();
export const acceptsOption = z.array(z.enum(["images", "pdfs", "tools", "choices"]));

/** The heading under which a prompt says what shape the reply must have. */
export const REPLY_FORMAT = "## Reply format";

/** The step on whose behalf a model is asked: a task, a submission or a turn of a negotiation. */
type Step = Pick<Task<unknown>, "signal" | "recordUsage" | "retryRequest" | "processDir">;

export interface Question
  extends Pick<ModelRequest, "schema" | "attachments" | "tools" | "temperature" | "usefulTokens" | "choices"> {
  /** The start of the prompt, which is the same from call to call. */
  stable: string;
  changing: string;
  /** Gets the reply as it is written, with no thinking. */
  onDraft?: Task<unknown>["onText"];
}

/** The one way for a role to ask a model. It records the spend before it looks at the reply, and drops any thinking. */
export async function askModel(model: Model, step: Step, question: Question): Promise<Omit<ModelReply, "usage">> {
  const { signal, processDir, retryRequest } = step;
  const { stable, changing, onDraft, attachments = [], ...rest } = question;
  const prompt = paragraphs(stable, changing);
  const request: ModelRequest = { ...rest, prompt, stablePrefixLength: stable.length, signal, processDir };
  if (attachments.length > 0) request.attachments = attachments;

  async function send(more?: Partial<ModelRequest>): Promise<Omit<ModelReply, "usage">> {
    signal.throwIfAborted();
    const draft = onDraft && draftText(onDraft, model);
    const reply = await withUsageReport(model, prompt, step.recordUsage, async (recordUsage) => {
      const reply = await model({ ...request, ...more, ...(draft && { onText: draft.add }), recordUsage });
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

/** What a reply held when it was cut off. Any other throw is thrown again. */
export function startOfCutReply(thrown: unknown): string {
  const { code, partialText = "" } = failureOf(thrown);
  if (code !== "cut-off") throw thrown;
  return partialText;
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
