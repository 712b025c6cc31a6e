import { messageOf, StepError } from "./errors.js";
import { formatPath } from "./validate.js";

const MAX_JSON_LENGTH = 32 * 1024 * 1024;

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function isPlain(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null;
}

/** A deep copy of arrays and plain objects, with `mapText` applied to their strings. Anything else is shared. */
export function copyData<T>(value: T, mapText?: (text: string) => string): T {
  if (typeof value === "string") return (mapText ? mapText(value) : value) as T;
  if (Array.isArray(value)) return value.map((item) => copyData(item, mapText)) as T;
  if (!isPlain(value)) return value;
  // Spread first, so that a key named "__proto__" is an ordinary one.
  const copy: Record<string, unknown> = { ...value };
  for (const key of Object.keys(copy)) copy[key] = copyData(copy[key], mapText);
  return copy as T;
}

/** What JSON would silently lose, and what to use instead. */
function lossOf(value: unknown): string | undefined {
  if (typeof value === "number" && !Number.isFinite(value)) return `${value}; use a finite number or null`;
  if (typeof value === "bigint") return "a BigInt; use a number or a string";
  if (typeof value === "function" || typeof value === "symbol") return `a ${typeof value}; leave it out`;
  if (value instanceof Promise) return "a Promise; await it";
  if (value instanceof Map || value instanceof Set || value instanceof RegExp || value instanceof Error) {
    return `a ${value.constructor.name}; use a plain object, an array or a string`;
  }
  if (value instanceof ArrayBuffer || ArrayBuffer.isView(value)) return "binary data; write it to a file in outputDir";
  return undefined;
}

/** The value as it will be read back from the journal. Throws a `StepError` that names what JSON cannot hold. */
export function throughJson<T>(name: string, value: T): T {
  const refusal = (message: string) => new StepError(message, { retryable: false, code: "invalid-output" });
  const tooLarge = () => refusal(`${name} is over the limit of 32 MiB of JSON; write large results to outputDir.`);
  const parents: unknown[] = [];
  const path: PropertyKey[] = [];
  let length = 0;

  function inspect(this: unknown, key: string, item: unknown): unknown {
    while (parents.length > 0 && parents.at(-1) !== this) parents.pop();
    path.length = parents.length;
    path.push(parents.length === 0 ? name : Array.isArray(this) ? Number(key) : key);
    const isContainer = typeof item === "object" && item !== null;
    const loss = isContainer && parents.includes(item) ? "a circular reference; break the cycle" : lossOf(item);
    if (loss) throw refusal(`JSON cannot hold the ${name}: ${formatPath(path)} is ${loss}.`);
    // Counted on the way, so that a huge value is refused before it is built.
    if (item !== undefined) length += typeof item === "string" ? item.length : 1;
    if (length > MAX_JSON_LENGTH) throw tooLarge();
    if (isContainer) parents.push(item);
    return item;
  }

  let text: string | undefined;
  try {
    text = JSON.stringify(value, inspect);
  } catch (error) {
    throw error instanceof StepError ? error : refusal(`JSON cannot hold the ${name}: ${messageOf(error)}.`);
  }
  if (text === undefined) throw refusal(`${name} is missing; return { output }, with null if there are only files.`);
  if (text.length > MAX_JSON_LENGTH) throw tooLarge();
  return JSON.parse(text);
}
