import { Ajv } from "ajv";
import { Ajv2019 } from "ajv/dist/2019.js";
import { Ajv2020 } from "ajv/dist/2020.js";
import { fullFormats } from "ajv-formats/dist/formats.js";
import { z } from "zod";
import { HarnessError, messageOf } from "../core/errors.js";
import { formatPath } from "../core/validate.js";
import { jsonSchemaOf } from "./ask.js";

/** A zod schema, or a plain JSON Schema. */
// biome-ignore lint/suspicious/noExplicitAny: with `unknown`, a schema typed by an interface would not fit
export type ReplySchema<Output> = z.ZodType<Output> | { _zod?: never; [keyword: string]: any };

/** The shape that a reply must have: as a model is told it, and as it is checked. */
export interface OutputSchema {
  json: Record<string, unknown>;
  check: (value: unknown) => Promise<{ output: unknown } | { problems: string[] }>;
}

function fromZod(schema: z.core.$ZodType): OutputSchema {
  return {
    json: jsonSchemaOf(schema),
    check: async (value) => {
      const { success, data, error } = await z.safeParseAsync(schema, value);
      if (success) return { output: data };
      return { problems: error.issues.map(({ path, message }) => `${formatPath(path) || "the value"}: ${message}`) };
    },
  };
}

function fromJsonSchema(schema: object): OutputSchema {
  const { $schema = "", $async: _async, ...json } = JSON.parse(JSON.stringify(schema));
  const Validator = /draft-0/.test($schema) ? Ajv : /2019-09/.test($schema) ? Ajv2019 : Ajv2020;
  const options = { allErrors: true, ownProperties: true, strict: false, logger: false, formats: fullFormats } as const;
  const validate = new Validator(options).compile(json);
  return {
    json,
    check: async (value) => {
      if (validate(value)) return { output: value };
      const problems = (validate.errors ?? []).map(
        ({ instancePath, message, params }) => `${instancePath || "the value"}: ${message} ${JSON.stringify(params)}`,
      );
      return { problems };
    },
  };
}

export const schemaOption = z.custom<ReplySchema<unknown>>(
  (value) =>
    value instanceof z.core.$ZodType ||
    // Read as JSON Schema, another library's schema would accept anything.
    (typeof value === "object" && value !== null && !Array.isArray(value) && !("_def" in value || "~run" in value)),
  { error: "use a zod 4 schema or a plain JSON Schema" },
);

/** Throws `INVALID_OPTIONS` if the schema cannot be used. */
export function outputSchema(functionName: string, schema: object): OutputSchema {
  try {
    return schema instanceof z.core.$ZodType ? fromZod(schema) : fromJsonSchema(schema);
  } catch (cause) {
    throw new HarnessError("INVALID_OPTIONS", `${functionName}: schema cannot be used; ${messageOf(cause)}`, { cause });
  }
}
