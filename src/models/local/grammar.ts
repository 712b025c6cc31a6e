import { structuredFormat } from "../format.js";

type Schema = Record<string, unknown>;

/** Each optional property doubles the ways to write an object. */
const MAX_OPTIONAL = 4;
const FORMATS = ["date-time", "date", "time"];

class TooManyOptional extends Error {}

function convert({ description: _description, anyOf, format, ...schema }: Schema): Schema {
  if (Array.isArray(anyOf)) return { oneOf: anyOf.map(convert) };
  if (schema.type === "array") return { ...schema, items: convert(schema.items as Schema) };
  if (schema.type !== "object") return FORMATS.includes(format as string) ? { ...schema, format } : schema;
  const required = schema.required as string[];
  const properties = Object.entries(schema.properties as Record<string, Schema>);
  if (properties.length - required.length > MAX_OPTIONAL) throw new TooManyOptional();
  // The grammar writes every property that it is told of, which would make a model invent the optional ones.
  let forms: [string, Schema][][] = [[]];
  for (const [name, part] of properties) {
    const entry: [string, Schema] = [name, convert(part)];
    forms = [...forms.map((form) => [...form, entry]), ...(required.includes(name) ? [] : forms)];
  }
  const oneOf = forms.map((form) => ({ type: "object", properties: Object.fromEntries(form) }));
  return oneOf.length === 1 ? (oneOf[0] as Schema) : { oneOf };
}

/** A schema in the dialect that node-llama-cpp makes a grammar of, or undefined if it cannot be said in that. */
export function grammarSchemaOf(schema: Schema): Schema | undefined {
  const format = structuredFormat(schema, { keepsListBounds: true });
  try {
    return format && convert(format);
  } catch (thrown) {
    if (thrown instanceof TooManyOptional) return undefined;
    throw thrown;
  }
}
