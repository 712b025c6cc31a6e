import { failureOf } from "../core/errors.js";
import type { SprintResult } from "../core/result.js";
import type { StreamEvent } from "./stream-sprint.js";

/** Proxies close a connection that is silent for long. */
const KEEP_ALIVE_MS = 15_000;

/** The options of `toResponse`. */
export interface ResponseOptions {
  /** The request's Last-Event-ID header. Only what came after that event is sent. Default: all. */
  lastEventId?: string | null;
  /** Which events to send. Default: all but the generator's notes, its handoff and people's guidance. */
  filter?: (event: StreamEvent) => boolean;
  /** Added to the response's. */
  headers?: Record<string, string>;
}

const PRIVATE: StreamEvent["type"][] = ["note", "checkpoint", "context-reset", "contract-message", "guided"];

/** Leaves out stacks, directories, the generator's reasoning and the note of a person's answer. */
function forBrowser(event: object): object {
  const { error } = event as Partial<SprintResult<unknown>>;
  const dropped = { plan: undefined, handoff: undefined, workDir: undefined, outputDir: undefined, kept: undefined };
  const isAnswer = (event as StreamEvent).type === "answered";
  return { ...event, ...dropped, ...(isAnswer && { note: undefined }), error: error && { ...error, stack: undefined } };
}

// JSON has no line ends of its own, so no text can start another event.
const frame = (data: object, id?: number): string => `${id ? `id: ${id}\n` : ""}data: ${JSON.stringify(data)}\n\n`;

async function* framesOf(
  events: AsyncIterable<StreamEvent>,
  result: Promise<SprintResult<unknown>>,
  { lastEventId, filter = ({ type }) => !PRIVATE.includes(type) }: ResponseOptions,
): AsyncGenerator<string> {
  const after = Number(lastEventId) || 0;
  let seq = 0;
  try {
    for await (const event of events) {
      if (event.type !== "text") seq = event.seq;
      // Text has no id, so a draft that is under way is sent again from its start.
      const isNew = event.type === "text" ? seq >= after : seq > after;
      if (isNew && filter(event)) yield frame(forBrowser(event), event.type === "text" ? undefined : seq);
    }
    yield frame({ type: "result", ...forBrowser(await result) });
  } catch (error) {
    const { code } = failureOf(error);
    yield frame({ type: "error", code, message: "The sprint could not go on. The server has the reason." });
  }
}

/** Each event is one `data:` line of JSON. The last has the type "result", or "error". */
export function toResponse(
  events: AsyncIterable<StreamEvent>,
  result: Promise<SprintResult<unknown>>,
  options: ResponseOptions = {},
): Response {
  const frames = framesOf(events, result, options);
  const encoder = new TextEncoder();
  let keepAlive: NodeJS.Timeout | undefined;
  let isCancelled = false;
  const body = new ReadableStream<Uint8Array>({
    pull: async (controller) => {
      keepAlive = setInterval(() => controller.enqueue(encoder.encode(":\n\n")), KEEP_ALIVE_MS).unref();
      const { done, value } = await frames.next();
      clearInterval(keepAlive);
      if (isCancelled) return;
      if (done) controller.close();
      else controller.enqueue(encoder.encode(value));
    },
    cancel: () => {
      isCancelled = true;
      clearInterval(keepAlive);
    },
  });
  const headers = {
    "content-type": "text/event-stream; charset=utf-8",
    "cache-control": "no-cache, no-transform",
    "x-accel-buffering": "no",
  };
  return new Response(body, { headers: { ...headers, ...options.headers } });
}
