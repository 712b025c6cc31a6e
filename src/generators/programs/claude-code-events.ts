import type { Usage } from "../../core/usage.js";
import { priceOf, withCost } from "../../models/prices.js";
import { amount, anthropicUsage, sumUsage, usageOfParts } from "../../models/usage.js";
import { resetTimeIn } from "./external-program.js";
import {
  type Decoder,
  describeCall,
  increments,
  kindOf,
  type Listener,
  listOf,
  type ProgramFailure,
  type RunState,
} from "./preset.js";

type Counts = Record<string, unknown>;

interface Message {
  id?: string;
  model?: string;
  usage?: Counts;
  content?: { type?: string; id?: string; name?: string; input?: Counts; text?: string }[];
}

interface Denial {
  tool_use_id?: string;
  tool_name?: string;
  tool_input?: Counts;
}

/** The parts of `--output-format stream-json` that are read. */
export interface ClaudeEvent extends Denial {
  type?: string;
  subtype?: string;
  session_id?: string;
  apiKeySource?: string;
  message?: Message;
  event?: { type?: string; usage?: Counts };
  api_message_id?: string;
  error?: string;
  error_status?: number;
  attempt?: number;
  rate_limit_info?: { status?: string; resetsAt?: number };
  is_error?: boolean;
  api_error_status?: number | null;
  result?: string;
  errors?: string[];
  stop_reason?: string;
  total_cost_usd?: number;
  usage?: Counts;
  model_usage_since_last_result?: Record<string, Counts>;
  permission_denials?: Denial[];
}

const apiUsage = (counts?: Counts, costUsd?: number): Usage => ({
  ...anthropicUsage(counts),
  costUsd: amount(costUsd),
});

function modelUsage(counts: Counts): Usage {
  const { inputTokens, outputTokens, cacheReadInputTokens, cacheCreationInputTokens, costUSD } = counts;
  const usage = usageOfParts(inputTokens, outputTokens, cacheReadInputTokens, cacheCreationInputTokens);
  return { ...usage, costUsd: amount(costUSD) };
}

/** Claude Code reports cost only in its result. Until then, requests count at list prices; the result adds the rest. */
export function claudeDecoder(listener: Listener): Decoder<ClaudeEvent> {
  const state: RunState = { reply: "" };
  const messages = new Map<string | undefined, Message & { callsTool?: boolean }>();
  const calls = new Map<string | undefined, string>();
  const denied = new Set<string | undefined>();
  const increment = increments();
  let reported: Usage = {};
  let model: string | undefined;
  let hasKey = false;
  let lastError: string | undefined;
  let wasRetrying = false;
  let limit: ClaudeEvent["rate_limit_info"];

  function count(): void {
    const listed = [...messages.values()].map(({ usage, model = "" }) => withCost(apiUsage(usage), priceOf(model, {})));
    const added = increment(sumUsage([reported, ...listed]));
    if (added) listener.usage({ ...added, model });
  }

  function deny({ tool_use_id: id, tool_name, tool_input }: Denial): void {
    if (!denied.has(id)) listener.denied(calls.get(id) ?? describeCall(tool_name, tool_input));
    denied.add(id);
  }

  function readMessage({ id, content, ...rest }: Message): void {
    const message = messages.get(id) ?? rest;
    messages.set(id, message);
    model = rest.model;
    state.isFinished = wasRetrying = false;
    for (const block of listOf(content)) {
      if (block.type === "text") state.reply = String(block.text);
      if (block.type !== "tool_use") continue;
      const call = describeCall(block.name, block.input);
      calls.set(block.id, call);
      listener.tool(call);
      Object.assign(message, { callsTool: true });
      // A message with no tool call may be the last. It is counted with the result, so that no cap stops finished work.
      count();
    }
  }

  function failureOf({ api_error_status: status, result, errors, subtype }: ClaudeEvent): ProgramFailure {
    const message = String(result || listOf(errors).join("\n") || subtype);
    const kind = /^(authentication_failed|billing_error)$/.test(lastError ?? "")
      ? "credentials"
      : kindOf(status, message);
    // Claude Code retries a short rate limit itself, so a 429 that it did not retry is a long one.
    if (kind !== "usage-limit" && (kind !== "rate-limit" || (wasRetrying && !limit))) return { kind, message };
    return { kind: "usage-limit", message, resetsAt: amount(limit?.resetsAt) * 1000 || resetTimeIn(message) };
  }

  function readResult(event: ClaudeEvent): void {
    const { subtype = "", model_usage_since_last_result: byModel } = event;
    // The total of a resumed session includes its earlier runs.
    reported = byModel
      ? sumUsage([reported, ...Object.values(byModel).map(modelUsage)])
      : apiUsage(event.usage, event.total_cost_usd);
    messages.clear();
    for (const denial of listOf(event.permission_denials)) deny(denial);
    const isAtLimit = /^error_max_(turns|budget_usd)$/.test(subtype);
    const outputLimit = event.stop_reason === "max_tokens" ? "max_tokens" : undefined;
    state.cutShort = isAtLimit ? subtype.slice("error_".length) : outputLimit;
    state.isFinished = isAtLimit || (subtype === "success" && !event.is_error);
    if (state.isFinished) state.reply = String(event.result ?? state.reply);
    else state.failure = failureOf(event);
    count();
  }

  function readSystem(event: ClaudeEvent): void {
    if (event.subtype === "permission_denied") deny(event);
    if (event.subtype === "init") {
      hasKey = event.apiKeySource !== "none";
      if (event.session_id) listener.session(event.session_id);
    }
    if (event.subtype !== "api_retry") return;
    wasRetrying = true;
    // Claude Code would try a bad key ten times. A login gets one more try, in which an expired token is renewed.
    if (event.error_status === 401 && (hasKey || amount(event.attempt) > 1)) {
      listener.stop({ kind: "credentials", message: "authentication failed (401)" });
    }
  }

  return {
    state,
    end: count,
    read: (event) => {
      if (event.type === "system") readSystem(event);
      if (event.type === "result") readResult(event);
      if (event.type === "rate_limit_event")
        limit = event.rate_limit_info?.status === "rejected" ? event.rate_limit_info : undefined;
      if (event.type === "assistant") {
        lastError = event.error;
        if (event.message && !event.error) readMessage(event.message);
      }
      // Only this event has a message's real count of output tokens.
      const message = event.event?.type === "message_delta" && messages.get(event.api_message_id);
      if (!message) return;
      message.usage = { ...message.usage, output_tokens: event.event?.usage?.output_tokens };
      if (message.callsTool) count();
    },
  };
}
