// What a JSON Schema says about one field of an output. Validation is in models/json-schema.
import { unescape as unescapeUrl } from "node:querystring";
import { isObject } from "./json.js";

export type Schema = Record<string, unknown>;
export type Path = (string | number)[];

/** What a reference within the schema points to. */
function referredTo(root: Schema, reference: unknown): unknown {
  if (typeof reference !== "string" || !/^#($|\/)/.test(reference)) return undefined;
  const steps = unescapeUrl(reference).split("/").slice(1);
  const names = steps.map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
  return names.reduce<unknown>((parent, name) => (parent as Schema | undefined)?.[name], root);
}

/** These schemas, with all that they refer to or combine. */
export function withParts(root: Schema, schemas: unknown[]): Schema[] {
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

/** Every part of the schema that may apply to the field. */
export function partsAt(root: Schema, path: Path): Schema[] {
  let parts = withParts(root, [root]);
  for (const step of path) {
    const children = parts.map((part) => childOf(part, step));
    parts = withParts(root, children);
  }
  return parts;
}

/** The values that one part lists. */
export const choicesIn = (part: Schema): unknown[] =>
  Array.isArray(part.enum) ? part.enum : "const" in part ? [part.const] : [];
