import type Anthropic from "@anthropic-ai/sdk";
import { StepError } from "../core/errors.js";
import type { ModelTool } from "../core/model.js";
import { attachmentBlocks, type Message, textBlocks, withRollingCache } from "./blocks.js";
import type { CallClaude, ClaudeCall } from "./call.js";

const MAX_FRUITLESS_TURNS = 25;
/** Fewer, as each is paid for in full. */
const MAX_CUT_OFFS = 4;

/** One reply, and what came of it. */
export interface Turn {
  /**
   * `working`: tools ran, or the API paused. `stopped`: the model has nothing more to do. `stuck`: many turns in a row
   * had no tool call that worked. `cut-off` and `full`: the reply hit a limit, and was dropped with its tool calls.
   */
  kind: "working" | "stopped" | "stuck" | "cut-off" | "full";
  text: string;
  /** The size of the context as the API reported it, this reply included. */
  contextTokens: number;
  calls: { name: string; input: unknown; result: string; isError: boolean }[];
}

export interface ToolLoop extends Omit<ClaudeCall, "messages" | "tools"> {
  /** Grows by whole turns, so after a throw the loop can start again from it. */
  messages: Message[];
  tools: readonly ModelTool[];
}

/** Adds words of the harness's own. Nothing before a reply is changed, which would void its thinking blocks. */
export function say(messages: Message[], text: string): void {
  const last = messages.at(-1);
  if (last?.role === "user") last.content.push(...textBlocks(text));
  else messages.push({ role: "user", content: textBlocks(text) });
}

/** Looks at the stop reason before the content: a tool call that was cut off still parses. */
function kindOf({ stop_reason, stop_details }: Anthropic.Message): Turn["kind"] {
  switch (stop_reason) {
    case "end_turn":
    case "stop_sequence":
    case "tool_use":
      return "stopped";
    case "pause_turn":
      return "working";
    case "max_tokens":
      return "cut-off";
    case "model_context_window_exceeded":
      return "full";
    case "refusal": {
      const why = stop_details?.explanation ?? stop_details?.category ?? "It gave no reason.";
      throw new StepError(`Claude refused the request. ${why}`, { retryable: false, code: "refusal" });
    }
    default:
      throw new StepError(`Claude's reply cannot be used: its stop reason is ${stop_reason}.`);
  }
}

function contextTokensOf({ usage }: Anthropic.Message): number {
  const counts = [usage?.input_tokens, usage?.cache_read_input_tokens, usage?.cache_creation_input_tokens];
  return counts.reduce<number>((sum, count) => sum + (count ?? 0), usage?.output_tokens ?? 0);
}

/** In order, since a later call may read what an earlier one wrote. */
async function runTools(uses: Anthropic.ToolUseBlock[], tools: readonly ModelTool[]) {
  const calls: Turn["calls"] = [];
  const results: Anthropic.ToolResultBlockParam[] = [];
  for (const { id, name, input } of uses) {
    const tool = tools.find((candidate) => candidate.name === name);
    const outcome = (await tool?.call(input)) ?? { text: `There is no tool named ${name}.`, isError: true };
    const { text, attachments = [], isError = false } = outcome;
    const content = [...textBlocks(text.trim() ? text : "(no output)"), ...attachments.flatMap(attachmentBlocks)];
    calls.push({ name, input, result: text, isError });
    results.push({ type: "tool_result", tool_use_id: id, content, ...(isError && { is_error: true }) });
  }
  return { calls, results };
}

/** The one agent loop: asks, runs the tools, and yields each turn until its consumer has had enough. */
export async function* toolLoop(
  callClaude: CallClaude,
  { messages, tools, ...call }: ToolLoop,
): AsyncGenerator<Turn, never> {
  const definitions = tools.map(({ name, description, schema }) => ({
    name,
    description,
    input_schema: schema as Anthropic.Tool.InputSchema,
  }));
  for (let fruitlessTurns = 0, cutOffs = 0; ; ) {
    const conversation = tools.length > 0 ? { messages: withRollingCache(messages), tools: definitions } : { messages };
    const reply = await callClaude({ ...call, ...conversation });
    let kind = kindOf(reply);
    let calls: Turn["calls"] = [];
    if (kind === "stopped" || kind === "working") {
      const uses = reply.content.filter((block) => block.type === "tool_use");
      if (reply.stop_reason === "tool_use" && (uses.length === 0 || tools.length === 0)) {
        throw new StepError("Claude stopped to call a tool, but there was none to run.");
      }
      const ran = await runTools(uses, tools);
      const content = reply.content.filter((block) => block.type !== "text" || block.text.trim() !== "");
      if (content.length > 0) messages.push({ role: "assistant", content: content as Message["content"] });
      if (uses.length > 0) messages.push({ role: "user", content: ran.results });
      if (uses.length > 0) kind = "working";
      calls = ran.calls;
    }
    fruitlessTurns = calls.some(({ isError }) => !isError) || kind === "stopped" ? 0 : fruitlessTurns + 1;
    cutOffs = kind === "cut-off" ? cutOffs + 1 : 0;
    yield {
      kind: fruitlessTurns >= MAX_FRUITLESS_TURNS || cutOffs >= MAX_CUT_OFFS ? "stuck" : kind,
      text: reply.content.map((block) => (block.type === "text" ? block.text : "")).join(""),
      contextTokens: contextTokensOf(reply),
      calls,
    };
  }
}
