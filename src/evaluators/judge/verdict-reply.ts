import type { Criterion } from "../../core/contract.js";
import { isObject } from "../../core/json.js";
import { readJsonReply } from "../../models/reply.js";

export const STATUSES = ["pass", "fail", "error"] as const;

type Entry = [id: unknown, verdict: Record<string, unknown>];

function closed(properties: [string, object][]): Record<string, unknown> {
  const required = properties.map(([name]) => name);
  return { type: "object", properties: Object.fromEntries(properties), required, additionalProperties: false };
}

/**
 * Each criterion is a required key, so constrained decoding can neither repeat nor omit one. A model writes the fields
 * in this order, so its evidence comes before its verdict.
 */
export function verdictSchema(criteria: readonly Criterion[], hasTools: boolean): Record<string, unknown> {
  const verdictOn = ({ minScore }: Criterion) =>
    closed(
      Object.entries({
        evidence: { type: "string" },
        quotes: { type: "array", items: { type: "string" }, maxItems: 2 },
        ...(hasTools && { observations: { type: "array", items: { type: "integer" } } }),
        ...(minScore !== undefined && { score: { type: "number" } }),
        status: { type: "string", enum: STATUSES },
        fix: { type: "string" },
      }),
    );
  return closed([["verdicts", closed(criteria.map((criterion) => [criterion.id, verdictOn(criterion)]))]]);
}

/** The verdicts in a value, by criterion id: keyed as in the schema, or as a list of `items`, with or without the outer key. */
function entriesOf(value: unknown): Entry[] {
  if (Array.isArray(value))
    return value.filter(isObject).flatMap((item) => ("criterionId" in item ? [[item.criterionId, item]] : []));
  if (!isObject(value)) return [];
  if ("criterionId" in value) return [[value.criterionId, value]];
  return Object.entries(value).flatMap(([key, part]) => {
    if (isObject(part) && typeof part.status === "string") return [[key, part]];
    return key === "verdicts" || key === "items" ? entriesOf(part) : [];
  });
}

/** JSON.parse keeps the last of two equal keys, which would turn "fail" and then "pass" into a pass. */
function repeatsAKey(json: string, value: unknown): boolean {
  const countKeys = (text: string) =>
    text
      .replace(/\\./g, "")
      .replace(/"[^"]*"/g, "")
      .split(":").length;
  return countKeys(json) !== countKeys(JSON.stringify(value));
}

/** Whether a key that we did not ask for says that the work fails, as in `"passed": false`. */
export function hasFailingKey(value: unknown): boolean {
  const fails = (said: unknown) => said === false || (typeof said === "string" && /^(fail|no\b|not\b)/i.test(said));
  return (
    isObject(value) &&
    Object.entries(value).some(
      ([key, said]) => /^(is|overall|final)?_?(status|verdict|result|pass(ed|es)?|met|ok)$/i.test(key) && fails(said),
    )
  );
}

function saysItFails(prose: string): boolean {
  const sentences = prose.split(/[.!?\n]/);
  return sentences.some(
    (one) => /\bfail(s|ed)\b|[:*] ?\**fail\b/i.test(one) && !/\b(no|none|nothing|neither)\b/i.test(one),
  );
}

/** The verdicts of a reply, each with its criterion id. Throws with the reason unless it holds exactly one whole answer. */
export function readVerdicts(reply: string): Entry[] {
  const { value, json, beside } = readJsonReply(reply);
  if (repeatsAKey(json, value)) throw new Error("a key is repeated in its JSON");
  const entries = entriesOf(value);
  if (entries.length === 0) throw new Error("its JSON is not in the format that was asked for");
  if ((saysItFails(beside) || hasFailingKey(value)) && !entries.some(([, verdict]) => hasFailingKey(verdict))) {
    throw new Error("it says that the work fails, and gives no criterion that verdict");
  }
  return entries;
}
