import type { ModelAttachment, ModelRequest, ModelTool } from "./model.js";
import type { Usage } from "./usage.js";

export interface ToolCall {
  id: string;
  name: string;
  input: unknown;
}

export type UserPart =
  /** `endsPrefix`: all up to here is the same from call to call, and so worth caching. */
  | { type: "text"; text: string; endsPrefix?: boolean }
  | { type: "attachment"; attachment: ModelAttachment }
  | { type: "tool-result"; call: ToolCall; text: string; attachments: ModelAttachment[]; isError: boolean };

export type TurnMessage =
  { role: "user"; content: UserPart[] } | ({ role: "assistant" } & Pick<TurnReply, "text" | "calls" | "providerData">);

/** One request to a provider. */
export interface TurnRequest extends Pick<ModelRequest, "schema" | "signal" | "temperature" | "choices" | "onText"> {
  system?: string;
  messages: readonly TurnMessage[];
  tools: readonly Omit<ModelTool, "call">[];
  /** Called however the request ends, if the provider gave any counts. */
  recordUsage: (usage: Usage) => void;
}

/** One reply from a provider. A refusal or a failed request throws a `StepError` instead. */
export interface TurnReply {
  /** `paused`: ask again, and it goes on. `cut-off` and `full`: it hit the limit of a reply, or of the context. */
  finish: "stopped" | "paused" | "cut-off" | "full";
  text: string;
  calls: ToolCall[];
  /** The size of the context, this reply included, if the provider said. */
  contextTokens?: number;
  /** As in `ModelReply`. */
  probabilities?: Record<string, number>;
  /** What the provider needs back unchanged in later turns, such as signed thinking. Nothing else reads it. */
  providerData?: unknown;
}

export type TakeTurn = (request: TurnRequest) => Promise<TurnReply>;
