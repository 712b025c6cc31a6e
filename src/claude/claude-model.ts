import { z } from "zod";
import { StepError } from "../core/errors.js";
import type { Model, ModelReply, ModelRequest } from "../core/model.js";
import type { Usage } from "../core/usage.js";
import { parseOptions } from "../core/validate.js";
import { replyFormat } from "../models/ask.js";
import { paragraphs } from "../models/fence.js";
import { openingMessage } from "./blocks.js";
import { type CallClaude, type ClaudeOptions, claudeOptionsShape, connect } from "./call.js";
import { structuredFormat } from "./format.js";
import { type ToolLoop, toolLoop } from "./tool-loop.js";

export const ACCEPTS = ["images", "pdfs", "tools"] as const;

const optionsSchema = z.strictObject(claudeOptionsShape);

async function finalText(callClaude: CallClaude, loop: ToolLoop): Promise<string> {
  const turns = toolLoop(callClaude, loop);
  for (let text = ""; ; ) {
    const { value: turn } = await turns.next();
    // What came before a pause is part of the answer; what came before a tool call is not.
    text = turn.calls.length > 0 ? "" : text + turn.text;
    switch (turn.kind) {
      case "stopped":
        return text;
      case "cut-off":
        throw new StepError("Claude's reply was cut off; raise maxOutputTokens, or ask for less at once.", {
          retryable: false,
          code: "cut-off",
        });
      case "full":
        throw new StepError("The input and the reply together do not fit in the model's context.", {
          retryable: false,
          code: "input-too-large",
        });
      case "stuck":
        throw new StepError("Claude went on for many turns with no tool call that worked, and gave no answer.");
    }
  }
}

/** The API has limits on a schema's complexity that cannot be worked out beforehand. */
function refusesFormat(thrown: unknown): boolean {
  const { status, message = "" } = ((thrown as Error).cause ?? {}) as { status?: number; message?: string };
  return status === 400 && /schema|grammar|output_config\.format/i.test(message);
}

function total(usages: readonly Usage[]): Usage | undefined {
  const [first, ...rest] = usages;
  if (!first) return undefined;
  const sum = { ...first };
  for (const key of ["inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens", "costUsd"] as const) {
    for (const usage of rest) if (sum[key] !== undefined) sum[key] += usage[key] ?? 0;
  }
  return sum;
}

/**
 * Claude as a `Model` that takes images, PDFs and tools. Spend goes to the request's `recordUsage` call by call, or
 * into the reply if there is none. A refusal, a cut-off or a failed call throws a `StepError`.
 */
export function claudeModel(options: ClaudeOptions = {}): Model {
  const callClaude = connect(parseOptions("claudeModel", optionsSchema, options));

  async function ask(request: ModelRequest): Promise<ModelReply> {
    const { prompt, schema, signal, stablePrefixLength = 0, attachments = [], tools = [] } = request;
    const unreported: Usage[] = [];
    const recordUsage = request.recordUsage ?? ((usage: Usage) => void unreported.push(usage));
    const run = (format: ToolLoop["format"]) => {
      const isUntold = schema && !format && !prompt.includes(JSON.stringify(schema));
      const changing = paragraphs(prompt.slice(stablePrefixLength), isUntold && replyFormat(schema));
      const messages = [openingMessage(prompt.slice(0, stablePrefixLength), changing, attachments)];
      return finalText(callClaude, { messages, tools, format, signal, recordUsage });
    };
    const format = schema && structuredFormat(schema);
    const text = await run(format).catch((thrown) => {
      if (format && refusesFormat(thrown)) return run(undefined);
      throw thrown;
    });
    const usage = total(unreported);
    return usage ? { text, usage } : { text };
  }

  return Object.assign(ask, { accepts: ACCEPTS });
}
