import type {
  Model,
  ModelAttachment,
  ModelTool,
  RetryRequest,
  TakeTurn,
  ToolCall,
  TurnMessage,
  TurnReply,
  TurnRequest,
  UserPart,
} from "../core/model.js";
import { whyUnseen } from "./material.js";
import { holdsStrayCall, STRAY_CALL } from "./stray-calls.js";
import { withoutThinking } from "./thinking.js";

const MAX_FAILED_TURNS = 25;
/** Fewer replies may be cut off, or hold a stray call, than may fail, since each is paid for in full. */
const MAX_WASTED_REPLIES = 4;
const CHARACTERS_PER_TOKEN = 4;

/** One reply, and what came of it. */
export interface Turn extends Pick<TurnReply, "probabilities"> {
  /**
   * `working`: tools ran, the provider paused, or a stray call was told back.
   * `stopped`: the model has nothing more to do. `stuck`: many turns in a
   * row had no tool call that worked. `cut-off` and `full`: the reply hit a limit, and was dropped with its tool calls.
   */
  kind: "working" | "stopped" | "stuck" | "cut-off" | "full";
  /** The reply's text, without the model's thinking. */
  text: string;
  /** The size of the context, this reply included. An estimate where the provider gives no counts. */
  contextTokens: number;
  calls: { name: string; input: unknown; result: string; isError: boolean }[];
}

export interface ToolLoop extends Omit<TurnRequest, "messages" | "tools">, Pick<Model, "accepts"> {
  /** The conversation grows by whole turns, so after a throw the loop can start again from it. */
  messages: TurnMessage[];
  tools: readonly ModelTool[];
  retryRequest?: RetryRequest;
}

type ToolResult = Extract<UserPart, { type: "tool-result" }>;

/** The one message of a fresh context. What never changes comes first, so that it can be cached. */
export function openingMessage(stable: string, changing: string, attachments: readonly ModelAttachment[]): TurnMessage {
  const attached = (isStable: boolean): UserPart[] =>
    attachments.flatMap((attachment) =>
      (attachment.stable ?? false) === isStable ? { type: "attachment", attachment } : [],
    );
  return {
    role: "user",
    content: [
      ...attached(true),
      { type: "text", text: stable, endsPrefix: true },
      ...attached(false),
      { type: "text", text: changing },
    ],
  };
}

/** Adds a message from the harness. Earlier turns stay unchanged, since an edit invalidates their thinking blocks. */
export function say(messages: TurnMessage[], text: string): void {
  const last = messages.at(-1);
  if (last?.role === "user") last.content.push({ type: "text", text: `\n\n${text}` });
  else messages.push({ role: "user", content: [{ type: "text", text }] });
}

async function runTool(call: ToolCall, { tools, accepts }: Pick<ToolLoop, "tools" | "accepts">): Promise<ToolResult> {
  const tool = tools.find(({ name }) => name === call.name);
  const outcome = (await tool?.call(call.input)) ?? { text: `There is no tool named ${call.name}.`, isError: true };
  const { text, attachments = [], isError = false } = outcome;
  const unseen = whyUnseen({ accepts }, attachments);
  if (unseen)
    return { type: "tool-result", call, text: `${text}\nNot shown: ${unseen}.`, attachments: [], isError: true };
  return { type: "tool-result", call, text: text.trim() ? text : "(no output)", attachments, isError };
}

/** The text of a conversation, without its thinking and attachments. */
export function textOf(messages: readonly TurnMessage[]): string {
  const texts = messages.flatMap((message) =>
    message.role === "assistant"
      ? [message.text, JSON.stringify(message.calls)]
      : message.content.map((part) => ("text" in part ? part.text : "")),
  );
  return texts.join("");
}

/** The one agent loop: asks, runs the tools, and yields each turn until the caller stops. */
export async function* toolLoop(takeTurn: TakeTurn, loop: ToolLoop): AsyncGenerator<Turn, never> {
  const { messages, accepts: _accepts, retryRequest = (send) => send(), ...request } = loop;
  for (let failedTurns = 0, wastedReplies = 0; ; ) {
    const reply = await retryRequest(() => takeTurn({ ...request, messages }));
    const { finish, calls, providerData } = reply;
    const text = withoutThinking(reply.text);
    const results: ToolResult[] = [];
    // A tool call that was cut off can still parse, so the finish reason decides whether any runs.
    if (finish === "stopped" || finish === "paused") {
      // The calls run in order, since a later call may read what an earlier one wrote.
      for (const call of calls) results.push(await runTool(call, loop));
      if (text.trim() || calls.length > 0 || providerData)
        messages.push({ role: "assistant", text, calls, providerData });
      if (results.length > 0) messages.push({ role: "user", content: [...results] });
    }
    const isStray = finish === "stopped" && calls.length === 0 && holdsStrayCall(text, loop.tools);
    if (isStray) say(messages, STRAY_CALL);
    const kind = finish === "paused" || isStray || results.length > 0 ? "working" : finish;
    failedTurns = results.some(({ isError }) => !isError) || kind === "stopped" ? 0 : failedTurns + 1;
    wastedReplies = kind === "cut-off" || isStray ? wastedReplies + 1 : 0;
    yield {
      kind: failedTurns >= MAX_FAILED_TURNS || wastedReplies >= MAX_WASTED_REPLIES ? "stuck" : kind,
      text: isStray ? "" : text,
      contextTokens: reply.contextTokens || Math.ceil(textOf(messages).length / CHARACTERS_PER_TOKEN),
      calls: results.map(({ call: { name, input }, text: result, isError }) => ({ name, input, result, isError })),
      probabilities: reply.probabilities,
    };
  }
}
