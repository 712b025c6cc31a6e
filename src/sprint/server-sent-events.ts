import type { SprintContract } from "../core/contract.js";
import { type Failure, failureOf } from "../core/errors.js";
import type { SprintResult } from "../core/result.js";
import type { Review, ReviewItem } from "../core/roles.js";
import type { StreamEvent } from "./stream-sprint.js";

/** Proxies close a connection that is silent for long. */
const KEEP_ALIVE_MS = 15_000;

/** The options of `toResponse`. */
export interface ResponseOptions {
  /** The request's Last-Event-ID header. Only what came after that event is sent. Default: all. */
  lastEventId?: string | null;
  /** Return false to leave an event out. It cannot add an event or a field. Default: none is left out. */
  filter?: (event: StreamEvent) => boolean;
  /** Added to the response's. */
  headers?: Record<string, string>;
}

/** The fields that a visitor gets, for each type of event that is sent by default. Anything else stays on the server. */
const PUBLIC_FIELDS: Partial<Record<StreamEvent["type"], string[]>> = {
  "sprint-started": [],
  "run-started": [],
  "contract-set": ["contract"],
  "generation-started": [],
  text: ["text", "restart"],
  "generation-finished": ["output"],
  "review-started": [],
  "review-incomplete": ["review"],
  "review-finished": ["review"],
  "step-failed": ["step", "error", "willRetry"],
  "step-interrupted": ["step"],
  answered: ["decision"],
  "sprint-ended": ["status", "reason", "limit", "error"],
};
const RESULT_FIELDS = ["id", "status", "reason", "limit", "error", "output", "review", "attempts", "bestAttempt"];

function pick(from: object, fields: string[]): Record<string, unknown> {
  return Object.fromEntries(Object.entries(from).filter(([field]) => fields.includes(field)));
}

/** The evidence of an item with no verdict is the text of an error. */
function publicItem(item: ReviewItem): object {
  const hasVerdict = item.status === "pass" || item.status === "fail";
  return pick(item, ["criterionId", "status", ...(hasVerdict ? ["score", "evidence", "fix"] : [])]);
}

function forVisitor(source: object, fields: string[]): object {
  const shown = pick(source, ["type", "seq", "time", "attempt", ...fields]);
  const { contract, review, error } = shown as { contract?: SprintContract; review?: Review; error?: Failure };
  return {
    ...shown,
    contract: contract && { criteria: contract.criteria.map((criterion) => pick(criterion, ["id", "description"])) },
    review: review && { ...pick(review, ["attempt", "passed", "score"]), items: review.items.map(publicItem) },
    error: error && pick(error, ["step", "code"]),
  };
}

// JSON has no line ends of its own, so no text can start another event.
const frame = (data: object, id?: number): string => `${id ? `id: ${id}\n` : ""}data: ${JSON.stringify(data)}\n\n`;

async function* framesOf(
  events: AsyncIterable<StreamEvent>,
  result: Promise<SprintResult<unknown>>,
  { lastEventId, filter = () => true }: ResponseOptions,
): AsyncGenerator<string> {
  const after = Number(lastEventId) || 0;
  let seq = 0;
  try {
    for await (const event of events) {
      if (event.type !== "text") seq = event.seq;
      // Text has no id, so a draft that is under way is sent again from its start.
      const isNew = event.type === "text" ? seq >= after : seq > after;
      const fields = PUBLIC_FIELDS[event.type];
      if (!isNew || !fields || !filter(event)) continue;
      yield frame(forVisitor(event, fields), event.type === "text" ? undefined : seq);
    }
    yield frame({ type: "result", ...forVisitor(await result, RESULT_FIELDS) });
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
