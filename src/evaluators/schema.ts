import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";
import * as z from "zod";
import { fingerprintOf } from "../core/fingerprint.js";
import type { Evaluator } from "../core/roles.js";
import { preview } from "../core/text.js";
import { parseOptions, trueOrFalse } from "../core/validate.js";
import { describePath } from "../models/json-schema/problems.js";
import { timeoutOption } from "../system/process/time-limit.js";
import { valueCheck } from "./value-check.js";

/** The options of `schema`. */
export interface SchemaOptions {
  /** Read a string output as JSON text first. Default: false. */
  parse?: boolean;
  /** A check of patterns that takes longer is an `error`. Default: 2 seconds, and 4 more for each million characters. */
  timeoutMs?: number;
}

const standardSchema = z.custom<StandardSchemaV1>(
  (value) => typeof (value as StandardSchemaV1 | undefined)?.["~standard"]?.validate === "function",
  { error: "use a zod schema or another Standard Schema, or give a JSON Schema to jsonSchema()" },
);
const optionsSchema = z.strictObject({
  parse: trueOrFalse.default(false),
  timeoutMs: timeoutOption,
});

function describeIssue(issue: StandardSchemaV1.Issue, value: unknown): string {
  const path = (issue.path ?? []).map((step) => (typeof step === "object" ? step.key : step));
  const found = path.reduce<unknown>(
    (parent, key) => (Object.hasOwn(Object(parent), key) ? (parent as Record<PropertyKey, unknown>)[key] : undefined),
    value,
  );
  return `${describePath(path)}: ${issue.message.replace(/^Invalid input: |\.$/g, "")}; found ${preview(found)}`;
}

/** The schema as JSON Schema, where its library can say it. */
function shapeOf(standard: StandardSchemaV1): unknown {
  // A default made by a function, such as the time, would differ on every run.
  const override = ({ jsonSchema }: { jsonSchema: Record<string, unknown> }) => {
    delete jsonSchema.default;
    delete jsonSchema._prefault;
  };
  try {
    if (standard instanceof z.core.$ZodType) {
      return z.toJSONSchema(standard, { io: "input", unrepresentable: "any", override });
    }
    return (standard as unknown as StandardJSONSchemaV1)["~standard"].jsonSchema.input({ target: "draft-2020-12" });
  } catch {
    return undefined;
  }
}

/** A lazy schema can make new parts for ever. */
const MAX_RULES = 20_000;

/** Only the getters that lead to inner schemas are called: a default may be the time. */
function fieldsOf(part: object): [string, unknown][] {
  const { _zod: zod } = part as { _zod?: { def: { shape?: object }; check?: unknown; innerType?: unknown } };
  const fields = Object.entries(Object.getOwnPropertyDescriptors(zod?.def ?? part));
  const plain = fields.flatMap(([key, { value }]): [string, unknown][] =>
    /^(_|shape$)/.test(key) && zod ? [] : [[key, value]],
  );
  try {
    return zod
      ? [...plain, ...Object.entries({ ...zod.def.shape }), ["check", zod.check], ["inner", zod.innerType]]
      : plain;
  } catch {
    // An inner schema that is not defined yet.
    return plain;
  }
}

/** The rules of a schema of any library, as a flat list: refinements and transforms too, which JSON Schema lacks. */
function rulesIn(standard: StandardSchemaV1): string[] {
  const rules: string[] = [];
  // A set is walked as it grows, and holds each part of a recursive schema once.
  const parts = new Set<unknown>([standard, standard["~standard"].validate]);
  for (const part of parts) {
    if (rules.length > MAX_RULES) break;
    if (typeof part !== "object" || part === null || part instanceof RegExp) {
      rules.push(String(part));
      continue;
    }
    for (const [key, value] of fieldsOf(part)) {
      const isPrimitive = Object(value) !== value;
      rules.push(isPrimitive ? `${key} ${String(value)}` : key);
      if (!isPrimitive) parts.add(value);
    }
  }
  return rules;
}

/** The patterns that the schema's author wrote. Those that come with a `format` are the library's own. */
function ownPatternsIn(shape: unknown): string[] {
  if (typeof shape !== "object" || shape === null) return [];
  const { pattern, format } = shape as Record<string, unknown>;
  const own = typeof pattern === "string" && format === undefined ? [`/${pattern}/`] : [];
  return [...own, ...Object.values(shape).flatMap(ownPatternsIn)];
}

/** Passes an output that a zod schema, or any Standard Schema, accepts. A validator that throws is an `error`. */
export function schema<Output = unknown>(standard: StandardSchemaV1, options: SchemaOptions = {}): Evaluator<Output> {
  parseOptions("schema", standardSchema, standard, "schema");
  const { parse, timeoutMs } = parseOptions("schema", optionsSchema, options);
  const shape = shapeOf(standard);
  const patterns = ownPatternsIn(shape);
  return valueCheck({
    fingerprint: fingerprintOf({ schema: shape, parse }),
    code: rulesIn(standard),
    parse,
    timeoutMs,
    findProblems: (value, announce) => {
      if (patterns.length > 0) announce(() => `validating with the patterns ${patterns.join(", ")}`, Infinity);
      return Promise.resolve(standard["~standard"].validate(value)).then(({ issues }) => {
        if (!issues) return [];
        // A failure with no issues in it is still a failure.
        const reasons = issues.length > 0 ? issues : [{ message: "the schema rejects it" }];
        return reasons.map((issue) => describeIssue(issue, value));
      });
    },
  });
}
