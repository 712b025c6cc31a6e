/** Why a call was refused. The codes are stable; the messages are not. */
export type HarnessErrorCode =
  | "INVALID_OPTIONS"
  | "INVALID_FILE"
  | "WORKDIR_LOCKED"
  | "WORKDIR_UNWRITABLE"
  | "WORKSPACE_FAILED"
  | "CONTRACT_CHANGED"
  | "INPUT_CHANGED"
  | "STATE_DAMAGED"
  | "STATE_TOO_NEW"
  | "NOT_FOUND"
  | "WRONG_STATUS"
  | "SPRINT_PURGED"
  | "UNCOMMITTED_CHANGES"
  | "GIT_FAILED"
  | "MISSING_DEPENDENCY";

/** Misuse or damage. Expected endings, such as running out of attempts, are returned instead. */
export class HarnessError extends Error {
  override readonly name = "HarnessError";
  readonly code: HarnessErrorCode;

  constructor(code: HarnessErrorCode, message: string, options?: { cause?: unknown }) {
    super(message, options);
    this.code = code;
  }
}

/**
 * Kinds of breakage that callers act on: `rate-limit` slows a whole batch, and `credentials` (a missing or
 * rejected key, or an account that is out of money) stops it. Any other string is passed through as it is.
 */
export type StepErrorCode = "rate-limit" | "credentials" | "input-too-large" | (string & {});

/** The options of a `StepError`. */
export interface StepErrorOptions {
  /** Whether running the step again could help. Default: true. */
  retryable?: boolean;
  /** The least time to wait before the next try. Default: the retry policy's own backoff. */
  retryAfterMs?: number;
  code?: StepErrorCode;
  cause?: unknown;
}

/** Throw this from a generator or evaluator to tell the retry policy what to do. Any other throw is retried. */
export class StepError extends Error {
  override readonly name = "StepError";
  readonly retryable: boolean;
  readonly retryAfterMs: number | undefined;
  readonly code: StepErrorCode | undefined;

  constructor(message: string, options: StepErrorOptions = {}) {
    super(message, "cause" in options ? { cause: options.cause } : undefined);
    this.retryable = options.retryable ?? true;
    this.retryAfterMs = options.retryAfterMs;
    this.code = options.code;
  }
}

/** A throw as plain JSON. */
export interface Failure {
  message: string;
  retryable: boolean;
  retryAfterMs?: number;
  code?: StepErrorCode;
}

export function messageOf(thrown: unknown): string {
  try {
    const message = (thrown as { message?: unknown } | null | undefined)?.message;
    if (typeof message === "string" && message !== "") return message;
    return typeof thrown === "object" && !(thrown instanceof Error) ? JSON.stringify(thrown) : String(thrown);
  } catch {
    return "a thrown value that cannot be shown";
  }
}

interface HttpError {
  status?: unknown;
  statusCode?: unknown;
  cause?: unknown;
  headers?: { get?: (name: string) => unknown; "retry-after"?: unknown };
}

/** Understands a 401 or a 429 as providers' SDKs throw them, so that a ten-line `Model` needs no error handling. */
function meaningOfStatus(thrown: unknown, looksAtCause = true): Partial<Failure> {
  const { status, statusCode, headers, cause } = (thrown ?? {}) as HttpError;
  if ((status ?? statusCode) === undefined && looksAtCause) return meaningOfStatus(cause, false);
  if ((status ?? statusCode) === 401) return { code: "credentials", retryable: false };
  if ((status ?? statusCode) !== 429) return {};
  const seconds = Number(typeof headers?.get === "function" ? headers.get("retry-after") : headers?.["retry-after"]);
  return { code: "rate-limit", ...(seconds > 0 && Number.isFinite(seconds) && { retryAfterMs: seconds * 1000 }) };
}

export function failureOf(thrown: unknown): Failure {
  const message = messageOf(thrown);
  // By name, so that an error from a second installed copy of the package is still understood.
  const name = (thrown as Error | null | undefined)?.name;
  if (name === "HarnessError") return { message, retryable: false, code: (thrown as HarnessError).code };
  if (name !== "StepError") return { message, retryable: true, ...meaningOfStatus(thrown) };
  const { retryable, retryAfterMs, code } = thrown as StepError;
  return {
    message,
    retryable: retryable !== false,
    ...(retryAfterMs !== undefined && Number.isFinite(retryAfterMs) && retryAfterMs >= 0 && { retryAfterMs }),
    ...(typeof code === "string" && { code }),
  };
}

/** The `code` of an error from the operating system, such as `ENOENT`. */
export function errnoOf(thrown: unknown): string | undefined {
  return (thrown as NodeJS.ErrnoException | null | undefined)?.code;
}
