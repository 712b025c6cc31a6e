// Turns a JSON Schema into the narrower dialects in which providers and grammars can enforce it.
import { isObject } from "../core/json.js";

type Schema = Record<string, unknown>;

const FORMATS = ["date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid"];
/** Keywords that decide which values can be written at all, and so cannot be left to the check afterwards. */
const UNEXPRESSIBLE = ["allOf", "prefixItems", "patternProperties", "if", "dependentSchemas", "dependencies"];
const BOUNDS = [
  ...["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"],
  ...["minLength", "maxLength", "pattern", "format", "minItems", "maxItems", "uniqueItems"],
];
/** References are written out in place, which can multiply. */
const MAX_NODES = 2000;

/** A grammar spells out each repeat up to a bound. */
const MAX_LIST_BOUND = 100;

class Unexpressible extends Error {}

function assertExpressible(condition: unknown): asserts condition {
  if (!condition) throw new Unexpressible();
}

function ifExpressible(convert: () => Schema): Schema | undefined {
  try {
    return convert();
  } catch (thrown) {
    if (thrown instanceof Unexpressible) return undefined;
    throw thrown;
  }
}

/** Bounds cannot be enforced, so they become words. zod gives every integer the safe range, which says nothing. */
function describe(schema: Schema, kept: Schema): Schema {
  const bounds = BOUNDS.filter((key) => key in schema && !(key in kept))
    .filter((key) => Math.abs(schema[key] as number) !== Number.MAX_SAFE_INTEGER)
    .map((key) => `${key}: ${JSON.stringify(schema[key])}`);
  const description = [schema.description, ...bounds].filter(Boolean).join("; ");
  return description ? { ...kept, description } : kept;
}

/**
 * A schema that providers' structured output takes and that allows every value the original is meant to have, or
 * undefined if there is none: for recursion, records, tuples and values of any type. The caller checks the reply.
 */
export function structuredFormat(root: Schema, { keepsListBounds = false } = {}): Schema | undefined {
  let nodes = 0;

  function follow(reference: unknown): unknown {
    assertExpressible(typeof reference === "string" && /^#(\/|$)/.test(reference));
    const steps = reference.split("/").slice(1);
    return steps.reduce<unknown>((parent, step) => (parent as Schema | undefined)?.[step], root);
  }

  function shapeOf(schema: Schema, convertPart: (part: unknown) => Schema): Schema {
    const { type, properties, items, additionalProperties } = schema;
    const choices = schema.anyOf ?? schema.oneOf;
    if (schema.$ref !== undefined || Array.isArray(choices)) assertExpressible(properties === undefined);
    if (schema.$ref !== undefined) return convertPart(follow(schema.$ref));
    if (Array.isArray(choices)) return { anyOf: choices.map(convertPart) };
    const literals = "const" in schema ? [schema.const] : schema.enum;
    if (Array.isArray(literals)) {
      assertExpressible(literals.every((literal) => literal === null || typeof literal !== "object"));
      const isText = literals.every((literal) => typeof literal === "string");
      return { ...(typeof type === "string" ? { type } : isText && { type: "string" }), enum: literals };
    }
    if (Array.isArray(type)) return { anyOf: type.map((one) => convertPart({ ...schema, type: one })) };
    if (type === "array") {
      const bounds = ["minItems", "maxItems"].filter(
        (key) => keepsListBounds && (schema[key] as number) <= MAX_LIST_BOUND,
      );
      return { type, items: convertPart(items), ...Object.fromEntries(bounds.map((key) => [key, schema[key]])) };
    }
    if (type === "string" && FORMATS.includes(schema.format as string)) return { type, format: schema.format };
    assertExpressible(typeof type === "string");
    if (type !== "object") return { type };
    const required = (schema.required ?? []) as string[];
    assertExpressible(
      isObject(properties) && !additionalProperties && required.every((name) => Object.hasOwn(properties, name)),
    );
    assertExpressible(additionalProperties === false || Object.keys(properties).length > 0);
    const converted = Object.entries(properties).map(([name, part]) => [name, convertPart(part)]);
    return { type, properties: Object.fromEntries(converted), required, additionalProperties: false };
  }

  function convert(schema: unknown, ancestors: unknown[]): Schema {
    assertExpressible(isObject(schema) && !ancestors.includes(schema) && ++nodes <= MAX_NODES);
    assertExpressible(!UNEXPRESSIBLE.some((keyword) => keyword in schema));
    const shape = shapeOf(schema, (part) => convert(part, [...ancestors, schema]));
    return describe(schema, shape);
  }

  return ifExpressible(() => convert(root, []));
}

/** OpenAI's limits for a strict schema. */
const STRICT_LIMITS = { depth: 10, properties: 5000, enumValues: 1000, enumCharacters: 15_000, characters: 120_000 };

/** Whether a result of `structuredFormat` also keeps to OpenAI's strict mode, where no property is optional. */
export function fitsStrictRules(root: Schema): boolean {
  const names: string[] = [];
  const values: string[] = [];

  function fits(schema: Schema, depth: number): boolean {
    const properties = (schema.properties ?? {}) as Record<string, Schema>;
    const required = new Set(schema.required as string[] | undefined);
    names.push(...Object.keys(properties));
    for (const value of (schema.enum ?? []) as unknown[]) values.push(String(value));
    const parts = [...Object.values(properties), ...(isObject(schema.items) ? [schema.items] : [])];
    return (
      depth <= STRICT_LIMITS.depth &&
      schema.format !== "uri" &&
      (schema.type !== undefined || schema.anyOf !== undefined) &&
      Object.keys(properties).every((name) => required.has(name)) &&
      parts.every((part) => fits(part, depth + 1)) &&
      ((schema.anyOf ?? []) as Schema[]).every((choice) => fits(choice, depth))
    );
  }

  return (
    root.type === "object" &&
    fits(root, 1) &&
    names.length <= STRICT_LIMITS.properties &&
    values.length <= STRICT_LIMITS.enumValues &&
    values.join("").length <= STRICT_LIMITS.enumCharacters &&
    [...names, ...values].join("").length <= STRICT_LIMITS.characters
  );
}

/** Each optional property doubles the ways to write an object. */
const MAX_OPTIONAL = 4;
const GRAMMAR_FORMATS = ["date-time", "date", "time"];

function toGrammar({ description: _description, anyOf, format, ...schema }: Schema): Schema {
  if (Array.isArray(anyOf)) return { oneOf: anyOf.map(toGrammar) };
  if (schema.type === "array") return { ...schema, items: toGrammar(schema.items as Schema) };
  if (schema.type !== "object") return GRAMMAR_FORMATS.includes(format as string) ? { ...schema, format } : schema;
  const required = schema.required as string[];
  const properties = Object.entries(schema.properties as Record<string, Schema>);
  assertExpressible(properties.length - required.length <= MAX_OPTIONAL);
  // The grammar writes every property that it is told of, which would make a model invent the optional ones.
  let forms: [string, Schema][][] = [[]];
  for (const [name, part] of properties) {
    const entry: [string, Schema] = [name, toGrammar(part)];
    forms = [...forms.map((form) => [...form, entry]), ...(required.includes(name) ? [] : forms)];
  }
  const oneOf = forms.map((form) => ({ type: "object", properties: Object.fromEntries(form) }));
  return oneOf.length === 1 ? (oneOf[0] as Schema) : { oneOf };
}

/** A schema in the dialect that node-llama-cpp makes a grammar of, or undefined if it cannot be said in that. */
export function grammarSchemaOf(schema: Schema): Schema | undefined {
  const format = structuredFormat(schema, { keepsListBounds: true });
  return format && ifExpressible(() => toGrammar(format));
}
