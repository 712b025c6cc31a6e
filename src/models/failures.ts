import { headerOf, httpErrorOf, messageOf, retryAfterMsOf, StepError, type StepErrorOptions } from "../core/errors.js";
import { clip } from "../core/text.js";
import { tryParseJson } from "./reply.js";

const OUT_OF_MONEY =
  /spend_limit_reached|credit balance is too low|usage limits|insufficient_quota|billing_(hard_limit|not_active)/;
/** How Anthropic, OpenAI, vLLM, llama.cpp, LM Studio, Ollama and Google say that a prompt is too long. */
const TOO_LARGE = new RegExp(
  [
    "(prompt|input) is too long|too_large|document_text_limit|values_limit",
    "exceeds? (the )?(available |maximum |model's )*context|context.(length|size|window).(has been )?exceeded",
    "exceed_context_size|maximum (context|model) length|greater than the context length|context length of only",
    "exceeds the maximum number of tokens|too large for model|reduce the length of the messages",
  ].join("|"),
  "i",
);
/** A fresh context would not fix an oversized image, though Anthropic's code for it ends in "too_large". */
const BAD_IMAGE = /image.dimensions/i;
/** OpenAI answers 429 to a request that is larger than a whole minute's allowance, and no wait makes it fit. */
const NEVER_FITS = /request too large/i;
/** The provider refused this input, and not the key: OpenRouter says so with a 403. */
const FLAGGED = /flagged|moderation|guardrail|request blocked|content.?(policy|filter|management)/i;
const BAD_ATTACHMENT = new RegExp(
  [
    "media_processing_failed|image_parse_error|invalid.image|unsupported image|image: unknown format",
    "(not|unable to|failed to) (process|decode|load) (the |input )?(image|pdf)|not (represent )?a valid image",
    "image does not match|pdf specified was not valid|not support image|image input is not supported",
  ].join("|"),
  "i",
);
const MAX_REASON_LENGTH = 2000;

/** An error inside a stream has a type or a code, but no status. */
const STATUS_OF_TYPE: Record<string, number> = {
  invalid_request_error: 400,
  exceed_context_size_error: 400,
  context_length_exceeded: 400,
  authentication_error: 401,
  billing_error: 402,
  insufficient_quota: 402,
  permission_error: 403,
  not_found_error: 404,
  request_too_large: 413,
  rate_limit_error: 429,
  rate_limit_exceeded: 429,
};

interface ProviderError {
  name?: string;
  type?: string;
  code?: string | number;
  responseBody?: string;
}

function statusInStream({ type = "", code = "" }: ProviderError): number | undefined {
  if (typeof code === "number") return code >= 400 && code < 600 ? code : undefined;
  return STATUS_OF_TYPE[code] ?? STATUS_OF_TYPE[type];
}

/** The words in an error's body. Providers nest them in lists and under several names, and gateways quote another's. */
function reasonIn(body: unknown, depth = 0): string {
  if (depth > 16 || !body) return "";
  const inner = (part: unknown): string => reasonIn(part, depth + 1);
  if (typeof body === "string") return /^\s*[[{]/.test(body) ? inner(tryParseJson(body)) || body : body.trim();
  if (Array.isArray(body)) return body.map(inner).filter(Boolean).join("; ");
  const { error, errors, message, detail, loc, msg, metadata } = Object(body);
  return inner([error, errors, message, detail, msg && [loc ?? []].flat().concat(msg).join(" "), metadata?.raw]);
}

function reasonOf(thrown: unknown): string {
  const { responseBody, cause } = Object(thrown);
  const fromBody = reasonIn(responseBody) || (thrown instanceof Error ? "" : reasonIn(thrown));
  // Node says only "fetch failed" or "terminated", and keeps the reason in the cause.
  const isVague = /^(fetch failed|terminated|Failed to process successful response)$/.test(messageOf(thrown)) && cause;
  return clip(
    fromBody || (isVague ? `${messageOf(thrown)}: ${reasonOf(cause)}` : messageOf(thrown)),
    MAX_REASON_LENGTH,
  );
}

function policyFor(thrown: unknown): StepErrorOptions {
  const error = (thrown ?? {}) as ProviderError;
  if (/^(CredentialsError|AI_LoadAPIKeyError)$/.test(error.name ?? ""))
    return { retryable: false, code: "credentials" };
  if (/^AI_(Unsupported|Invalid(Prompt|Argument)|LoadSetting|NoSuchModel)/.test(error.name ?? ""))
    return { retryable: false };
  const { status = statusInStream(error), headers } = httpErrorOf(thrown);
  const said = [messageOf(thrown), error.responseBody, error.type, error.code].join(" ");
  // With no status, or a good one, the connection failed or the stream broke off, unless the stream said otherwise.
  if (status === undefined || status < 400) {
    return TOO_LARGE.test(said)
      ? { retryable: false, code: "input-too-large" }
      : { retryable: true, code: "unavailable" };
  }
  if ([400, 403].includes(status) && FLAGGED.test(said)) return { retryable: false, code: "refusal" };
  if ([401, 402, 403].includes(status) || OUT_OF_MONEY.test(said)) return { retryable: false, code: "credentials" };
  const retryAfterMs = retryAfterMsOf(headers);
  if (status === 429 && !NEVER_FITS.test(said)) return { retryable: true, retryAfterMs, code: "rate-limit" };
  if (BAD_ATTACHMENT.test(said)) return { retryable: false, code: "bad-attachment" };
  if (status === 413 || status === 429 || (TOO_LARGE.test(said) && !BAD_IMAGE.test(said)))
    return { retryable: false, code: "input-too-large" };
  const isTransient = status >= 500 || status === 408 || status === 409;
  return { retryable: isTransient && headerOf(headers, "x-should-retry") !== "false", retryAfterMs };
}

/** Says what a failed request means for the retry policy. It goes by fields, since each SDK has its own classes. */
export function requestFailed(modelName: string, thrown: unknown): StepError {
  // An SDK wraps what our own fetch throws.
  const own = [thrown, Object(thrown).cause].find((error) => error instanceof StepError);
  if (own) return own;
  return new StepError(`The call to ${modelName} failed: ${reasonOf(thrown)}`, {
    ...policyFor(thrown),
    cause: thrown,
  });
}

export function refusal(modelName: string, why = "It gave no reason."): StepError {
  return new StepError(`${modelName} refused the request. ${why}`, { retryable: false, code: "refusal" });
}

export function isTooLarge(thrown: unknown): boolean {
  return thrown instanceof StepError && thrown.code === "input-too-large";
}

/** 403 is how OpenAI refuses log probabilities, and llama.cpp refuses some things with a 500 or a 501. */
const REFUSALS = [400, 403, 404, 422, 500, 501];

/** Whether a server turned a request down for a reason that holds these words. */
export function refusesWith(words: RegExp, thrown: unknown): boolean {
  const isRefusal = !isTooLarge(thrown) && REFUSALS.includes(httpErrorOf(thrown).status ?? 0);
  return isRefusal && words.test(messageOf(thrown));
}
