import { messageOf, StepError } from "../errors.js";

interface HttpError {
  name?: unknown;
  status?: unknown;
  statusCode?: unknown;
  headers?: { get?: (name: string) => unknown; "retry-after"?: unknown };
}

/** Reads a 429 or a 401, as providers' SDKs throw them, as a `StepError`. Any other throw comes back as it is. */
export function withMeaning(thrown: unknown): unknown {
  const { name, status, statusCode, headers } = (thrown ?? {}) as HttpError;
  if (name === "StepError" || name === "HarnessError") return thrown;
  const sent = status ?? statusCode;
  if (sent === 401) return new StepError(messageOf(thrown), { code: "credentials", retryable: false, cause: thrown });
  if (sent !== 429) return thrown;
  const seconds = Number(headers?.get?.("retry-after") ?? headers?.["retry-after"]);
  const retryAfterMs = seconds > 0 ? seconds * 1000 : undefined;
  return new StepError(messageOf(thrown), { code: "rate-limit", retryAfterMs, cause: thrown });
}
