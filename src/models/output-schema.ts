import { isDeepStrictEqual } from "node:util";
import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";
import * as z from "zod";
import { ignoreOverride, zodToJsonSchema } from "zod-to-json-schema";
import { HarnessError, messageOf } from "../core/errors.js";
import type { OutputShape } from "../core/roles.js";
import { formatPath } from "../core/validate.js";
import { jsonSchemaOf } from "./ask.js";
import { SchemaIndex } from "./json-schema/documents.js";
import { formatsFrom } from "./json-schema/formats.js";
import { link } from "./json-schema/link.js";
import { findProblems } from "./json-schema/problems.js";
import { Validator } from "./json-schema/validator.js";

/** A zod schema, a Standard Schema that can give its JSON Schema, or a plain JSON Schema. */
// biome-ignore lint/suspicious/noExplicitAny: with `unknown`, a schema typed by an interface would not fit
export type ReplySchema<Output> = z.ZodType<Output> | { _zod?: never; [keyword: string]: any };

/** The shape that a reply must have: as a model is told it, and as it is checked. */
export interface OutputSchema {
  json: Record<string, unknown>;
  check: (value: unknown) => Promise<{ output: unknown } | { problems: string[] }>;
  /** What `check` gives, which a transform makes differ from what it takes. */
  shape: OutputShape;
}

function problemsBy(check: OutputSchema["check"]): OutputShape["problemsIn"] {
  return async (output) => {
    const read = await check(structuredClone(output));
    return "problems" in read ? read.problems : [];
  };
}

function problemOf({ path = [], message }: StandardSchemaV1.Issue): string {
  const keys = Array.from(path, (step) => (typeof step === "object" ? step.key : step));
  return `${formatPath(keys) || "the value"}: ${message}`;
}

/** What to use instead of the zod types that no JSON can satisfy. */
const NOT_JSON: Record<string, string> = {
  date: "z.iso.datetime() or z.iso.date()",
  bigint: "z.int() or z.string()",
  map: "z.record()",
  set: "z.array()",
  file: "z.string()",
  symbol: "z.string()",
};

/** Throws for a type that no JSON fits. It skips a union, a transform or a `catch`, where JSON may fit after all. */
function assertFitsJson(schema: z.core.$ZodType, path: string[] = [], seen = new Set<unknown>()): void {
  const { def } = (schema as z.core.$ZodTypes)._zod;
  if (seen.has(schema)) return;
  seen.add(schema);
  if (Object.hasOwn(NOT_JSON, def.type) && !("coerce" in def && def.coerce)) {
    throw new Error(
      `${path.join(".") || "it"} is a z.${def.type}(), which no JSON reply can fit; use ${NOT_JSON[def.type]}.`,
    );
  }
  const parts = {
    ...(def.type === "object" && def.shape),
    ...(def.type === "tuple" && (def.items as object)),
    ...(def.type === "array" && { 0: def.element }),
    ...(def.type === "record" && { "*": def.valueType }),
  };
  for (const [key, part] of Object.entries(parts)) assertFitsJson(part, [...path, key], seen);
  if ("innerType" in def && def.type !== "catch") assertFitsJson(def.innerType, path, seen);
}

function fromZod(schema: z.core.$ZodType): OutputSchema {
  assertFitsJson(schema);
  const check: OutputSchema["check"] = async (value) => {
    const { success, data, error } = await z.safeParseAsync(schema, value);
    return success ? { output: data } : { problems: error.issues.map(problemOf) };
  };
  let transforms = false;
  const json = z.toJSONSchema(schema, {
    io: "output",
    unrepresentable: "any",
    override: ({ zodSchema, jsonSchema }) => {
      transforms ||= zodSchema._zod.def.type === "pipe";
      // JSON Schema reads formats in its own way and has no flags for a pattern, so it would refuse what zod takes.
      jsonSchema.format = undefined;
      const flags = zodSchema._zod.def.checks?.map(({ _zod }) => (_zod.def as { pattern?: RegExp }).pattern?.flags);
      if (/[ims]/.test(String(flags ?? ""))) jsonSchema.pattern = jsonSchema.allOf = undefined;
    },
  });
  const shape = { json: JSON.parse(JSON.stringify(json)), problemsIn: transforms ? undefined : problemsBy(check) };
  return { json: jsonSchemaOf(schema), check, shape };
}

/** The JSON Schemas that zod makes carry `~standard` too, and are read as what they are. */
const isStandard = (value: object): boolean => "~standard" in value && !("$schema" in value);

type Standard = { "~standard": StandardSchemaV1.Props & Partial<StandardJSONSchemaV1.Props> };

function fromStandard({ "~standard": standard }: Standard): OutputSchema {
  if (!standard.jsonSchema) {
    throw new Error(
      `this ${standard.vendor} schema cannot give its JSON Schema, which the model must be shown. Use zod 4, or ` +
        "one that implements Standard JSON Schema (for Valibot, wrap it in toStandardJsonSchema).",
    );
  }
  const { $schema: _dialect, ...json } = standard.jsonSchema.input({ target: "draft-2020-12" });
  const check: OutputSchema["check"] = async (value) => {
    const result = await standard.validate(value);
    return result.issues ? { problems: Array.from(result.issues, problemOf) } : { output: result.value };
  };
  try {
    const { $schema: _same, ...given } = standard.jsonSchema.output({ target: "draft-2020-12" });
    const problemsIn = isDeepStrictEqual(given, json) ? problemsBy(check) : undefined;
    return { json, check, shape: { json: given, problemsIn } };
  } catch {
    // The standard has it throw for a transform whose result it cannot describe.
    return { json, check, shape: { json: {} } };
  }
}

/** Many apps have zod 3, if only through another package. It validates by the standard, but gives no JSON Schema. */
function withJsonSchema(schema: StandardSchemaV1): Standard {
  if (!("_def" in schema) || schema["~standard"].vendor !== "zod") return schema;
  const convert = (pipeStrategy: "input" | "output") => () =>
    zodToJsonSchema(schema as never, {
      pipeStrategy,
      override: (def) => {
        const transforms = (def as { effect?: { type: string } }).effect?.type === "transform";
        return transforms && pipeStrategy === "output" ? {} : ignoreOverride;
      },
    });
  const jsonSchema = { input: convert("input"), output: convert("output") };
  return { "~standard": { ...schema["~standard"], jsonSchema } };
}

function fromJsonSchema(schema: object): OutputSchema {
  const { $schema = "", $async: _async, ...json } = JSON.parse(JSON.stringify(schema));
  const draft = /draft-0/.test($schema) ? "7" : /2019-09/.test($schema) ? "2019-09" : "2020-12";
  const formats = formatsFrom(true);
  // A keyword or a format that no validator knows can still tell the model something.
  const linked = link(new SchemaIndex(json, {}, draft), { formats, ignoreKeywords: [], allowsMistakes: true });
  const validator = new Validator(linked, formats);
  const check: OutputSchema["check"] = async (value) => {
    const problems = findProblems(validator, value, () => {});
    return problems.length > 0 ? { problems } : { output: value };
  };
  return { json, check, shape: { json: { ...($schema && { $schema }), ...json }, problemsIn: problemsBy(check) } };
}

/** What keeps `value` from fitting a stored JSON Schema. A schema that cannot be compiled gives no problems. */
export async function problemsUnder(json: object, value: unknown): Promise<string[]> {
  try {
    return (await fromJsonSchema(json).shape.problemsIn?.(value)) ?? [];
  } catch {
    return [];
  }
}

export const schemaOption = z.custom<ReplySchema<unknown>>(
  (value) =>
    value instanceof z.core.$ZodType ||
    (Object(value) === value && isStandard(value as object)) ||
    // Read as JSON Schema, another library's schema would accept anything.
    (typeof value === "object" && value !== null && !Array.isArray(value) && !("_def" in value || "~run" in value)),
  { error: "use a zod schema or a plain JSON Schema, or a Standard Schema that can give JSON Schema" },
);

/** Throws `INVALID_OPTIONS` if the schema cannot be used. */
export function outputSchema(functionName: string, schema: object): OutputSchema {
  try {
    if (schema instanceof z.core.$ZodType) return fromZod(schema);
    return isStandard(schema)
      ? fromStandard(withJsonSchema(schema as StandardSchemaV1 & StandardJSONSchemaV1))
      : fromJsonSchema(schema);
  } catch (cause) {
    throw new HarnessError("INVALID_OPTIONS", `${functionName}: schema cannot be used; ${messageOf(cause)}`, { cause });
  }
}
