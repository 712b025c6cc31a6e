import { headerOf, httpErrorOf, messageOf, retryAfterMsOf, StepError, type StepErrorOptions } from "../core/errors.js";

const OUT_OF_MONEY =
  /spend_limit_reached|credit balance is too low|usage limits|insufficient_quota|billing_(hard_limit|not_active)/;
/** How Anthropic, OpenAI, vLLM, llama.cpp, LM Studio, Ollama and Google say that a prompt is too long. */
const TOO_LARGE = new RegExp(
  [
    "(prompt|input) is too long|too_large|document_text_limit|values_limit",
    "exceeds? (the )?(available |maximum |model's )*context|context.(length|size|window).(has been )?exceeded",
    "exceed_context_size|maximum (context|model) length|greater than the context length|context length of only",
    "exceeds the maximum number of tokens",
  ].join("|"),
  "i",
);
/** A fresh context would not fix an oversized image, though Anthropic's code for it ends in "too_large". */
const BAD_IMAGE = /image.dimensions/i;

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

function policyFor(thrown: unknown): StepErrorOptions {
  const error = (thrown ?? {}) as ProviderError;
  if (/^(CredentialsError|AI_LoadAPIKeyError)$/.test(error.name ?? ""))
    return { retryable: false, code: "credentials" };
  if (/^AI_(Unsupported|Invalid(Prompt|Argument)|LoadSetting|NoSuchModel)/.test(error.name ?? ""))
    return { retryable: false };
  const { status = statusInStream(error), headers } = httpErrorOf(thrown);
  // An error with no status means that the connection failed, or that the stream broke off.
  if (status === undefined) return { retryable: true, code: "unavailable" };
  const said = [messageOf(thrown), error.responseBody, error.type, error.code].join(" ");
  if ([401, 402, 403].includes(status) || OUT_OF_MONEY.test(said)) return { retryable: false, code: "credentials" };
  const retryAfterMs = retryAfterMsOf(headers);
  if (status === 429) return { retryable: true, retryAfterMs, code: "rate-limit" };
  if (status === 413 || (TOO_LARGE.test(said) && !BAD_IMAGE.test(said)))
    return { retryable: false, code: "input-too-large" };
  const isTransient = status >= 500 || status === 408 || status === 409;
  return { retryable: isTransient && headerOf(headers, "x-should-retry") !== "false", retryAfterMs };
}

/** Says what a failed request means for the retry policy. It goes by fields, since each SDK has its own classes. */
export function requestFailed(modelName: string, thrown: unknown): StepError {
  if (thrown instanceof StepError) return thrown;
  return new StepError(`The call to ${modelName} failed: ${messageOf(thrown)}`, {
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
