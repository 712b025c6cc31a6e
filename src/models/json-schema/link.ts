import { tryRead } from "../../core/errors.js";
import { isObject } from "../../core/json.js";
import { checkSchema, type Located, type SchemaIndex } from "./documents.js";
import { APPLICATORS, ASSERTIONS, emptinessOf, MAPS, mistakeIn, type Schema, type SchemaObject } from "./keywords.js";

const MAX_TARGETS = 10_000;

/**
 * A schema rewritten so that ajv has nothing left to get wrong: the keywords of draft 7 whatever the source's draft,
 * no ids or anchors, no keyword that is ajv's own (`$async`), and each reference a plain key of `targets`.
 */
export interface LinkedSchema {
  root: Schema;
  targets: Map<string, Schema>;
}

interface LinkOptions {
  /** Undefined when `format` is not checked. */
  formats: object | undefined;
  ignoreKeywords: string[];
  /** Takes a schema that would check less than it seems to, such as one with an unknown keyword or format. */
  allowsMistakes?: boolean;
}

/** The outermost dynamic anchor of each name on the way to a schema. */
type Scope = ReadonlyMap<string, Located>;

/** The Unicode reading, or else the older one, which allows escapes such as `\_`. Throws if neither does. */
export const toRegExp = (pattern: string): RegExp => tryRead(() => new RegExp(pattern, "u")) ?? new RegExp(pattern);

function checkKeywords(schema: SchemaObject, { place, resource }: Located, options: LinkOptions): void {
  for (const pattern of [schema.pattern ?? "", ...Object.keys(schema.patternProperties ?? {})]) toRegExp(`${pattern}`);
  if (options.allowsMistakes) return;
  for (const key of Object.keys(schema)) {
    const mistake = mistakeIn(schema, key, resource.draft);
    if (mistake) throw new Error(`"${key}" at ${place} ${mistake}, or list it in ignoreKeywords.`);
  }
  const { format } = schema;
  // zod writes formats of its own, each with the pattern that checks it.
  if (options.formats && typeof format === "string" && !Object.hasOwn(options.formats, format) && !schema.pattern) {
    throw new Error(
      `the format "${format}" at ${place} is unknown, so it would check nothing; ` +
        "check its spelling, define it in formats, or set formats to false.",
    );
  }
}

/** Under `if`, as under `not`, ajv switches to code that stops at the first error, and misjudges. Our `anyOf` avoids that. */
const condition = (schema: unknown): Schema => ({ anyOf: [schema] });

function toDraft7(linked: SchemaObject, references: Schema[]): SchemaObject {
  const { prefixItems, dependencies, dependentSchemas, dependentRequired, ...schema } = linked;
  if (prefixItems) Object.assign(schema, { additionalItems: schema.items, items: prefixItems });
  if ("if" in schema) schema.if = condition(schema.if);
  const allOf = [...references, ...((schema.allOf as Schema[]) ?? [])];
  const dependents = [dependencies, dependentSchemas, dependentRequired].flatMap((map) => Object.entries(map ?? {}));
  for (const [name, needs] of dependents) {
    allOf.push({
      if: condition({ type: "object", required: [name] }),
      // biome-ignore lint/suspicious/noThenProperty: it is the keyword's name
      then: Array.isArray(needs) ? { required: needs } : needs,
    });
  }
  if (allOf.length > 0) schema.allOf = allOf;
  // ajv skips a property of this name.
  const proto = Object.getOwnPropertyDescriptor(schema.properties ?? {}, "__proto__");
  if (proto) schema.patternProperties = { ...(schema.patternProperties as object), "^(?:__proto__)$": proto.value };
  return schema;
}

/** Throws on a schema that is invalid or holds a likely mistake. Only what can be reached from the root is read. */
export function link(index: SchemaIndex, options: LinkOptions): LinkedSchema {
  const queue = new Map<string, { id: string; target: Located; scope: Scope }>();
  const numbers = new Map<Schema, number>();
  const numberOf = ({ schema }: Located) => numbers.get(schema) ?? numbers.set(schema, numbers.size).get(schema);

  // A target is linked once for each scope that reaches it, which turns dynamic references into plain ones.
  function refer(target: Located, scope: Scope): Schema {
    const key = [numberOf(target), ...[...scope.values()].map(numberOf).sort()].join();
    const entry = queue.get(key) ?? { id: `urn:target:${queue.size}`, target, scope };
    queue.set(key, entry);
    if (queue.size > MAX_TARGETS) throw new Error(`the schema refers to more than ${MAX_TARGETS} others; split it.`);
    return { $ref: entry.id };
  }

  function referencesOf(schema: SchemaObject, from: Located, scope: Scope): Schema[] {
    return ["$ref", "$dynamicRef", "$recursiveRef"].flatMap((keyword): Schema[] => {
      const reference = schema[keyword];
      if (typeof reference !== "string") return [];
      const target = index.resolve(from, reference);
      const anchor = keyword === "$recursiveRef" ? "" : reference.split("#")[1];
      const isDynamic =
        keyword !== "$ref" && anchor !== undefined && target.resource.dynamicAnchors.get(anchor) === target;
      return [refer((isDynamic && scope.get(anchor)) || target, scope)];
    });
  }

  function linkOne(located: Located, outer: Scope): Schema {
    const { resource } = located;
    if (!isObject(located.schema)) return located.schema;
    const entries = Object.entries(located.schema).filter(([key]) => !options.ignoreKeywords.includes(key));
    const schema = Object.fromEntries(entries);
    checkKeywords(schema, located, options);
    const scope = new Map([...resource.dynamicAnchors, ...outer]);
    const part = (value: unknown, step: string) => linkOne(index.child(located, value, step), scope);

    const linked: SchemaObject = {};
    for (const [keyword, value] of entries) {
      if (ASSERTIONS.includes(keyword)) {
        if (resource.asserts) linked[keyword] = value;
      } else if (MAPS.includes(keyword)) {
        const parts = Object.entries(value as object).map(([name, each]) => [name, part(each, `${keyword}/${name}`)]);
        linked[keyword] = Object.fromEntries(parts);
      } else if (APPLICATORS.includes(keyword)) {
        linked[keyword] = Array.isArray(value)
          ? value.map((each, i) => part(each, `${keyword}/${i}`))
          : part(value, keyword);
      }
    }
    if (options.formats && Object.hasOwn(options.formats, `${schema.format}`)) linked.format = schema.format;
    if (schema.nullable === true && linked.type) linked.type = [...new Set([linked.type, "null"].flat())];
    if ("contains" in linked) linked.containsEvaluates = resource.draft === "2020-12";
    return toDraft7(linked, referencesOf(schema, located, scope));
  }

  checkSchema(index.root);
  const root = linkOne(index.root, new Map());
  const emptiness = isObject(index.root.schema) && emptinessOf(index.root.schema);
  if (emptiness && !options.allowsMistakes)
    throw new Error(`the schema checks nothing, so any output would pass; ${emptiness}.`);
  const targets = new Map<string, Schema>();
  for (const { id, target, scope } of queue.values()) {
    checkSchema(target);
    targets.set(id, linkOne(target, scope));
  }
  return { root, targets };
}
