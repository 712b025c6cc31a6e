import { EventEmitter, on } from "node:events";
import type { Model, ModelTool, TakeTurn, TurnMessage, TurnReply, TurnRequest } from "../core/model.js";
import { unlessAborted } from "../core/timers.js";
import { fence, paragraphs } from "./fence.js";
import { withUsageReport } from "./usage.js";

type Outcome = Awaited<ReturnType<ModelTool["call"]>>;

function asPromptText(message: TurnMessage): string {
  if (message.role === "assistant") {
    const calls = message.calls.map(({ name, input }) => `You called ${name} with ${JSON.stringify(input)}`);
    return paragraphs(message.text && `You replied:\n${fence("reply", message.text)}`, ...calls);
  }
  return paragraphs(
    ...message.content.map((part) =>
      part.type === "tool-result" ? fence("result", part.text) : "text" in part && part.text,
    ),
  );
}

/** One call of a model that runs its own tool loop, held at each tool call until the harness has run the tool. */
function suspendedCall(model: Model, { system, messages, tools, signal, recordUsage, onText }: TurnRequest) {
  const ended = new AbortController();
  const replies = new EventEmitter();
  const queue = on(replies, "reply");
  const waiting = new Map<string, (outcome: Outcome) => void>();

  const hold = (name: string, input: unknown): Promise<Outcome> =>
    unlessAborted(ended.signal, () => {
      const id = crypto.randomUUID();
      replies.emit("reply", { finish: "stopped", text: "", calls: [{ id, name, input }] });
      return new Promise((resolve) => waiting.set(id, resolve));
    });

  const prompt = paragraphs(system, ...messages.map(asPromptText));
  const parts = messages.flatMap((message) => (message.role === "user" ? message.content : []));
  const attachments = parts.flatMap((part) => (part.type === "attachment" ? part.attachment : []));
  const held = tools.map((tool): ModelTool => ({ ...tool, call: (input) => hold(tool.name, input) }));
  const either = AbortSignal.any([signal, ended.signal]);
  const ending = withUsageReport(model, prompt, recordUsage, async (recordUsage): Promise<TurnReply> => {
    const { text, usage } = await model({ prompt, attachments, tools: held, signal: either, recordUsage, onText });
    if (usage) recordUsage(usage);
    return { finish: "stopped", text, calls: [] };
  });
  const deliver = () => replies.emit("reply", ending);
  ending.then(deliver, deliver);

  return {
    /** Hands over the result of the last tool call. False if this call is not waiting for it. */
    resume(last: TurnMessage | undefined): boolean {
      const [result, ...added] = last?.role === "user" ? last.content : [];
      const answer = result?.type === "tool-result" && waiting.get(result.call.id);
      if (!answer) return false;
      waiting.delete(result.call.id);
      answer({ ...result, text: result.text + added.map((part) => ("text" in part ? part.text : "")).join("") });
      return true;
    },
    next: async (): Promise<TurnReply> => (await queue.next()).value[0],
    end: (): void => ended.abort(new DOMException("This context has ended.", "ContextEnded")),
  };
}

/** Runs `use` with any model's turns. For a plain `Model`, each tool call is a turn, and so is its reply. */
export async function withTurns<T>(model: Model, use: (takeTurn: TakeTurn) => Promise<T>): Promise<T> {
  const { turn } = model;
  if (turn) {
    // A ready model checks for itself that each turn was read whole.
    return use((request) =>
      withUsageReport(model, "", request.recordUsage, (recordUsage) => turn({ ...request, recordUsage })),
    );
  }
  let call: ReturnType<typeof suspendedCall> | undefined;
  try {
    return await use((request) => {
      if (!call?.resume(request.messages.at(-1))) {
        call?.end();
        call = suspendedCall(model, request);
      }
      return call.next();
    });
  } finally {
    call?.end();
  }
}
