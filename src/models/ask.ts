import { z } from "zod";
import { StepError } from "../core/errors.js";
import type { Model, ModelRequest } from "../core/model.js";
import type { Usage } from "../core/usage.js";
import { aFunction } from "../core/validate.js";
import { paragraphs, section } from "./fence.js";

export const modelOption = aFunction<Model>();

export interface Question extends Omit<ModelRequest, "prompt" | "stablePrefixLength"> {
  /** The start of the prompt, which is the same from call to call. */
  stable: string;
  changing: string;
  recordUsage: (usage: Usage) => void;
}

/** Calls a model once, and records what it spent before looking at what it said. */
export async function askModel(model: Model, { stable, changing, ...request }: Question): Promise<string> {
  request.signal.throwIfAborted();
  const reply = await model({ ...request, prompt: paragraphs(stable, changing), stablePrefixLength: stable.length });
  if (reply?.usage) request.recordUsage(reply.usage);
  if (typeof reply?.text !== "string") {
    throw new StepError("The model function must resolve to { text, usage? }, where text is a string.", {
      retryable: false,
    });
  }
  if (reply.text.trim() === "") throw new StepError("The model's reply was empty.");
  return reply.text;
}

/** The JSON Schema of what a model has to write for `schema` to accept it. */
export function jsonSchemaOf(schema: z.core.$ZodType): Record<string, unknown> {
  const { $schema: _dialect, ...rest } = z.toJSONSchema(schema, { io: "input", unrepresentable: "any" });
  return rest;
}

export function replyFormat(schema: Record<string, unknown>): string {
  return section(
    "Reply format",
    `Reply with one JSON value that fits this JSON Schema, and nothing else:\n${JSON.stringify(schema)}`,
  );
}

/** Reads a reply that is JSON, bare or as one Markdown code block. JSON amid prose throws: it may be a quotation. */
export function parseJsonReply(text: string): unknown {
  const trimmed = text.trim();
  return JSON.parse(/^```(?:json)?\r?\n(.*)```$/is.exec(trimmed)?.[1] ?? trimmed);
}
