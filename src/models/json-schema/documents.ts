import { Ajv } from "ajv";
import { Ajv2019 } from "ajv/dist/2019.js";
import { Ajv2020 } from "ajv/dist/2020.js";
import uri from "ajv/dist/runtime/uri.js";
import { isObject } from "../../core/json.js";
import { preview } from "../../core/text.js";
import { type Draft, type Schema, type SchemaObject, subschemasOf, upgradeBounds } from "./keywords.js";

/** A schema that has an id of its own, with the anchors that belong to it. */
export interface Resource {
  id: string;
  draft: Draft;
  /** False under a meta-schema that leaves out the validation vocabulary. */
  asserts: boolean;
  /** Draft 4 is read as draft 7, but names its schemas with `id`. */
  idKeyword: "id" | "$id";
  /** 2019-09's `$recursiveAnchor` goes by the empty name. */
  dynamicAnchors: Map<string, Located>;
}

export interface Located {
  schema: Schema;
  resource: Resource;
  /** Where the schema is, as a message names it. */
  place: string;
}

type Dialect = Pick<Resource, "draft" | "asserts" | "idKeyword">;

const META_SCHEMA_IDS: Record<Draft, string> = {
  "7": "http://json-schema.org/draft-07/schema",
  "2019-09": "https://json-schema.org/draft/2019-09/schema",
  "2020-12": "https://json-schema.org/draft/2020-12/schema",
};
const metaValidators = new Map<Draft, Ajv>();

function metaValidator(draft: Draft): Ajv {
  const ajv = metaValidators.get(draft) ?? new { "7": Ajv, "2019-09": Ajv2019, "2020-12": Ajv2020 }[draft]();
  metaValidators.set(draft, ajv);
  return ajv;
}

function draftOf(id: string): Draft | undefined {
  if (id.startsWith("https://spec.openapis.org/oas/3.1/dialect/")) return "2020-12";
  const name = /^https?:\/\/json-schema\.org\/draft[-/](0[467]|2019-09|2020-12)\//.exec(id)?.[1];
  return name?.startsWith("0") ? "7" : (name as Draft | undefined);
}

function resolveId(base: string, reference: string): string {
  // The module is CommonJS, and tools differ on how its default export arrives.
  return (uri.default ?? uri).resolve(base, reference).replace(/#$/, "");
}

/** Throws unless the schema, with its bounds brought up to date, fits the meta-schema of its draft. */
export function checkSchema({ schema, resource: { draft }, place }: Located): void {
  upgradeBounds(schema);
  const ajv = metaValidator(draft);
  if (ajv.validate(META_SCHEMA_IDS[draft], schema)) return;
  const { instancePath, message, params } = ajv.errors?.[0] ?? {};
  const allowed = params?.allowedValues ? `: ${params.allowedValues.join(", ")}` : "";
  throw new Error(
    `${place}${instancePath} ${message}${allowed} (read as draft ${draft}; $schema or the draft option can name another).`,
  );
}

/** Finds schemas by id, anchor and JSON pointer. A document is read only once a reference needs it. */
export class SchemaIndex {
  readonly root: Located;
  readonly #byId = new Map<string, Located>();
  readonly #byObject = new Map<Schema, Located>();
  readonly #given: Map<string, object | boolean>;

  constructor(schema: object | boolean, schemas: Record<string, object | boolean>, draft: Draft) {
    this.#given = new Map(Object.entries(schemas).map(([id, given]) => [resolveId("", id), given]));
    this.root = this.#addDocument("", schema, { draft, asserts: true, idKeyword: "$id" });
  }

  /** A subschema, with the resource that it belongs to. */
  child(parent: Located, schema: unknown, step: string): Located {
    const place = `${parent.place}/${step}`;
    return this.#byObject.get(schema as Schema) ?? { schema: schema as Schema, resource: parent.resource, place };
  }

  resolve(from: Located, reference: string): Located {
    const id = resolveId(from.resource.id, reference);
    const [base = "", fragment = ""] = id.split("#");
    if (!this.#byId.has(base)) this.#load(base, from.resource);
    let found = this.#byId.get(base);
    if (fragment.startsWith("/")) {
      for (const step of decodeURIComponent(fragment).split("/").slice(1)) {
        const key = step.replaceAll("~1", "/").replaceAll("~0", "~");
        const parent = Object(found?.schema);
        found = found && Object.hasOwn(parent, key) ? this.child(found, parent[key], step) : undefined;
      }
    } else if (fragment) {
      found = found && this.#byId.get(`${found.resource.id}#${fragment}`);
    }
    if (found && (typeof found.schema === "boolean" || isObject(found.schema))) return found;
    const fix = this.#byId.has(base) ? "check its spelling" : `nothing is fetched, so give "${base}" in schemas`;
    throw new Error(`the reference "${reference}" at ${from.place} leads to no schema; ${fix}.`);
  }

  #load(id: string, dialect: Dialect): void {
    const draft = draftOf(id);
    const given = this.#given.get(id) ?? (draft && metaValidator(draft).schemas[id]?.schema);
    if (given !== undefined) {
      this.#addDocument(id, given, dialect);
      return;
    }
    for (const [key, other] of this.#given) {
      const ownId = (other as SchemaObject).$id;
      if (typeof ownId === "string" && resolveId(key, ownId) === id) this.#addDocument(key, other, dialect);
    }
  }

  #dialectOf(schema: Schema, inherited: Dialect): Dialect {
    const id = isObject(schema) ? schema.$schema : undefined;
    if (typeof id !== "string" || /^https?:\/\/json-schema\.org\/schema#?$/.test(id)) {
      return { draft: inherited.draft, asserts: inherited.asserts, idKeyword: inherited.idKeyword };
    }
    const meta = this.#given.get(resolveId("", id)) as SchemaObject | undefined;
    const draft = draftOf(id) ?? draftOf(String(meta?.$schema));
    if (!draft) throw new Error(`$schema is ${preview(id)}; use draft 7, 2019-09 or 2020-12.`);
    const vocabularies = isObject(meta?.$vocabulary) ? Object.keys(meta.$vocabulary) : undefined;
    const asserts = vocabularies?.some((name) => name.endsWith("/vocab/validation")) ?? true;
    return { draft, asserts, idKeyword: id.includes("/draft-04/") ? "id" : "$id" };
  }

  #addDocument(id: string, given: object | boolean, inherited: Dialect): Located {
    // The schema is copied, so that the caller's later changes have no effect and no object stands in two places.
    const schema: Schema = JSON.parse(JSON.stringify(given, refuseNonJson));
    const dialect = this.#dialectOf(schema, inherited);
    const resource: Resource = { id, ...dialect, dynamicAnchors: new Map() };
    const located = this.#add({ schema, resource, place: `${id || "schema"}#` });
    if (!this.#byId.has(id)) this.#byId.set(id, located);
    return located;
  }

  #add(located: Located): Located {
    const { schema } = located;
    if (!isObject(schema)) return located;
    const { draft, idKeyword } = located.resource;
    const ownId = schema[idKeyword];
    const name = (id: string) => this.#byId.has(id) || this.#byId.set(id, located);
    // In draft 7 an `$id` beside a `$ref` has no effect, though the root of a document still needs its name.
    if (typeof ownId === "string" && !(draft === "7" && "$ref" in schema && !located.place.endsWith("#"))) {
      const id = resolveId(located.resource.id, ownId);
      const dialect = this.#dialectOf(schema, located.resource);
      if (!id.includes("#")) located.resource = { id, ...dialect, dynamicAnchors: new Map() };
      name(id);
    }
    const { id, dynamicAnchors } = located.resource;
    for (const anchor of [schema.$anchor, schema.$dynamicAnchor]) if (anchor) name(`${id}#${anchor}`);
    if (typeof schema.$dynamicAnchor === "string") dynamicAnchors.set(schema.$dynamicAnchor, located);
    if (schema.$recursiveAnchor === true && (this.#byId.get(id) ?? located) === located)
      dynamicAnchors.set("", located);
    this.#byObject.set(schema, located);

    for (const [step, subschema] of subschemasOf(schema)) this.#add(this.child(located, subschema, step));
    return located;
  }
}

/** JSON would drop these without a word, and the schema would then check less than it seems to. */
function refuseNonJson(key: string, value: unknown): unknown {
  if (typeof value === "function" || value instanceof RegExp || (isObject(value) && "_zod" in value)) {
    throw new Error(`"${key}" in the schema is not JSON; write it as JSON Schema, or use schema() for a zod schema.`);
  }
  return value;
}
