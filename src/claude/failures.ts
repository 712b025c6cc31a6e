import type { APIError } from "@anthropic-ai/sdk";
import { messageOf, StepError, type StepErrorOptions } from "../core/errors.js";

const NO_KEY = "There is no Claude API key: set ANTHROPIC_API_KEY, or pass a `client`.";
const OUT_OF_MONEY = /spend_limit_reached|credit balance is too low|usage limits/;
const TOO_LARGE = /(prompt|input) is too long|exceeds? (the )?context|too_large|document_text_limit|values_limit/i;

/** An error inside a stream has a type but no status. */
const STATUS_OF_TYPE: Record<string, number> = {
  invalid_request_error: 400,
  authentication_error: 401,
  billing_error: 402,
  permission_error: 403,
  not_found_error: 404,
  request_too_large: 413,
  rate_limit_error: 429,
};

function retryAfterMsOf(headers: Headers | undefined): number | undefined {
  const after = headers?.get("retry-after") ?? "";
  return [
    Number.parseFloat(headers?.get("retry-after-ms") ?? ""),
    Number.parseFloat(after) * 1000,
    Math.max(0, Date.parse(after) - Date.now()),
  ].find((wait) => Number.isFinite(wait) && wait >= 0);
}

function policyFor({ status: sent, type, headers, message = "" }: Partial<APIError>): StepErrorOptions {
  const status = sent ?? STATUS_OF_TYPE[type ?? ""];
  // No status: a connection that failed, or a stream that broke off.
  if (status === undefined) return { retryable: true };
  if ([401, 402, 403].includes(status) || OUT_OF_MONEY.test(message)) return { retryable: false, code: "credentials" };
  if (status === 413 || (status === 400 && TOO_LARGE.test(message)))
    return { retryable: false, code: "input-too-large" };
  const retryAfterMs = retryAfterMsOf(headers);
  if (status === 429) return { retryable: true, retryAfterMs, code: "rate-limit" };
  const transient = status >= 500 || status === 408 || status === 409;
  return { retryable: transient && headers?.get("x-should-retry") !== "false", retryAfterMs };
}

/** Goes by fields and not by classes, since the caller's client may come from another copy of the SDK. */
export function stepErrorOf(thrown: unknown): StepError {
  const error = (thrown ?? {}) as Partial<APIError>;
  if (/^Could not resolve authentication method/.test(messageOf(thrown))) {
    return new StepError(NO_KEY, { retryable: false, code: "credentials", cause: thrown });
  }
  const policy = error.name === "CredentialsError" ? { retryable: false, code: "credentials" } : policyFor(error);
  return new StepError(`The call to Claude failed: ${messageOf(thrown)}`, { ...policy, cause: thrown });
}
