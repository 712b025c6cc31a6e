import type { Usage } from "../../core/usage.js";
import { resetTimeIn } from "./usage-limit.js";
import { priced } from "../../models/cost.js";
import type { Price } from "../../models/prices.js";
import type { Environment } from "../../process/environment.js";
import { followRollout } from "./codex-rollout.js";
import {
  amount,
  type Decoder,
  increments,
  kindOf,
  type Listener,
  listOf,
  type ProgramFailure,
  parseLine,
  type RunState,
} from "./preset.js";

type Counts = Record<string, unknown>;

interface Item {
  id?: string;
  type?: string;
  status?: string;
  text?: string;
  command?: string;
  aggregated_output?: string;
  changes?: { path?: string }[];
  server?: string;
  tool?: string;
  query?: string;
}

/** The parts of `codex exec --json` that are read. */
export interface CodexEvent {
  type?: string;
  thread_id?: string;
  item?: Item;
  usage?: Counts;
  message?: string;
  error?: { message?: string };
}

interface RolloutLine {
  type?: string;
  timestamp?: string;
  payload?: {
    type?: string;
    model?: string;
    info?: { total_token_usage?: Counts };
    call_id?: string;
    arguments?: string;
    output?: unknown;
  };
}

/** Its sandbox refuses a command by making it fail. */
const REFUSED = /Read-only file system|operation not permitted/i;

function callOf({ type, command, changes, server, tool, query }: Item): string | undefined {
  if (type === "command_execution") return `shell ${String(command).replace(/^\S+ -l?c (['"]?)(.*)\1$/s, "$2")}`;
  if (type === "file_change") return ["edit", ...listOf(changes).map(({ path }) => path)].join(" ");
  if (type === "web_search") return `search ${query}`;
  return type?.endsWith("tool_call") ? [server, tool].filter(Boolean).join(" ") : undefined;
}

function failureOf(message: string): ProgramFailure {
  const status = message.startsWith("Missing environment variable")
    ? 401
    : Number(/\bstatus:? (\d{3})\b/.exec(message)?.[1]);
  return { kind: kindOf(status, message), message, resetsAt: resetTimeIn(message) };
}

/** Its events name no model, and count tokens only at the end. Its log of the thread has both, request by request. */
export function codexDecoder(
  listener: Listener,
  given: { model?: string; prices: Record<string, Price>; env: Environment; counted?: Usage },
): Decoder<CodexEvent> {
  const state: RunState = { reply: "" };
  const shown = new Set<string | undefined>();
  const denied = new Set<string>();
  const commands = new Map<string | undefined, string | undefined>();
  const began = new Date().toISOString();
  // All of its counts are the thread's, so those of a resumed one include what was recorded before.
  const increment = increments(given.counted);
  let { model } = given;
  let newLines: (() => Promise<string[]>) | undefined;
  let total: Counts | undefined;
  let callsTool = false;

  async function count(): Promise<void> {
    const added = increment({
      inputTokens: amount(total?.input_tokens),
      outputTokens: amount(total?.output_tokens),
      cacheReadTokens: amount(total?.cached_input_tokens),
      cacheWriteTokens: amount(total?.cache_write_input_tokens),
    });
    if (added)
      listener.usage(model ? await priced({ ...added, model }, given.prices, { providerId: "openai" }) : added);
  }

  function deny(call: string): void {
    if (!denied.has(call)) listener.denied(call);
    denied.add(call);
  }

  /** A patch that is rejected has no event, and nor has a command that is refused quickly. */
  function readLoggedCall({ call_id: id, arguments: input, output }: NonNullable<RolloutLine["payload"]>): void {
    if (input) commands.set(id, parseLine<{ cmd?: string }>(input)?.cmd);
    if (typeof output !== "string") return;
    if (output.startsWith("patch rejected")) deny(`edit (${output})`);
    else if (/^Process exited with code [1-9]/m.test(output) && REFUSED.test(output))
      deny(`shell ${commands.get(id) ?? ""}`);
  }

  async function poll(): Promise<void> {
    for (const line of (await newLines?.()) ?? []) {
      const { type, timestamp = "", payload } = parseLine<RolloutLine>(line) ?? {};
      if (payload?.call_id && timestamp >= began) readLoggedCall(payload);
      if (type === "turn_context") model = payload?.model ?? model;
      if (type === "response_item" && payload?.type?.endsWith("_call")) callsTool = true;
      if (!payload?.info?.total_token_usage) continue;
      total = payload.info.total_token_usage;
      // A request with no tool call may be the last. It is counted at the end, so that no cap stops finished work.
      if (callsTool) await count();
      callsTool = false;
    }
  }

  function readItem(item: Item): void {
    if (item.type === "agent_message") state.reply = String(item.text);
    const call = callOf(item);
    if (call === undefined) return;
    if (!shown.has(item.id)) listener.tool(call);
    shown.add(item.id);
    const { status, aggregated_output: output = "" } = item;
    if (status === "declined" || (status === "failed" && REFUSED.test(output))) deny(call);
  }

  return {
    state,
    poll,
    end: () => poll().then(count),
    read: async (event) => {
      if (event.item) readItem(event.item);
      if (event.type === "thread.started" && event.thread_id) {
        listener.session(event.thread_id);
        newLines = followRollout(given.env, event.thread_id);
      }
      if (event.type === "turn.failed") state.failure = failureOf(String(event.error?.message));
      // It would try a bad key five more times.
      const failure =
        event.type === "error"
          ? failureOf(String(event.message).replace(/^Reconnecting.*?\((.*)\)$/s, "$1"))
          : undefined;
      if (failure?.kind === "credentials") listener.stop(failure);
      if (event.type !== "turn.completed") return;
      state.isFinished = true;
      await poll();
      total = event.usage ?? total;
      await count();
    },
  };
}
