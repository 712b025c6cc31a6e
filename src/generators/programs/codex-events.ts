import { open, readdir } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import type { Usage } from "../../core/usage.js";
import { type Price, pricing } from "../../models/prices.js";
import { tryParseJson } from "../../models/reply.js";
import { amount } from "../../models/usage.js";
import type { Environment } from "../../system/process/environment.js";
import { splitLines } from "../../system/process/output.js";
import { resetTimeIn } from "./external-program.js";
import {
  type Decoder,
  increments,
  kindOf,
  type Listener,
  listOf,
  type ProgramFailure,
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

/** Codex's sandbox refuses a command by making it fail. */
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

/** Codex's events name no model, and count tokens only at the end. Its log of the thread has both, request by request. */
export function codexDecoder(
  listener: Listener,
  given: { model?: string; prices: Record<string, Price>; env: Environment; counted?: Usage },
): Decoder<CodexEvent> {
  const state: RunState = { reply: "" };
  const shown = new Set<string | undefined>();
  const denied = new Set<string>();
  const commands = new Map<string | undefined, string | undefined>();
  const began = new Date().toISOString();
  // Codex counts by thread, so the counts of a resumed thread include what was recorded before.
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
    if (added) listener.usage(model ? await pricing(model, given.prices, { providerId: "openai" })(added) : added);
  }

  function deny(call: string): void {
    if (!denied.has(call)) listener.denied(call);
    denied.add(call);
  }

  /** A patch that is rejected has no event, and nor has a command that is refused quickly. */
  function readLoggedCall({ call_id: id, arguments: input, output }: NonNullable<RolloutLine["payload"]>): void {
    if (input) commands.set(id, tryParseJson<{ cmd?: string }>(input)?.cmd);
    if (typeof output !== "string") return;
    if (output.startsWith("patch rejected")) deny(`edit (${output})`);
    else if (/^Process exited with code [1-9]/m.test(output) && REFUSED.test(output))
      deny(`shell ${commands.get(id) ?? ""}`);
  }

  async function poll(): Promise<void> {
    for (const line of (await newLines?.()) ?? []) {
      const { type, timestamp = "", payload } = tryParseJson<RolloutLine>(line) ?? {};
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
      if (event.type === "error") {
        const failure = failureOf(String(event.message).replace(/^Reconnecting.*?\((.*)\)$/s, "$1"));
        // Codex would try a bad key five more times.
        if (failure.kind === "credentials") listener.stop(failure);
      }
      if (event.type !== "turn.completed") return;
      state.isFinished = true;
      await poll();
      total = event.usage ?? total;
      await count();
    },
  };
}

const DAY_MS = 86_400_000;

export const codexHome = (env: Environment): string => env.CODEX_HOME || join(env.HOME || homedir(), ".codex");

/** A thread's log lies in a folder for the day that the thread began, which the first 48 bits of its id give. */
async function findRollout(home: string, threadId: string): Promise<string | undefined> {
  const began = Number.parseInt(threadId.replaceAll("-", "").slice(0, 12), 16);
  if (Number.isNaN(began)) return undefined;
  // The folder is named in local time.
  for (const time of [began, began - DAY_MS, began + DAY_MS]) {
    const folder = join(home, "sessions", ...new Date(time).toISOString().slice(0, 10).split("-"));
    const name = (await readdir(folder).catch(() => [])).find((name) => name.endsWith(`${threadId}.jsonl`));
    if (name) return join(folder, name);
  }
  return undefined;
}

/** Follows the log that Codex keeps of a thread. Each call gives the lines that are new, or none if there is no log. */
function followRollout(env: Environment, threadId: string): () => Promise<string[]> {
  const lines: string[] = [];
  const add = splitLines((line) => lines.push(line));
  let path: string | undefined;
  let start = 0;
  return async () => {
    path ??= await findRollout(codexHome(env), threadId);
    const file = path === undefined ? undefined : await open(path).catch(() => undefined);
    for await (const chunk of file?.createReadStream({ start }) ?? []) {
      start += chunk.length;
      add(chunk);
    }
    return lines.splice(0);
  };
}
