import type Anthropic from "@anthropic-ai/sdk";
import * as z from "zod";
import { StepError } from "../../core/errors.js";
import type { Model, TurnReply, TurnRequest } from "../../core/model.js";
import { parseOptions } from "../../core/validate.js";
import { refusal } from "../failures.js";
import { withFormatInPrompt } from "../fallbacks.js";
import { structuredFormat } from "../format.js";
import { priced } from "../prices.js";
import { readyModel } from "../ready-model.js";
import { withoutLastThinking } from "../thinking.js";
import { anthropicUsage } from "../usage.js";
import { conversationOf } from "./blocks.js";
import { ANTHROPIC, type ClaudeOptions, type ClaudeSettings, claudeOptionsShape, connect } from "./call.js";

const optionsSchema = z.strictObject(claudeOptionsShape);

function finishOf({ stop_reason, stop_details }: Anthropic.Message): TurnReply["finish"] {
  switch (stop_reason) {
    case "end_turn":
    case "stop_sequence":
    case "tool_use":
      return "stopped";
    case "pause_turn":
      return "paused";
    case "max_tokens":
      return "cut-off";
    case "model_context_window_exceeded":
      return "full";
    case "refusal":
      throw refusal("Claude", stop_details?.explanation ?? stop_details?.category ?? undefined);
    default:
      throw new StepError(`Claude's reply cannot be used: its stop reason is ${stop_reason}.`);
  }
}

function replyOf(message: Anthropic.Message, { tools }: TurnRequest): TurnReply {
  const finish = finishOf(message);
  const content = message.content.filter((block) => block.type !== "text" || block.text.trim() !== "");
  const calls = content.filter((block) => block.type === "tool_use");
  if (message.stop_reason === "tool_use" && (calls.length === 0 || tools.length === 0)) {
    throw new StepError("Claude's reply cannot be used: it stopped to call a tool, but there was none to run.");
  }
  const { inputTokens = 0, outputTokens = 0 } = anthropicUsage(message.usage);
  return {
    finish,
    text: message.content.map((block) => (block.type === "text" ? block.text : "")).join(""),
    calls: calls.map(({ id, name, input }) => ({ id, name, input })),
    contextTokens: inputTokens + outputTokens,
    providerData: withoutLastThinking(content),
  };
}

export function modelOverClaude(settings: ClaudeSettings, compaction = false): Model {
  const { model, maxOutputTokens, effort, prices, maxSilenceMs } = settings;
  const callClaude = connect(settings);
  return readyModel(
    async (asked) => {
      const format = asked.schema && structuredFormat(asked.schema);
      const request = format ? asked : withFormatInPrompt(asked);
      const { signal, recordUsage, onText, onProgress } = request;
      const call = { ...conversationOf(request), format, compaction, signal, recordUsage, onText, onProgress };
      return replyOf(await callClaude(call), request);
    },
    {
      name: model,
      settings: { maxOutputTokens, effort },
      accepts: ["images", "pdfs", "tools"],
      compaction,
      bounds: { maxSilenceMs, price: (usage) => priced({ ...usage, model }, prices, ANTHROPIC) },
    },
  );
}

/**
 * Claude as a `Model` that takes images, PDFs and tools. Spend goes to the request's `recordUsage` call by call, or
 * into the reply if there is none. A refusal, a cut-off or a failed call throws a `StepError`.
 */
export function claudeModel(options: ClaudeOptions = {}): Model {
  return modelOverClaude(parseOptions("claudeModel", optionsSchema, options));
}

/** Turns Claude's own options into a `model`, and leaves the options of the role that uses it. */
export function withClaudeModel<Rest>({
  client,
  model,
  maxOutputTokens,
  effort,
  prices,
  maxSilenceMs,
  ...rest
}: ClaudeOptions & Rest) {
  return { ...rest, model: claudeModel({ client, model, maxOutputTokens, effort, prices, maxSilenceMs }) };
}
