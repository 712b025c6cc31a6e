import { isObject } from "../../core/json.js";

type Schema = Record<string, unknown>;

export type Path = (string | number)[];

/** What a reference within the schema points to. */
function referredTo(root: Schema, reference: unknown): unknown {
  if (typeof reference !== "string" || !/^#($|\/)/.test(reference)) return undefined;
  const steps = reference.split("/").slice(1);
  const names = steps.map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
  return names.reduce<unknown>((parent, name) => (parent as Schema | undefined)?.[name], root);
}

/** These schemas, with all that they refer to or combine. */
function expanded(root: Schema, schemas: unknown[]): Schema[] {
  const found = new Set(schemas.filter(isObject));
  // A set also visits what is added during the loop, and each entry only once.
  for (const { $ref, anyOf, oneOf, allOf } of found) {
    for (const part of [referredTo(root, $ref), anyOf, oneOf, allOf].flat().filter(isObject)) found.add(part);
  }
  return [...found];
}

function childOf({ properties, additionalProperties, prefixItems, items }: Schema, step: string | number): unknown {
  if (typeof step === "string") return (properties as Schema | undefined)?.[step] ?? additionalProperties;
  const tuple = prefixItems ?? items;
  return (Array.isArray(tuple) ? tuple[step] : undefined) ?? items;
}

function typesIn(schema: Schema): unknown[] {
  const values = Array.isArray(schema.enum) ? schema.enum : "const" in schema ? [schema.const] : undefined;
  return values?.map((value) => (value === null ? "null" : typeof value)) ?? [schema.type ?? []].flat();
}

/** The JSON types that a schema names for a field. An integer counts as a number. Empty if it names none. */
export function typesAt(root: Schema, path: Path): unknown[] {
  let schemas = expanded(root, [root]);
  for (const step of path) {
    const children = schemas.map((schema) => childOf(schema, step));
    schemas = expanded(root, children);
  }
  return [...new Set(schemas.flatMap(typesIn).map((type) => (type === "integer" ? "number" : type)))];
}
