import { retryAfterMsOf } from "../../core/errors.js";
import { amount, usageOfParts } from "../../models/usage.js";
import { type Decoder, describeCall, kindOf, type Listener, type ProgramFailure, type RunState } from "./preset.js";

/** After a rate limit, a silence this long means that opencode is sleeping until the limit ends. */
const ASLEEP_AFTER_MS = 20_000;
const LOGGED_LIMIT = /message="stream error".* small=false .*error\.error="(?:\w+: )?(.*(?:rate|usage)[ _]limit.*)"/i;

interface Part {
  text?: string;
  tool?: string;
  state?: { input?: Record<string, unknown>; error?: string };
  reason?: string;
  cost?: number;
  tokens?: { input?: number; output?: number; reasoning?: number; cache?: { read?: number; write?: number } };
}

/** The parts of `opencode run --format json` that are read. */
export interface OpencodeEvent {
  type?: string;
  sessionID?: string;
  part?: Part;
  error?: { name?: string; data?: { message?: string; statusCode?: number; responseHeaders?: Record<string, string> } };
}

function failureOf({ name, data }: NonNullable<OpencodeEvent["error"]>): ProgramFailure {
  const message = String(data?.message ?? name);
  const lacksLogin = name === "ProviderAuthError" || /no ?providers/i.test(`${name} ${message}`);
  const kind = lacksLogin ? "credentials" : kindOf(data?.statusCode, message);
  const waitMs = retryAfterMsOf(data?.responseHeaders);
  if (waitMs === undefined) return { kind, message };
  const isLong = kind === "rate-limit" && waitMs > 60_000;
  return { kind: isLong ? "usage-limit" : kind, message, resetsAt: Date.now() + waitMs };
}

export function opencodeDecoder(listener: Listener): Decoder<OpencodeEvent> {
  const state: RunState = { reply: "" };
  let hasSteps = false;
  let limit: { message: string; at: number } | undefined;

  function readTool({ tool, state: use }: Part): void {
    const call = describeCall(tool, use?.input);
    listener.tool(call);
    if (/rejected permission|rule which prevents/.test(use?.error ?? "")) listener.denied(call);
  }

  function readStep({ reason, cost, tokens }: Part): void {
    hasSteps = true;
    state.failure = undefined;
    state.isFinished = reason === "stop";
    state.cutShort = state.isFinished ? undefined : reason;
    const { input, output, reasoning, cache } = tokens ?? {};
    const usage = usageOfParts(input, amount(output) + amount(reasoning), cache?.read, cache?.write);
    listener.usage({ ...usage, costUsd: cost === undefined ? undefined : amount(cost) });
  }

  return {
    state,
    read: ({ type, sessionID, part = {}, error = {} }) => {
      limit = undefined;
      if (sessionID) listener.session(sessionID);
      if (type === "step_start") Object.assign(state, { reply: "", isFinished: false });
      if (type === "text") state.reply += part.text ?? "";
      if (type === "tool_use") readTool(part);
      if (type === "step_finish") readStep(part);
      if (type === "error") Object.assign(state, { failure: failureOf(error), isFinished: false });
    },
    // opencode sends no event while it waits for a limit to end. Only its log shows the wait.
    readLog: (line) => {
      const message = LOGGED_LIMIT.exec(line.slice(0, 2000))?.[1];
      if (message) limit = { message, at: Date.now() };
    },
    poll: () => {
      if (limit && Date.now() - limit.at > ASLEEP_AFTER_MS)
        listener.stop({ kind: "usage-limit", message: limit.message });
    },
    // opencode sends no final event, and may exit successfully after any step.
    end: (exitCode) => {
      state.isFinished ||= exitCode === 0 && hasSteps && !state.failure;
    },
  };
}
