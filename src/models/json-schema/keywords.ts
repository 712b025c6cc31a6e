import { isObject } from "../../core/json.js";

export type Draft = "7" | "2019-09" | "2020-12";
export type SchemaObject = Record<string, unknown>;
export type Schema = SchemaObject | boolean;

const words = (list: string) => list.split(" ");

/** Keywords that look at the value alone. */
export const ASSERTIONS = words(
  "type enum const multipleOf maximum exclusiveMaximum minimum exclusiveMinimum maxLength minLength pattern " +
    "maxItems minItems uniqueItems maxContains minContains maxProperties minProperties required",
);
/** Keywords that hold a schema or a list of schemas. */
export const APPLICATORS = words(
  "allOf anyOf oneOf not if then else items prefixItems additionalItems contains additionalProperties " +
    "propertyNames unevaluatedItems unevaluatedProperties",
);
/** Keywords that map names to schemas, or to lists of names. */
export const MAPS = words("properties patternProperties dependencies dependentSchemas dependentRequired");
export const DEFINITIONS = words("$defs definitions");

const CHECKING = [...ASSERTIONS, ...APPLICATORS, ...MAPS, ...words("format $ref $dynamicRef $recursiveRef")];
const HARMLESS = words("$defs definitions default examples example contentSchema when");
const NOT_IN_DRAFT: Record<Draft, string[]> = {
  "7": words(
    "prefixItems unevaluatedItems unevaluatedProperties dependentRequired dependentSchemas minContains maxContains " +
      "$dynamicRef $recursiveRef",
  ),
  "2019-09": words("prefixItems $dynamicRef"),
  "2020-12": words("additionalItems $recursiveRef"),
};
const OTHER_SPELLINGS = new Map([
  ["min", "minimum"],
  ["max", "maximum"],
  ["regex", "pattern"],
  ["length", "minLength"],
  ["unique", "uniqueItems"],
  ["property", "properties"],
]);

/** Whether `edits` insertions, deletions, replacements or swaps of neighbours turn one word into the other. */
function isWithin(edits: number, a: string, b: string): boolean {
  if (a === b) return true;
  if (Math.abs(a.length - b.length) > edits) return false;
  if (a[0] === b[0]) return isWithin(edits, a.slice(1), b.slice(1));
  if (edits === 0) return false;
  if (a[0] === b[1] && a[1] === b[0] && isWithin(edits - 1, a.slice(2), b.slice(2))) return true;
  const [restOfA, restOfB] = [a.slice(1), b.slice(1)];
  return isWithin(edits - 1, restOfA, b) || isWithin(edits - 1, a, restOfB) || isWithin(edits - 1, restOfA, restOfB);
}

function keywordMeantBy(key: string): string | undefined {
  const plain = key.toLowerCase().replace(/[\s_-]/g, "");
  const closeTo = (edits: number) => (keyword: string) =>
    isWithin(Math.min(edits, Math.floor(keyword.length / 4)), plain, keyword.toLowerCase());
  return OTHER_SPELLINGS.get(plain) ?? CHECKING.find(closeTo(1)) ?? CHECKING.find(closeTo(2));
}

const isTypeName = (value: unknown) => /^(string|number|integer|boolean|array|object)$/.test(String(value));

/** Why a whole schema would pass every value although it seems to describe one. */
export function emptinessOf(root: SchemaObject): string | undefined {
  const keys = Object.keys(root);
  if (keys.some((key) => CHECKING.includes(key))) return undefined;
  const holder = keys.find((key) => [...DEFINITIONS, "components"].includes(key));
  if (holder) return `add a $ref to the schema in "${holder}" that the output must fit`;
  const field = keys.find((key) => isTypeName(root[key]));
  return field && `describe "${field}" under "properties", as { "type": "${root[field]}" }`;
}

/** The schemas directly inside one, each with the path to it. */
export function subschemasOf(schema: SchemaObject): [step: string, subschema: unknown][] {
  return Object.entries(schema).flatMap(([keyword, value]): [string, unknown][] => {
    const holdsMany = [...MAPS, ...DEFINITIONS].includes(keyword);
    if (!holdsMany && !APPLICATORS.includes(keyword)) return [];
    if (!holdsMany && !Array.isArray(value)) return [[keyword, value]];
    return Object.entries(value ?? {}).map(([key, part]) => [`${keyword}/${key}`, part]);
  });
}

/** Draft 4 and OpenAPI 3.0 make a bound exclusive with a flag beside it. Rewrites those in place. */
export function upgradeBounds(schema: unknown): void {
  if (!isObject(schema)) return;
  for (const [flag, bound] of Object.entries({ exclusiveMinimum: "minimum", exclusiveMaximum: "maximum" })) {
    if (schema[flag] === false) delete schema[flag];
    else if (schema[flag] === true && bound in schema) schema[flag] = schema[bound];
  }
  for (const [, subschema] of subschemasOf(schema)) upgradeBounds(subschema);
}

/** Why a key of a schema would check nothing although it seems to. Other unknown keys are annotations. */
export function mistakeIn(schema: SchemaObject, key: string, draft: Draft): string | undefined {
  if (NOT_IN_DRAFT[draft].includes(key)) return `is not part of draft ${draft}; set $schema or the draft option`;
  if (CHECKING.includes(key) || HARMLESS.includes(key) || key.startsWith("x-")) return undefined;
  const meant = keywordMeantBy(key);
  if (meant) return `is not a keyword; write "${meant}"`;
  const value = schema[key];
  const isStrayProperty = isObject(value) && isTypeName(value.type);
  return isStrayProperty ? 'is not a keyword; put it under "properties"' : undefined;
}
