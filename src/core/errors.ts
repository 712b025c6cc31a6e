import { DIRECTORY_ADVICE, mentionsNoDirectory } from "./paths.js";
import { hideSecrets } from "./secrets.js";

/** Why a call was refused. The codes are stable; the messages are not. */
export type HarnessErrorCode =
  | "INVALID_OPTIONS"
  | "INVALID_FILE"
  | "WORKDIR_LOCKED"
  | "WORKDIR_UNWRITABLE"
  | "STORE_UNAVAILABLE"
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
    super(hideSecrets(message), options);
    this.code = code;
  }
}

/**
 * Kinds of failure that callers act on: `rate-limit` slows a whole batch, and `credentials` (a missing or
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
  /** The text of a reply that was cut off, so that the caller can keep it. */
  partialText?: string;
  cause?: unknown;
}

/** Throw this from a generator or evaluator to tell the retry policy what to do. Any other throw is retried. */
export class StepError extends Error {
  override readonly name = "StepError";
  readonly retryable: boolean;
  readonly retryAfterMs: number | undefined;
  readonly code: StepErrorCode | undefined;
  readonly partialText: string | undefined;

  constructor(message: string, options: StepErrorOptions = {}) {
    super(hideSecrets(String(message)), "cause" in options ? { cause: options.cause } : undefined);
    this.retryable = options.retryable ?? true;
    this.retryAfterMs = options.retryAfterMs;
    this.code = options.code;
    this.partialText = options.partialText;
  }
}

/** A throw as plain JSON. */
export interface Failure {
  message: string;
  retryable: boolean;
  retryAfterMs?: number;
  code?: StepErrorCode;
  /** What a reply held when it was cut off. */
  partialText?: string;
  /** Of an unexpected throw, which is most likely a bug in the code that threw it. */
  stack?: string;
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

type HeaderList = Headers | Record<string, string | undefined>;

/** An HTTP failure as the SDKs of Anthropic, OpenAI and Vercel throw it. */
interface HttpError {
  status?: unknown;
  statusCode?: unknown;
  headers?: HeaderList;
  responseHeaders?: HeaderList;
  isRetryable?: unknown;
  lastError?: unknown;
  cause?: unknown;
}

export function headerOf(headers: HeaderList | undefined, name: string): string {
  const value = typeof headers?.get === "function" ? headers.get(name) : (headers as Record<string, unknown>)?.[name];
  return String(value ?? "");
}

export function retryAfterMsOf(headers: HeaderList | undefined): number | undefined {
  const after = headerOf(headers, "retry-after");
  return [
    Number.parseFloat(headerOf(headers, "retry-after-ms")),
    Number.parseFloat(after) * 1000,
    Math.max(0, Date.parse(after) - Date.now()),
  ].find((wait) => Number.isFinite(wait) && wait >= 0);
}

/** Finds the HTTP failure in a throw, also where the AI SDK's retries or a `cause` have wrapped it. */
export function httpErrorOf(thrown: unknown): { status?: number; headers?: HeaderList; isRetryable?: unknown } {
  let error = thrown as HttpError | undefined;
  for (let depth = 0; error && depth < 4; depth++) {
    const status = error.status ?? error.statusCode;
    const { isRetryable } = error;
    if (typeof status === "number") return { status, headers: error.headers ?? error.responseHeaders, isRetryable };
    if (typeof isRetryable === "boolean") return { isRetryable };
    error = (error.lastError ?? error.cause) as HttpError | undefined;
  }
  return {};
}

function isUnreachable(thrown: unknown, depth = 0): boolean {
  if (/^(ECONN|ETIMEDOUT|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|UND_ERR_)/.test(errnoOf(thrown) ?? "")) return true;
  return thrown instanceof Error && depth < 4 && isUnreachable(thrown.cause, depth + 1);
}

/** A 404 counts too: from a provider it means that there is no such model or address, whatever the work. */
function outageIn(thrown: unknown): Pick<Failure, "code"> {
  const { status = 0 } = httpErrorOf(thrown);
  return status >= 500 || status === 404 || status === 408 || isUnreachable(thrown) ? { code: "unavailable" } : {};
}

/** Understands errors as providers' SDKs throw them, so that a ten-line `Model` needs no error handling. */
function meaningOfStatus(thrown: unknown): Partial<Failure> {
  const { status, headers, isRetryable } = httpErrorOf(thrown);
  if (status === 401) return { code: "credentials", retryable: false };
  const retryAfterMs = retryAfterMsOf(headers);
  return {
    ...outageIn(thrown),
    ...(status === 429 && { code: "rate-limit" }),
    ...(isRetryable === false && { retryable: false }),
    ...(retryAfterMs && { retryAfterMs }),
  };
}

function stackOf(thrown: unknown): Pick<Failure, "stack"> {
  const stack = (thrown as Error | null | undefined)?.stack;
  // An HTTP error or a full disk is not a bug, and with a full disk the journal needs the room.
  const isOutside = httpErrorOf(thrown).status !== undefined || isDiskFull(thrown);
  return typeof stack === "string" && !isOutside ? { stack } : {};
}

export function failureOf(thrown: unknown): Failure {
  const message = messageOf(thrown);
  // By name, so that an error from a second installed copy of the package is still understood.
  const name = (thrown as Error | null | undefined)?.name;
  if (name === "HarnessError") return { message, retryable: false, code: (thrown as HarnessError).code };
  if (mentionsNoDirectory(message)) return { message: `${message}. ${DIRECTORY_ADVICE}`, retryable: false };
  if (name !== "StepError") return { message, retryable: true, ...stackOf(thrown), ...meaningOfStatus(thrown) };
  const { retryable, retryAfterMs, code, partialText } = thrown as StepError;
  return {
    message,
    retryable: retryable !== false,
    ...(retryAfterMs !== undefined && Number.isFinite(retryAfterMs) && retryAfterMs >= 0 && { retryAfterMs }),
    ...(typeof code === "string" ? { code } : outageIn(thrown)),
    ...(typeof partialText === "string" && partialText !== "" && { partialText }),
  };
}

export const isDiskFull = (thrown: unknown): boolean => ["ENOSPC", "EDQUOT", "EFBIG"].includes(errnoOf(thrown) ?? "");

/** The `code` of an error from the operating system, such as `ENOENT`. */
export function errnoOf(thrown: unknown): string | undefined {
  return (thrown as NodeJS.ErrnoException | null | undefined)?.code;
}

/** Undefined if `read` throws, as it does for a file that is gone or a text that does not parse. */
export function tryRead<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
