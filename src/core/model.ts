import type { Usage } from "./usage.js";

/** An image or a PDF. The prompt refers to it by `name`. */
export interface ModelAttachment {
  name: string;
  mediaType: "image/png" | "image/jpeg" | "image/gif" | "image/webp" | "application/pdf";
  data: Uint8Array;
  /** True if it is the same from call to call, and so worth caching. */
  stable?: boolean;
}

/** A tool as a model sees it. */
export interface ModelTool {
  name: string;
  description: string;
  /** The JSON Schema of its arguments. */
  schema: Record<string, unknown>;
  /** Checks the arguments and runs it. A failure resolves with `isError`, for the model; only an abort rejects. */
  call: (input: unknown) => Promise<{ text: string; attachments?: ModelAttachment[]; isError?: boolean }>;
}

/** Runs `send` under the sprint's retry policy, so that one failed request does not start the whole step again. */
export type RetryRequest = <Reply>(send: () => Promise<Reply>) => Promise<Reply>;

/** One question to a model, in a fresh context. An adapter that reads only `prompt` is correct. */
export interface ModelRequest {
  /** Everything that the model is told, the schema included. */
  prompt: string;
  /** The JSON Schema of the reply, for providers with structured output. The harness checks the reply itself. */
  schema?: Record<string, unknown>;
  signal: AbortSignal;
  /** How many characters at the start of `prompt` are the same from call to call, and so worth caching. */
  stablePrefixLength?: number;
  /** Only of the kinds that the model `accepts`. */
  attachments?: ModelAttachment[];
  /** Only if the model `accepts` tools. It calls them as often as it likes, and replies with its last text. */
  tools?: ModelTool[];
  /** Reports spend at once, so that it counts even if the call then throws. Leave that spend out of the reply. */
  recordUsage?: (usage: Usage) => void;
  /** With `tools`: send each request of your tool loop through it. Without, the harness repeats the whole call. */
  retryRequest?: RetryRequest;
  /** A wish: 0 for a verdict, and more for a reply that should differ from the last. */
  temperature?: number;
  /** A wish: a reply of more tokens has run away, and may be cut off. Ignore it if the model thinks first. */
  usefulTokens?: number;
  /** The reply should be one of these words. A model that knows how likely each was gives `probabilities`. */
  choices?: readonly string[];
  /** Gets the reply's text as it is written. That is raw: it may hold thinking, or be of a reply that is dropped. */
  onText?: (text: string) => void;
  /** Where a built-in model records its child processes, so that a resume can end them. */
  processDir?: string;
}

/** A whole answer. For a refusal or a reply that was cut off, throw a `StepError` instead. */
export interface ModelReply {
  text: string;
  /** What was spent and not yet given to `recordUsage`. */
  usage?: Usage;
  /** For each of the request's `choices`, the probability that the reply began with it. */
  probabilities?: Record<string, number>;
}

/** Any provider's model, as one function. A throw goes to the retry policy. */
export interface Model {
  (request: ModelRequest): Promise<ModelReply>;
  /**
   * What it handles besides text. It is sent nothing else, so nothing passes unseen. Default: text alone.
   * "choices": it answers a request's `choices` with their probabilities, in one step.
   */
  accepts?: readonly ("images" | "pdfs" | "tools" | "choices")[];
  /** Names the model and the settings that shape its replies, so that a change is noticed. Default: its source text. */
  id?: string;
  /** A single request with a whole conversation, which the ready models have. Your own needs none. */
  turn?: TakeTurn;
}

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
export interface TurnRequest
  extends Pick<ModelRequest, "schema" | "signal" | "temperature" | "usefulTokens" | "choices" | "onText"> {
  system?: string;
  messages: readonly TurnMessage[];
  tools: readonly Omit<ModelTool, "call">[];
  /** Called however the request ends, if the provider gave any counts. */
  recordUsage: (usage: Usage) => void;
  /** Called with the length of each piece of the reply, thinking and tool calls included. A keep-alive is no piece. */
  onProgress?: (characters: number) => void;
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
